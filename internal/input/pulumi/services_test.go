package pulumi_test

import "testing"

func TestAnECSServiceHasTheRolesOfItsTaskDefinition(t *testing.T) {
	const (
		definition = "aws:ecs/taskDefinition:TaskDefinition::web"
		service    = "aws:ecs/service:Service::shop"
		revision   = `"arn:aws:ecs:eu-west-1:123456789012:task-definition/web:7"`
		withRole   = `"family": "web", "taskRoleArn": "arn:aws:iam::123456789012:role/web"`
		named      = `"name": "shop", "cluster": "prod", "taskDefinition": `
	)
	old := state(withRole, `"arn": `+revision)
	follows := step("update", service, state(named+revision, ""),
		state(named+unknown, "", `"propertyDependencies": {"taskDefinition": [`+urn(definition)+`]}`))
	for inputs, want := range map[string]string{withRole: "",
		`"family": "web"`: "ecs-service/prod/shop task-role removed"} {
		expect(t, inputs, want, step("create-replacement", definition, old, state(inputs, "")), follows,
			step("delete-replaced", definition, old, ""))
	}
}
