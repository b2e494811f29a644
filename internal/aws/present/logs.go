package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// CloudWatch Logs can only list its policies. So a snapshot sees their texts, and never finds one to be gone.

func logPoliciesInput(r *reading) *cloudwatchlogs.DescribeResourcePoliciesInput {
	in := &cloudwatchlogs.DescribeResourcePoliciesInput{PolicyScope: types.PolicyScopeAccount, NextToken: r.page()}
	if r.query.Kind == service.LogGroup {
		in.PolicyScope = types.PolicyScopeResource
	}
	return in
}

// logPolicyName is the name of a policy, or of the log group that has it, whichever the query is for.
func logPolicyName(r *reading, p types.ResourcePolicy) string {
	if r.query.Kind == service.LogGroup {
		return service.KindNamed(service.LogGroup).NameInARN(aws.ToString(p.ResourceArn))
	}
	return aws.ToString(p.PolicyName)
}

func listLogPolicies(r *reading) error {
	out, err := cloudwatchlogs.NewFromConfig(r.config()).DescribeResourcePolicies(r.ctx, logPoliciesInput(r))
	if err != nil {
		return err
	}
	for _, p := range out.ResourcePolicies {
		if name := logPolicyName(r, p); name != "" {
			r.listed(name)
		}
	}
	return r.turnPage(out.NextToken)
}

func getLogPolicy(r *reading) error {
	client, in := cloudwatchlogs.NewFromConfig(r.config()), logPoliciesInput(r)
	if r.query.Kind == service.LogGroup {
		in.ResourceArn = new(fact.NewResource(service.LogGroup, r.query.Name, r.query.Region, r.Account).ARN())
	}
	for {
		out, err := client.DescribeResourcePolicies(r.ctx, in)
		if err != nil {
			return err
		}
		for _, p := range out.ResourcePolicies {
			if logPolicyName(r, p) == r.query.Name && aws.ToString(p.PolicyDocument) != "" {
				return r.foundPolicy(p.PolicyDocument)
			}
		}
		if aws.ToString(out.NextToken) == "" {
			return nil
		}
		in.NextToken = out.NextToken
	}
}
