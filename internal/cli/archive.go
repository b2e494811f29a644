package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/store"
)

// records holds the flags of a command that reads either files or the deployed table.
type records struct {
	input
	deployed
	snapshot snapshotFile
	from     []string
}

func (r *records) bind(cmd *cobra.Command) {
	r.input.bind(cmd)
	r.deployed.bind(cmd, &r.input.profile)
	r.snapshot.bind(cmd)
	cmd.Flags().StringArrayVar(&r.from, "from", nil, "read this `path`, as scan would, and not the deployed table")
}

// archive is a history to ask questions of.
type archive struct {
	histories *history.Index
	accounts  []string
	// end is the latest time that it speaks for.
	end time.Time
	// uses returns the facts about a policy's use. finish returns what went wrong while it was read.
	uses   func(account string, policy fact.Grant) []*fact.Fact
	finish func() error
}

// openArchive reads the files, or opens the table. Account, if not empty, is the one that an argument named.
func (a *app) openArchive(cmd *cobra.Command, r *records, account string) (*archive, error) {
	accounts := r.accounts
	if account != "" {
		accounts = []string{account}
	}
	if len(r.from) == 0 && !r.eventHistory && len(r.eks) == 0 {
		if r.snapshot.path != "" {
			return nil, errors.New("--snapshot goes with --from: the deployed table has its own snapshots")
		}
		return a.openTable(cmd.Context(), r, accounts)
	}
	result, err := r.read(cmd, r.from)
	if err == nil {
		err = r.snapshot.addTo(result)
	}
	if err != nil {
		return nil, err
	}
	if len(accounts) == 0 {
		for _, s := range result.Facts.Subjects() {
			accounts = append(accounts, s.Account)
		}
	}
	return &archive{
		histories: history.NewIndex(result.Facts, a.settings), accounts: slices.Compact(accounts), end: result.Coverage.To,
		finish: func() error { return unreadable(cmd, result) },
		uses: func(account string, policy fact.Grant) (uses []*fact.Fact) {
			for _, s := range result.Facts.Subjects() {
				for _, f := range result.Facts.History(s) {
					if s.Account == account && f.Grant.Key() == policy.Key() {
						uses = append(uses, f)
					}
				}
			}
			return uses
		},
	}, nil
}

func (a *app) openTable(ctx context.Context, r *records, accounts []string) (*archive, error) {
	table, cfg, err := a.open(ctx, &r.deployed)
	if err == nil && len(accounts) == 0 {
		accounts, err = table.Accounts(ctx)
	}
	if err == nil && len(accounts) == 0 { // no snapshot has been planned yet
		accounts = make([]string, 1)
		accounts[0], err = iamapi.New(cfg, 3).Account(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nTo read log files instead, give --from PATH", err)
	}
	source := table.Source(ctx)
	source.Whole = true
	return &archive{
		histories: history.NewIndex(source, a.settings), accounts: accounts, end: a.now().UTC(), finish: source.Err,
		uses: func(account string, policy fact.Grant) []*fact.Fact {
			return store.Try(source, func(ctx context.Context) ([]*fact.Fact, error) { return table.PolicyHistory(ctx, account, policy) })
		},
	}, nil
}

// accountOf finds the one account in which the archive knows a holder.
func (ar *archive) accountOf(h fact.Holder) (string, error) {
	known := slices.DeleteFunc(slices.Clone(ar.accounts), func(account string) bool {
		subject := fact.HolderSubject(account, h)
		return len(ar.histories.Source.History(subject)) == 0 && len(ar.histories.Source.Denials(subject)) == 0
	})
	switch {
	case len(known) == 1:
		return known[0], nil
	case len(known) > 1:
		return "", fmt.Errorf("%s is in the accounts %s: choose one with --account", h, finding.List(known, 5))
	default:
		return "", errors.Join(ar.finish(), fmt.Errorf("the history has nothing on %s", h))
	}
}

// iamHolder reads an argument that names a role, user or group, and the account if it is an ARN.
func iamHolder(text string) (fact.Holder, string, error) {
	h, err := fact.ParseHolder(text)
	if h.Kind() == fact.ServiceAccount {
		err = errors.New("this command is for IAM roles, users and groups; for a service account, use scan or findings")
	}
	arn, _ := fact.ParseARN(text)
	return h, arn.Account, err
}
