package infra_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func TestEveryTemplatePassesCfnLint(t *testing.T) {
	byRegion := map[string][]string{}
	for _, v := range withReleases {
		byRegion[v.region] = append(byRegion[v.region], v.glob("*"+templateSuffix)...)
	}
	python := must(moto.Tool(t.Context(), "cfn-lint"))
	for region, files := range byRegion {
		args := []string{
			"-c", "import sys; from cfnlint.runner import main; sys.argv[0] = 'cfn-lint'; main()",
			"--regions", region,
			"--ignore-checks", "W3005", // CDK itself writes a DependsOn beside each GetAtt of a function's role
			"--template",
		}
		if text, err := exec.CommandContext(t.Context(), python, append(args, files...)...).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", region, err, text)
		}
	}
}

// A value that goes out of CDK and back in can keep jsii's wrapping, which no linter minds and AWS refuses.
func TestNothingOfCDKsOwnIsLeftInATemplate(t *testing.T) {
	for _, v := range withReleases {
		for _, name := range v.templates() {
			if text := v.text(name); strings.Contains(text, "$jsii") || strings.Contains(text, "${Token") {
				t.Errorf("%s: %s", v.name, name)
			}
		}
	}
}

func TestEveryTemplatePassesCdkNag(t *testing.T) {
	for _, v := range withReleases {
		reports := slices.Concat(v.glob("*NagReport.csv"), v.glob("members/*/*NagReport.csv"))
		if stacks := v.templates(); len(reports) != len(stacks) {
			t.Errorf("%s: %d reports for %d templates", v.name, len(reports), len(stacks))
		}
		for _, report := range reports {
			lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(report)))), "\n")
			for _, line := range lines[1:] {
				if !strings.Contains(line, `"Compliant"`) && !strings.Contains(line, `"Suppressed"`) {
					t.Errorf("%s: %s", v.name, line)
				}
			}
		}
	}
}

func TestNoPartitionIsWrittenIntoATemplate(t *testing.T) {
	for _, v := range []variant{govCloud, china} {
		for _, name := range v.templates() {
			if strings.Contains(strings.ReplaceAll(v.text(name), listed, ""), "arn:aws:") {
				t.Errorf("%s: %s", v.name, name)
			}
		}
	}
}

// CloudFormation replaces a resource whose logical id, name or keys change. Add to what this test expects, and never
// change it.
func TestADeployNeverReplacesTheTableOrATopic(t *testing.T) {
	type key struct{ AttributeName, KeyType, AttributeType string }
	type identity struct {
		ID, Name, DeletionPolicy        string
		KeySchema, AttributeDefinitions []key
		LocalSecondaryIndexes           []key
		FifoTopic                       bool
	}
	want := []identity{
		{
			ID: "TableCD117FA1", Name: "holdfast", DeletionPolicy: "RetainExceptOnCreate",
			KeySchema:            []key{{"pk", "HASH", ""}, {"sk", "RANGE", ""}},
			AttributeDefinitions: []key{{"pk", "", "S"}, {"sk", "", "S"}, {"status", "", "S"}, {"last_seen", "", "S"}},
		},
		{ID: "AlarmsTopicABBEC356", Name: "holdfast-alarms"},
		{ID: "AlertsTextTopic54FAA706", Name: "holdfast-alerts-text"},
		{ID: "AlertsTopic3414BE91", Name: "holdfast-alerts"},
	}
	for _, v := range []variant{plain, restoring, organization, hardened} {
		stack := v.auditStack()
		var got []identity
		for _, r := range slices.Concat(stack.Of("DynamoDB::Table"), stack.Of("SNS::Topic")) {
			id := properties[identity](r)
			id.ID, id.Name, id.DeletionPolicy = r.ID, r.Name, r.DeletionPolicy
			got = append(got, id)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", v.name, diff)
		}
		table := stack.Of("DynamoDB::Table")[0]
		if !mentions(table, `"PointInTimeRecoveryEnabled":true`) || !mentions(table, `"AttributeName":"expires"`) {
			t.Errorf("%s: the table lacks recovery or expiry: %s", v.name, table.Raw)
		}
	}
}

var record = flag.Bool("record", false, "write the current member template to testdata, for an unreleased version")

// Doctor tells an account that is behind by the template's version, so the template cannot change without it.
func TestTheMemberTemplateChangesOnlyWithItsVersion(t *testing.T) {
	version := "member-v" + settings.TemplateVersion
	file, current := "testdata/"+version+templateSuffix, oneMember.text("holdfast-"+version)
	if *record {
		if err := os.WriteFile(file, []byte(current), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(file))), current); diff != "" {
		t.Errorf("if this version has been released, raise settings.TemplateVersion; then run with -record:\n%s", diff)
	}
}

func TestTheTableIsProtectedOnlyIfAsked(t *testing.T) {
	for v, want := range map[variant]bool{plain: false, hardened: true} {
		table := properties[struct{ DeletionProtectionEnabled bool }](v.auditStack().Of("DynamoDB::Table")[0])
		if table.DeletionProtectionEnabled != want {
			t.Errorf("%s: want %t", v.name, want)
		}
	}
}

func TestTagsReachEveryResourceThatTakesThem(t *testing.T) {
	untagged := []string{
		// CloudFormation has no tags for these.
		"AWS::CloudWatch::Dashboard", "AWS::Events::EventBusPolicy", "AWS::IAM::ManagedPolicy", "AWS::IAM::Policy",
		"AWS::Lambda::LayerVersion", "AWS::Lambda::Permission", "AWS::Logs::SubscriptionFilter", "AWS::S3::BucketPolicy",
		"AWS::SNS::Subscription", "AWS::SNS::TopicPolicy", "AWS::SQS::QueuePolicy", "Custom::CDKBucketDeployment",
		"Custom::S3AutoDeleteObjects",
		// Updating the pause switch could turn it off.
		"AWS::SSM::Parameter",
	}
	for _, name := range hardened.templates() {
		for _, r := range hardened.load(name).Resources {
			tagged := slices.Contains(r.Tags, emulator.Tag{Key: "team", Value: "security"}) &&
				slices.Contains(r.Tags, emulator.Tag{Key: "cost-centre", Value: "042"})
			if !tagged && !slices.Contains(untagged, r.Type) {
				t.Errorf("%s in %s, an %s, has the tags %v", r.ID, name, r.Type, r.Tags)
			}
		}
	}
	pause := func(v variant) string { return string(v.auditStack().Of("SSM::Parameter")[0].Raw) }
	if pause(hardened) != pause(restoring) {
		t.Errorf("the settings changed the pause switch to %s", pause(hardened))
	}
}

func TestSettingsThatWouldFailOrLoseEventsOnAWSFailAtSynth(t *testing.T) {
	var manyAccounts strings.Builder
	for i := range 150 {
		fmt.Fprintf(&manyAccounts, "- {id: '%012d', denials: false}\n", i)
	}
	const (
		cluster   = `clusters: [{name: prod, account: "333333333333"}]` + "\n"
		excluding = `organization: {id: o-a1b2c3d4e5, exclude: ["%s"]}` + "\n"
	)
	for _, c := range []struct{ settings, want string }{
		{"regions: [cn-north-1]", "cannot cross partitions"},
		{"accounts:\n" + manyAccounts.String(), "EventBridge takes 2048"},
		{"kms_key: " + keyIn("eu-west-1"), "only a key in its own region"},
		{cluster, "whose events the bus would refuse"},
		{cluster + oneMemberSettings, "whose events the bus would refuse"},
		{cluster + fmt.Sprintf(excluding, excluded), "clusters[0].account: is in organization.exclude"},
		{oneMemberSettings + fmt.Sprintf(excluding, member), "accounts[0].id: is also in organization.exclude"},
		{fmt.Sprintf(excluding, moto.Account), "always audits itself"},
		{`organization: {exclude: ["333333333333"]}`, "needs organization.id"},
		{"existing_table: true\nprotect_table: true", "cannot change an existing table"},
		{"snapshot_concurrency: 1", "must be from 2 to 1000"},
		{`tags: {"aws:x": y}`, "AWS's own"},
		{`tags: {"holdfast:restore": "true"}`, "opts a role in"},
		{`tags: {"holdfast:template": "9"}`, "member template's version"},
		{`tags: {team: a, Team: b}`, "given twice"},
		{`tags: {team: "${Token[x]}"}`, "is not a tag value"},
	} {
		err := variant{"refused", "us-east-1", c.settings}.synthesize()
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q gave %v, want %q", c.settings, err, c.want)
		}
	}
}
