package infra_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"
	"github.com/google/go-cmp/cmp"

	"holdfast/infra"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const (
	listed  = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
	restore = "restore: {mode: %s, deploy_roles: [role/ci], policies: [" + listed + "]}\n"
	org     = `
organization: {id: o-a1b2c3d4e5, units: [ou-ab12-cdef3456]}
accounts: [{id: "210987654321", denials: false}]
regions: [us-west-2]
clusters: [{name: own}, {account: "210987654321", region: us-west-2, name: prod}]
email: oncall@example.com
slack: {secret: holdfast/slack, channel: "#alerts", routes: [{kinds: [flap], secret: other}]}
`
	hardened = "kms_key: arn:aws:kms:eu-west-1:123456789012:key/0f1e2d3c-0000-4000-8000-000000000001\npermissions_boundary: team/boundary\n"
)

// variants are the settings and home regions that every test looks at.
var variants = map[string][2]string{
	"default":              {"", "us-east-1"},
	"single-restore":       {fmt.Sprintf(restore, "auto"), "eu-west-1"},
	"organization":         {org, "eu-west-1"},
	"organization-restore": {org + hardened + fmt.Sprintf(restore, "auto"), "eu-west-1"},
	"accounts-dry-run":     {`accounts: [{id: "210987654321"}]` + "\nexisting_table: true\n" + fmt.Sprintf(restore, "dry-run"), "us-gov-east-1"},
}

var out string

func TestMain(m *testing.M) {
	var err error
	if out, err = os.MkdirTemp("", "holdfast-infra"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(out) }()
	defer jsii.Close()
	// Templates do not depend on what the binaries hold.
	for _, f := range must(os.ReadDir("../functions")) {
		if err := os.WriteFile(filepath.Join(out, f.Name()), []byte(f.Name()), 0o600); err != nil {
			panic(err)
		}
	}
	for name, v := range variants {
		if err := synthesize(name, v[0], v[1]); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func synthesize(name, text, region string) error {
	return infra.Synthesize(infra.Options{
		Settings: must(settingsfile.Parse(name, []byte(text))), Account: moto.Account, Region: region, Binaries: out, Out: filepath.Join(out, name),
		Visit: func(stack awscdk.Stack) { awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil) },
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func templates(variant string) []string {
	return must(filepath.Glob(filepath.Join(out, variant, "*.template.json")))
}

// load resolves a template in the region where IAM's events are, where it holds every resource.
func load(variant, name string) *emulator.Stack {
	region := "us-east-1"
	if variant == "accounts-dry-run" {
		region = "us-gov-west-1"
	}
	return must(emulator.LoadStack(filepath.Join(out, variant, filepath.Base(strings.TrimSuffix(name, ".template.json"))+".template.json"), moto.Account, region))
}

func role(stack *emulator.Stack, name string) *emulator.Resource {
	roles := stack.Of("IAM::Role")
	return roles[slices.IndexFunc(roles, func(r *emulator.Resource) bool { return r.Name == name })]
}

func TestEveryTemplatePassesCfnLint(t *testing.T) {
	files := map[string][]string{}
	for variant, v := range variants {
		files[v[1]] = append(files[v[1]], templates(variant)...)
	}
	for region := range files {
		args := append([]string{"-c", "import sys; from cfnlint.runner import main; sys.argv[0] = 'cfn-lint'; main()", "--regions", region,
			// CDK itself writes a DependsOn beside each GetAtt of a function's role.
			"--ignore-checks", "W3005", "--template"}, files[region]...)
		if text, err := exec.CommandContext(t.Context(), must(moto.Tool(t.Context(), "cfn-lint")), args...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", region, err, text)
		}
	}
}

// A value that goes out of CDK and back in can keep jsii's wrapping, which no linter minds and AWS refuses.
func TestNothingOfCDKsOwnIsLeftInATemplate(t *testing.T) {
	for variant := range variants {
		for _, file := range templates(variant) {
			if text := string(must(os.ReadFile(file))); strings.Contains(text, "$jsii") || strings.Contains(text, "${Token") {
				t.Errorf("%s: %s", variant, filepath.Base(file))
			}
		}
	}
}

func TestEveryTemplatePassesCdkNag(t *testing.T) {
	for variant := range variants {
		reports := append(must(filepath.Glob(filepath.Join(out, variant, "*NagReport.csv"))), must(filepath.Glob(filepath.Join(out, variant, "members/*/*NagReport.csv")))...)
		if len(reports) != len(templates(variant)) {
			t.Errorf("%s: %d reports for %d templates", variant, len(reports), len(templates(variant)))
		}
		for _, report := range reports {
			for _, line := range strings.Split(strings.TrimSpace(string(must(os.ReadFile(report)))), "\n")[1:] {
				if !strings.Contains(line, `"Compliant"`) && !strings.Contains(line, `"Suppressed"`) {
					t.Errorf("%s: %s", variant, line)
				}
			}
		}
	}
}

func TestWithoutAutoRestoreNoRoleCanWriteToIAM(t *testing.T) {
	for _, variant := range []string{"default", "organization", "accounts-dry-run"} {
		for _, file := range templates(variant) {
			stack := load(variant, file)
			for _, r := range slices.Concat(stack.Of("IAM::Role"), stack.Of("IAM::Policy"), stack.Of("IAM::ManagedPolicy")) {
				for _, s := range r.Statements() {
					for _, action := range s.Action {
						if action == "*" || strings.HasPrefix(action, "iam:") && !strings.HasPrefix(action, "iam:Get") && !strings.HasPrefix(action, "iam:List") {
							t.Errorf("%s: %s may %s", variant, r.ID, action)
						}
					}
				}
			}
		}
	}
}

func TestTheRestoreRolesOwnPolicyHoldsItToListedPoliciesAndTaggedRoles(t *testing.T) {
	for _, stack := range []*emulator.Stack{load("single-restore", "holdfast"), load("organization-restore", "holdfast-member-v1")} {
		restorer := role(stack, "holdfast-restore")
		for _, c := range []struct {
			action, role, policy, tag string
			allowed                   bool
		}{
			{"iam:AttachRolePolicy", "nodes", listed, "true", true},
			{"iam:AttachRolePolicy", "nodes", "arn:aws:iam::aws:policy/AdministratorAccess", "true", false},
			{"iam:AttachRolePolicy", "nodes", listed, "", false},
			{"iam:AttachRolePolicy", "nodes", listed, "false", false},
			{"iam:AttachRolePolicy", "holdfast-restore", listed, "true", false},
			{"iam:AttachRolePolicy", "holdfast-evaluate-function", listed, "true", false},
			{"iam:AttachRolePolicy", "holdfast/StackSet-ForwardRole", listed, "true", false},
			{"iam:PutRolePolicy", "nodes", listed, "true", false},
			{"iam:TagRole", "nodes", listed, "true", false},
		} {
			need := emulator.Need{Action: c.action, Resource: "arn:aws:iam::123456789012:role/" + c.role, Context: map[string][]string{
				"iam:PolicyARN": {c.policy}, "aws:ResourceTag/holdfast:restore": strings.Fields(c.tag),
			}}
			if emulator.Allows(restorer.Statements(), need) != c.allowed {
				t.Errorf("%+v came out the other way", c)
			}
		}
		for _, function := range []string{"restore", "evaluate", "snapshot"} {
			caller := emulator.Need{Action: "sts:AssumeRole", Context: map[string][]string{"aws:PrincipalArn": {"arn:aws:iam::123456789012:role/holdfast-" + function + "-function"}}}
			if emulator.Allows(policy.Read(string(restorer.AssumeRolePolicyDocument)).Statements, caller) != (function == "restore") {
				t.Errorf("the restore role's trust is wrong about the %s function", function)
			}
		}
	}
}

func TestOnlyTheirOwnFunctionsWriteSnapshotsAndRestores(t *testing.T) {
	stack := load("organization-restore", "holdfast")
	for _, kind := range []string{"snapshot", "restore"} {
		for _, r := range append(stack.Of("IAM::Role"), stack.Of("IAM::ManagedPolicy")...) {
			writes := slices.ContainsFunc([]string{"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"}, func(action string) bool {
				return emulator.Allows(r.Statements(), emulator.Need{
					Action: "dynamodb:" + action, Resource: stack.Of("DynamoDB::Table")[0].ARN, Context: map[string][]string{"dynamodb:LeadingKeys": {kind + "#123456789012"}},
				})
			})
			if writes != (r.Name == "holdfast-"+kind+"-function") {
				t.Errorf("%s writes %s items: %t", r.Name, kind, writes)
			}
		}
	}
}

// CloudFormation replaces a resource whose logical id, name or keys change. Never update what this test expects.
func TestADeployNeverReplacesTheTableOrTheTopic(t *testing.T) {
	type key struct{ AttributeName, KeyType, AttributeType string }
	type identity struct {
		ID, Name, DeletionPolicy        string
		KeySchema, AttributeDefinitions []key
		LocalSecondaryIndexes           []key
		FifoTopic                       bool
	}
	want := []identity{
		{
			ID: "TableCD117FA1", Name: "holdfast", DeletionPolicy: "RetainExceptOnCreate", KeySchema: []key{{"pk", "HASH", ""}, {"sk", "RANGE", ""}},
			AttributeDefinitions: []key{{"pk", "", "S"}, {"sk", "", "S"}, {"status", "", "S"}, {"last_seen", "", "S"}},
		},
		{ID: "AlarmsTopicABBEC356", Name: "holdfast-alarms"},
		{ID: "AlertsTopic3414BE91", Name: "holdfast-alerts"},
	}
	for _, variant := range []string{"default", "single-restore", "organization", "organization-restore"} {
		var got []identity
		stack := load(variant, "holdfast")
		for _, r := range append(stack.Of("DynamoDB::Table"), stack.Of("SNS::Topic")...) {
			id := identity{ID: r.ID, Name: r.Name, DeletionPolicy: r.DeletionPolicy}
			_ = json.Unmarshal(r.Raw, &id)
			got = append(got, id)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", variant, diff)
		}
		if table := string(stack.Of("DynamoDB::Table")[0].Raw); !strings.Contains(table, `"PointInTimeRecoveryEnabled":true`) || !strings.Contains(table, `"AttributeName":"expires"`) {
			t.Errorf("%s: the table lacks recovery or expiry: %s", variant, table)
		}
	}
}

func TestFunctionsAndTheirQueuesAgree(t *testing.T) {
	stack := load("organization-restore", "holdfast")
	for _, mapping := range stack.Of("Lambda::EventSourceMapping") {
		f := stack.Resources[slices.IndexFunc(stack.Resources, func(r *emulator.Resource) bool {
			return r.Type == "AWS::Lambda::Function" && r.Name == mapping.FunctionName
		})]
		q := stack.Resources[slices.IndexFunc(stack.Resources, func(r *emulator.Resource) bool { return r.ARN == mapping.EventSourceARN })]
		if q.VisibilityTimeout < 6*f.Timeout || !slices.Contains(mapping.FunctionResponseTypes, "ReportBatchItemFailures") ||
			!strings.Contains(string(f.Raw), `["arm64"]`) || !strings.Contains(string(f.Raw), "provided.al2023") {
			t.Errorf("%s reads %s: %s", f.Name, q.Name, f.Raw)
		}
	}
}

func TestOtherRegionsAndAccountsNeedNoBootstrap(t *testing.T) {
	for _, name := range []string{"holdfast-forward-us-east-1", "holdfast-forward-us-west-2", "holdfast-member-v1", "holdfast-relay-210987654321-us-west-2"} {
		text := must(os.ReadFile(filepath.Join(out, "organization-restore", name+".template.json")))
		if strings.Contains(string(text), "cdk-hnb659fds") || strings.Contains(string(text), "BootstrapVersion") || len(text) > 51_200 {
			t.Errorf("%s needs a bootstrap, or is too large at %d bytes", name, len(text))
		}
		for _, rule := range load("organization-restore", name).Of("Events::Rule") {
			if rule.Targets[0].ARN != "arn:aws:events:eu-west-1:123456789012:event-bus/holdfast" || !strings.Contains(rule.State, "ALL_CLOUDTRAIL") || len(rule.EventPattern) > 2048 {
				t.Errorf("%s: %s", name, rule.Raw)
			}
			if strings.HasSuffix(rule.Name, "denials") && !strings.Contains(string(rule.EventPattern), `"account":[{"anything-but":["210987654321"]}]`) {
				t.Errorf("%s forwards the denials of an account that has them off", name)
			}
		}
	}
	elsewhere := must(emulator.LoadStack(filepath.Join(out, "organization-restore", "holdfast-member-v1.template.json"), "210987654321", "us-west-2"))
	if roles := elsewhere.Of("IAM::Role"); len(roles) != 1 || strings.Contains(string(roles[0].Raw), "RoleName") {
		t.Errorf("outside IAM's region a member would make %d roles, which collide if they are named", len(roles))
	}
}

func TestTheStackSetCarriesTheFilesTemplateToNewAccounts(t *testing.T) {
	var set struct {
		TemplateBody, PermissionModel string
		AutoDeployment                struct{ Enabled bool }
	}
	_ = json.Unmarshal(load("organization", "holdfast").Of("CloudFormation::StackSet")[0].Raw, &set)
	file := must(os.ReadFile(filepath.Join(out, "organization", "holdfast-member-v1.template.json")))
	if string(must(json.Marshal(json.RawMessage(file)))) != set.TemplateBody || set.PermissionModel != "SERVICE_MANAGED" || !set.AutoDeployment.Enabled {
		t.Errorf("got %+v", set)
	}
}

func TestTheBusTakesOnlyTheOrganizationOrTheList(t *testing.T) {
	for variant, key := range map[string][2]string{"organization": {"aws:PrincipalOrgID", "o-a1b2c3d4e5"}, "accounts-dry-run": {"aws:PrincipalAccount", "210987654321"}} {
		statement := load(variant, "holdfast").Of("Events::EventBusPolicy")[0].Statement
		for value, want := range map[string]bool{key[1]: true, "999999999999": false} {
			need := emulator.Need{Action: "events:PutEvents", Resource: statement.Resource[0], Context: map[string][]string{key[0]: {value}}}
			if emulator.Allows([]policy.Statement{statement}, need) != want {
				t.Errorf("%s is wrong about %s", variant, value)
			}
		}
	}
	if len(load("default", "holdfast").Of("Events::EventBusPolicy")) > 0 {
		t.Error("with no settings the bus is open to another account")
	}
}

func TestWhatASecurityReviewAsksForReachesEveryResource(t *testing.T) {
	for _, file := range templates("organization-restore") {
		for _, r := range load("organization-restore", file).Of("IAM::Role") {
			if !strings.Contains(string(r.Raw), "policy/team/boundary") {
				t.Errorf("%s in %s has no boundary", r.ID, filepath.Base(file))
			}
		}
	}
	stack := load("organization-restore", "holdfast")
	for _, r := range slices.Concat(stack.Of("DynamoDB::Table"), stack.Of("SNS::Topic"), stack.Of("SQS::Queue"), stack.Of("Logs::LogGroup")) {
		if !strings.Contains(string(r.Raw), "key/0f1e2d3c") && r.Name != "holdfast-forward-dead-letters" {
			t.Errorf("%s is not under the customer key", r.ID)
		}
	}
	for _, file := range templates("accounts-dry-run") {
		if text := string(must(os.ReadFile(file))); strings.Contains(strings.ReplaceAll(text, listed, ""), "arn:aws:") {
			t.Errorf("%s has a partition written into it", filepath.Base(file))
		}
	}
}

func TestEveryAlarmHasARunbookEntryAndBypassesSlack(t *testing.T) {
	runbook, alarms := string(must(os.ReadFile("../docs/runbook.md"))), load("organization", "holdfast").Of("CloudWatch::Alarm")
	for _, alarm := range alarms {
		if !strings.Contains(runbook, "\n## "+strings.TrimPrefix(alarm.Name, "holdfast-")+"\n") || !strings.Contains(string(alarm.Raw), `:holdfast-alarms"]`) {
			t.Errorf("%s has no entry, or the wrong topic", alarm.Name)
		}
	}
	if len(alarms) < 5 {
		t.Errorf("only %d alarms", len(alarms))
	}
}

func TestSettingsThatAWSWouldRefuseFailAtSynth(t *testing.T) {
	var accounts strings.Builder
	for i := range 150 {
		fmt.Fprintf(&accounts, "- {id: '%012d', denials: false}\n", i)
	}
	for text, want := range map[string]string{"regions: [cn-north-1]": "cannot cross partitions", "accounts:\n" + accounts.String(): "EventBridge takes 2048"} {
		if err := synthesize("refused", text, "us-east-1"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
