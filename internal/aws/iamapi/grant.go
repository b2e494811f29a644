package iamapi

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/fact"
)

// Grant attaches a managed policy, puts an inline one, or adds a user to a group.
func (c *Client) Grant(ctx context.Context, h fact.Holder, g fact.Grant, document string) error {
	switch {
	case g.IsManaged():
		return c.attach(ctx, h, g)
	case g.IsInline():
		return c.putInline(ctx, h, g, document)
	case g.IsGroup() && h.Kind() == fact.User:
		_, err := c.iam.AddUserToGroup(ctx, &iam.AddUserToGroupInput{UserName: new(h.Name()), GroupName: new(g.Name())})
		return err
	default:
		return cannotGrant(h, g)
	}
}

func cannotGrant(h fact.Holder, g fact.Grant) error {
	return fmt.Errorf("%s cannot be granted to %s", g, h)
}

func (c *Client) attach(ctx context.Context, h fact.Holder, g fact.Grant) error {
	name, arn := new(h.Name()), new(string(g))
	var err error
	switch h.Kind() {
	case fact.Role:
		_, err = c.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: name, PolicyArn: arn})
	case fact.User:
		_, err = c.iam.AttachUserPolicy(ctx, &iam.AttachUserPolicyInput{UserName: name, PolicyArn: arn})
	case fact.Group:
		_, err = c.iam.AttachGroupPolicy(ctx, &iam.AttachGroupPolicyInput{GroupName: name, PolicyArn: arn})
	default:
		err = cannotGrant(h, g)
	}
	return err
}

func (c *Client) putInline(ctx context.Context, h fact.Holder, g fact.Grant, document string) error {
	name, policyName := new(h.Name()), new(g.Name())
	var err error
	switch h.Kind() {
	case fact.Role:
		in := &iam.PutRolePolicyInput{RoleName: name, PolicyName: policyName, PolicyDocument: &document}
		_, err = c.iam.PutRolePolicy(ctx, in)
	case fact.User:
		in := &iam.PutUserPolicyInput{UserName: name, PolicyName: policyName, PolicyDocument: &document}
		_, err = c.iam.PutUserPolicy(ctx, in)
	case fact.Group:
		in := &iam.PutGroupPolicyInput{GroupName: name, PolicyName: policyName, PolicyDocument: &document}
		_, err = c.iam.PutGroupPolicy(ctx, in)
	default:
		err = cannotGrant(h, g)
	}
	return err
}
