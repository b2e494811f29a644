package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
	"holdfast/internal/store"
)

// records holds the flags of a command that reads either files or the deployed table.
type records struct {
	input
	deployed
	snapshot snapshotFiles
	from     []string
}

func (r *records) bind(cmd *cobra.Command) {
	r.input.bind(cmd)
	r.deployed.bind(cmd, &r.input.profile)
	r.snapshot.bind(cmd)
	cmd.Flags().StringArrayVar(&r.from, "from", nil, "read this `path`, as scan would, and not the deployed table")
}

func (r *records) readsLogs() bool { return len(r.from) > 0 || r.eventHistory || len(r.eks) > 0 }

// logs reads the logs. Where the flags name only snapshots, there are none.
func (r *records) logs(cmd *cobra.Command) (*scan.Result, error) {
	if !r.readsLogs() {
		return &scan.Result{Facts: fact.NewSet()}, nil
	}
	return r.read(cmd, r.from)
}

// archive is a history to ask questions of.
type archive struct {
	histories *history.Index
	accounts  []string
	// end is the latest time that it speaks for.
	end time.Time
	// uses returns the facts about a policy's use.
	uses func(account string, policy fact.Grant) []*fact.Fact
	// changes returns, in order, at least an account's changes since a time.
	changes func(account string, since time.Time) []*fact.Fact
	// clusters lists the clusters whose roles and bindings it may have.
	clusters func() []kubeaudit.Log
	// resources lists the subjects that a resource or a workload may have, in whichever region or cluster.
	resources func(fact.Holder) []fact.Subject
	// namers lists the subjects whose policies may name a role or user.
	namers func(fact.Subject) []fact.Subject
	// knowing lists the accounts in which it has anything on a holder.
	knowing func(fact.Holder) ([]string, error)
	// readError returns what has gone wrong while it was read. The table is read as questions are asked.
	readError func() error
	isTable   bool
	// isPresent means that it was read from AWS just now, for one question.
	isPresent bool
	// list judges whoever the accounts' facts touched in a listing's window, and some other subjects too.
	list func(listing detect.Listing, also []fact.Subject) (detect.Result, error)
	// detector returns one for a subject, which has all the history that a listing needs.
	detector func(fact.Subject, detect.Listing) *detect.Detector
	// knows reports whether it has any fact on a subject. It reads no more than the recent ones.
	knows func(fact.Subject) bool
}

// openArchive reads the files, or opens the table. Account, if not empty, is the one that an argument named.
func (a *app) openArchive(cmd *cobra.Command, r *records, account string) (*archive, error) {
	accounts := r.accounts
	if account != "" {
		accounts = []string{account}
	}
	if r.readsLogs() || len(r.snapshot.paths) > 0 {
		return a.openLogs(cmd, r, accounts)
	}
	if r.snapshot.time != "" {
		return nil, errTimeAlone
	}
	ar, err := a.openTable(cmd.Context(), r, accounts)
	if err != nil {
		return nil, fmt.Errorf("%w\nTo read log files instead, give --from PATH", err)
	}
	return ar, nil
}

// openLogs reads logs and snapshots as scan does. With no accounts given, the archive has all that the logs mention.
func (a *app) openLogs(cmd *cobra.Command, r *records, accounts []string) (*archive, error) {
	result, err := r.logs(cmd)
	if err != nil {
		return nil, err
	}
	notes, err := r.snapshot.addTo(result, r.cluster)
	if err != nil {
		return nil, err
	}
	for _, note := range append(notes, r.snapshot.take(cmd.Context(), &r.input, r.from, result)...) {
		warn(cmd, note)
	}
	return a.archiveOf(cmd, result, accounts), nil
}

// archiveOf makes an archive of facts that have been read. With no accounts given, it has all that they mention.
func (a *app) archiveOf(cmd *cobra.Command, result *scan.Result, accounts []string) *archive {
	if len(accounts) == 0 {
		for _, s := range result.Facts.Subjects() {
			if s.Kind != fact.OfJournal {
				accounts = append(accounts, s.Account)
			}
		}
	}
	accounts = distinct(accounts)
	ar := &archive{
		histories: history.NewIndex(result.Facts, a.settings),
		accounts:  accounts,
		end:       result.Coverage.To,
		uses:      func(account string, policy fact.Grant) []*fact.Fact { return usesIn(result.Facts, account, policy) },
		changes:   func(account string, _ time.Time) []*fact.Fact { return changesIn(result.Facts, account) },
		clusters:  func() []kubeaudit.Log { return clustersIn(result.Facts) },
		resources: func(fact.Holder) []fact.Subject { return result.Facts.Subjects() },
		namers:    func(fact.Subject) []fact.Subject { return result.Facts.Subjects() },
		knowing:   func(h fact.Holder) ([]string, error) { return accountsIn(result.Facts, accounts, h), nil },
		readError: func() error { return unreadable(cmd, result) },
	}
	a.listFromLogs(ar, result)
	return ar
}

// accountsIn lists those of some accounts in which there is a fact on a holder.
func accountsIn(facts *fact.Set, accounts []string, h fact.Holder) []string {
	return slices.DeleteFunc(slices.Clone(accounts), func(account string) bool {
		subject := fact.HolderSubject(account, h)
		return len(facts.History(subject)) == 0 && len(facts.Denials(subject)) == 0
	})
}

// usesIn finds an account's facts that name a managed policy, as a grant or as a boundary.
func usesIn(facts *fact.Set, account string, policy fact.Grant) []*fact.Fact {
	var uses []*fact.Fact
	for _, s := range facts.Subjects() {
		if s.Account != account {
			continue
		}
		for _, f := range facts.Own(s) {
			if strings.EqualFold(string(f.Grant), string(policy)) || strings.EqualFold(f.Policy, string(policy)) {
				uses = append(uses, f)
			}
		}
	}
	return uses
}

// openTable opens the deployed table. With no accounts given, the archive has all that the deployment snapshots,
// those of the settings, and the deployment's own.
func (a *app) openTable(ctx context.Context, r *records, accounts []string) (*archive, error) {
	table, cfg, err := a.open(ctx, &r.deployed)
	if err != nil {
		return nil, err
	}
	source := store.NewWholeSource(ctx, table)
	own := sync.OnceValue(func() string { return store.Try(source, iamapi.New(cfg, 3).Account) })
	all := sync.OnceValue(func() []string {
		return distinct(slices.Concat(store.Try(source, table.Accounts), a.settings.AccountIDs(), []string{own()}))
	})
	if len(accounts) == 0 {
		accounts = all()
	}
	if err := source.Err(); err != nil {
		return nil, err
	}
	uses := func(account string, policy fact.Grant) []*fact.Fact {
		return store.Try(source, func(ctx context.Context) ([]*fact.Fact, error) {
			return table.PolicyHistory(ctx, account, policy)
		})
	}
	changes := func(account string, since time.Time) []*fact.Fact {
		return store.Try(source, func(ctx context.Context) ([]*fact.Fact, error) {
			return table.Changes(ctx, account, since)
		})
	}
	ar := &archive{
		histories: history.NewIndex(source, a.settings),
		accounts:  accounts,
		end:       a.now().UTC(),
		uses:      uses,
		changes:   changes,
		clusters:  func() []kubeaudit.Log { return a.relayedClusters(own, cfg.Region) },
		resources: func(h fact.Holder) []fact.Subject {
			return possibleSubjects(h, all(), a.settings.AllRegions(cfg.Region), a.relayedClusters(own, cfg.Region))
		},
		namers:    func(s fact.Subject) []fact.Subject { return namersOf(source, table, s) },
		knowing:   func(h fact.Holder) ([]string, error) { return accountsKnowing(ctx, table, accounts, h) },
		readError: source.Err,
		isTable:   true,
	}
	a.listFromTable(ctx, ar, table)
	return ar, nil
}

// namersOf lists the subjects whose policies name a principal.
func namersOf(source *store.Source, table *store.Store, principal fact.Subject) []fact.Subject {
	readers := store.Try(source, func(ctx context.Context) ([]store.Reader, error) {
		return table.Readers(ctx, checkpoint.ReferencesTopic(principal), time.Time{}, time.Time{})
	})
	var subjects []fact.Subject
	for _, reader := range readers {
		subjects = append(subjects, reader.Subject)
	}
	slices.SortFunc(subjects, fact.CompareSubjects)
	return slices.Compact(subjects)
}

// openHolder opens the archive for an argument that names a role, user or group, and finds the account that it is in.
func (a *app) openHolder(cmd *cobra.Command, r *records, name string) (*archive, string, fact.Holder, error) {
	accountInName, name, err := a.cutAccount(cmd, name)
	if err != nil {
		return nil, "", "", err
	}
	holder, accountInARN, err := iamHolder(name)
	if err != nil {
		return nil, "", "", err
	}
	ar, err := a.openArchive(cmd, r, cmp.Or(accountInARN, accountInName))
	if err != nil {
		return nil, "", "", err
	}
	if named := cmp.Or(accountInARN, accountInName); named != "" { // it may be known only as another's caller
		return ar, named, holder, nil
	}
	account, err := a.accountOf(ar, holder)
	return ar, account, holder, err
}

// accountOf finds the one account in which the archive knows a holder.
func (a *app) accountOf(ar *archive, h fact.Holder) (string, error) {
	known, err := ar.knowing(h)
	if err != nil {
		return "", err
	}
	switch len(known) {
	case 0:
		if len(ar.accounts) == 1 {
			return ar.accounts[0], nil
		}
		return "", errors.Join(ar.readError(), fmt.Errorf("the history has nothing on %s", h))
	case 1:
		return known[0], nil
	default:
		return "", fmt.Errorf("%s is in the accounts %s: choose one with --account, by id or name",
			h, finding.List(a.labels(known), 5))
	}
}

// iamHolder reads an argument that names a role, user or group, and the account if it is an ARN.
func iamHolder(text string) (fact.Holder, string, error) {
	h, err := fact.ParseHolder(text)
	if h.Kind() == fact.ServiceAccount {
		return "", "", errors.New("this command is for IAM roles, users and groups; " +
			"for a service account, use why, history or findings")
	}
	arn, _ := fact.ParseARN(text)
	return h, arn.Account, err
}
