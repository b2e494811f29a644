package cloudtrail

import (
	"encoding/json"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

const (
	shopStack     = "arn:aws:cloudformation:eu-west-1:" + account + ":stack/shop"
	shopChangeSet = "arn:aws:cloudformation:eu-west-1:" + account + ":changeSet/next/1"
	execRole      = "arn:aws:iam::" + account + ":role/exec"
)

func stackExamples() map[string]example {
	const (
		withRole = `{"stackName":"shop","roleARN":"arn:aws:iam::` + account + `:role/ci/exec",` +
			`"parameters":[{"parameterKey":"Password","parameterValue":"hunter2"}],"templateBody":"hunter2"}`
		byID = `{"stackName":"` + shopStack + `/0a1b"}`
	)
	deploy := fact.Fact{Op: fact.OpDeploy, Stack: "shop", HolderARN: shopStack}
	asRole, changeSet, execution := deploy, deploy, deploy
	asRole.Policy = execRole
	changeSet.Op, changeSet.Policy, changeSet.Version = fact.OpChangeSet, execRole, shopChangeSet
	execution.Version = shopChangeSet
	return map[string]example{
		"CreateStack": {withRole, asRole}, "UpdateStack": {withRole, asRole}, "DeleteStack": {byID, deploy},
		"RollbackStack": {byID, deploy}, "ContinueUpdateRollback": {withRole, asRole},
		"CreateChangeSet":  {withRole + `,"responseElements":{"id":"` + shopChangeSet + `"}`, changeSet},
		"ExecuteChangeSet": {`{"stackName":"shop","changeSetName":"` + shopChangeSet + `"}`, execution},
	}
}

func TestAStackOperationThatNamesNoStackIsPassedOver(t *testing.T) {
	expect(t, understood("UpdateStack", `null`))
}

func TestAStackOperationIsKeptWithoutItsParameters(t *testing.T) {
	for name, e := range stackExamples() {
		kept := WithoutSecrets(`{"source":"aws.cloudformation","detail":` + understood(name, e.parameters) + `}`)
		var envelope Envelope
		if err := json.Unmarshal([]byte(kept), &envelope); err != nil || strings.Contains(kept, "hunter2") {
			t.Errorf("%s is kept as %s: %v", name, kept, err)
		}
		expect(t, string(envelope.Detail), &e.want)
	}
}
