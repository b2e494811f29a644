package infra

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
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
		clusters := map[string][]string{} // by account; the audit account is ""
		for _, c := range b.s.Clusters {
			if c.Account == b.Account {
				c.Account = ""
			}
			if cmp.Or(c.Region, b.Region) == region && !slices.Contains(clusters[c.Account], c.Name) {
				clusters[c.Account] = append(clusters[c.Account], c.Name)
			}
		}
		if len(clusters) == 0 {
			continue
		}
		stack, dir := b.stack(app, b.s.Named("relay-"+region), region, "Relays this region's EKS audit logs to Holdfast", false), b.stage("relay", false)
		if stack.AddStackDependency(main, new("the bus must exist")); clusters[""] != nil {
			b.relay(stack, b.audit(), clusters[""], awslambda.Code_FromAsset(&dir, nil))
			delete(clusters, "")
		}
		if len(clusters) > 0 {
			b.memberRelays(stack, region, dir, clusters)
		}
	}
}

// relay subscribes one function to some clusters' log groups, in their own account and region.
func (b *builder) relay(scope constructs.Construct, a audit, clusters []string, code awslambda.Code) {
	letters := b.queue(scope, queueSpec{name: settings.RelayDeadLetters})
	function := b.lambda(scope, functionSpec{
		name: "relay", timeout: time.Minute, memory: 256,
		env: map[string]*string{env.Bus: new(b.busARN(a)), env.DeadLetters: letters.QueueUrl()},
		may: []statement{allow(b.busARN(a), "events:PutEvents"), sendTo(letters)},
	}, "", "", code)
	for _, cluster := range clusters {
		group, id := kubeaudit.LogGroup(cluster), "Cluster-"+cluster
		permission := awslambda.NewCfnPermission(scope, new(id+"-Permission"), &awslambda.CfnPermissionProps{
			Action: new("lambda:InvokeFunction"), FunctionName: function.FunctionName(), Principal: new("logs.amazonaws.com"),
			SourceAccount: awscdk.Aws_ACCOUNT_ID(), SourceArn: new(local("logs", "log-group:"+group+":*")),
		})
		for _, filter := range [][2]string{{"audit", kubeaudit.AuditFilter()}, {"authenticator", kubeaudit.AuthenticatorFilter()}} {
			name, pattern := filter[0], filter[1]
			awslogs.NewCfnSubscriptionFilter(scope, new(id+"-"+name), &awslogs.CfnSubscriptionFilterProps{
				FilterName: new(b.s.Named(name)), LogGroupName: &group, FilterPattern: &pattern, DestinationArn: function.FunctionArn(),
			}).Node().AddDependency(permission)
		}
	}
}

func (b *builder) memberRelays(stack awscdk.Stack, region, dir string, clusters map[string][]string) {
	bucketName := func(a audit) *string { return new(b.s.Named("relay-" + a.account + "-" + region)) }
	bucket := awss3.NewBucket(stack, new("Code"), &awss3.BucketProps{
		BucketName: bucketName(b.audit()), BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(), EnforceSSL: new(true),
		RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	})
	suppress(bucket, suppression{"AwsSolutions-S1", "The bucket holds only the relay's compiled code, which has no secret or setting in it."})
	var roots []string
	accounts := slices.Sorted(maps.Keys(clusters))
	for _, account := range accounts {
		roots = append(roots, arn("iam", "", account, "root"))
	}
	bucket.AddToResourcePolicy(allow(*bucket.ArnForObjects(new("*")), "s3:GetObject").by("AWS", roots...).cdk())
	folder, key := b.zip(dir)
	upload := awss3deployment.NewBucketDeployment(stack, new("Upload"), &awss3deployment.BucketDeploymentProps{
		DestinationBucket: bucket, Sources: &[]awss3deployment.ISource{awss3deployment.Source_Asset(&folder, nil)},
		Prune: new(false), RetainOnDelete: new(false), // a member that rolls back needs the version before
	})
	suppressUploader(stack)
	for _, account := range accounts {
		name := "relay-" + account + "-" + region
		body := b.template(b.s.Named(name), "Relays EKS audit logs to Holdfast", func(member awscdk.Stack, a audit) {
			b.relay(member, a, clusters[account], awslambda.Code_FromBucket(awss3.Bucket_FromBucketName(member, new("Code"), bucketName(a)), &key, nil))
		})
		if len(b.s.Organization.Units) > 0 {
			b.stackSet(stack, name, body, "INTERSECTION", account, []string{region}).Node().AddDependency(upload, bucket)
		}
	}
}

// suppressUploader explains the function that CDK adds to a stack to copy files into a bucket.
func suppressUploader(stack awscdk.Stack) {
	const reason = "CDK's own BucketDeployment makes this. It runs only during a deploy, and copies one file from the assets bucket to the code bucket."
	for _, c := range *stack.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if resource, isResource := c.(awscdk.CfnResource); isResource && strings.Contains(*c.Node().Path(), "CDKBucketDeployment") {
			suppress(resource, suppression{"AwsSolutions-IAM4", reason}, suppression{"AwsSolutions-IAM5", reason}, suppression{"AwsSolutions-L1", reason})
		}
	}
}

// zip packs a function under a name that follows its content, and returns the folder that holds it and that name.
func (b *builder) zip(dir string) (folder, name string) {
	binary, err := os.ReadFile(filepath.Join(dir, "bootstrap"))
	var out bytes.Buffer
	archive, header := zip.NewWriter(&out), &zip.FileHeader{Name: "bootstrap", Method: zip.Deflate}
	header.SetMode(0o755)
	file, _ := archive.CreateHeader(header) // a buffer cannot fail
	_, _ = file.Write(binary)
	folder, name = dir+"-zip", fmt.Sprintf("relay-%.8x.zip", sha256.Sum256(binary))
	b.fail(errors.Join(err, archive.Close(), os.RemoveAll(folder), os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, name), out.Bytes(), 0o644)))
	return folder, name
}
