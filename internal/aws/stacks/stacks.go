// Package stacks asks CloudFormation which stack a role belongs to.
package stacks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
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
		client := cloudformation.NewFromConfig(f.Config(account), func(o *cloudformation.Options) {
			o.Region = region
			o.RetryMaxAttempts = 2
		})
		name, err := stackIn(ctx, client, role)
		if name != "" {
			return name, nil
		}
		if !isNoSuchStack(err) {
			failures = errors.Join(failures, err)
		}
	}
	return "", failures
}

// isNoSuchStack knows the error by its code, since CloudFormation has no type for it.
func isNoSuchStack(err error) bool {
	api, fromAWS := errors.AsType[smithy.APIError](err)
	return fromAWS && api.ErrorCode() == "ValidationError"
}

// maxResources is how many of a stack's resources CloudFormation describes. It has no second page.
const maxResources = 100

func stackIn(ctx context.Context, client *cloudformation.Client, role string) (string, error) {
	out, err := client.DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &role})
	if err != nil {
		return "", err
	}
	// The stack was found by a name, which another kind of resource, such as a function, may have too. So the role
	// must be among its resources, unless there are so many that it may just have been left out.
	resources := out.StackResources
	isTheRole := func(r types.StackResource) bool {
		isRole := aws.ToString(r.ResourceType) == "AWS::IAM::Role"
		return isRole && strings.EqualFold(aws.ToString(r.PhysicalResourceId), role)
	}
	if len(resources) < maxResources && !slices.ContainsFunc(resources, isTheRole) {
		return "", nil
	}
	return rootName(ctx, client, resources[0])
}

// rootName is the name of a resource's stack or, if that is nested, of the outermost one.
func rootName(ctx context.Context, client *cloudformation.Client, resource types.StackResource) (string, error) {
	out, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: resource.StackId})
	if err != nil || len(out.Stacks) == 0 {
		return "", err
	}
	// A stack's id ends in stack/NAME/UUID.
	if parts := strings.Split(aws.ToString(out.Stacks[0].RootId), "/"); len(parts) == 3 {
		return parts[1], nil
	}
	return aws.ToString(resource.StackName), nil
}
