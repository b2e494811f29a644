package iamapi

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// WholeHolder is Holder with the inline policies too. Its calls do not depend on what else the account has.
func (c *Client) WholeHolder(ctx context.Context, h fact.Holder) (*inventory.Live, error) {
	live, err := c.Holder(ctx, h)
	if live == nil {
		return nil, err
	}
	names, err := c.inlineNames(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		document, err := c.Inline(ctx, h, name)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", fact.Inline(name), err)
		}
		if document != "" { // or it has just been deleted
			live.Edges = append(live.Edges, fact.ObservedEdge{Grant: fact.Inline(name), Document: document})
		}
	}
	return live, nil
}

// inlineNames reads one page, since IAM's limit on a holder's inline text leaves no room for more policies than that.
func (c *Client) inlineNames(ctx context.Context, h fact.Holder) ([]string, error) {
	name, most := new(h.Name()), new(wholeList)
	switch h.Kind() {
	case fact.Role:
		out, err := c.iam.ListRolePolicies(ctx, &iam.ListRolePoliciesInput{RoleName: name, MaxItems: most})
		if err != nil {
			return nil, err
		}
		return out.PolicyNames, nil
	case fact.User:
		out, err := c.iam.ListUserPolicies(ctx, &iam.ListUserPoliciesInput{UserName: name, MaxItems: most})
		if err != nil {
			return nil, err
		}
		return out.PolicyNames, nil
	default:
		out, err := c.iam.ListGroupPolicies(ctx, &iam.ListGroupPoliciesInput{GroupName: name, MaxItems: most})
		if err != nil {
			return nil, err
		}
		return out.PolicyNames, nil
	}
}
