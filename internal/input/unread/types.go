package unread

import "regexp"

var (
	// accessType matches the types that are there to decide who may do what: all those of some services, those with a
	// word for access in their names, and a few whose names do not say.
	accessType = regexp.MustCompile(
		`^(iam|sso|ssoadmin|identitystore|lakeformation|ram|rolesanywhere|verifiedpermissions)_|` +
			`_(policy|policies|permissions?|grants?|principal|authorization)(_|$)|` +
			`_(access_entry|pod_identity_association|bucket_acl|public_access_block|role_attachment|vault_lock|` +
			`session_mapping|environment_membership|access_point_scope)$|` +
			`^(transfer_access|cloudformation_stack(_set)?)$`)

	// aboutOtherThings matches the types and the arguments that have "policy" in their names in another sense, and the
	// types of IAM that hold no access.
	aboutOtherThings = regexp.MustCompile(`(scaling|lifecycle|cache|origin_request|response_headers|deployment|` +
		`stickiness|negotiation|redirection|proxy_protocol|redrive(_allow)?|backup|traffic|routing|metering|firewall|` +
		`termination|data_protection|index|resiliency|scheduling|password|delivery|filter|archive|replay|notification|` +
		`ssl|tls_security|content_security|browser|reasoning|organization_custom)_polic|` +
		`^(elb_)?load_balancer_|^fms_|transit_gateway_policy|^iam_(account_alias|server_certificate|virtual_mfa_device)$`)

	// overwritingType matches the types whose create writes over what is there, or sets a limit.
	overwritingType = regexp.MustCompile(`_(policy|exclusive|bucket_acl|public_access_block|vault_lock|` +
		`boundary_attachment|data_lake_settings|service_permissions|access_point_scope)$|` +
		`^organizations_policy_attachment$`)
)

// TakesOnCreate reports whether creating a resource of a type can take something away. An IoT policy cannot: its create
// fails if the name is taken, and it applies to nothing until it is attached.
func TakesOnCreate(resourceType string) bool {
	return overwritingType.MatchString(resourceType) && accessType.MatchString(resourceType) &&
		resourceType != "iot_policy"
}
