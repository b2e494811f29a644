package live

import (
	"strings"
	"testing"
	"time"

	trails "github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trailtypes "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator"
)

// setMemberVersion retags the member's read role, and lets a snapshot see it.
func (w *world) setMemberVersion(version string) {
	must(iam.NewFromConfig(w.Config(member, w.Region)).TagRole(w.t.Context(), &iam.TagRoleInput{
		RoleName: new("holdfast-read"), Tags: []iamtypes.Tag{{Key: new(settings.TemplateTag), Value: &version}},
	}))
	check(w.t, w.Snapshot())
	w.wait(time.Minute)
}

func (w *world) createMemberCluster(logging bool) {
	logs := ekstypes.LogSetup{Enabled: &logging, Types: []ekstypes.LogType{"audit", "authenticator"}}
	must(eks.NewFromConfig(w.Config(member, w.Region)).CreateCluster(w.t.Context(), &eks.CreateClusterInput{
		Name:               new("prod"),
		RoleArn:            new("arn:aws:iam::" + member + ":role/eks"),
		ResourcesVpcConfig: &ekstypes.VpcConfigRequest{},
		Logging:            &ekstypes.Logging{ClusterLogging: []ekstypes.LogSetup{logs}},
	}))
}

// startTrail makes an account's trail, and sends the heartbeat that it would bring.
func (w *world) startTrail(account string) {
	ctx, cfg, bucket := w.t.Context(), w.Config(account, w.Region), "trail-"+account
	buckets := s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true })
	must(buckets.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}))
	must(trails.NewFromConfig(cfg).CreateTrail(ctx, &trails.CreateTrailInput{
		Name: new("main"), S3BucketName: &bucket, IncludeGlobalServiceEvents: new(true),
	}))
	must(trails.NewFromConfig(cfg).StartLogging(ctx, &trails.StartLoggingInput{Name: new("main")}))
	w.actor(account, "holdfast-read", "s", "").record(cloudtrail.HeartbeatEvent, "null")
}

func TestDoctorFindsEachFaultUntilItIsMended(t *testing.T) {
	const doctor = "doctor --member-profile member"
	w := startWith(t, withoutRestore)
	ctx, cfg := t.Context(), w.Config(member, w.Region)
	rules := eventbridge.NewFromConfig(cfg)
	rule := must(rules.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: new("holdfast-forward-changes")}))
	must(rules.DeleteRule(ctx, &eventbridge.DeleteRuleInput{Name: rule.Name}))
	w.createMemberCluster(false)
	w.setMemberVersion("1")
	check(t, w.Send(w.Queue(settings.DeadLetters), "x"))
	w.expect(1, doctor,
		"no trail is logging in us-east-1",
		"holdfast-forward-changes is missing from us-east-1",
		"version 1 at the last snapshot",
		"It is audited, but",
		"holdfast-dead-letters in us-east-1 holds 1 message",
		"holdfast-alarms has 0 confirmed subscribers",
		"log of prod is off")

	must(rules.PutRule(ctx, &eventbridge.PutRuleInput{
		Name: rule.Name, EventPattern: rule.EventPattern, State: rule.State,
	}))
	w.setMemberVersion(w.Settings.MemberVersion())
	must(w.Take(w.Queue(settings.DeadLetters)))
	must(sns.NewFromConfig(w.Config(audit, w.Region)).Subscribe(ctx, &sns.SubscribeInput{
		TopicArn: new("arn:aws:sns:us-east-1:" + audit + ":holdfast-alarms"),
		Protocol: new("sqs"),
		Endpoint: new("arn:aws:sqs:us-east-1:" + audit + ":subscriber"),
	}))
	w.startTrail(audit)
	w.startTrail(member)
	must(eks.NewFromConfig(cfg).DeleteCluster(ctx, &eks.DeleteClusterInput{Name: new("prod")}))
	w.createMemberCluster(true)
	group := &cloudwatchlogs.CreateLogGroupInput{LogGroupName: new("/aws/eks/prod/cluster")}
	must(cloudwatchlogs.NewFromConfig(cfg).CreateLogGroup(ctx, group))
	// Moto subscribes only a function that it could run, so the relay's filters are the one thing left.
	out := w.expect(1, doctor, "prod is not subscribed to the relay")
	if strings.Count("\n"+out, "\nfault") != 1 || strings.Contains(out, "could not be checked") {
		t.Errorf("want just one fault, and every check made:\n%s", out)
	}
}

func TestDoctorReadsBothFormsOfATrailsSelectors(t *testing.T) {
	const noKMS = "the trail in us-east-1 leaves out events of kms.amazonaws.com"
	kms := []string{"kms.amazonaws.com"}
	basic := func(selector trailtypes.EventSelector) *trails.PutEventSelectorsInput {
		return &trails.PutEventSelectorsInput{EventSelectors: []trailtypes.EventSelector{selector}}
	}
	advanced := func(fields ...trailtypes.AdvancedFieldSelector) *trails.PutEventSelectorsInput {
		management := trailtypes.AdvancedFieldSelector{Field: new("eventCategory"), Equals: []string{"Management"}}
		selector := trailtypes.AdvancedEventSelector{FieldSelectors: append(fields, management)}
		return &trails.PutEventSelectorsInput{AdvancedEventSelectors: []trailtypes.AdvancedEventSelector{selector}}
	}
	w := start(t, single())
	w.startTrail(audit)
	for _, c := range []struct {
		selectors *trails.PutEventSelectorsInput
		want      string
	}{
		{basic(trailtypes.EventSelector{ReadWriteType: "All"}), "trail: a trail is logging in us-east-1"},
		{basic(trailtypes.EventSelector{ExcludeManagementEventSources: kms}), noKMS},
		{basic(trailtypes.EventSelector{ReadWriteType: "WriteOnly"}), "logs only writes"},
		{basic(trailtypes.EventSelector{ReadWriteType: "ReadOnly"}), "logs only reads"},
		{basic(trailtypes.EventSelector{IncludeManagementEvents: new(false)}), "logs no management events"},
		{advanced(), "trail: a trail is logging in us-east-1"},
		{advanced(trailtypes.AdvancedFieldSelector{Field: new("eventSource"), NotEquals: kms}), noKMS},
	} {
		c.selectors.TrailName = new("main")
		must(trails.NewFromConfig(w.Config(audit, w.Region)).PutEventSelectors(t.Context(), c.selectors))
		w.expect(1, "doctor", c.want, "no trail is logging in eu-west-1") // it is a trail of one region
	}
}

func TestDoctorReadsTheStackSetsTheQuotaAndThePauseSwitchWithTheOperatorsRights(t *testing.T) {
	const failed, excluded = "333333333333", "444444444444"
	w := startWith(t, func(s *settings.Settings) {
		s.Organization = settings.Organization{
			ID: "o-abcdefghij", Units: []string{"ou-abcd-abcdefgh"}, Exclude: []string{excluded},
		}
	})
	current := emulator.StackInstance{Account: member, Region: w.Region, Status: "CURRENT", DetailedStatus: "SUCCEEDED"}
	w.Concurrency = 10
	w.StackInstances = map[string][]emulator.StackInstance{"holdfast-members": {
		current,
		{Account: failed, Region: w.Region, Status: "OUTDATED", DetailedStatus: "FAILED", Reason: "denied by an SCP"},
		{Account: excluded, Region: w.Region, Status: "OUTDATED", DetailedStatus: "FAILED"},
	}}
	w.expect(0, "pause")
	out := w.expect(1, "doctor",
		"holdfast-members is current in 1 account",
		failed+"  stack set: holdfast-members in us-east-1 is OUTDATED, FAILED: denied by an SCP",
		"holdfast-relay-"+member+"-us-east-1 does not exist",
		"Lambda runs 10 unreserved instances at once in us-east-1, and with fewer than",
		"automatic restore is paused")
	if strings.Contains(out, excluded) {
		t.Errorf("an excluded account is reported:\n%s", out)
	}

	w.Concurrency = 1000
	w.StackInstances["holdfast-relay-"+member+"-us-east-1"] = []emulator.StackInstance{current}
	w.expect(0, "resume")
	w.expect(1, "doctor", "-us-east-1 is current in 1 account", "Lambda runs 1000", "restore is not paused")

	parameters := ssm.NewFromConfig(w.Config(audit, w.Region))
	must(parameters.DeleteParameter(t.Context(), &ssm.DeleteParameterInput{Name: new(w.Settings.PauseParameter())}))
	w.expect(1, "doctor", "/holdfast/restore/paused does not exist")
	w.expect(2, "pause", "exists only where restore is on")
}
