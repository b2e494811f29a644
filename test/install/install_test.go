//go:build install

// Package install installs a release on the emulator as its users do: from the archive alone, with the real AWS CLI
// and with real OpenTofu, and with no Go or Node.js on PATH.
package install

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// What both ways of installing are given. The home region is not IAM's, so a detach has to be forwarded.
const (
	home        = "eu-west-1"
	iamRegion   = "us-east-1"
	otherRegion = "us-west-2"
	bucket      = "releases"
	slackSecret = "holdfast/slack"
	channel     = "#iam"
	alarmEmail  = "oncall@example.com"
)

// release is the folder of the unpacked archive.
var release string

func TestMain(m *testing.M) {
	work := must(os.MkdirTemp("", "holdfast-install"))
	defer func() { _ = os.RemoveAll(work) }()
	ctx := context.Background()
	const name = "holdfast_test_stacks"
	build := exec.CommandContext(ctx, filepath.Join(moto.Root(), "scripts", "dist"), "stacks")
	build.Env = append(os.Environ(), "DIST="+work, "VERSION=test", "SETTINGS=")
	unpack := exec.CommandContext(ctx, "tar", "-xzf", filepath.Join(work, name+".tar.gz"), "-C", work)
	for _, cmd := range []*exec.Cmd{build, unpack} {
		if out, err := cmd.CombinedOutput(); err != nil {
			panic(fmt.Errorf("%s: %w\n%s", cmd, err, out))
		}
	}
	release = filepath.Join(work, name)
	must(emulator.Build(ctx)) // the archive's binaries are for Lambda, so the emulator runs this machine's
	m.Run()
}

// account is an empty account, and a machine from which to install in it.
type account struct {
	server *moto.Server
	// dir is the user's home, and endpoint is where their programs find AWS.
	dir, endpoint string
}

// newAccount has a bucket, and nothing else.
func newAccount(t *testing.T) account {
	t.Helper()
	server := must(moto.Start(t.Context(), "MOTO_IAM_LOAD_MANAGED_POLICIES=true"))
	t.Cleanup(server.Stop)
	// Moto finds a template's bucket in the path of its URL only if the host is spelled this way.
	a := account{server: server, dir: t.TempDir(), endpoint: strings.Replace(server.URL, "127.0.0.1", "localhost", 1)}
	a.aws(t, "s3 mb s3://"+bucket)
	return a
}

// run runs a tool with an empty folder for its PATH, and returns its output.
func (a account) run(t *testing.T, dir, tool, args string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), must(moto.Tool(t.Context(), tool)), strings.Fields(args)...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(moto.Env(a.endpoint), "PATH="+t.TempDir(), "HOME="+a.dir,
		"AWS_REGION="+home, "AWS_DEFAULT_REGION="+home, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", tool, args, err, out, &stderr)
	}
	return string(out)
}

func (a account) aws(t *testing.T, args string) string {
	t.Helper()
	return a.run(t, release, "aws", args)
}

func (a account) tofu(t *testing.T, args string) string {
	t.Helper()
	return a.run(t, a.dir, "tofu", args)
}

// These are the commands of docs/deploy.md.
func TestWithTheAWSCLI(t *testing.T) {
	a := newAccount(t)
	a.aws(t, "s3 sync functions s3://"+bucket+"/holdfast/")
	a.aws(t, "cloudformation deploy --stack-name holdfast --capabilities CAPABILITY_NAMED_IAM "+
		"--template-file cloudformation/holdfast.template.json --s3-bucket "+bucket+" --parameter-overrides "+
		"Bucket="+bucket+" Regions="+otherRegion+" AlarmEmail="+alarmEmail+
		" SlackSecret="+slackSecret+" SlackChannel="+channel)
	for _, region := range forwardingRegions {
		a.aws(t, "cloudformation deploy --region "+region+" --stack-name holdfast-forward-"+region+
			" --capabilities CAPABILITY_NAMED_IAM --template-file cloudformation/holdfast-forward.template.json "+
			"--parameter-overrides AuditRegion="+home)
	}

	a.checkAlert(t)

	for _, region := range forwardingRegions {
		a.aws(t, "cloudformation delete-stack --region "+region+" --stack-name holdfast-forward-"+region)
	}
	a.aws(t, "cloudformation delete-stack --stack-name holdfast")
	a.checkRemoved(t)
}

const rootModule = `
provider "aws" {
  s3_use_path_style       = true
  skip_metadata_api_check = true
}

module "holdfast" {
  source        = %q
  bucket        = %q
  regions       = [%q, %q]
  alarm_email   = %q
  slack_secret  = %q
  slack_channel = %q
}

output "settings" {
  value = module.holdfast.settings
}
`

func TestWithOpenTofu(t *testing.T) {
	a := newAccount(t)
	source := must(filepath.Rel(a.dir, filepath.Join(release, "terraform")))
	code := fmt.Sprintf(rootModule, source, bucket, home, otherRegion, alarmEmail, slackSecret, channel)
	check(t, os.WriteFile(filepath.Join(a.dir, "main.tf"), []byte(code), 0o644))
	a.tofu(t, "fmt -check "+source)
	a.tofu(t, "init -no-color -plugin-dir "+providers(t))
	a.tofu(t, "apply -no-color -auto-approve")
	settings := must(settingsfile.Parse("the output", []byte(a.tofu(t, "output -raw settings"))))
	if !slices.Equal(settings.Regions, []string{otherRegion}) || settings.Slack.Channel != channel {
		t.Errorf("the settings for the CLI are %+v", settings)
	}

	a.checkAlert(t)

	a.tofu(t, "destroy -no-color -auto-approve")
	a.checkRemoved(t)
	if left := a.aws(t, "s3api list-objects-v2 --output text --query Contents[].Key --bucket "+bucket); left != "None\n" {
		t.Errorf("the bucket still has %s", left)
	}
}

// providers is a folder from which OpenTofu installs the provider that came with it, so that no registry is asked.
// That is filed under Terraform's registry, and the module's hashicorp/aws means OpenTofu's own.
func providers(t *testing.T) string {
	t.Helper()
	tofu := must(moto.Tool(t.Context(), "tofu"))
	installed := filepath.Join(filepath.Dir(tofu), "..", "plugins", "registry.terraform.io")
	dir := t.TempDir()
	// OpenTofu follows a link only as the last part of a provider's path, which is its platform.
	for _, name := range must(fs.Glob(os.DirFS(installed), "hashicorp/aws/*/*")) {
		link := filepath.Join(dir, "registry.opentofu.org", name)
		check(t, os.MkdirAll(filepath.Dir(link), 0o755))
		check(t, os.Symlink(filepath.Join(installed, name), link))
	}
	return dir
}
