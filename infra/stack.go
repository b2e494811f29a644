package infra

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/cxapi"

	"holdfast/internal/core/fact"
)

// stackSpec describes a stack. With no region, it is a template for any account and region.
type stackSpec struct {
	name, region, description string
	// hasAssets means that the stack uploads code, and so needs `cdk bootstrap` or, in a release, a bucket.
	hasAssets bool
}

// stack starts a stack, with the boundary and the tags that the settings put on everything.
func (b *builder) stack(app awscdk.App, spec stackSpec) awscdk.Stack {
	props := &awscdk.StackProps{Description: &spec.description}
	if spec.region != "" {
		props.Env = &awscdk.Environment{Region: &spec.region}
		if b.Account != "" {
			props.Env.Account = &b.Account
		}
	}
	readsGivenBucket := spec.hasAssets && b.isRelease()
	switch {
	case readsGivenBucket:
		props.Synthesizer = b.givenBucketSynthesizer()
	case !spec.hasAssets:
		// This is the one synthesizer that names nothing of the bootstrap's. BootstraplessSynthesizer, in spite of its
		// name, has CloudFormation assume the bootstrap's execution role.
		props.Synthesizer = awscdk.NewLegacyStackSynthesizer()
	}
	stack := awscdk.NewStack(app, &spec.name, props)
	if readsGivenBucket {
		b.askForBucket(stack)
	}
	if name := b.s.PermissionsBoundary; name != "" {
		boundary := awsiam.ManagedPolicy_FromManagedPolicyName(stack, new("Boundary"), &name)
		awsiam.PermissionsBoundary_Of(stack).Apply(boundary)
	}
	for _, key := range slices.Sorted(maps.Keys(b.s.Tags)) {
		awscdk.Tags_Of(stack).Add(&key, new(b.s.Tags[key]), nil)
	}
	if b.Visit != nil {
		b.Visit(stack)
	}
	return stack
}

// location is where the audit stack is, as one template sees it. Either part may be a CDK token.
type location struct{ account, region string }

// home is the audit stack's location as that stack sees it.
func (b *builder) home() location {
	if b.isRelease() {
		return location{*awscdk.Aws_ACCOUNT_ID(), *awscdk.Aws_REGION()}
	}
	return location{*awscdk.Aws_ACCOUNT_ID(), b.Region}
}

// homeSeenFrom is the audit stack's location as another stack of the audit account sees it. In a release that stack
// has to be told the region, so this adds a parameter to it.
func (b *builder) homeSeenFrom(stack awscdk.Stack) location {
	home := b.home()
	if b.isRelease() {
		home.region = b.askForHomeRegion(stack)
	}
	return home
}

func arn(service, region, account, resource string) string {
	return fact.ARN{
		Partition: *awscdk.Aws_PARTITION(), Service: service, Region: region, Account: account, Resource: resource,
	}.String()
}

// localARN is the ARN of something in the account and region of the template that holds it.
func localARN(service, resource string) string {
	region := *awscdk.Aws_REGION()
	if service == "iam" {
		region = ""
	}
	return arn(service, region, *awscdk.Aws_ACCOUNT_ID(), resource)
}

// The parameters by which a template for another account learns where the audit stack is.
const (
	accountParameter = "AuditAccount"
	regionParameter  = "AuditRegion"
)

// askForHomeRegion adds the parameter for the audit stack's region, which only a release has no default for.
func (b *builder) askForHomeRegion(stack awscdk.Stack) string {
	known := b.Region
	if b.isRelease() {
		known = ""
	}
	return askFor(stack, regionParameter, `[a-z0-9-]+`, known, "The region that Holdfast is deployed in")
}

// askFor adds a parameter that must have a value, and returns a token for it. An empty fallback means no default.
func askFor(stack awscdk.Stack, id, pattern, fallback, description string) string {
	props := &awscdk.CfnParameterProps{AllowedPattern: &pattern, Description: &description}
	if fallback != "" {
		props.Default = fallback
	}
	return *awscdk.NewCfnParameter(stack, &id, props).ValueAsString()
}

// template synthesizes a template for other accounts, writes it to a file of its name, and returns its body.
func (b *builder) template(name, description string, fill func(stack awscdk.Stack, home location)) string {
	out := filepath.Join(b.Out, "members", name)
	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &out, AnalyticsReporting: new(false)})
	stack := b.stack(app, stackSpec{name: name, description: description})
	fill(stack, location{
		account: askFor(stack, accountParameter, `\d{12}`, b.Account, "The account that Holdfast is deployed in"),
		region:  b.askForHomeRegion(stack),
	})
	text, body := b.inlineTemplate(app.Synth(nil), name)
	b.fail(os.WriteFile(b.templateFile(name), text, 0o644))
	return body
}

const templateSuffix = ".template.json"

func (b *builder) templateFile(name string) string {
	return filepath.Join(b.Out, name+templateSuffix)
}

// maxInlineTemplate is the most that CloudFormation takes in a request. A larger template would need a bucket.
const maxInlineTemplate = 51_200

// inlineTemplate reads a template that has no bootstrap bucket to go through, and checks that it needs none.
// It returns the file's text, and the same with no white space.
func (b *builder) inlineTemplate(assembly cxapi.CloudAssembly, name string) (text []byte, body string) {
	text, err := os.ReadFile(*assembly.GetStackByName(&name).TemplateFullPath())
	if err != nil {
		b.fail(err)
		return nil, ""
	}
	var compact bytes.Buffer
	b.fail(json.Compact(&compact, text))
	if compact.Len() > maxInlineTemplate {
		b.fail(fmt.Errorf("the template %s is %d bytes, and CloudFormation takes %d: shorten the lists in the settings",
			name, compact.Len(), maxInlineTemplate))
	}
	return text, compact.String()
}
