package infra

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3deployment"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/pipeline/function/env"
)

// relayStacks makes one stack for each region that has clusters. It holds the relay for the audit account's own
// clusters, and for other accounts a bucket with the relay's code, so that they need no CDK bootstrap.
func (b *builder) relayStacks(app awscdk.App, main awscdk.Stack) {
	for _, region := range b.regions() {
		own, byMember := b.clustersIn(region)
		if len(own) == 0 && len(byMember) == 0 {
			continue
		}
		stack := b.stack(app, stackSpec{
			name: b.s.Named("relay-" + region), region: region, hasAssets: true,
			description: "Relays this region's EKS audit logs to Holdfast",
		})
		stack.AddStackDependency(main, new("the bus must exist"))
		home := b.homeSeenFrom(stack)
		dir := b.stage("relay")
		if len(own) > 0 {
			b.relay(stack, home, own, awslambda.Code_FromAsset(&dir, nil))
		}
		if len(byMember) > 0 {
			b.memberRelays(stack, home, region, dir, byMember)
		}
	}
}

// clustersIn names a region's clusters: the audit account's own, and the others by account.
func (b *builder) clustersIn(region string) (own []string, byMember map[string][]string) {
	byMember = map[string][]string{}
	// The settings can name one cluster twice, with and without the account or region that is the default.
	withName := func(names []string, name string) []string {
		if slices.Contains(names, name) {
			return names
		}
		return append(names, name)
	}
	for _, cluster := range b.s.Clusters {
		if cmp.Or(cluster.Region, b.Region) != region {
			continue
		}
		if b.isAudit(cluster.Account) {
			own = withName(own, cluster.Name)
		} else {
			byMember[cluster.Account] = withName(byMember[cluster.Account], cluster.Name)
		}
	}
	return own, byMember
}

// relay subscribes one function to some clusters' log groups, in their own account and region.
func (b *builder) relay(scope constructs.Construct, home location, clusters []string, code awslambda.Code) {
	letters := b.queue(scope, queueSpec{name: settings.RelayDeadLetters})
	bus := b.busARN(home)
	function := b.lambda(scope, functionSpec{
		name: "relay", timeout: time.Minute, megabytes: 256,
		env: variables{env.Bus: &bus, env.DeadLetters: letters.QueueUrl()},
		may: []statement{allow(bus, "events:PutEvents"), sendsTo(letters)},
	}, code)

	// A filter needs its permission first. And two changes at once to one log group, or to one function's policy, can
	// collide. So all of these are made one after another.
	var steps []awscdk.CfnResource
	for _, cluster := range clusters {
		steps = append(steps,
			logsMayInvoke(scope, function, cluster),
			b.filter(scope, function, cluster, "audit", kubeaudit.AuditFilter()),
			b.filter(scope, function, cluster, "authenticator", kubeaudit.AuthenticatorFilter()))
	}
	for i := 1; i < len(steps); i++ {
		steps[i].Node().AddDependency(steps[i-1])
	}
}

func logsMayInvoke(scope constructs.Construct, function awslambda.Function, cluster string) awslambda.CfnPermission {
	return awslambda.NewCfnPermission(scope, new("Cluster-"+cluster+"-Permission"), &awslambda.CfnPermissionProps{
		Action:        new("lambda:InvokeFunction"),
		FunctionName:  function.FunctionName(),
		Principal:     new("logs.amazonaws.com"),
		SourceAccount: awscdk.Aws_ACCOUNT_ID(),
		SourceArn:     new(localARN("logs", "log-group:"+kubeaudit.LogGroup(cluster)+":*")),
	})
}

func (b *builder) filter(
	scope constructs.Construct, function awslambda.Function, cluster, name, filterPattern string,
) awslogs.CfnSubscriptionFilter {
	return awslogs.NewCfnSubscriptionFilter(scope, new("Cluster-"+cluster+"-"+name), &awslogs.CfnSubscriptionFilterProps{
		FilterName:     new(b.s.Named(name)),
		LogGroupName:   new(kubeaudit.LogGroup(cluster)),
		FilterPattern:  &filterPattern,
		DestinationArn: function.FunctionArn(),
	})
}

// memberRelays uploads the relay's code, writes each member's template and, if there are units, rolls it out.
func (b *builder) memberRelays(stack awscdk.Stack, home location, region, dir string, clusters map[string][]string) {
	accounts := slices.Sorted(maps.Keys(clusters))
	bucket := b.codeBucket(stack, region, accounts)
	folder, key := b.pack(dir)
	upload := awss3deployment.NewBucketDeployment(stack, new("Upload"), &awss3deployment.BucketDeploymentProps{
		DestinationBucket: bucket,
		Sources:           &[]awss3deployment.ISource{awss3deployment.Source_Asset(&folder, nil)},
		Prune:             new(false), // a member that rolls back needs the version before
	})
	suppressUploader(stack)

	for _, account := range accounts {
		name := "relay-" + account + "-" + region
		fill := func(member awscdk.Stack, home location) {
			code := awss3.Bucket_FromBucketName(member, new("Code"), b.codeBucketName(home, region))
			b.relay(member, home, clusters[account], awslambda.Code_FromBucket(code, &key, nil))
		}
		body := b.template(b.s.Named(name), "Relays EKS audit logs to Holdfast", fill)
		if len(b.s.Organization.Units) > 0 {
			b.stackSet(stack, home, name, body, b.oneMember(account, region)).Node().AddDependency(upload, bucket)
		}
	}
}

func (b *builder) codeBucketName(home location, region string) *string {
	return new(b.s.Named("relay-" + home.account + "-" + region))
}

// codeBucket makes the bucket from which some accounts may read the relay's code.
func (b *builder) codeBucket(stack awscdk.Stack, region string, accounts []string) awss3.Bucket {
	bucket := awss3.NewBucket(stack, new("Code"), &awss3.BucketProps{
		BucketName:        b.codeBucketName(b.home(), region),
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		EnforceSSL:        new(true),
		RemovalPolicy:     awscdk.RemovalPolicy_DESTROY,
		// CloudFormation deletes only an empty bucket. The upload cannot be left to empty it: BucketDeployment tags the
		// bucket as its own, and on a delete it leaves a bucket with that tag alone.
		AutoDeleteObjects: new(true),
	})
	b.tagEmptier(stack)
	suppress(bucket, suppression{
		"AwsSolutions-S1", "The bucket holds only the relay's compiled code, which has no secret or setting in it.",
	})
	var roots []string
	for _, account := range accounts {
		roots = append(roots, arn("iam", "", account, "root"))
	}
	bucket.AddToResourcePolicy(allow(*bucket.ArnForObjects(new("*")), "s3:GetObject").by("AWS", roots...).cdk())
	return bucket
}

// tagEmptier puts the settings' tags on the function that CDK adds to a stack to empty a bucket, and on its role. CDK
// writes those two as raw resources, which a stack's tags do not reach.
func (b *builder) tagEmptier(stack awscdk.Stack) {
	if len(b.s.Tags) == 0 {
		return
	}
	var tags []map[string]string
	for _, key := range slices.Sorted(maps.Keys(b.s.Tags)) {
		tags = append(tags, map[string]string{"Key": key, "Value": b.s.Tags[key]})
	}
	provider := stack.Node().FindChild(new("Custom::S3AutoDeleteObjectsCustomResourceProvider"))
	for _, id := range []string{"Handler", "Role"} {
		resourceOf(provider.Node().FindChild(&id)).AddPropertyOverride(new("Tags"), tags)
	}
}

// suppressUploader explains the function that CDK adds to a stack to copy files into a bucket.
func suppressUploader(stack awscdk.Stack) {
	const reason = "CDK's own BucketDeployment makes this. " +
		"It runs only during a deploy, and copies one file from the assets bucket to the code bucket."
	for _, c := range *stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		resource, isResource := c.(awscdk.CfnResource)
		if isResource && strings.Contains(*c.Node().Path(), "CDKBucketDeployment") {
			suppress(resource,
				suppression{"AwsSolutions-IAM4", reason},
				suppression{"AwsSolutions-IAM5", reason},
				suppression{"AwsSolutions-L1", reason})
		}
	}
}

// pack zips a staged function into a folder of its own. The file's name follows its content, so that new code changes
// the members' templates.
func (b *builder) pack(dir string) (folder, name string) {
	binary, err := os.ReadFile(filepath.Join(dir, handler))
	b.fail(err)
	archive, err := zipFolder(dir)
	b.fail(err)
	folder = dir + "-zip"
	name = fmt.Sprintf("relay-%.8x.zip", sha256.Sum256(binary))
	b.fail(writeAlone(folder, name, archive, 0o644))
	return folder, name
}
