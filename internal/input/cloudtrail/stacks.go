package cloudtrail

import (
	"cmp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

var deploys = event{op: fact.OpDeploy, more: readStackOperation}

// stackEvents are the calls that set CloudFormation to work. Its own calls do not say which stack they are for.
var stackEvents = map[string]map[string]event{
	fact.CloudFormationService: {
		"CreateStack": deploys, "UpdateStack": deploys, "DeleteStack": deploys, "ExecuteChangeSet": deploys,
		"RollbackStack": deploys, "ContinueUpdateRollback": deploys,
		"CreateChangeSet": {op: fact.OpChangeSet, more: readStackOperation},
	},
}

// All that is read of such a call. Its parameters and its template can hold secrets.
const (
	stackPath     service.Path = "stackName|response.stackId"
	stackRolePath service.Path = "roleARN"
	changeSetPath service.Path = "response.id|changeSetName"
)

// readStackOperation passes over a call that names no stack, as in an export without parameters: it changes no access.
func readStackOperation(c *call, f *fact.Fact) {
	f.Stack = stackName(c.text(stackPath))
	f.HolderARN = c.stackARN(f.Stack)
	f.Policy = fact.PlainARN(c.text(stackRolePath))
	if changeSet := c.text(changeSetPath); strings.HasPrefix(changeSet, "arn:") {
		f.Version = changeSet
	}
	c.isIrrelevant = cmp.Or(f.Stack, f.Version) == ""
}

// stackName reads a stack that is given by its name, or by its id: arn:aws:cloudformation:…:stack/NAME/UUID.
func stackName(given string) string {
	_, inARN, isARN := strings.Cut(given, ":stack/")
	if isARN {
		given, _, _ = strings.Cut(inARN, "/")
	}
	const longest = 128 // that CloudFormation accepts; a rejected call is logged with whatever it had
	return fact.Shorten(given, longest)
}

func (r *Record) stackARN(name string) string {
	return fact.ARN{
		Partition: fact.Partition(r.AWSRegion), Service: "cloudformation", Region: r.AWSRegion, Account: r.Account(),
		Resource: "stack/" + name,
	}.String()
}
