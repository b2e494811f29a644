package live

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	trails "github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator/moto"
)

func TestAnOperatorAsksTheDeployedTable(t *testing.T) {
	w := start(t, single())
	check(t, w.Replay(readCase("documents/policy-version-drops-action")))
	id := w.only().ID
	w.expect(0, "why role/invoicer secretsmanager:GetSecretValue", "not allowed", "Last altered by 2026-03-02 22:53:30Z  CreatePolicyVersion")
	w.expect(0, "why role/invoicer secretsmanager:GetSecretValue --at 2026-03-02T10:00:00Z", ": allowed", "secretsmanager:Get*")
	w.expect(0, "history role/INVOICER", "CreateRole", "AttachRolePolicy", "denied secretsmanager:GetSecretValue")
	w.expect(0, "history arn:aws:iam::123456789012:policy/invoicer", "AttachRolePolicy role/invoicer", "no longer allows secretsmanager:Get*")
	w.expect(2, "history role/nobody", "has nothing on role/nobody")
	w.expect(0, "findings", id, "revoked-in-use")
	w.expect(0, "findings "+id, "CreatePolicyVersion", "put-role-policy")
	w.expect(2, "findings nothing", "there is no finding nothing")

	w.expect(2, "dismiss "+id, "--reason")
	w.expect(0, "dismiss "+id+" --reason meant", "Dismissed")
	w.wait(time.Minute)
	heard := len(w.Alerts)
	if f := w.only(); f.Status != finding.Dismissed || f.Dismissal.Reason != "meant" {
		t.Errorf("got %+v", f)
	}
	w.actor(audit, "ci", "1", terraform).record("DeleteRole", `{"roleName":"invoicer"}`)
	if w.wait(time.Hour); len(w.Alerts) != heard {
		t.Errorf("a dismissed finding was alerted again: %+v", w.Alerts[heard:])
	}
	w.expect(0, "findings", "No findings")
	w.expect(0, "findings --status dismissed", id)
	w.expect(2, "restore "+id, "was dismissed")
}

func TestImportTeachesOwnersAndSaysNothingOfThePast(t *testing.T) {
	w := start(t, single())
	w.Now = w.Now.Add(30 * 24 * time.Hour)
	command := "import --profile maintainer " + filepath.Join(moto.Root(), "testdata/cases/attachments/crossplane-reconcile-flap/input")
	w.expect(0, command, "Stored 41 new facts; 0 were already there", "Of the 4 edges on these holders, 4 (100%) have a known owner")
	w.wait(5 * time.Minute)
	w.expect(0, command, "Stored 0 new facts; 41 were already there")
	if w.wait(2 * time.Hour); len(w.Alerts) > 0 {
		t.Fatalf("alerts for the past: %+v", w.Alerts)
	}
	w.expect(0, "findings --status resolved", "flap")
	w.actor(audit, "other-team", "1", terraform).record("DetachRolePolicy", edge("platform-karpenter-x7k2p", "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"))
	if w.wait(2 * time.Minute); !strings.Contains(w.only().Cause, "crossplane-provider") {
		t.Errorf("the imported granter is not named: %s", w.only().Cause)
	}
}

func TestDoctorFindsEachFaultUntilItIsMended(t *testing.T) {
	w, ctx := startWith(t, withoutRestore), t.Context()
	const doctor = "doctor --member-profile member"
	cfg := w.Config(member, w.Region)
	rules := eventbridge.NewFromConfig(cfg)
	rule := must(rules.DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: new("holdfast-forward-changes")}))
	must(rules.DeleteRule(ctx, &eventbridge.DeleteRuleInput{Name: rule.Name}))
	tag := func(version string) {
		must(iam.NewFromConfig(cfg).TagRole(ctx, &iam.TagRoleInput{RoleName: new("holdfast-read"), Tags: []iamtypes.Tag{{Key: new(settings.TemplateTag), Value: &version}}}))
		check(t, w.Snapshot())
		w.wait(time.Minute)
	}
	cluster := func(logging bool) {
		must(eks.NewFromConfig(cfg).CreateCluster(ctx, &eks.CreateClusterInput{
			Name: new("prod"), RoleArn: new("arn:aws:iam::" + member + ":role/eks"), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{},
			Logging: &ekstypes.Logging{ClusterLogging: []ekstypes.LogSetup{{Enabled: &logging, Types: []ekstypes.LogType{"audit", "authenticator"}}}},
		}))
	}
	cluster(false)
	tag("0")
	check(t, w.Send(w.Queue(settings.DeadLetters), "x"))
	w.expect(1, doctor, "no trail is logging in us-east-1", "holdfast-forward-changes is missing from us-east-1", "version 0 at the last snapshot",
		"holdfast-dead-letters in us-east-1 holds 1 message", "holdfast-alarms has 0 confirmed subscribers", "log of prod is off")

	must(rules.PutRule(ctx, &eventbridge.PutRuleInput{Name: rule.Name, EventPattern: rule.EventPattern, State: rule.State}))
	tag(w.Settings.MemberVersion())
	must(w.Take(w.Queue(settings.DeadLetters)))
	must(sns.NewFromConfig(w.Config(audit, w.Region)).Subscribe(ctx, &sns.SubscribeInput{
		TopicArn: new("arn:aws:sns:us-east-1:" + audit + ":holdfast-alarms"), Protocol: new("sqs"), Endpoint: new("arn:aws:sqs:us-east-1:" + audit + ":subscriber"),
	}))
	for _, account := range []string{audit, member} {
		own, bucket := w.Config(account, w.Region), fmt.Sprint("trail-", account)
		must(s3.NewFromConfig(own, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}))
		must(trails.NewFromConfig(own).CreateTrail(ctx, &trails.CreateTrailInput{Name: new("main"), S3BucketName: &bucket, IncludeGlobalServiceEvents: new(true)}))
		must(trails.NewFromConfig(own).StartLogging(ctx, &trails.StartLoggingInput{Name: new("main")}))
		w.actor(account, "holdfast-read", "s", "").record(cloudtrail.HeartbeatEvent, "null")
	}
	must(eks.NewFromConfig(cfg).DeleteCluster(ctx, &eks.DeleteClusterInput{Name: new("prod")}))
	cluster(true)
	must(cloudwatchlogs.NewFromConfig(cfg).CreateLogGroup(ctx, &cloudwatchlogs.CreateLogGroupInput{LogGroupName: new("/aws/eks/prod/cluster")}))
	// Moto subscribes only a function that it could run, so the relay's filters are the one thing left.
	if out := w.expect(1, doctor, "prod is not subscribed to the relay"); strings.Count("\n"+out, "\nfault") != 1 {
		t.Errorf("want just one fault:\n%s", out)
	}
}
