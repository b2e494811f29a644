package awsprovider

import (
	"regexp"
	"slices"

	"holdfast/internal/core/plan"
)

var (
	// bearsOnAccess matches the types that decide who may do what.
	bearsOnAccess = regexp.MustCompile(`^aws(cc)?_(iam|ssoadmin|identitystore|lakeformation|ram|rolesanywhere)_|` +
		`^aws(cc)?_.*(_policy|_policy_attachment|_permissions?|_grant|_authorization|_access_entry|` +
		`_pod_identity_association|_bucket_acl|_public_access_block|_allowed_principal)$|` +
		`^aws_cloudformation_stack(_set)?$|^kubernetes_(cluster_)?role(_binding)?(_v1)?$`)
	// aboutOtherThings matches the types whose policy, permission or name has nothing to do with that.
	aboutOtherThings = regexp.MustCompile(`scaling|lifecycle|cache_policy|origin_request|response_headers|` +
		`_deployment_policy|stickiness|load_balancer|_lb_|proxy_protocol|redrive|backup_policy|traffic_policy|` +
		`firewall_policy|termination|data_protection|index_policy|resiliency|_fms_|_account_alias|password_policy|` +
		`server_certificate`)
	// takesOnCreate matches the types whose create can take something away: it overwrites a policy, or sets a limit.
	takesOnCreate = regexp.MustCompile(`(_policy|_exclusive|_bucket_acl|_public_access_block|` +
		`organizations_policy_attachment|boundary_attachment|data_lake_settings)$`)
)

func isManifest(resourceType string) bool {
	return slices.Contains([]string{"kubernetes_manifest", "kubectl_manifest", "kubernetes_annotations"}, resourceType)
}

// whyUnchecked gives the reason to list a change of a type that is not understood. It is empty for one that cannot take
// access away.
func whyUnchecked(c *Change) string {
	if !c.Action.Writes() && !c.Action.Deletes() {
		return ""
	}
	if isManifest(c.Type) {
		return whyManifestUnchecked(c)
	}
	onlyAdds := c.Action == plan.Create && !takesOnCreate.MatchString(c.Type)
	if onlyAdds || !bearsOnAccess.MatchString(c.Type) || aboutOtherThings.MatchString(c.Type) {
		return ""
	}
	return "bears on access, and its type is not one that Holdfast can judge"
}

func whyManifestUnchecked(c *Change) string {
	marks := []string{"aws-auth", "rbac.authorization.k8s.io", "eks.amazonaws.com/role-arn", "iam.aws", "iam.services"}
	isAnnotation := c.Before.Get("annotations").Fields["eks.amazonaws.com/role-arn"].Text != ""
	if isAnnotation || c.Before.Mentions(marks...) || c.After.Mentions("aws-auth") {
		return "is a manifest that bears on access, which Holdfast does not read from a plan"
	}
	return ""
}
