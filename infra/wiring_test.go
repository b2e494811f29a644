package infra_test

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func queueOf(stack *emulator.Stack, mapping *emulator.Resource) *emulator.Resource {
	return stack.Named("SQS::Queue", path.Base(strings.ReplaceAll(mapping.EventSourceARN, ":", "/")))
}

func TestFunctionsAndTheirQueuesAgree(t *testing.T) {
	stack := hardened.auditStack()
	for _, mapping := range stack.Of("Lambda::EventSourceMapping") {
		function, queue := stack.Named("Lambda::Function", mapping.FunctionName), queueOf(stack, mapping)
		// Lambda's guide asks for six timeouts, so that a throttled message is not taken for a failed one. A job is only a
		// pointer to tasks, and holds up its account for as long as it is hidden.
		isJobs := strings.HasSuffix(queue.Name, settings.EvaluateQueue) ||
			strings.HasSuffix(queue.Name, settings.RestoreQueue) || strings.HasSuffix(queue.Name, settings.SearchQueue)
		if isJobs && queue.VisibilityTimeout >= 2*function.Timeout {
			t.Errorf("a crash of %s holds up its account for too long", function.Name)
		}
		if queue.VisibilityTimeout <= function.Timeout || !isJobs && queue.VisibilityTimeout < 6*function.Timeout {
			t.Errorf("%s shows a message again too soon for %s", queue.Name, function.Name)
		}
		if !slices.Contains(mapping.FunctionResponseTypes, "ReportBatchItemFailures") {
			t.Errorf("%s cannot hand single messages back to %s", function.Name, queue.Name)
		}
		if !mentions(function, `["arm64"]`) || !mentions(function, "provided.al2023") {
			t.Errorf("%s has the wrong runtime: %s", function.Name, function.Raw)
		}
	}
}

func TestBulkWorkLeavesHalfOfANewAccountsConcurrency(t *testing.T) {
	const newAccountQuota = 10
	type scaling struct {
		ScalingConfig struct{ MaximumConcurrency int }
	}
	stack, total := organization.auditStack(), 0
	for _, mapping := range stack.Of("Lambda::EventSourceMapping") {
		name := queueOf(stack, mapping).Name
		if name != "holdfast-snapshot.fifo" && name != "holdfast-denials" {
			continue
		}
		limit := properties[scaling](mapping).ScalingConfig.MaximumConcurrency
		if limit == 0 {
			t.Errorf("%s has no limit", name)
		}
		total += limit
	}
	if total == 0 || total > newAccountQuota/2 {
		t.Errorf("snapshots and denials may keep %d functions busy", total)
	}
}

var assetless = []string{
	"holdfast-forward-us-east-1", "holdfast-forward-us-west-2", memberTemplate,
	"holdfast-relay-210987654321-us-west-2",
}

func TestOtherRegionsAndAccountsNeedNoBootstrap(t *testing.T) {
	// The manifest is where a stack names the roles and the bucket that it is deployed through.
	var manifest struct{ Artifacts map[string]json.RawMessage }
	if err := json.Unmarshal(must(os.ReadFile(hardened.path("manifest.json"))), &manifest); err != nil {
		t.Fatal(err)
	}
	namesBootstrap := func(text string) bool {
		return strings.Contains(text, "cdk-hnb659fds") || strings.Contains(text, "BootstrapVersion")
	}
	if !namesBootstrap(string(manifest.Artifacts["holdfast"])) {
		t.Error("this test cannot see the bootstrap even in the audit stack")
	}
	for _, name := range assetless {
		if namesBootstrap(hardened.text(name) + string(manifest.Artifacts[name])) {
			t.Errorf("%s needs a bootstrap", name)
		}
	}
}

func TestForwardingRulesSendAllThatIsWantedToTheAuditBus(t *testing.T) {
	for _, name := range assetless {
		for _, rule := range hardened.load(name).Of("Events::Rule") {
			toBus := rule.Targets[0].ARN == "arn:aws:events:eu-west-1:123456789012:event-bus/holdfast"
			if !toBus || !strings.Contains(rule.State, "ALL_CLOUDTRAIL") {
				t.Errorf("%s: %s", name, rule.Raw)
			}
			if strings.HasSuffix(rule.Name, "denials") && !mentions(rule, `"account":[{"anything-but":["210987654321"]}]`) {
				t.Errorf("%s forwards the denials of an account that has them off", name)
			}
		}
	}
}

// Roles are global, so a named one would collide with itself in the next region.
func TestOutsideIAMsRegionAMemberMakesOnlyAnUnnamedRole(t *testing.T) {
	stack := must(emulator.LoadStack(hardened.path(memberTemplate+templateSuffix), member, "us-west-2"))
	if roles := stack.Of("IAM::Role"); len(roles) != 1 || mentions(roles[0], "RoleName") {
		t.Errorf("it makes %d roles, the first %s", len(roles), roles[0].Raw)
	}
}

func TestTheStackSetCarriesTheFilesTemplateToAllButTheExcluded(t *testing.T) {
	type targets struct {
		AccountFilterType string
		Accounts          []string
	}
	set := properties[struct {
		TemplateBody, PermissionModel string
		AutoDeployment                struct{ Enabled bool }
		StackInstancesGroup           []struct{ DeploymentTargets targets }
	}](organization.auditStack().Of("CloudFormation::StackSet")[0])

	compactFile := string(must(json.Marshal(json.RawMessage(organization.text(memberTemplate)))))
	if set.TemplateBody != compactFile || set.PermissionModel != "SERVICE_MANAGED" || !set.AutoDeployment.Enabled {
		t.Errorf("got %+v", set)
	}
	to := set.StackInstancesGroup[0].DeploymentTargets
	if to.AccountFilterType != "DIFFERENCE" || !slices.Equal(to.Accounts, []string{moto.Account, excluded}) {
		t.Errorf("it goes to %+v", to)
	}
}

func TestARelaysFiltersAndPermissionsAreMadeOneAtATime(t *testing.T) {
	for _, name := range []string{"holdfast-relay-eu-west-1", "holdfast-relay-210987654321-us-west-2"} {
		stack := organization.load(name)
		steps := slices.Concat(stack.Of("Lambda::Permission"), stack.Of("Logs::SubscriptionFilter"))
		if len(steps) < 3 {
			t.Fatalf("%s has only %d", name, len(steps))
		}
		// Play CloudFormation, which starts whatever waits for nothing that is left.
		for len(steps) > 0 {
			waits := func(r *emulator.Resource) bool {
				return slices.ContainsFunc(steps, func(s *emulator.Resource) bool { return slices.Contains(r.DependsOn, s.ID) })
			}
			ready := slices.DeleteFunc(slices.Clone(steps), waits)
			if len(ready) != 1 {
				t.Fatalf("%s makes %d at once", name, len(ready))
			}
			steps = slices.DeleteFunc(steps, func(r *emulator.Resource) bool { return r == ready[0] })
		}
	}
}

type alarm struct {
	TreatMissingData                      string
	AlarmActions, InsufficientDataActions []string
}

func notifiesPeople(actions []string) bool {
	return len(actions) == 1 && strings.HasSuffix(actions[0], ":holdfast-alarms")
}

func TestEveryAlarmHasARunbookEntryAndBypassesSlack(t *testing.T) {
	runbook := string(must(os.ReadFile("../docs/runbook.md")))
	alarms := organization.auditStack().Of("CloudWatch::Alarm")
	for _, r := range alarms {
		hasEntry := strings.Contains(runbook, "\n## "+strings.TrimPrefix(r.Name, "holdfast-")+"\n")
		if !hasEntry || !notifiesPeople(properties[alarm](r).AlarmActions) {
			t.Errorf("%s has no entry, or the wrong topic", r.Name)
		}
	}
	if len(alarms) < 5 {
		t.Errorf("only %d alarms", len(alarms))
	}
}

func TestNoAlarmFiresBeforeItsFirstDatapointAndAStoppedScheduleIsStillHeard(t *testing.T) {
	for _, r := range organization.auditStack().Of("CloudWatch::Alarm") {
		a := properties[alarm](r)
		if a.TreatMissingData == "breaching" {
			t.Errorf("%s fires on the first deploy", r.Name)
		}
		watchesSchedule := r.Name == "holdfast-overdue" || r.Name == "holdfast-stale-snapshots"
		hearsSilence := a.TreatMissingData == "missing" && notifiesPeople(a.InsufficientDataActions)
		if hearsSilence != watchesSchedule {
			t.Errorf("%s notifies when its metric stops: %t", r.Name, hearsSilence)
		}
	}
}

// CloudFormation cannot delete a bucket that holds anything. CDK's emptier acts only on a bucket with its tag, and gets
// its rights from the bucket's policy.
func TestEveryBucketIsEmptiedBeforeItIsDeleted(t *testing.T) {
	buckets := 0
	for _, name := range hardened.templates() {
		stack := hardened.load(name)
		for _, bucket := range stack.Of("S3::Bucket") {
			buckets++
			empties := func(r *emulator.Resource) bool {
				return r.Type == "Custom::S3AutoDeleteObjects" && mentions(r, bucket.Name)
			}
			isTagged := slices.Contains(bucket.Tags, emulator.Tag{Key: "aws-cdk:auto-delete-objects", Value: "true"})
			if !slices.ContainsFunc(stack.Resources, empties) || !isTagged {
				t.Errorf("nothing empties %s, so %s cannot be destroyed", bucket.Name, name)
			}
		}
	}
	if buckets == 0 {
		t.Error("there is no bucket to check")
	}
}
