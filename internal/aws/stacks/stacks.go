// Package stacks asks CloudFormation which stack a role belongs to.
package stacks

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/smithy-go"
)

// Finder tries some regions in turn, since an IAM record does not say where its stack is.
type Finder struct {
	Config  func(account string) aws.Config
	Regions []string
}

// StackOf returns the name of the role's stack, or "" if no region has one. A nested stack counts as its root,
// since the two are deployed as one.
func (f *Finder) StackOf(ctx context.Context, account, role string) (string, error) {
	var failures error
	for _, region := range f.Regions {
		client := cloudformation.NewFromConfig(f.Config(account), func(o *cloudformation.Options) { o.Region, o.RetryMaxAttempts = region, 2 })
		name, err := stackIn(ctx, client, role)
		if name != "" {
			return name, nil
		}
		if api, fromAWS := errors.AsType[smithy.APIError](err); !fromAWS || api.ErrorCode() != "ValidationError" { // which is "no such stack"
			failures = errors.Join(failures, err)
		}
	}
	return "", failures
}

func stackIn(ctx context.Context, client *cloudformation.Client, role string) (string, error) {
	resources, err := client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &role})
	if err != nil {
		return "", err
	}
	for _, r := range resources.StackResources {
		// Another kind of resource, such as a function, may have the same name. A full page may just have left the role out.
		if len(resources.StackResources) < 100 && (aws.ToString(r.ResourceType) != "AWS::IAM::Role" || !strings.EqualFold(aws.ToString(r.PhysicalResourceId), role)) {
			continue
		}
		described, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: r.StackId})
		if err != nil || len(described.Stacks) == 0 {
			return "", err
		}
		if root := strings.Split(aws.ToString(described.Stacks[0].RootId), "/"); len(root) == 3 {
			return root[1], nil
		}
		return aws.ToString(r.StackName), nil
	}
	return "", nil
}
