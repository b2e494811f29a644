package infra_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/input/settingsfile"
	"holdfast/internal/pipeline/function/env"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const pagerDutyARN = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:pager-AbCdEf"

// parameterSettings and everyParameter say the same thing.
const parameterSettings = `
organization:
  id: o-a1b2c3d4e5
  units: [ou-ab12-cdef3456, r-ab12]
  exclude: ["333333333333", "444444444444"]
  management_account: true
regions: [us-west-2, ap-south-1]
email: oncall@example.com
alarm_email: platform@example.com
slack: {secret: holdfast/slack, channel: "#alerts"}
pagerduty: {secret: "` + pagerDutyARN + `", region: eu}
`

type parameters = map[string]string

var everyParameter = parameters{
	"Bucket":         "code",
	"OrganizationId": "o-a1b2c3d4e5", "OrganizationUnits": "ou-ab12-cdef3456,r-ab12",
	"ExcludedAccounts": "333333333333,444444444444", "IsManagementAccount": "true",
	"Regions": "us-west-2,ap-south-1",
	"Email":   "oncall@example.com", "AlarmEmail": "platform@example.com",
	"SlackSecret": "holdfast/slack", "SlackChannel": "#alerts",
	"PagerDutySecret": pagerDutyARN, "PagerDutyRegion": "eu",
}

// install resolves one of a release's own templates in some region.
func (v variant) install(template, region string, given parameters) (*emulator.Stack, error) {
	file := v.path("release/cloudformation/" + template + templateSuffix)
	return emulator.LoadStackWith(file, moto.Account, region, given)
}

func (v variant) deployed(template, region string) *emulator.Stack {
	return must(emulator.LoadStack(v.path(template+templateSuffix), moto.Account, region))
}

// essentials gives each resource's properties by its id, less those that a release has in a form of its own: where the
// code is, the parameters' variable, and the defaults in the member template.
func essentials(stack *emulator.Stack) map[string]map[string]any {
	all := map[string]map[string]any{}
	for _, r := range stack.Resources {
		fields := properties[map[string]any](r)
		delete(fields, "Code")
		delete(fields, "TemplateBody")
		if environment, isFunction := fields["Environment"].(map[string]any); isFunction {
			delete(environment["Variables"].(map[string]any), env.Parameters)
		}
		all[r.ID] = fields
	}
	return all
}

func TestAReleaseWithSettingsMakesWhatCDKDeploysWithThem(t *testing.T) {
	for _, c := range []struct {
		released, deployed, region string
		given                      parameters
	}{
		{"holdfast", "holdfast", "eu-west-1", parameters{"Bucket": "code"}},
		{"holdfast-forward", "holdfast-forward-us-west-2", "us-west-2", parameters{"AuditRegion": "eu-west-1"}},
		{memberTemplate, memberTemplate, "us-east-1", parameters{"AuditAccount": moto.Account, "AuditRegion": "eu-west-1"}},
	} {
		got := essentials(must(fixedRelease.install(c.released, c.region, c.given)))
		if diff := cmp.Diff(essentials(hardened.deployed(c.deployed, c.region)), got); diff != "" {
			t.Errorf("%s (-cdk +release):\n%s", c.released, diff)
		}
	}
}

func TestParametersMakeWhatTheSameSettingsDo(t *testing.T) {
	released := must(openRelease.install("holdfast", "eu-west-1", everyParameter))
	deployed := allParameters.deployed("holdfast", "eu-west-1")
	// These roles must be right with no organization too, and TestWithNoOrganizationTheRolesReachNoOtherAccount has them.
	isSpelledOtherwise := func(id string, _ map[string]any) bool {
		return strings.HasPrefix(id, "SnapshotFunctionRole") || strings.HasPrefix(id, "EvaluateFunctionRole")
	}
	diff := cmp.Diff(essentials(deployed), essentials(released), cmpopts.IgnoreMapEntries(isSpelledOtherwise))
	if diff != "" {
		t.Errorf("(-settings +parameters):\n%s", diff)
	}
}

func TestWithNoOrganizationTheRolesReachNoOtherAccount(t *testing.T) {
	const organizationID = "o-a1b2c3d4e5"
	inOrganization := map[string][]string{"aws:ResourceOrgID": {organizationID}, "aws:PrincipalOrgID": {organizationID}}
	for _, id := range []string{"", organizationID} {
		stack := must(openRelease.install("holdfast", "eu-west-1", parameters{"Email": "a@b.c", "OrganizationId": id}))
		for _, c := range []struct {
			function, action, resource string
			want                       bool
		}{
			{"snapshot", "sts:AssumeRole", "arn:aws:iam::" + moto.Account + ":role/holdfast-read", true},
			{"snapshot", "sts:AssumeRole", "arn:aws:iam::" + member + ":role/holdfast-read", id != ""},
			{"snapshot", "organizations:ListAccountsForParent", "*", id != ""},
			{"evaluate", "sts:AssumeRole", "arn:aws:iam::" + member + ":role/holdfast-lookup", id != ""},
		} {
			role := stack.Named("IAM::Role", "holdfast-"+c.function+"-function")
			need := emulator.Need{Action: c.action, Resource: c.resource, Context: inOrganization}
			if emulator.Allows(role.Statements(), need) != c.want {
				t.Errorf("with the organization %q, want %t for %+v", id, c.want, c)
			}
		}
	}
}

func TestTheFunctionsAndTheCLIAreGivenTheParametersAsSettings(t *testing.T) {
	for text, given := range map[string]parameters{
		parameterSettings: everyParameter,
		"{topic_is_enough: true, existing_table: true}": {"TopicIsEnough": "true", "ExistingTable": "true"},
	} {
		stack := must(openRelease.install("holdfast", "eu-west-1", given))
		output := stack.Outputs["Settings"]
		want := must(settingsfile.Parse("settings", []byte(text)))
		if diff := cmp.Diff(want, must(settingsfile.Parse("output", []byte(output))), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("(-settings +output):\n%s", diff)
		}
		for _, function := range stack.Of("Lambda::Function") {
			if got := function.Environment.Variables[env.Parameters]; got != output || !json.Valid([]byte(got)) {
				t.Errorf("%s is given %s", function.Name, got)
			}
		}
	}
}

func TestWhatIsNotAskedForIsNotMadeOrDoesNotRun(t *testing.T) {
	given := parameters{"TopicIsEnough": "true", "ExistingTable": "true"}
	stack := must(openRelease.install("holdfast", "eu-west-1", given))
	for _, kind := range []string{
		"DynamoDB::Table", "SNS::Subscription", "Events::EventBusPolicy", "CloudFormation::StackSet",
	} {
		if made := stack.Of(kind); len(made) > 0 {
			t.Errorf("%s is made", made[0].ID)
		}
	}
	got, want := len(stack.Of("Lambda::EventSourceMapping")), len(plain.auditStack().Of("Lambda::EventSourceMapping"))
	if got != want {
		t.Errorf("%d queues are read, want %d", got, want)
	}
	variables := stack.Named("Lambda::Function", "holdfast-dispatch").Environment.Variables
	if variables[env.SlackQueue] != "" || variables[env.PagerDutyQueue] != "" || variables[env.Table] != "holdfast" {
		t.Errorf("dispatch has %v", variables)
	}
}

func TestAlarmsGoToEmailUnlessTheyHaveTheirOwnAddress(t *testing.T) {
	stack := must(openRelease.install("holdfast", "eu-west-1", parameters{"Email": "a@example.com"}))
	var got []string
	for _, subscription := range stack.Of("SNS::Subscription") {
		got = append(got, strings.Split(subscription.TopicARN, ":")[5]+" "+subscription.Endpoint)
	}
	if want := []string{"holdfast-alarms a@example.com", "holdfast-alerts-text a@example.com"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheStackSetHasIAMsRegionOnceWhenThatIsHome(t *testing.T) {
	given := parameters{"Email": "a@b.c", "OrganizationId": "o-a1b2c3d4e5", "OrganizationUnits": "r-ab12"}
	set := must(openRelease.install("holdfast", "us-east-1", given)).Of("CloudFormation::StackSet")[0]
	if !mentions(set, `"Regions":["us-east-1"]`) || !mentions(set, `"Accounts":["`+moto.Account+`"]`) ||
		!mentions(set, `"CallAs":"DELEGATED_ADMIN"`) {
		t.Errorf("got %.1000s", set.Raw)
	}
}

func TestTheTemplatesRulesRefuseWhatSynthWould(t *testing.T) {
	const email, noAlerts, noAlarms = "a@example.com", "alerts would reach nobody", "alarms would reach nobody"
	for _, c := range []struct {
		given parameters
		want  []string // in the order of the rules' names
	}{
		{parameters{}, []string{noAlarms, noAlerts}},
		{parameters{"AlarmEmail": email}, []string{noAlerts}},
		{parameters{"SlackSecret": "s"}, []string{noAlarms}},
		{parameters{"PagerDutySecret": "s"}, []string{noAlarms}},
		{parameters{"SlackSecret": "s", "AlarmEmail": email}, nil},
		{parameters{"Email": email}, nil},
		{parameters{"TopicIsEnough": "true"}, nil},
		{parameters{"Email": email, "SlackChannel": "#a"}, []string{"SlackChannel needs SlackSecret"}},
		{parameters{"Email": email, "OrganizationUnits": "r-ab12"}, []string{"OrganizationUnits needs OrganizationId"}},
		{parameters{"Email": email, "ExcludedAccounts": moto.Account}, []string{"audits itself", "needs OrganizationId"}},
		{parameters{"Email": email, "Regions": "us-west-2,eu-west-1"}, []string{"this stack's own region"}},
		{parameters{"Email": email, "Regions": "us-east-1"}, []string{"names us-east-1"}},
	} {
		var got []string
		if _, err := openRelease.install("holdfast", "eu-west-1", c.given); err != nil {
			got = strings.Split(err.Error(), "\n")
		}
		if !slices.EqualFunc(got, c.want, strings.Contains) {
			t.Errorf("%v gave %q, want %q", c.given, got, c.want)
		}
	}
	_, err := fixedRelease.install("holdfast", "us-west-2", nil)
	if err == nil || !strings.Contains(err.Error(), "kms_key of this release is in eu-west-1") {
		t.Errorf("a stack away from its key gave %v", err)
	}
}

// Python checks the patterns, since they look ahead as Java's may and Go's cannot.
func TestAParametersPatternRefusesACredentialOrWhatWouldBreakTheJSON(t *testing.T) {
	var template struct {
		Parameters map[string]struct{ AllowedPattern string }
	}
	if err := json.Unmarshal([]byte(openRelease.text("holdfast")), &template); err != nil {
		t.Fatal(err)
	}
	python := must(moto.Tool(t.Context(), "cfn-lint"))
	const printsMatches = "import re, sys; print(*[v for v in sys.argv[2:] if re.fullmatch(sys.argv[1], v)])"
	for name, bad := range map[string][]string{
		"SlackSecret":     {"xoxb-1-2", "https://hooks.example.com/services/T0"},
		"SlackChannel":    {`#a"b`, `a\`},
		"PagerDutySecret": {strings.Repeat("0f", 16)},
		"Email":           {"nobody", `"a"@example.com`, "a@example.com,b@example.com"},
	} {
		args := append([]string{"-c", printsMatches, template.Parameters[name].AllowedPattern, everyParameter[name]}, bad...)
		matches := must(exec.CommandContext(t.Context(), python, args...).Output())
		if got := strings.TrimSpace(string(matches)); got != everyParameter[name] {
			t.Errorf("%s takes %q, want only %q", name, got, everyParameter[name])
		}
	}
}

func TestAReleaseNeedsNoBootstrapAndHasTheCodeOfEveryFunction(t *testing.T) {
	const templates = "release/cloudformation/*"
	for _, file := range slices.Concat(openRelease.glob(templates), fixedRelease.glob(templates)) {
		text := string(must(os.ReadFile(file)))
		if strings.Contains(text, "cdk-hnb659fds") || strings.Contains(text, "BootstrapVersion") {
			t.Errorf("%s needs a bootstrap", file)
		}
	}
	relayed := parameters{"Bucket": "code", "AuditRegion": "eu-west-1"}
	functions := slices.Concat(
		must(fixedRelease.install("holdfast", "eu-west-1", parameters{"Bucket": "code"})).Of("Lambda::Function"),
		must(fixedRelease.install("holdfast-relay-eu-west-1", "eu-west-1", relayed)).Of("Lambda::Function"),
		must(fixedRelease.install("holdfast-relay-us-west-2", "us-west-2", relayed)).Of("Lambda::Function"))
	const audit, relay, uploaderAndEmptier = 8, 1, 2
	if len(functions) != audit+relay+uploaderAndEmptier {
		t.Errorf("there are %d functions", len(functions))
	}
	for _, function := range functions {
		code := properties[struct {
			Code struct{ S3Bucket, S3Key string }
		}](function).Code
		name, hasPrefix := strings.CutPrefix(code.S3Key, "holdfast/")
		archive, err := zip.OpenReader(fixedRelease.path("release/functions/" + name))
		if err != nil || !hasPrefix || code.S3Bucket != "code" {
			t.Errorf("%s has its code at %+v: %v", function.ID, code, err)
			continue
		}
		_ = archive.Close()
	}
}

func TestTheManifestNamesTheRegionsThatNeedStacks(t *testing.T) {
	var got struct {
		Regions      []string
		RelayRegions []string `json:"relay_regions"`
	}
	if err := json.Unmarshal(must(os.ReadFile(fixedRelease.path("release/release.json"))), &got); err != nil {
		t.Fatal(err)
	}
	want := []string{"us-east-1", "us-west-2", "eu-west-1"}
	if !slices.Equal(got.Regions, want) || !slices.Equal(got.RelayRegions, want[1:]) {
		t.Errorf("got %+v", got)
	}
}

func TestTheTerraformModulePassesEveryParameter(t *testing.T) {
	var template struct{ Parameters map[string]any }
	if err := json.Unmarshal([]byte(openRelease.text("holdfast")), &template); err != nil {
		t.Fatal(err)
	}
	words := strings.Fields(string(must(os.ReadFile(filepath.Join("..", "terraform", "main.tf")))))
	for name := range template.Parameters {
		if !slices.Contains(words, name) {
			t.Errorf("terraform/main.tf does not pass %s", name)
		}
	}
}

func TestAReleaseNeedsEachClustersRegion(t *testing.T) {
	err := variant{"refused" + releaseSuffix, "us-east-1", "clusters: [{name: prod}]"}.synthesize()
	if err == nil || !strings.Contains(err.Error(), "give the region of the cluster prod") {
		t.Errorf("got %v", err)
	}
}
