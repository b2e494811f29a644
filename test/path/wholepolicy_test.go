package path

import (
	"fmt"
	"testing"
)

func admitServiceTo(name, action, resource string) string {
	const form = `{"Effect":"Allow","Principal":{"Service":"%s.amazonaws.com"},"Action":%q,"Resource":%q}`
	return fmt.Sprintf(form, name, action, resource)
}

func TestAFunctionsWholePolicy(t *testing.T) {
	const orders = "arn:aws:lambda:" + region + ":" + home + ":function:orders"
	permit := func(s *story, function string) *story {
		return s.call("lambda:AddPermission20150331v2", "functionName", function, "statementId", "events",
			"action", "lambda:InvokeFunction", "principal", "events.amazonaws.com").after(day).by(otherTeam)
	}
	write := func(s *story, arn string, services ...string) *story {
		var statements []string
		for _, name := range services {
			statements = append(statements, admitServiceTo(name, "lambda:InvokeFunction", arn))
		}
		return s.call("lambda:PutResourcePolicy", "resourceArn", arn, "policy", document(statements...))
	}
	const lost = "cross-stack-detach high open: function/orders "
	tell(t, map[string]func(*story){
		"replaces another stack's permission": func(s *story) {
			write(permit(s, "orders"), orders, "apigateway").expect(lost+"statement/events").
				says("add-permission", "events.amazonaws.com")
		},
		"that keeps it loses nothing": func(s *story) { write(permit(s, "orders"), orders, "apigateway", "events").expect() },
		"takes it along when it is deleted": func(s *story) {
			write(permit(s, "orders"), orders, "events").after(day).
				call("lambda:DeleteResourcePolicy20260709", "resourceArn", orders)
			s.expect(lost + "statement/events")
		},
		"leaves an alias's permissions alone": func(s *story) {
			write(permit(s, "orders:live"), orders, "apigateway").expect()
		},
		"is not an alias's": func(s *story) {
			write(permit(s, "orders"), orders+":live", "apigateway").expect()
		},
		"of an alias replaces the alias's permissions": func(s *story) {
			write(permit(s, "orders:live"), orders+":live", "apigateway").expect(lost + "statement/live:events").
				says("--qualifier live")
		},
		"of an alias is written by two stacks": func(s *story) {
			write(write(s, orders+":live", "events").after(day).by(otherTeam), orders+":live", "sns")
			s.expect(lost+"resource-policy:live").says("--resource-arn "+orders+":live", "aws_lambda_resource_policy")
		},
	})
}

func TestALogsResourcePolicy(t *testing.T) {
	const group = "arn:aws:logs:" + region + ":" + home + ":log-group:/aws/route53/zone"
	write := func(s *story, parameter, target, service string) *story {
		text := document(admitServiceTo(service, "logs:PutLogEvents", "*"))
		return s.call("logs:PutResourcePolicy", parameter, target, "policyDocument", text)
	}
	begin := func(s *story, parameter, target string) *story {
		return write(s, parameter, target, "route53").after(day).by(otherTeam)
	}
	const lost = "cross-stack-detach high open: log-policy/delivery resource-policy"
	tell(t, map[string]func(*story){
		"of one name is overwritten": func(s *story) {
			write(begin(s, "policyName", "delivery"), "policyName", "delivery", "es").expect(lost).
				says("--policy-name delivery", "route53", "aws_cloudwatch_log_resource_policy")
		},
		"of another name takes nothing": func(s *story) {
			write(begin(s, "policyName", "dns"), "policyName", "search", "es").expect()
		},
		"is deleted by another stack": func(s *story) {
			begin(s, "policyName", "delivery").call("logs:DeleteResourcePolicy", "policyName", "delivery").expect(lost)
		},
		"is deleted by its own": func(s *story) {
			begin(s, "policyName", "delivery").by(terraform).call("logs:DeleteResourcePolicy", "policyName", "delivery").expect()
		},
		"of a log group is overwritten": func(s *story) {
			write(begin(s, "resourceArn", group), "resourceArn", group+":*", "es")
			s.expect("cross-stack-detach high open: log-group//aws/route53/zone resource-policy").says("--resource-arn " + group)
		},
		"goes with its log group": func(s *story) {
			begin(s, "resourceArn", group).call("logs:DeleteResourcePolicy", "resourceArn", group)
			s.call("logs:DeleteLogGroup", "logGroupName", "/aws/route53/zone").expect()
		},
		"is no reason for a role's denials": func(s *story) {
			write(begin(s, "resourceArn", group).by(terraform), "resourceArn", group, "es")
			s.deny(app, 3, "logs:CreateLogStream", group+":log-stream:a", "").expect().lists("role/app logs:CreateLogStream 3")
		},
	})
}
