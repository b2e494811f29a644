// Package deploy runs the real CDK command line against moto, reads back what it made, and runs Holdfast on it.
package deploy

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The home region is not IAM's, so that the second stack is deployed too, where nothing was bootstrapped.
const (
	home      = "eu-west-1"
	iamRegion = "us-east-1"
)

// account is an empty account, behind a front that refuses roles which do not exist.
type account struct {
	server *moto.Server
	front  string
	out    string // the cloud assembly
}

func TestAFirstDeployWithOnlyTheHomeRegionBootstrapped(t *testing.T) {
	server := must(moto.Start(t.Context(), "MOTO_IAM_LOAD_MANAGED_POLICIES=true"))
	defer server.Stop()
	front := httptest.NewServer(must(emulator.RefuseMissingRoles(server)))
	defer front.Close()
	a := account{server: server, front: front.URL, out: t.TempDir()}

	a.cdk(t, "synth", "--quiet", "--output", a.out)
	a.cdk(t, "bootstrap", "aws://"+moto.Account+"/"+home, "--app", a.out)
	a.cdk(t, "deploy", "--all", "--require-approval", "never", "--app", a.out)

	t.Run("the other region's bootstrap role would have been refused", a.checkRefusal)
	// A green deploy proves little here, since moto skips what it does not know and hides some of its own failures.
	t.Run("the audit stack exists", func(t *testing.T) { a.checkStack(t, "holdfast", home) })
	t.Run("the forwarding stack exists", func(t *testing.T) { a.checkStack(t, "holdfast-forward-"+iamRegion, iamRegion) })
	t.Run("the functions were uploaded", a.checkAssets)
	t.Run("a detach reaches a subscriber that filters on kind", a.checkAlert)
}

func (a account) cdk(t *testing.T, args ...string) {
	t.Helper()
	ctx := t.Context()
	cmd := exec.CommandContext(ctx, must(moto.Tool(ctx, "cdk")), append(args, "--no-notices", "--ci")...)
	cmd.Dir = moto.Root()
	endpoint := strings.Replace(a.front, "127.0.0.1", "localhost", 1) // CDK's S3 client cannot take an address
	cmd.Env = slices.Concat(os.Environ(), moto.Env(endpoint), []string{
		"PATH=" + must(emulator.NodePath(ctx)),
		"AWS_REGION=" + home,
		"AWS_DEFAULT_REGION=" + home,
		"CDK_HOME=" + t.TempDir(),
		"CDK_S3_FORCE_PATH_STYLE=1",
		"NODE_OPTIONS=--dns-result-order=ipv4first",
		settingsfile.Variable + "=" + filepath.Join(moto.Root(), "test", "deploy", "testdata", "holdfast.yaml"),
	})
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("cdk %v: %v\n%s", args, err, text)
	}
}

func (a account) config(region string) aws.Config {
	cfg := moto.Config(a.front)
	cfg.Region = region
	return cfg
}

func (a account) checkRefusal(t *testing.T) {
	role := "arn:aws:iam::" + moto.Account + ":role/cdk-hnb659fds-cfn-exec-role-" + moto.Account + "-" + iamRegion
	_, err := cloudformation.NewFromConfig(a.config(iamRegion)).CreateStack(t.Context(), &cloudformation.CreateStackInput{
		StackName: new("other"), TemplateBody: new(`{"Resources":{}}`), RoleARN: &role,
	})
	if err == nil || !strings.Contains(err.Error(), "cannot be assumed") {
		t.Errorf("a stack with that role gave %v", err)
	}
}

// readers report, for each type of resource that moto makes, whether one was created as its template describes it.
var readers = map[string]func(*testing.T, aws.Config, *emulator.Resource) bool{
	"AWS::DynamoDB::Table": tableExists,
	"AWS::SQS::Queue":      queueExists,
	"AWS::SNS::Topic":      topicExists,
	"AWS::Events::Rule":    ruleExists,
	"AWS::IAM::Role":       roleExists,
}

func (a account) checkStack(t *testing.T, name, region string) {
	stack := must(emulator.LoadStack(filepath.Join(a.out, name+".template.json"), moto.Account, region))
	checked := map[string]int{}
	for _, r := range stack.Resources {
		exists := readers[r.Type]
		if exists == nil {
			continue
		}
		checked[r.Type]++
		if !exists(t, a.config(region), r) {
			t.Errorf("%s was not created as described", r.ID)
		}
	}
	t.Logf("read back: %v", checked)
	if len(checked) < 3 {
		t.Error("there is too little to read back")
	}
}

func tableExists(t *testing.T, cfg aws.Config, r *emulator.Resource) bool {
	out, err := dynamodb.NewFromConfig(cfg).DescribeTable(t.Context(), &dynamodb.DescribeTableInput{TableName: &r.Name})
	return err == nil && len(out.Table.GlobalSecondaryIndexes) == 1
}

func queueExists(t *testing.T, cfg aws.Config, r *emulator.Resource) bool {
	urls := must(sqs.NewFromConfig(cfg).ListQueues(t.Context(), nil)).QueueUrls
	return slices.ContainsFunc(urls, func(url string) bool { return path.Base(url) == r.Name })
}

func topicExists(t *testing.T, cfg aws.Config, r *emulator.Resource) bool {
	_, err := sns.NewFromConfig(cfg).GetTopicAttributes(t.Context(), &sns.GetTopicAttributesInput{TopicArn: &r.ARN})
	return err == nil
}

func ruleExists(t *testing.T, cfg aws.Config, r *emulator.Resource) bool {
	in := &eventbridge.DescribeRuleInput{Name: &r.Name}
	if r.EventBusName != "" {
		in.EventBusName = &r.EventBusName
	}
	out, err := eventbridge.NewFromConfig(cfg).DescribeRule(t.Context(), in)
	return err == nil && (r.State == "" || string(out.State) == r.State)
}

func roleExists(t *testing.T, cfg aws.Config, r *emulator.Resource) bool {
	client := iam.NewFromConfig(cfg)
	if !strings.HasPrefix(r.Name, "holdfast-") { // each of the two regions has an unnamed role, for forwarding
		unnamed := must(client.ListRoles(t.Context(), &iam.ListRolesInput{PathPrefix: new("/holdfast/")}))
		return len(unnamed.Roles) == 2
	}
	_, err := client.GetRolePolicy(t.Context(), &iam.GetRolePolicyInput{RoleName: &r.Name, PolicyName: new("holdfast")})
	return err == nil
}

// checkAssets opens what was uploaded for each function.
func (a account) checkAssets(t *testing.T) {
	client := s3.NewFromConfig(a.config(home), func(o *s3.Options) { o.UsePathStyle = true })
	bucket := "cdk-hnb659fds-assets-" + moto.Account + "-" + home
	functions := 0
	for _, object := range must(client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})).Contents {
		if strings.HasSuffix(*object.Key, ".zip") {
			functions++
			download := must(client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: object.Key}))
			checkArchive(t, *object.Key, must(io.ReadAll(download.Body)))
		}
	}
	if functions != 4 {
		t.Errorf("%d functions were uploaded, want 4", functions)
	}
	for _, file := range must(filepath.Glob(filepath.Join(moto.Root(), "bin", "linux-arm64", "*"))) {
		size := must(os.Stat(file)).Size()
		t.Logf("%s: %.1f MB", filepath.Base(file), float64(size)/1e6)
		if size >= 20e6 {
			t.Errorf("%s is over 20 MB", file)
		}
	}
}

func checkArchive(t *testing.T, name string, data []byte) {
	archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
	if _, err := archive.Open("settings.json"); err != nil {
		t.Errorf("%s: %v", name, err)
	}
	bootstrap := must(archive.Open("bootstrap"))
	executable := must(bootstrap.Stat()).Mode()&0o100 != 0
	binary := must(elf.NewFile(bytes.NewReader(must(io.ReadAll(bootstrap)))))
	if !executable || binary.Machine != elf.EM_AARCH64 {
		t.Errorf("%s does not hold an arm64 executable", name)
	}
}

// checkAlert runs the functions on the table, queues and topics that CDK made. The detach is raised in IAM's region,
// so it goes by the forwarding stack's rule.
func (a account) checkAlert(t *testing.T) {
	must(emulator.Build(t.Context()))
	input := filepath.Join(moto.Root(), "testdata", "cases", "attachments", "other-team-detaches", "input")
	events := must(emulator.ReadFixture(input))
	assembly := &emulator.Assembly{Dir: a.out, Region: home, Settings: new(settings.Default())}
	cloud := must(emulator.Attach(t.Context(), a.server, assembly, events[0].Time))
	defer cloud.Stop()
	pager := must(cloud.Subscribe("pager", settings.AlertTopic, `{"kind":["cross-stack-detach"]}`))
	flaps := must(cloud.Subscribe("flaps", settings.AlertTopic, `{"kind":["flap"]}`))
	people := must(cloud.Subscribe("people", settings.TextTopic, `{"kind":["cross-stack-detach"]}`))

	if err := cloud.Replay(events); err != nil {
		t.Fatal(err)
	}
	if refused := cloud.Violations(); len(refused) > 0 || len(cloud.Errors) > 0 {
		t.Errorf("refused: %v; failed: %v", refused, cloud.Errors)
	}
	pages := must(cloud.Take(pager))
	if len(pages) != 1 {
		t.Fatalf("the subscriber got %d messages, want 1", len(pages))
	}
	var alert finding.Finding
	err := json.Unmarshal([]byte(pages[0].Body), &alert)
	if err != nil || alert.Kind != finding.CrossStackDetach || pages[0].Attributes["id"] != alert.ID {
		t.Errorf("the subscriber got %+v (%v)", pages[0], err)
	}
	if others := must(cloud.Take(flaps)); len(others) > 0 {
		t.Errorf("a subscriber to another kind got %v", others)
	}
	if texts := must(cloud.Take(people)); len(texts) != 1 || !strings.HasPrefix(texts[0].Body, alert.Title()) {
		t.Errorf("the text topic carried %v", texts)
	}
}
