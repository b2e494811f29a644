//go:build install

package install

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"encoding/json"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/settingsfile"
	"holdfast/internal/pipeline/function/env"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
	"holdfast/test/receivers"
)

var forwardingRegions = []string{iamRegion, otherRegion}

func (a account) config(region string) aws.Config { return a.server.ConfigFor(moto.Account, region) }

// stacks gives the region of each stack that an installation has, by its name.
func stacks() map[string]string {
	all := map[string]string{"holdfast": home}
	for _, region := range forwardingRegions {
		all["holdfast-forward-"+region] = region
	}
	return all
}

// asGiven undoes what moto does to a list parameter, which it reports as Python prints it: ['a', 'b'].
var asGiven = strings.NewReplacer("['", "", "', '", ",", "']", "")

// installed reads the templates and their parameters back from CloudFormation, so that the emulator runs what was made.
func (a account) installed(t *testing.T) *emulator.Assembly {
	t.Helper()
	assembly := &emulator.Assembly{Dir: t.TempDir(), Region: home, Parameters: map[string]map[string]string{}}
	for name, region := range stacks() {
		client := cloudformation.NewFromConfig(a.config(region))
		template := must(client.GetTemplate(t.Context(), &cloudformation.GetTemplateInput{StackName: &name}))
		file := filepath.Join(assembly.Dir, name+".template.json")
		check(t, os.WriteFile(file, []byte(*template.TemplateBody), 0o644))

		described := must(client.DescribeStacks(t.Context(), &cloudformation.DescribeStacksInput{StackName: &name}))
		assembly.Parameters[file] = map[string]string{}
		for _, p := range described.Stacks[0].Parameters {
			assembly.Parameters[file][*p.ParameterKey] = asGiven.Replace(aws.ToString(p.ParameterValue))
		}
	}
	// Moto gives no outputs for a stack that a change set made, so the emulator works this one out.
	file := filepath.Join(assembly.Dir, "holdfast.template.json")
	audit := must(emulator.LoadStackWith(file, moto.Account, home, assembly.Parameters[file]))
	assembly.Settings = must(settingsfile.Parse("the output Settings", []byte(audit.Outputs["Settings"])))
	return assembly
}

// unpackCode takes a function's archive from where its template says that it is, and unpacks it as Lambda would.
func (a account) unpackCode(t *testing.T, function *emulator.Resource, dir string) {
	t.Helper()
	var properties struct {
		Code struct{ S3Bucket, S3Key string }
	}
	check(t, json.Unmarshal(function.Raw, &properties))
	client := s3.NewFromConfig(a.config(home), func(o *s3.Options) { o.UsePathStyle = true })
	where := &s3.GetObjectInput{Bucket: &properties.Code.S3Bucket, Key: &properties.Code.S3Key}
	data := must(io.ReadAll(must(client.GetObject(t.Context(), where)).Body))
	check(t, os.CopyFS(dir, must(zip.NewReader(bytes.NewReader(data), int64(len(data))))))

	bootstrap := filepath.Join(dir, "bootstrap")
	binary := must(elf.Open(bootstrap))
	defer func() { _ = binary.Close() }()
	isExecutable := must(os.Stat(bootstrap)).Mode()&0o100 != 0
	if !isExecutable || binary.Machine != elf.EM_AARCH64 {
		t.Errorf("%s does not have an arm64 executable", function.Name)
	}
}

// checkAlert raises a detach in IAM's region. It must reach a subscriber to the topic, and the Slack channel that the
// functions can know of only from the stack's parameters.
func (a account) checkAlert(t *testing.T) {
	t.Helper()
	for _, region := range forwardingRegions {
		if made := a.resources(t, region); !slices.Contains(made, "holdfast-forward-changes") {
			t.Errorf("%s has no forwarding rule among %v", region, made)
		}
	}
	input := filepath.Join(moto.Root(), "testdata", "cases", "attachments", "other-team-detaches", "input")
	events := must(emulator.ReadFixture(input))
	cloud := must(emulator.Attach(t.Context(), a.server, a.installed(t), events[0].Time))
	defer cloud.Stop()
	for _, function := range cloud.Stacks[0].Of("Lambda::Function") {
		a.unpackCode(t, function, filepath.Join(cloud.Dir, "functions", strings.TrimPrefix(function.Name, "holdfast-")))
	}
	slack := &receivers.Slack{}
	web := httptest.NewServer(slack)
	defer web.Close()
	cloud.Env = append(cloud.Env, env.SlackAPI+"="+web.URL+"/api")
	secret := &secretsmanager.CreateSecretInput{Name: new(slackSecret), SecretString: new("xoxb-testing")}
	must(secretsmanager.NewFromConfig(a.config(home)).CreateSecret(t.Context(), secret))

	check(t, cloud.Replay(events))
	if refused := cloud.Violations(); len(refused) > 0 || len(cloud.Errors) > 0 {
		t.Errorf("refused: %v; failed: %v", refused, cloud.Errors)
	}
	if len(cloud.Alerts) != 1 || cloud.Alerts[0].Kind != finding.CrossStackDetach {
		t.Fatalf("the subscriber got %+v, want one detach", cloud.Alerts)
	}
	tellsOfIt := func(p receivers.Post) bool {
		return p.Channel == channel && strings.Contains(p.String(), cloud.Alerts[0].ID)
	}
	if !slices.ContainsFunc(slack.Posts(), tellsOfIt) {
		t.Errorf("Slack got %v", slack.Posts())
	}
}

// resources names the installation's rules, queues and topics in a region.
func (a account) resources(t *testing.T, region string) []string {
	t.Helper()
	ctx, cfg := t.Context(), a.config(region)
	var names []string
	for _, rule := range must(eventbridge.NewFromConfig(cfg).ListRules(ctx, nil)).Rules {
		names = append(names, *rule.Name)
	}
	names = append(names, must(sqs.NewFromConfig(cfg).ListQueues(ctx, nil)).QueueUrls...)
	for _, topic := range must(sns.NewFromConfig(cfg).ListTopics(ctx, nil)).Topics {
		names = append(names, *topic.TopicArn)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "holdfast") })
}

func (a account) checkRemoved(t *testing.T) {
	t.Helper()
	for _, region := range stacks() {
		for _, stack := range must(cloudformation.NewFromConfig(a.config(region)).DescribeStacks(t.Context(), nil)).Stacks {
			t.Errorf("%s is still there, as %s", *stack.StackName, stack.StackStatus)
		}
		if left := a.resources(t, region); len(left) > 0 {
			t.Errorf("%s still has %v", region, left)
		}
	}
	for _, role := range must(iam.NewFromConfig(a.config(iamRegion)).ListRoles(t.Context(), nil)).Roles {
		t.Errorf("the role %s is still there", *role.RoleName)
	}
}
