// Package orgs lists the accounts in an organization's units.
package orgs

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"
)

// Accounts returns the active accounts in some units and in all the units below them.
func Accounts(ctx context.Context, cfg aws.Config, units []string) ([]string, error) {
	client := organizations.NewFromConfig(cfg)
	var ids []string
	for units = append([]string{}, units...); len(units) > 0; units = units[1:] {
		parent := units[0]
		for pages := organizations.NewListAccountsForParentPaginator(client, &organizations.ListAccountsForParentInput{ParentId: &parent}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return ids, fmt.Errorf("list the accounts in %s: %w", parent, err)
			}
			for _, account := range page.Accounts {
				if account.State == "" || account.State == types.AccountStateActive {
					ids = append(ids, aws.ToString(account.Id))
				}
			}
		}
		for pages := organizations.NewListOrganizationalUnitsForParentPaginator(client, &organizations.ListOrganizationalUnitsForParentInput{ParentId: &parent}); pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return ids, fmt.Errorf("list the units in %s: %w", parent, err)
			}
			for _, unit := range page.OrganizationalUnits {
				units = append(units, aws.ToString(unit.Id))
			}
		}
	}
	return ids, nil
}
