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

// Holders stay far below a page of this size: IAM allows at most 25 managed policies on one, and 10 groups.
const page = 1000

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
	read := map[string]func(context.Context, *string) (*inventory.Live, error){fact.Role: c.role, fact.User: c.user, fact.Group: c.group}[h.Kind()]
	if read == nil {
		return nil, fmt.Errorf("%s is not in IAM", h)
	}
	live, err := read(ctx, new(h.Name()))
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
	for pages := iam.NewListAttachedRolePoliciesPaginator(c.iam, &iam.ListAttachedRolePoliciesInput{RoleName: name}); pages.HasMorePages(); {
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
	attached, err := c.iam.ListAttachedUserPolicies(ctx, &iam.ListAttachedUserPoliciesInput{UserName: name, MaxItems: new(int32(page))})
	if err != nil {
		return nil, err
	}
	groups, err := c.iam.ListGroupsForUser(ctx, &iam.ListGroupsForUserInput{UserName: name, MaxItems: new(int32(page))})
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
	attached, err := c.iam.ListAttachedGroupPolicies(ctx, &iam.ListAttachedGroupPoliciesInput{GroupName: name, MaxItems: new(int32(page))})
	if err != nil {
		return nil, err
	}
	h := holder(got.Group.Arn, nil, attached.AttachedPolicies, nil, nil)
	h.GroupID = aws.ToString(got.Group.GroupId)
	return &inventory.Live{Observation: *h.Observation(), Created: aws.ToTime(got.Group.CreateDate)}, nil
}

// Inline returns an inline policy's text, or "" if the holder has none of that name.
func (c *Client) Inline(ctx context.Context, h fact.Holder, policyName string) (string, error) {
	var document *string
	var err error
	switch name := new(h.Name()); h.Kind() {
	case fact.Role:
		var out *iam.GetRolePolicyOutput
		if out, err = c.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: name, PolicyName: &policyName}); err == nil {
			document = out.PolicyDocument
		}
	case fact.User:
		var out *iam.GetUserPolicyOutput
		if out, err = c.iam.GetUserPolicy(ctx, &iam.GetUserPolicyInput{UserName: name, PolicyName: &policyName}); err == nil {
			document = out.PolicyDocument
		}
	default:
		var out *iam.GetGroupPolicyOutput
		if out, err = c.iam.GetGroupPolicy(ctx, &iam.GetGroupPolicyInput{GroupName: name, PolicyName: &policyName}); err == nil {
			document = out.PolicyDocument
		}
	}
	if isMissing(err) {
		err = nil
	}
	return string(text(document)), err
}

// Grant attaches a managed policy, puts an inline one, or adds a user to a group.
func (c *Client) Grant(ctx context.Context, h fact.Holder, g fact.Grant, document string) (err error) {
	switch name, kind, arn, inline := new(h.Name()), h.Kind(), new(string(g)), new(g.Name()); {
	case g.IsManaged() && kind == fact.Role:
		_, err = c.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: name, PolicyArn: arn})
	case g.IsManaged() && kind == fact.User:
		_, err = c.iam.AttachUserPolicy(ctx, &iam.AttachUserPolicyInput{UserName: name, PolicyArn: arn})
	case g.IsManaged() && kind == fact.Group:
		_, err = c.iam.AttachGroupPolicy(ctx, &iam.AttachGroupPolicyInput{GroupName: name, PolicyArn: arn})
	case g.IsInline() && kind == fact.Role:
		_, err = c.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: name, PolicyName: inline, PolicyDocument: &document})
	case g.IsInline() && kind == fact.User:
		_, err = c.iam.PutUserPolicy(ctx, &iam.PutUserPolicyInput{UserName: name, PolicyName: inline, PolicyDocument: &document})
	case g.IsInline() && kind == fact.Group:
		_, err = c.iam.PutGroupPolicy(ctx, &iam.PutGroupPolicyInput{GroupName: name, PolicyName: inline, PolicyDocument: &document})
	case g.IsGroup() && kind == fact.User:
		_, err = c.iam.AddUserToGroup(ctx, &iam.AddUserToGroupInput{UserName: name, GroupName: inline})
	default:
		err = fmt.Errorf("%s cannot be granted to %s", g, h)
	}
	return err
}
