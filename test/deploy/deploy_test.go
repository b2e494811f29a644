// Package deploy runs the real CDK command line against moto, and reads back what it made.
package deploy

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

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
const home = "eu-west-1"

func TestBootstrapAndDeployWithNoSettings(t *testing.T) {
	ctx, out := t.Context(), t.TempDir()
	server := must(moto.Start(ctx, "MOTO_IAM_LOAD_MANAGED_POLICIES=true"))
	defer server.Stop()
	cdk := func(args ...string) {
		cmd := exec.CommandContext(ctx, must(moto.Tool(ctx, "cdk")), append(args, "--no-notices", "--ci")...)
		cmd.Dir = moto.Root()
		cmd.Env = append(append(os.Environ(), moto.Env(strings.Replace(server.URL, "127.0.0.1", "localhost", 1))...),
			"PATH="+must(emulator.NodePath(ctx)), "AWS_REGION="+home, "AWS_DEFAULT_REGION="+home, "CDK_HOME="+t.TempDir(), "CDK_S3_FORCE_PATH_STYLE=1",
			"NODE_OPTIONS=--dns-result-order=ipv4first", settingsfile.Variable+"="+os.DevNull)
		if text, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("cdk %v: %v\n%s", args, err, text)
		}
	}
	cdk("synth", "--quiet", "--output", out)
	cdk("bootstrap", "aws://"+moto.Account+"/"+home, "--app", out)
	cdk("deploy", "--all", "--require-approval", "never", "--app", out)

	// A green deploy proves little here, since moto skips what it does not know and hides some of its own failures.
	for region, name := range map[string]string{home: "holdfast", "us-east-1": "holdfast-forward-us-east-1"} {
		cfg, checked := moto.Config(server.URL), map[string]int{}
		cfg.Region = region
		for _, r := range must(emulator.LoadStack(filepath.Join(out, name+".template.json"), moto.Account, region)).Resources {
			if exists, known := readBack(t, cfg, r); known {
				if checked[r.Type]++; !exists {
					t.Errorf("%s in %s was not created as described", r.ID, region)
				}
			}
		}
		if t.Logf("read back in %s: %v", region, checked); len(checked) < 3 {
			t.Errorf("%s has too little to read back", name)
		}
	}
	checkAssets(t, server.URL)
}

func readBack(t *testing.T, cfg aws.Config, r *emulator.Resource) (exists, known bool) {
	switch ctx := t.Context(); r.Type {
	case "AWS::DynamoDB::Table":
		out, err := dynamodb.NewFromConfig(cfg).DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &r.Name})
		return err == nil && len(out.Table.GlobalSecondaryIndexes) == 1, true
	case "AWS::SQS::Queue":
		return slices.ContainsFunc(must(sqs.NewFromConfig(cfg).ListQueues(ctx, nil)).QueueUrls, func(url string) bool { return path.Base(url) == r.Name }), true
	case "AWS::SNS::Topic":
		_, err := sns.NewFromConfig(cfg).GetTopicAttributes(ctx, &sns.GetTopicAttributesInput{TopicArn: &r.ARN})
		return err == nil, true
	case "AWS::Events::Rule":
		in := &eventbridge.DescribeRuleInput{Name: &r.Name}
		if r.EventBusName != "" {
			in.EventBusName = &r.EventBusName
		}
		out, err := eventbridge.NewFromConfig(cfg).DescribeRule(ctx, in)
		return err == nil && (r.State == "" || string(out.State) == r.State), true
	case "AWS::IAM::Role":
		if !strings.HasPrefix(r.Name, "holdfast-") {
			return len(must(iam.NewFromConfig(cfg).ListRoles(ctx, &iam.ListRolesInput{PathPrefix: new("/holdfast/")})).Roles) == 2, true
		}
		_, err := iam.NewFromConfig(cfg).GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &r.Name, PolicyName: new("holdfast")})
		return err == nil, true
	default:
		return false, false
	}
}

// checkAssets opens what was uploaded for each function.
func checkAssets(t *testing.T, url string) {
	cfg := moto.Config(url)
	cfg.Region = home
	client, bucket := s3.NewFromConfig(cfg, func(o *s3.Options) { o.UsePathStyle = true }), "cdk-hnb659fds-assets-"+moto.Account+"-"+home
	functions := 0
	for _, object := range must(client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket})).Contents {
		if !strings.HasSuffix(*object.Key, ".zip") {
			continue
		}
		data := must(io.ReadAll(must(client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: object.Key})).Body))
		archive := must(zip.NewReader(bytes.NewReader(data), int64(len(data))))
		binary, info := must(io.ReadAll(must(archive.Open("bootstrap")))), must(must(archive.Open("bootstrap")).Stat())
		must(archive.Open("settings.json"))
		if functions++; must(elf.NewFile(bytes.NewReader(binary))).Machine != elf.EM_AARCH64 || info.Mode()&0o100 == 0 {
			t.Errorf("%s is not an arm64 executable", *object.Key)
		}
	}
	if functions != 4 {
		t.Errorf("%d functions were uploaded, want 4", functions)
	}
	for _, file := range must(filepath.Glob(filepath.Join(moto.Root(), "bin", "linux-arm64", "*"))) {
		size := must(os.Stat(file)).Size()
		if t.Logf("%s: %.1f MB", filepath.Base(file), float64(size)/1e6); size >= 20e6 {
			t.Errorf("%s is over 20 MB", file)
		}
	}
}
