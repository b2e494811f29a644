// Package templates reads what CloudFormation has deployed: a stack's template, its parameters and its resources'
// names, and the same for its nested stacks. It only reads, and creates no change set.
package templates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/smithy-go"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cfn"
)

// attempts is how often a throttled call is tried. CloudFormation's limits are low, and shared with deployments.
const attempts = 8

// Fetch gives a deployment its deployed side, and the stack's role if it names none. It leaves Old nil for a stack
// that does not exist yet.
func Fetch(ctx context.Context, cfg aws.Config, d *cfn.Deployment) error {
	client := cloudformation.NewFromConfig(cfg, func(o *cloudformation.Options) {
		o.Region, o.RetryMaxAttempts = d.Region, attempts
	})
	out, err := client.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &d.StackName})
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	if len(out.Stacks) == 0 || hasNoResources(out.Stacks[0].StackStatus) {
		return nil
	}
	stack := out.Stacks[0]
	d.Old, err = read(ctx, client, aws.ToString(stack.StackId), 0)
	if err != nil {
		return err
	}
	d.Old.Parameters = map[string]string{}
	for _, p := range stack.Parameters {
		d.Old.Parameters[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
	}
	role, _ := fact.HolderOfARN(aws.ToString(stack.RoleARN))
	d.Deployer = cmp.Or(d.Deployer, role)
	return nil
}

// isMissing knows the error by its words, since a bad name has the same code.
func isMissing(err error) bool {
	api, fromAWS := errors.AsType[smithy.APIError](err)
	return fromAWS && api.ErrorCode() == "ValidationError" && strings.Contains(api.ErrorMessage(), "does not exist")
}

// hasNoResources reports whether a stack has a name and nothing else: it was never created, or its creation was undone.
func hasNoResources(status types.StackStatus) bool {
	return status == types.StackStatusReviewInProgress || status == types.StackStatusRollbackComplete ||
		status == types.StackStatusDeleteComplete
}

// read asks for the template as it was written, before any macro, since that is what the new one is too.
func read(ctx context.Context, client *cloudformation.Client, id string, depth int) (*cfn.Stack, error) {
	if depth > cfn.MostNesting {
		return nil, errors.New("its stacks are nested without end")
	}
	in := &cloudformation.GetTemplateInput{StackName: &id, TemplateStage: types.TemplateStageOriginal}
	out, err := client.GetTemplate(ctx, in)
	if err != nil {
		return nil, err
	}
	template, err := cfn.Parse([]byte(aws.ToString(out.TemplateBody)))
	if err != nil {
		return nil, fmt.Errorf("the deployed template: %w", err)
	}
	stack := &cfn.Stack{Template: template, Nested: map[string]*cfn.Stack{}}
	stack.PhysicalIDs, err = physicalIDs(ctx, client, id)
	if err != nil {
		return nil, err
	}
	for _, nested := range template.NestedIDs() {
		if stack.PhysicalIDs[nested] == "" { // a condition leaves it out
			continue
		}
		stack.Nested[nested], err = read(ctx, client, stack.PhysicalIDs[nested], depth+1)
		if err != nil {
			return nil, fmt.Errorf("the nested stack %s: %w", nested, err)
		}
	}
	return stack, nil
}

func physicalIDs(ctx context.Context, client *cloudformation.Client, id string) (map[string]string, error) {
	ids := map[string]string{}
	pages := cloudformation.NewListStackResourcesPaginator(client, &cloudformation.ListStackResourcesInput{StackName: &id})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range page.StackResourceSummaries {
			ids[aws.ToString(r.LogicalResourceId)] = aws.ToString(r.PhysicalResourceId)
		}
	}
	return ids, nil
}
