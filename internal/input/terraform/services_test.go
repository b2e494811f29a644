package terraform_test

import (
	"encoding/json"
	"strings"
	"testing"

	"holdfast/internal/core/predict"
)

const (
	definition = "aws_ecs_task_definition.web"
	shop       = "aws_ecs_service.shop"
	revisions  = "arn:aws:ecs:eu-west-1:123456789012:task-definition/"
)

var (
	revision7 = values{
		"family": "web", "arn": revisions + "web:7", "task_role_arn": iam + "role/web",
		"execution_role_arn":    iam + "role/pull",
		"container_definitions": `[{"environment":[{"name":"PASSWORD","value":"hunter2"}]}]`,
	}
	running = values{
		"name": "shop", "cluster": "arn:aws:ecs:eu-west-1:123456789012:cluster/prod", "task_definition": revisions + "web:7",
	}
	follows = update(shop, running, values{"task_definition": "?"}).setting("task_definition", definition+".arn")
)

func revise(changed values) change {
	return replace(definition, revision7, changed.with(values{"arn": "?",
		"container_definitions": `[{"image":"hunter2"}]`}))
}

func TestECS(t *testing.T) {
	noRole := values{"task_role_arn": nil}
	byFamily := running.with(values{"task_definition": "web"})
	other := keep("aws_ecs_task_definition.bare",
		values{"family": "bare", "arn": revisions + "bare:1", "execution_role_arn": "pull"})
	const lost = "ecs-service/prod/shop task-role removed"
	tell(t, map[string]story{
		"a new revision with the same roles":    {changes: []change{revise(values{}), follows}},
		"the same, with the role by its name":   {changes: []change{revise(values{"task_role_arn": "web"}), follows}},
		"the same, created first":               {changes: []change{revise(values{}).as("create,delete"), follows}},
		"the same, with no service":             {changes: []change{revise(values{}).as("create,delete")}},
		"a new revision with no task role":      {changes: []change{revise(noRole), follows}, want: lost},
		"the same, for a service on the latest": {changes: []change{revise(noRole), keep(shop, byFamily)}, want: lost},
		"the same, where a pipeline has deployed since": {
			changes: []change{revise(noRole), update(shop, running.with(values{"task_definition": "web:12"}),
				values{"task_definition": "?"}).setting("task_definition", definition+".arn")},
			want: lost,
		},
		"the same, where the service stays on its own": {
			changes: []change{revise(noRole), keep(shop, running)}, want: "task-definition/web task-role removed",
		},
		"a service moves to a family with no task role": {
			changes: []change{keep(definition, revision7), other,
				update(shop, running, values{"task_definition": revisions + "bare:1"})},
			want: lost,
		},
		"a service moves to a revision that the plan does not show": {
			changes: []change{keep(definition, revision7), update(shop, running, values{"task_definition": "web:9"})},
			want:    "unchecked " + shop,
		},
		"a service whose definition is elsewhere is scaled": {
			changes: []change{update(shop, running, values{"desired_count": 3})},
		},
		"a service is replaced": {
			changes: []change{keep(definition, revision7), replace(shop, running, values{})},
		},
		"a definition is deleted": {
			changes: []change{remove(definition, revision7), keep(shop, running)},
		},
		"both are deleted": {
			changes: []change{remove(definition, revision7), remove(shop, running)},
		},
		"a definition has a new address": {
			changes: []change{remove("aws_ecs_task_definition.old", revision7),
				create(definition, revision7.with(values{"arn": "?"})), follows},
		},
	})
	report, _ := json.Marshal(check(t, predict.Input{}, predict.Judgement{}, planOf(revise(noRole), follows)))
	if strings.Contains(string(report), "hunter2") {
		t.Errorf("the containers are shown: %s", report)
	}
}

func deliveries(sid, service string) string {
	return `{"Statement":[{"Sid":"` + sid + `","Effect":"Allow","Principal":{"Service":"` + service + `.amazonaws.com"},` +
		`"Action":"*","Resource":"*"}]}`
}

func TestLogsResourcePolicies(t *testing.T) {
	const dns, search = "aws_cloudwatch_log_resource_policy.dns", "aws_cloudwatch_log_resource_policy.search"
	named := values{"policy_name": "delivery", "policy_document": deliveries("a", "route53")}
	group := values{"name": "zone", "arn": "arn:aws:logs:eu-west-1:123456789012:log-group:zone"}
	ofGroup := values{"resource_arn": group["arn"], "policy_document": deliveries("a", "route53")}
	narrower := values{"policy_document": deliveries("a", "es")}
	tell(t, map[string]story{
		"two have one name": {
			changes: []change{keep(dns, named), create(search, named.with(narrower))},
			want:    "log-policy/delivery resource-policy narrowed; flap", says: "route53",
		},
		"a new one may overwrite another stack's": {changes: []change{create(dns, named)}, want: "unchecked " + dns},
		"a log group's is narrowed": {
			changes: []change{update(dns, ofGroup, narrower)}, want: "log-group/zone resource-policy narrowed",
		},
		"a new log group gets one": {changes: []change{
			create("aws_cloudwatch_log_group.g", group.with(values{"arn": "?"})),
			create(dns, ofGroup.with(values{"resource_arn": "?"})).setting("resource_arn", "aws_cloudwatch_log_group.g.arn"),
		}},
		"it goes with its log group": {changes: []change{remove("aws_cloudwatch_log_group.g", group), remove(dns, ofGroup)}},
	})
}

func TestAFunctionsWholePolicy(t *testing.T) {
	const whole, permission = "aws_lambda_resource_policy.all", "aws_lambda_permission.events"
	const orders = "arn:aws:lambda:eu-west-1:123456789012:function:orders"
	events := values{
		"function_name": "orders", "statement_id": "events", "action": "lambda:InvokeFunction",
		"principal": "events.amazonaws.com",
	}
	onAlias := events.with(values{"qualifier": "live"})
	writes := func(arn, sid string) change {
		return create(whole, values{"resource_arn": arn, "policy": deliveries(sid, sid)})
	}
	const blind = "unchecked " + whole // since nothing shows what else the function has
	tell(t, map[string]story{
		"replaces a permission": {
			changes: []change{keep(permission, events), writes(orders, "sns")},
			want:    "function/orders events removed; flap; " + blind, says: "one mechanism",
		},
		"keeps it":                {changes: []change{keep(permission, events), writes(orders, "events")}, want: blind},
		"leaves an alias's alone": {changes: []change{keep(permission, onAlias), writes(orders, "sns")}, want: blind},
		"of an alias replaces its own": {
			changes: []change{keep(permission, onAlias), keep("aws_lambda_permission.b", events), writes(orders+":live", "sns")},
			want:    "function/orders live:events removed; flap; " + blind,
		},
	})
}

func TestATargetRole(t *testing.T) {
	const association = "aws_eks_pod_identity_association.web"
	chained := values{
		"cluster_name": "prod", "namespace": "apps", "service_account": "web",
		"role_arn": iam + "role/hop", "target_role_arn": "arn:aws:iam::444455556666:role/reader",
	}
	tell(t, map[string]story{
		"is dropped": {
			changes: []change{update(association, chained, values{"target_role_arn": nil})}, want: "unchecked " + association,
		},
		"stays": {changes: []change{update(association, chained, values{"disable_session_tags": true})}},
		"goes with its association": {
			changes: []change{remove(association, chained)}, want: "serviceaccount/apps/web web removed",
		},
	})
}
