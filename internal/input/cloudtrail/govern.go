package cloudtrail

import (
	"cmp"
	"strings"

	"holdfast/internal/core/fact"
)

// SourceOrganizations logs its calls in one region, as IAM does.
const SourceOrganizations = "organizations.amazonaws.com"

// governEvents are the calls in a management account that change what the other accounts' roles may do.
var governEvents = map[string]map[string]event{
	SourceOrganizations: {
		"AttachPolicy": {op: fact.OpGovern, more: readOrgPolicy},
		"DetachPolicy": {op: fact.OpGovern, more: readOrgPolicy},
		"UpdatePolicy": {op: fact.OpGovern, more: readOrgPolicyText},
		"MoveAccount":  {op: fact.OpGovern, more: readMovedAccount},
	},
	"sso.amazonaws.com": {
		"PutInlinePolicyToPermissionSet":                        {op: fact.OpGovern, more: readPermissionSet},
		"DeleteInlinePolicyFromPermissionSet":                   {op: fact.OpGovern, more: readPermissionSet},
		"DetachManagedPolicyFromPermissionSet":                  {op: fact.OpGovern, more: readPermissionSet},
		"DetachCustomerManagedPolicyReferenceFromPermissionSet": {op: fact.OpGovern, more: readPermissionSet},
		"PutPermissionsBoundaryToPermissionSet":                 {op: fact.OpGovern, more: readPermissionSet},
	},
}

func readOrgPolicy(c *call, f *fact.Fact) {
	f.Grant, f.Policy = fact.OrgPolicy.Grant(c.required("policyId")), c.required("targetId")
}

// readOrgPolicyText reads an update, unless it leaves the text alone or is of a type of policy that refuses no call.
func readOrgPolicyText(c *call, f *fact.Fact) {
	f.Grant = fact.OrgPolicy.Grant(c.required("policyId"))
	policyType := c.response().Policy.PolicySummary.Type
	refusesCalls := policyType == "" || strings.HasSuffix(policyType, "_CONTROL_POLICY")
	c.isIrrelevant = !c.find("content").Exists() || !refusesCalls
	f.Document = c.document("content")
}

// readMovedAccount takes the unit that an account joins for the policy, since it stands for all those attached there.
func readMovedAccount(c *call, f *fact.Fact) {
	f.Grant, f.Policy = fact.OrgPolicy.Grant(c.required("destinationParentId")), c.required("accountId")
}

// readPermissionSet keeps the text or the policy that the call names. No record ties a permission set's ARN to the
// name in its roles, so those are what show which role the call is about.
func readPermissionSet(c *call, f *fact.Fact) {
	arn := c.required("permissionSetArn")
	f.Grant, f.HolderARN = fact.PermissionSet.Grant(fact.Grant(arn).Name()), arn
	f.Document = c.document("inlinePolicy")
	reference := optional[struct{ Name string }](c, "customerManagedPolicyReference")
	f.Policy = cmp.Or(optional[string](c, "managedPolicyArn"), reference.Name)
}
