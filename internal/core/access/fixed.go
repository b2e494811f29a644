package access

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// ByAWS is the policy of an outcome that no policy can change.
const ByAWS = "AWS itself"

// fixedByAWS answers the requests that no policy has a say in, and reports false for any other.
func (e *evaluation) fixedByAWS() (Outcome, bool) {
	_, operation, _ := strings.Cut(strings.ToLower(e.Action), ":")
	switch {
	case e.service() == "sts" && operation == "getcalleridentity":
		return Outcome{Decision: Allowed, Policy: ByAWS}, true
	case e.editsWhatIsAWSs(operation):
		return Outcome{Decision: NotAllowed, Policy: ByAWS}, true
	default:
		return Outcome{}, false
	}
}

// The calls that change a managed policy, and those that change what a role may do or who may assume it.
var (
	policyEdits = []string{
		"createpolicy", "createpolicyversion", "deletepolicy", "deletepolicyversion", "setdefaultpolicyversion",
		"tagpolicy", "untagpolicy",
	}
	roleEdits = []string{
		"attachrolepolicy", "createrole", "deleterole", "deleterolepermissionsboundary", "deleterolepolicy",
		"detachrolepolicy", "putrolepermissionsboundary", "putrolepolicy", "updateassumerolepolicy",
	}
	aliasEdits = []string{"createalias", "deletealias", "updatealias"}
)

// hasRuleOfItsOwn reports whether AWS decides an action otherwise than the rest of its service's.
func hasRuleOfItsOwn(action string) bool {
	_, operation, _ := strings.Cut(strings.ToLower(action), ":")
	isEdit := slices.Contains(policyEdits, operation) || slices.Contains(roleEdits, operation) ||
		slices.Contains(aliasEdits, operation)
	return isEdit || operation == "getcalleridentity" || operation == "retiregrant"
}

// editsWhatIsAWSs reports whether the request would change one of AWS's own policies, roles or key aliases. The service
// that owns such a role does change it, through a role of its own.
func (e *evaluation) editsWhatIsAWSs(operation string) bool {
	arn, _ := fact.ParseARN(e.Resource)
	switch e.service() {
	case "iam":
		role, _ := fact.HolderOfARN(e.Resource)
		isReserved := role.IsReserved() || strings.HasPrefix(arn.Resource, "role/aws-reserved/")
		isAWSsRole := isReserved || IsServiceLinked(e.Resource)
		return arn.Account == "aws" && slices.Contains(policyEdits, operation) ||
			isAWSsRole && slices.Contains(roleEdits, operation) && !e.isServiceLinked()
	case "kms":
		return strings.HasPrefix(arn.Resource, "alias/aws/") && slices.Contains(aliasEdits, operation)
	default:
		return false
	}
}
