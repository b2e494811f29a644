package iamapi

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// Whole returns every page of Details as one.
func (c *Client) Whole(ctx context.Context) (*inventory.Details, error) {
	whole, marker := &inventory.Details{}, ""
	for {
		page, err := c.Details(ctx, marker)
		if err != nil {
			return nil, err
		}
		whole.RoleDetailList = append(whole.RoleDetailList, page.RoleDetailList...)
		whole.UserDetailList = append(whole.UserDetailList, page.UserDetailList...)
		whole.GroupDetailList = append(whole.GroupDetailList, page.GroupDetailList...)
		whole.Policies = append(whole.Policies, page.Policies...)
		marker = page.Marker
		if marker == "" {
			return whole, nil
		}
	}
}

// parallelReads is how many policies are read at once. IAM throttles a whole account, deployments included.
const parallelReads = 4

// Policies reads the default versions of some managed policies, and leaves out those that do not exist. With an
// error, it still returns the ones that it read.
func (c *Client) Policies(ctx context.Context, arns []fact.Grant) ([]inventory.Policy, error) {
	versions := make([]inventory.Version, len(arns))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, arn := range arns {
		group.Go(func() error {
			var err error
			versions[i], err = c.Policy(ctx, arn, "")
			if err != nil && !isMissing(err) {
				return fmt.Errorf("read %s: %w", arn, err)
			}
			return nil
		})
	}
	err := group.Wait()

	var policies []inventory.Policy
	for i, v := range versions {
		if v.Document != "" {
			policies = append(policies, inventory.Policy{ARN: string(arns[i]), PolicyVersionList: []inventory.Version{v}})
		}
	}
	return policies, err
}
