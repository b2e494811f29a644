package changes

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Store is the part of the table that a Query reads.
type Store interface {
	Reader
	ChangesBetween(ctx context.Context, account string, from, to time.Time) ([]*fact.Fact, error)
	PolicyHistorySince(ctx context.Context, account string, policy fact.Grant, since time.Time) ([]*fact.Fact, error)
}

// Query asks the table for some accounts' changes in a window of time.
type Query struct {
	detect.Listing
	Accounts []string
	// Also are subjects to judge whether or not the accounts' lists lead to them. Those leave out the writes to a
	// cluster's roles and bindings, so each cluster's RBAC belongs here.
	Also []fact.Subject
}

// accountsAtOnce is how many accounts are read at the same time.
const accountsAtOnce = 16

// Run judges the subjects that the window's facts touched. Give the result to reconcile.Changes.
func (q Query) Run(ctx context.Context, table Store, s *settings.Settings, now time.Time) (detect.Result, error) {
	judges := make([]*Judge, len(q.Accounts))
	touched := make([][]fact.Subject, len(q.Accounts))
	err := q.inEachAccount(func(i int, account string) error {
		judges[i] = NewJudge(ctx, table, s, now)
		touched[i] = q.touched(judges[i], table, account)
		return judges[i].Source.Err()
	})
	if err != nil {
		return detect.Result{}, err
	}

	// A fact in one account can touch a subject in another, as when a role that a trust policy names is replaced.
	byAccount := map[string][]fact.Subject{}
	for _, subject := range distinct(slices.Concat(touched...)) {
		byAccount[subject.Account] = append(byAccount[subject.Account], subject)
	}
	results := make([]detect.Result, len(q.Accounts))
	err = q.inEachAccount(func(i int, account string) error {
		judge := judges[i]
		judges[i] = nil // so that its histories are freed when the account is done
		for _, subject := range byAccount[account] {
			Add(&results[i], judge.Detector(subject, q.Listing).Judge(subject))
		}
		results[i].References = append(results[i].References, judge.References(results[i].Changes)...)
		return judge.Source.Err()
	})
	var all detect.Result
	for _, result := range results {
		Add(&all, result)
	}
	return all, err
}

func (q Query) inEachAccount(do func(i int, account string) error) error {
	var group errgroup.Group
	group.SetLimit(accountsAtOnce)
	for i, account := range q.Accounts {
		group.Go(func() error { return do(i, account) })
	}
	return group.Wait()
}

// touched lists the subjects of an account's facts in the window, and whoever draws on those.
func (q Query) touched(j *Judge, table Store, account string) []fact.Subject {
	facts := store.Try(j.Source, func(ctx context.Context) ([]*fact.Fact, error) {
		return table.ChangesBetween(ctx, account, q.Since, q.Until)
	})
	var subjects []fact.Subject
	for _, subject := range q.Also {
		if subject.Account == account {
			subjects = append(subjects, subject)
			history := j.Source.HistorySince(subject, q.Since)
			facts = append(facts, fact.Between(history, q.Since, cmp.Or(q.Until, j.now.Add(fact.ClockSkew)))...)
		}
	}
	rewritten := map[fact.Subject]bool{}
	for _, f := range facts {
		subject := f.Subject()
		subjects = append(subjects, subject)
		if subject.Kind == fact.OfDocument && !rewritten[subject] {
			rewritten[subject] = true
			subjects = append(subjects, q.formerHolders(j, table, f)...)
		}
	}
	isJournal := func(s fact.Subject) bool { return s.Kind == fact.OfJournal }
	return append(slices.DeleteFunc(subjects, isJournal), j.Readers(facts)...)
}

// formerHolders lists who has had a policy detached since the window ended, and so may no longer read it.
func (q Query) formerHolders(j *Judge, table Store, write *fact.Fact) []fact.Subject {
	if q.Until.IsZero() {
		return nil
	}
	uses := store.Try(j.Source, func(ctx context.Context) ([]*fact.Fact, error) {
		return table.PolicyHistorySince(ctx, write.Account, write.Grant, q.Until)
	})
	var holders []fact.Subject
	for _, f := range uses {
		if f.Op == fact.OpRemove {
			holders = append(holders, f.Subject())
		}
	}
	return holders
}
