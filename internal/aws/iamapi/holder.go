package iamapi

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// wholeList is a page that a holder's lists stay far below: IAM allows at most 25 managed policies, and 10 groups.
const wholeList int32 = 1000

// Account returns the account that the credentials are for.
func (c *Client) Account(ctx context.Context) (string, error) {
	arn, err := c.Caller(ctx)
	parts, _ := fact.ParseARN(arn)
	return parts.Account, err
}

// Caller returns the ARN that the credentials are for.
func (c *Client) Caller(ctx context.Context) (string, error) {
	out, err := sts.NewFromConfig(c.cfg).GetCallerIdentity(ctx, nil)
	if err != nil {
		return "", fmt.Errorf("find out whose credentials these are: %w", err)
	}
	return aws.ToString(out.Arn), nil
}

// Holder returns a holder as it is now, without its inline policies, or nil if there is none.
func (c *Client) Holder(ctx context.Context, h fact.Holder) (*inventory.Live, error) {
	var live *inventory.Live
	var err error
	switch h.Kind() {
	case fact.Role:
		live, err = c.role(ctx, new(h.Name()))
	case fact.User:
		live, err = c.user(ctx, new(h.Name()))
	case fact.Group:
		live, err = c.group(ctx, new(h.Name()))
	default:
		return nil, fmt.Errorf("%s is not in IAM", h)
	}
	if isMissing(err) {
		return nil, nil
	}
	return live, err
}

func (c *Client) role(ctx context.Context, name *string) (*inventory.Live, error) {
	got, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: name})
	if err != nil {
		return nil, err
	}
	var attached []types.AttachedPolicy
	pages := iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: name})
	for pages.HasMorePages() {
		out, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		attached = append(attached, out.AttachedPolicies...)
	}
	h := holder(got.Role.Arn, nil, attached, got.Role.PermissionsBoundary, got.Role.Tags)
	h.RoleID, h.AssumeRolePolicyDocument = aws.ToString(got.Role.RoleId), text(got.Role.AssumeRolePolicyDocument)
	return &inventory.Live{Observation: *h.Observation(), Created: aws.ToTime(got.Role.CreateDate)}, nil
}

func (c *Client) user(ctx context.Context, name *string) (*inventory.Live, error) {
	got, err := c.iam.GetUser(ctx, &iam.GetUserInput{UserName: name})
	if err != nil {
		return nil, err
	}
	attached, err := c.iam.ListAttachedUserPolicies(ctx,
		&iam.ListAttachedUserPoliciesInput{UserName: name, MaxItems: new(wholeList)})
	if err != nil {
		return nil, err
	}
	groups, err := c.iam.ListGroupsForUser(ctx, &iam.ListGroupsForUserInput{UserName: name, MaxItems: new(wholeList)})
	if err != nil {
		return nil, err
	}
	h := holder(got.User.Arn, nil, attached.AttachedPolicies, got.User.PermissionsBoundary, got.User.Tags)
	h.UserID = aws.ToString(got.User.UserId)
	for _, g := range groups.Groups {
		h.GroupList = append(h.GroupList, aws.ToString(g.GroupName))
	}
	return &inventory.Live{Observation: *h.Observation(), Created: aws.ToTime(got.User.CreateDate)}, nil
}

func (c *Client) group(ctx context.Context, name *string) (*inventory.Live, error) {
	got, err := c.iam.GetGroup(ctx, &iam.GetGroupInput{GroupName: name})
	if err != nil {
		return nil, err
	}
	attached, err := c.iam.ListAttachedGroupPolicies(ctx,
		&iam.ListAttachedGroupPoliciesInput{GroupName: name, MaxItems: new(wholeList)})
	if err != nil {
		return nil, err
	}
	h := holder(got.Group.Arn, nil, attached.AttachedPolicies, nil, nil)
	h.GroupID = aws.ToString(got.Group.GroupId)
	return &inventory.Live{Observation: *h.Observation(), Created: aws.ToTime(got.Group.CreateDate)}, nil
}

// Inline returns an inline policy's text, or "" if the holder has none of that name.
func (c *Client) Inline(ctx context.Context, h fact.Holder, policyName string) (string, error) {
	document, err := c.inline(ctx, h, &policyName)
	if isMissing(err) {
		return "", nil
	}
	return string(text(document)), err
}

func (c *Client) inline(ctx context.Context, h fact.Holder, policyName *string) (*string, error) {
	name := new(h.Name())
	switch h.Kind() {
	case fact.Role:
		out, err := c.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: name, PolicyName: policyName})
		if err != nil {
			return nil, err
		}
		return out.PolicyDocument, nil
	case fact.User:
		out, err := c.iam.GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: name, PolicyName: policyName})
		if err != nil {
			return nil, err
		}
		return out.PolicyDocument, nil
	default:
		out, err := c.iam.GetGroupPolicy(ctx, &iam.GetGroupPolicyInput{GroupName: name, PolicyName: policyName})
		if err != nil {
			return nil, err
		}
		return out.PolicyDocument, nil
	}
}
