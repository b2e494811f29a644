//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// resourcesInApp is the size of one instance of the plan's module. All but one of them are IAM's, which is the worst
	// case: check decodes those, and passes over the rest.
	resourcesInApp = 5
	// changeEvery is how many instances there are to each one that changes. Its policy is narrowed for two roles, and an
	// attachment is replaced.
	changeEvery, effectsOfChange = 10, 3
)

// In these texts, # stands for an instance's number and ACTIONS for what its policy allows.
const (
	iam      = "arn:aws:iam::123456789012:"
	readOnly = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	trust    = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
		`"Principal":{"Service":"lambda.amazonaws.com"}}]}`
	text = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":[ACTIONS],` +
		`"Resource":"arn:aws:s3:::app-#/*"}]}`
	wide, narrow = `"s3:GetObject","s3:PutObject","s3:DeleteObject"`, `"s3:GetObject"`
)

// resource is one of the module's.
type resource struct {
	kind, name string
	values     func(actions string) string
	dependsOn  string
}

func fixed(values string) func(string) string { return func(string) string { return values } }

func policyText(actions string) string { return strings.Replace(text, "ACTIONS", actions, 1) }

var module = []resource{
	{"aws_iam_role", "this", fixed(`{"arn":"` + iam + `role/app-#","assume_role_policy":` + strconv.Quote(trust) +
		`,"create_date":"2026-03-02T09:00:00Z","description":"","force_detach_policies":false,"id":"app-#",` +
		`"inline_policy":[],"managed_policy_arns":["` + iam + `policy/app-#","` + readOnly + `"],` +
		`"max_session_duration":3600,"name":"app-#","name_prefix":"","path":"/","permissions_boundary":"",` +
		`"tags":{"team":"a"},"tags_all":{"team":"a"},"unique_id":"AROAEXAMPLE#"}`), ""},
	{"aws_iam_policy", "this", func(actions string) string {
		return `{"arn":"` + iam + `policy/app-#","attachment_count":2,"description":"","id":"` + iam + `policy/app-#",` +
			`"name":"app-#","name_prefix":"","path":"/","policy":` + strconv.Quote(policyText(actions)) +
			`,"policy_id":"ANPAEXAMPLE#","tags":{},"tags_all":{}}`
	}, ""},
	{"aws_iam_role_policy_attachment", "own", fixed(`{"id":"app-#/own","policy_arn":"` + iam + `policy/app-#",` +
		`"role":"app-#"}`), `"module.app.aws_iam_policy.this","module.app.aws_iam_role.this"`},
	{"aws_iam_role_policy_attachment", "read", fixed(`{"id":"app-#/read","policy_arn":"` + readOnly + `",` +
		`"role":"app-#"}`), `"module.app.aws_iam_role.this"`},
	{"aws_cloudwatch_log_stream", "this", fixed(`{"arn":"arn:aws:logs:us-east-1:123456789012:log-group:app:` +
		`log-stream:app-#","id":"app-#","log_group_name":"app","name":"app-#","region":"us-east-1"}`), ""},
}

const configuration = `{"root_module":{"module_calls":{"app":{"count_expression":{"references":["var.apps"]},` +
	`"module":{"resources":[{"address":"aws_iam_role.this"},{"address":"aws_iam_policy.this"},` +
	`{"address":"aws_iam_role_policy_attachment.read","expressions":{"role":` +
	`{"references":["aws_iam_role.this.name","aws_iam_role.this"]}}}]}}}}}`

// files are a plan and a snapshot, and how many effects the plan has.
type files struct {
	plan, snapshot string
	effects        int
}

func writeFiles(dir string, apps int) (files, error) {
	f := files{
		plan:     filepath.Join(dir, fmt.Sprint("plan-", apps, ".json")),
		snapshot: filepath.Join(dir, fmt.Sprint("iam-", apps, ".json")),
		effects:  effectsOfChange * ((apps + changeEvery - 1) / changeEvery),
	}
	var indented bytes.Buffer // as the AWS CLI writes it
	if err := json.Indent(&indented, []byte(snapshotOf(apps)), "", "    "); err != nil {
		return f, err
	}
	planErr := os.WriteFile(f.plan, []byte(planOf(apps)), 0o644)
	return f, errors.Join(planErr, os.WriteFile(f.snapshot, indented.Bytes(), 0o644))
}

func numbered(text string, n int) string { return strings.ReplaceAll(text, "#", strconv.Itoa(n)) }

// planOf writes a plan as `show -json` does, with each resource in the planned values, the changes and the state.
func planOf(apps int) string {
	var planned, changes, state []string
	for n := range apps {
		var before, after []string
		for _, r := range module {
			actions, allowed := `"no-op"`, wide
			switch changing := n%changeEvery == 0; {
			case changing && r.kind == "aws_iam_policy":
				actions, allowed = `"update"`, narrow
			case changing && r.name == "read":
				actions = `"create","delete"`
			}
			head := fmt.Sprintf(`{"address":"module.app[#].%s.%s","mode":"managed","type":%[1]q,"name":%[2]q,`+
				`"provider_name":"registry.terraform.io/hashicorp/aws",`, r.kind, r.name)
			before = append(before, head+`"values":`+r.values(wide)+`,"sensitive_values":{},"depends_on":[`+r.dependsOn+`]}`)
			after = append(after, head+`"values":`+r.values(allowed)+`,"sensitive_values":{}}`)
			changes = append(changes, numbered(head+`"change":{"actions":[`+actions+`],"before":`+r.values(wide)+
				`,"after":`+r.values(allowed)+`,"after_unknown":{},"before_sensitive":{},"after_sensitive":{}}}`, n))
		}
		state, planned = append(state, childModule(before, n)), append(planned, childModule(after, n))
	}
	root := func(modules []string) string {
		return `{"root_module":{"child_modules":[` + strings.Join(modules, ",") + `]}}`
	}
	return `{"format_version":"1.2","planned_values":` + root(planned) + `,"resource_changes":[` +
		strings.Join(changes, ",") + `],"prior_state":{"values":` + root(state) + `},"configuration":` + configuration + `}`
}

func childModule(resources []string, n int) string {
	return numbered(`{"address":"module.app[#]","resources":[`+strings.Join(resources, ",")+`]}`, n)
}

// snapshotOf writes each instance's policy and role, and a second role that holds the policy from outside the plan.
func snapshotOf(apps int) string {
	var roles, policies []string
	for n := range apps {
		for _, name := range []string{"app-#", "other-#"} {
			roles = append(roles, numbered(`{"Path":"/","RoleName":"`+name+`","RoleId":"AROAEXAMPLE#","Arn":"`+iam+`role/`+name+
				`","CreateDate":"2026-03-02T09:00:00+00:00","AssumeRolePolicyDocument":`+trust+`,"InstanceProfileList":[],`+
				`"RolePolicyList":[],"AttachedManagedPolicies":[{"PolicyName":"app-#","PolicyArn":"`+iam+`policy/app-#"},`+
				`{"PolicyName":"ReadOnlyAccess","PolicyArn":"`+readOnly+`"}],"Tags":[],"RoleLastUsed":{}}`, n))
		}
		policies = append(policies, numbered(`{"PolicyName":"app-#","Arn":"`+iam+`policy/app-#","DefaultVersionId":"v1",`+
			`"PolicyVersionList":[{"VersionId":"v1","IsDefaultVersion":true,"Document":`+policyText(wide)+`}]}`, n))
	}
	return `{"RoleDetailList":[` + strings.Join(roles, ",") + `],"Policies":[` + strings.Join(policies, ",") + `]}`
}
