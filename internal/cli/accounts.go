package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/aws/orgs"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// resolveAccountFlag replaces each account's name in a command's --account with its id, before the command runs.
func (a *app) resolveAccountFlag(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup("account")
	if flag == nil || !flag.Changed {
		return nil
	}
	list, isList := flag.Value.(pflag.SliceValue)
	given := []string{flag.Value.String()}
	if isList {
		given = list.GetSlice()
	}
	ids := make([]string, len(given))
	for i, text := range given {
		id, err := a.accountID(cmd, text)
		if err != nil {
			return fmt.Errorf("--account: %w", err)
		}
		ids[i] = id
	}
	if isList {
		return list.Replace(ids)
	}
	return flag.Value.Set(ids[0])
}

// accountID reads an account's id or name. A name is looked for in the settings and then, by a command that is about
// to read the deployed table, in the organization.
func (a *app) accountID(cmd *cobra.Command, text string) (string, error) {
	if fact.IsAccount(text) {
		return text, nil
	}
	names := map[string]string{}
	for _, account := range a.settings.Accounts {
		names[account.ID] = account.Name
	}
	ids := idsNamed(names, text)
	var unlisted error
	if len(ids) == 0 && a.settings.Organization.ID != "" && readsTable(cmd) {
		names, unlisted = organizationNames(cmd)
		ids = idsNamed(names, text)
	}
	switch len(ids) {
	case 0:
		unknown := fmt.Errorf("%q is not an account id of twelve digits, or the name of a known account", text)
		return "", errors.Join(unknown, unlisted)
	case 1:
		return ids[0], nil
	default:
		return "", fmt.Errorf("%q is the name of the accounts %s: give one's id", text, finding.List(ids, 5))
	}
}

func idsNamed(names map[string]string, wanted string) []string {
	var ids []string
	for id, name := range names {
		if name != "" && strings.EqualFold(name, wanted) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func readsTable(cmd *cobra.Command) bool {
	flags := cmd.Flags()
	readsLogs := slices.ContainsFunc([]string{"from", "eks", "event-history"}, flags.Changed)
	return flags.Lookup("audit-profile") != nil && !readsLogs
}

func organizationNames(cmd *cobra.Command) (map[string]string, error) {
	value := func(flag string) string { return cmd.Flags().Lookup(flag).Value.String() }
	audit := deployed{profile: value("audit-profile"), region: value("audit-region"), fallback: new(value("profile"))}
	cfg, err := audit.config(cmd.Context())
	if err != nil {
		return nil, err
	}
	return orgs.Names(cmd.Context(), cfg)
}

// splitAccount splits ACCOUNT:role/NAME, where the account is an id or a name. Any other text is all in rest.
func splitAccount(text string) (account, rest string, found bool) {
	account, rest, found = strings.Cut(text, ":")
	if !found || account == "arn" || strings.Contains(rest, ":") {
		return "", text, false
	}
	return account, rest, true
}

// cutAccount is splitAccount with the account as its id, which is empty if the text names none.
func (a *app) cutAccount(cmd *cobra.Command, text string) (id, rest string, err error) {
	account, rest, found := splitAccount(text)
	if !found {
		return "", rest, nil
	}
	id, err = a.accountID(cmd, account)
	return id, rest, err
}

// labels gives accounts as a person knows them: each id, after its name if the settings have one.
func (a *app) labels(accounts []string) []string {
	var labels []string
	for _, id := range accounts {
		labels = append(labels, (&finding.Finding{Account: id, AccountName: a.settings.AccountName(id)}).Where())
	}
	return labels
}

// accountsKnowing lists the accounts in which the table has anything on a holder. It asks about many at once, and
// reads only each one's recent history, since an organization can have hundreds.
func accountsKnowing(ctx context.Context, table *store.Store, accounts []string, h fact.Holder) ([]string, error) {
	const atOnce = 16
	known := make([]string, len(accounts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, account := range accounts {
		group.Go(func() error {
			source, subject := store.NewSource(ctx, table), fact.HolderSubject(account, h)
			wasJudged := !source.Partition(subject).Checkpoint.Written.IsZero()
			if wasJudged || len(source.History(subject)) > 0 || len(source.Denials(subject)) > 0 {
				known[i] = account
			}
			return source.Err()
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(known, func(account string) bool { return account == "" }), err
}
