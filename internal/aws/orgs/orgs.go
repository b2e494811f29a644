// Package orgs lists the accounts in an organization's units.
package orgs

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"holdfast/internal/core/fact"
)

// Members returns the accounts that a StackSet reaches through some units: the active ones in them and in all the
// units below. StackSets skip the management account, so it has no member roles and is left out here too.
// With an error, Members still returns the accounts that it had found.
func Members(ctx context.Context, cfg aws.Config, units []string) ([]string, error) {
	client := organizations.NewFromConfig(cfg)
	var members []string
	for unvisited := slices.Clone(units); len(unvisited) > 0; unvisited = unvisited[1:] {
		unit := unvisited[0]
		ids, err := membersIn(ctx, client, unit)
		if err != nil {
			return members, fmt.Errorf("list the accounts in %s: %w", unit, err)
		}
		members = append(members, ids...)
		children, err := unitsIn(ctx, client, unit)
		if err != nil {
			return members, fmt.Errorf("list the units in %s: %w", unit, err)
		}
		unvisited = append(unvisited, children...)
	}
	return members, nil
}

func membersIn(ctx context.Context, client *organizations.Client, unit string) ([]string, error) {
	var ids []string
	in := &organizations.ListAccountsForParentInput{ParentId: &unit}
	pages := organizations.NewListAccountsForParentPaginator(client, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, account := range page.Accounts {
			active := account.State == "" || account.State == types.AccountStateActive
			if active && !isManagement(account) {
				ids = append(ids, aws.ToString(account.Id))
			}
		}
	}
	return ids, nil
}

// isManagement needs no further call, since every account's ARN in an organization belongs to its management account.
func isManagement(account types.Account) bool {
	arn, _ := fact.ParseARN(aws.ToString(account.Arn))
	return arn.Account == aws.ToString(account.Id)
}

func unitsIn(ctx context.Context, client *organizations.Client, unit string) ([]string, error) {
	var ids []string
	in := &organizations.ListOrganizationalUnitsForParentInput{ParentId: &unit}
	pages := organizations.NewListOrganizationalUnitsForParentPaginator(client, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, child := range page.OrganizationalUnits {
			ids = append(ids, aws.ToString(child.Id))
		}
	}
	return ids, nil
}

// Names returns the name of every account in the organization, by its id.
func Names(ctx context.Context, cfg aws.Config) (map[string]string, error) {
	names := map[string]string{}
	pages := organizations.NewListAccountsPaginator(organizations.NewFromConfig(cfg), nil)
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("list the organization's accounts: %w", err)
		}
		for _, account := range page.Accounts {
			names[aws.ToString(account.Id)] = aws.ToString(account.Name)
		}
	}
	return names, nil
}
