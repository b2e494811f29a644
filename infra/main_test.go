package infra_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"holdfast/infra"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const (
	member   = "210987654321"
	excluded = "333333333333"
	listed   = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"

	organizationSettings = `
organization: {id: o-a1b2c3d4e5, units: [ou-ab12-cdef3456], exclude: ["333333333333"]}
accounts: [{id: "210987654321", denials: false}]
regions: [us-west-2]
clusters: [{name: own}, {name: tools}, {account: "210987654321", region: us-west-2, name: prod}]
email: [oncall@example.com, security@example.com]
email_severity: medium
pagerduty: {routes: [{severity: high, secret: holdfast/pagerduty}]}
slack: {secret: holdfast/slack, channel: "#alerts", routes: [{kinds: [flap], secret: other}]}
`
	hardeningSettings = `
permissions_boundary: team/boundary
protect_table: true
workload_logs: true
tags: {team: security, cost-centre: "042"}
`
	ownCluster        = "{name: own, region: eu-west-1}"
	releaseSuffix     = "-release"
	oneMemberSettings = `accounts: [{id: "210987654321"}]` + "\n"
)

func restoreSettings(mode string) string {
	return "restore: {mode: " + mode + ", deploy_roles: [role/ci], policies: [" + listed + "]}\n"
}

func keyIn(region string) string {
	return "arn:" + fact.Partition(region) + ":kms:" + region + ":123456789012:key/0f1e2d3c-0000-4000-8000-000000000001"
}

// variant is an installation that is synthesized once, for every test to look at.
// One whose name ends in releaseSuffix is made as a release.
type variant struct{ name, region, settings string }

var (
	plain        = variant{"plain", "us-east-1", ""}
	restoring    = variant{"restoring", "eu-west-1", restoreSettings("auto")}
	organization = variant{"organization", "eu-west-1", organizationSettings}
	hardened     = variant{
		"hardened", "eu-west-1",
		organizationSettings + hardeningSettings + restoreSettings("auto") + "kms_key: " + keyIn("eu-west-1"),
	}
	govCloud = variant{
		"govcloud", "us-gov-east-1", oneMemberSettings + "existing_table: true\n" + restoreSettings("dry-run"),
	}
	china = variant{"china", "cn-north-1", "kms_key: " + keyIn("cn-north-1")}
	// oneMember has the settings from which testdata's member templates were made.
	oneMember = variant{"one-member", "us-east-1", oneMemberSettings}

	// openRelease leaves all that it can to parameters, and fixedRelease little.
	openRelease  = variant{"open" + releaseSuffix, "eu-west-1", ""}
	fixedRelease = variant{
		"fixed" + releaseSuffix, "eu-west-1", strings.Replace(hardened.settings, "{name: own}, {name: tools}", ownCluster, 1),
	}
	// allParameters has in its settings what the tests give openRelease as parameters.
	allParameters = variant{"all-parameters", "eu-west-1", parameterSettings}

	variants = []variant{plain, restoring, organization, hardened, govCloud, china, oneMember, allParameters}
	// withReleases adds those whose templates cannot be resolved without parameters.
	withReleases = append([]variant{openRelease, fixedRelease}, variants...)
)

// out holds a stand-in for each function's binary, and a folder for each variant.
var out string

func TestMain(m *testing.M) {
	out = must(os.MkdirTemp("", "holdfast-infra"))
	defer func() { _ = os.RemoveAll(out) }()
	defer jsii.Close()
	for _, f := range must(os.ReadDir("../functions")) {
		if err := os.WriteFile(filepath.Join(out, f.Name()), []byte(f.Name()), 0o600); err != nil {
			panic(err)
		}
	}
	for _, v := range withReleases {
		if err := v.synthesize(); err != nil {
			panic(fmt.Errorf("%s: %w", v.name, err))
		}
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (v variant) synthesize() error {
	s, err := settingsfile.Parse(v.name, []byte(v.settings))
	if err != nil {
		return err
	}
	options := infra.Options{
		Settings: s, Account: moto.Account, Region: v.region, Binaries: out, Out: v.path(""),
		Visit: func(stack awscdk.Stack) { awscdk.Aspects_Of(stack).Add(cdknag.NewAwsSolutionsChecks(nil), nil) },
	}
	if strings.HasSuffix(v.name, releaseSuffix) {
		options.Release = v.path("release")
	}
	return infra.Synthesize(options)
}

func (v variant) path(name string) string { return filepath.Join(out, v.name, name) }

func (v variant) glob(pattern string) []string { return must(filepath.Glob(v.path(pattern))) }

const (
	templateSuffix = ".template.json"
	memberTemplate = "holdfast-member-v" + settings.TemplateVersion
)

// templates lists the names of the variant's templates.
func (v variant) templates() []string {
	var names []string
	for _, file := range v.glob("*" + templateSuffix) {
		names = append(names, strings.TrimSuffix(filepath.Base(file), templateSuffix))
	}
	return names
}

func (v variant) text(template string) string {
	return string(must(os.ReadFile(v.path(template + templateSuffix))))
}

// load resolves a template in the region where IAM's events are, where it holds every resource.
func (v variant) load(template string) *emulator.Stack {
	return must(emulator.LoadStack(v.path(template+templateSuffix), moto.Account, fact.IAMRegion(v.region)))
}

func (v variant) auditStack() *emulator.Stack { return v.load("holdfast") }

// properties reads those of a resource's properties that a struct names.
func properties[T any](r *emulator.Resource) T {
	var fields T
	if err := json.Unmarshal(r.Raw, &fields); err != nil {
		panic(err)
	}
	return fields
}

func mentions(r *emulator.Resource, text string) bool { return strings.Contains(string(r.Raw), text) }
