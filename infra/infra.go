// Package infra is Holdfast's CDK app. Nothing else imports CDK.
package infra

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Options says what to synthesize.
type Options struct {
	Settings *settings.Settings
	// Account and Region are the audit account's. The account may be unknown; the region is then us-east-1.
	Account, Region string
	// Binaries holds each function's binary under its name. Out is where the templates go, cdk.out by default.
	Binaries, Out string
	// Visit, if set, sees every stack before it is synthesized, those that become files included.
	Visit func(awscdk.Stack)
}

// builder gathers the failures that synthesis meets, since CDK's constructors return none.
type builder struct {
	Options
	s   *settings.Settings
	err error
}

// Synthesize writes the cloud assembly, and the templates that are for other accounts.
func Synthesize(o Options) (err error) {
	if o.Out, err = filepath.Abs(cmp.Or(o.Out, "cdk.out")); err != nil {
		return err
	}
	o.Region = cmp.Or(o.Region, "us-east-1")
	b := &builder{Options: o, s: o.Settings}
	for _, region := range b.regions() {
		if fact.Partition(region) != fact.Partition(o.Region) {
			return fmt.Errorf("settings: region %s is not in the partition of %s, and events cannot cross partitions", region, o.Region)
		}
	}
	if err := os.MkdirAll(o.Out, 0o755); err != nil {
		return err
	}
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &o.Out, AnalyticsReporting: new(false)})
	main := b.auditStack(app)
	for _, region := range b.regions()[1:] {
		stack := b.stack(app, b.s.Named("forward-"+region), region, "Forwards this region's events to Holdfast", true)
		b.forwarder(stack, b.audit())
		stack.AddStackDependency(main, new("the bus must exist"))
	}
	b.relayStacks(app, main)
	if b.err != nil {
		return b.err
	}
	app.Synth(nil)
	return nil
}

func (b *builder) fail(err error) { b.err = errors.Join(b.err, err) }

func (b *builder) regions() []string { return b.s.AllRegions(b.Region) }

// stack starts a stack. One with no assets needs no bootstrap where it is deployed.
func (b *builder) stack(app awscdk.App, name, region, description string, noAssets bool) awscdk.Stack {
	props := &awscdk.StackProps{Description: &description}
	if region != "" {
		props.Env = &awscdk.Environment{Region: &region}
		if b.Account != "" {
			props.Env.Account = &b.Account
		}
	}
	if noAssets {
		props.Synthesizer = awscdk.NewBootstraplessSynthesizer(nil)
	}
	stack := awscdk.NewStack(app, &name, props)
	if boundary := b.s.PermissionsBoundary; boundary != "" {
		awsiam.PermissionsBoundary_Of(stack).Apply(awsiam.ManagedPolicy_FromManagedPolicyName(stack, new("Boundary"), &boundary))
	}
	if b.Visit != nil {
		b.Visit(stack)
	}
	return stack
}

// audit locates the audit account, as one template sees it. Either part may be a token.
type audit struct{ account, region string }

// audit is the audit account as its own stacks see it.
func (b *builder) audit() audit { return audit{*awscdk.Aws_ACCOUNT_ID(), b.Region} }

func arn(service, region, account, resource string) string {
	return fact.ARN{Partition: *awscdk.Aws_PARTITION(), Service: service, Region: region, Account: account, Resource: resource}.String()
}

// local is the ARN of something in the account and region of the template that holds it.
func local(service, resource string) string {
	region := *awscdk.Aws_REGION()
	if service == "iam" {
		region = ""
	}
	return arn(service, region, *awscdk.Aws_ACCOUNT_ID(), resource)
}

func (b *builder) busARN(a audit) string {
	return arn("events", a.region, a.account, "event-bus/"+b.s.Name)
}

// maxInlineTemplate is the most that a StackSet takes in its own body.
const maxInlineTemplate = 51_200

// template synthesizes a template with no assets for other accounts, writes it to a file, and returns it.
func (b *builder) template(name, description string, fill func(awscdk.Stack, audit)) string {
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: new(filepath.Join(b.Out, "members", name)), AnalyticsReporting: new(false)})
	stack := b.stack(app, name, "", description, true)
	parameter := func(id, pattern, value, description string) string {
		props := &awscdk.CfnParameterProps{AllowedPattern: &pattern, Description: &description}
		if value != "" {
			props.Default = value
		}
		return *awscdk.NewCfnParameter(stack, &id, props).ValueAsString()
	}
	fill(stack, audit{
		parameter("AuditAccount", `\d{12}`, b.Account, "The account that Holdfast is deployed in"),
		parameter("AuditRegion", `[a-z0-9-]+`, b.Region, "The region that Holdfast is deployed in"),
	})
	text, err := os.ReadFile(*app.Synth(nil).GetStackByName(&name).TemplateFullPath())
	var compact bytes.Buffer
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(b.Out, name+".template.json"), text, 0o644), json.Compact(&compact, text))
	}
	if b.fail(err); compact.Len() > maxInlineTemplate {
		b.fail(fmt.Errorf("the template %s is %d bytes, and a StackSet takes %d: shorten the lists in the settings", name, compact.Len(), maxInlineTemplate))
	}
	return compact.String()
}

// object turns JSON into the loose form that CDK takes for patterns and policies.
func object(text []byte) map[string]any {
	var fields map[string]any
	if err := json.Unmarshal(text, &fields); err != nil {
		panic(err) // only this package's own JSON comes here
	}
	return fields
}
