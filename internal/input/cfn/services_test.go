package cfn_test

import "testing"

func TestECS(t *testing.T) {
	definition := func(properties string) []string {
		return lines(resource("Web", "AWS::ECS::TaskDefinition", "ExecutionRoleArn: pull, "+properties))
	}
	runs := func(definition string) []string {
		return lines(resource("Shop", "AWS::ECS::Service",
			"ServiceName: shop, Cluster: !Ref Prod, TaskDefinition: "+definition))
	}
	prod := resource("Prod", "AWS::ECS::Cluster", "ClusterName: prod")
	shop := append(runs("!Ref Web"), prod, worker,
		inline("Runs", "runs", "!Ref Worker", allow("'ecs:RunTask'", "!Ref Web")))
	const withRole = "TaskRoleArn: !GetAtt Worker.Arn, "
	old := definition(withRole + "ContainerDefinitions: [{Image: a}]")
	check(t, []change{
		{"a new revision with the same roles", shop, old, definition(withRole + "ContainerDefinitions: [{Image: b}]"), ""},
		{"one with no task role", shop, old, definition(""), "ecs-service/prod/shop task-role removed"},
		{"the same with no service", lines(worker), old, definition(""), "task-definition/<Web> task-role removed"},
		{"a definition from elsewhere", lines(prod), runs("'web:7'"), runs("'web:8'"), "unchecked Shop"},
		{"all of it goes", lines(worker, prod), append(runs("!Ref Web"), old...), nil, ""},
	})
}

func TestWholePoliciesOfFunctionsAndLogs(t *testing.T) {
	function := resource("F", "AWS::Lambda::Function", "FunctionName: orders")
	permission := resource("Events", "AWS::Lambda::Permission",
		"FunctionName: !Ref F, Action: a, Principal: events.amazonaws.com")
	whole := resource("All", "AWS::Lambda::ResourcePolicy", "ResourceArn: !GetAtt F.Arn, PolicyDocument: "+admit("a"))
	logs := func(principal string) []string {
		text := `'{"Statement":[{"Effect":"Allow","Action":"*","Principal":{"Service":"` + principal + `"}}]}'`
		return lines(resource("X", "AWS::Logs::ResourcePolicy", "PolicyName: delivery, PolicyDocument: "+text))
	}
	got := outline(judge(change{both: lines(function, permission), next: lines(whole)}.deployment(t)))
	if want := "function/orders <Events> removed; self-erase; unchecked All"; got != want {
		t.Errorf("a function's replaces its permissions: got %q, want %q", got, want)
	}
	check(t, []change{
		{"that of Logs is narrowed", nil, logs("a"), logs("b"), "log-policy/delivery resource-policy narrowed"},
	})
}

func TestATargetRole(t *testing.T) {
	association := func(target string) []string {
		return lines(resource("X", "AWS::EKS::PodIdentityAssociation",
			"ClusterName: prod, Namespace: apps, ServiceAccount: web, RoleArn: hop, "+target))
	}
	check(t, []change{
		{"is dropped", nil, association("TargetRoleArn: reader"), association(""), "unchecked X"},
		{"is added", nil, association(""), association("TargetRoleArn: reader"), ""},
	})
}
