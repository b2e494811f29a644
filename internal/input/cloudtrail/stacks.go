package cloudtrail

import (
	"cmp"
	"regexp"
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

// unassumable matches CloudFormation's whole message for a service role that is gone, or does not trust it.
var unassumable = regexp.MustCompile(`Role (arn:\S+) is invalid or cannot be assumed`)

// refusedStack reads a stack operation that was rejected for its service role, as the refusal of CloudFormation by that
// role. STS logs none. It is nil for any other record.
func (r *Record) refusedStack() *fact.Fact {
	match := unassumable.FindStringSubmatch(r.ErrorMessage)
	if match == nil {
		return nil
	}
	wanted := strings.Clone(match[1])
	role, isHolder := fact.HolderOfARN(wanted)
	if arn, _ := fact.ParseARN(wanted); !isHolder || arn.Account != r.Account() {
		return nil
	}
	denial := &fact.Denial{
		Action: "sts:AssumeRole", Resource: wanted, Requester: &fact.Requester{Service: fact.CloudFormationService},
		Circumstances: fact.Circumstances{Region: r.AWSRegion},
	}
	stack := cmp.Or(stackName(r.call().text(stackPath)), "a stack that the record does not name")
	return &fact.Fact{Op: fact.OpDeny, Holder: role, HolderARN: wanted, Denial: denial, Stack: stack}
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
