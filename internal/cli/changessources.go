package cli

import (
	"cmp"
	"context"
	"slices"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/owner"
	"holdfast/internal/input/scan"
	"holdfast/internal/pipeline/changes"
)

// listFromLogs lets an archive of logs list changes. It judges every subject, and at the time that scan would.
func (a *app) listFromLogs(ar *archive, read *scan.Result) {
	facts, now := read.Facts, read.Coverage.To.Add(a.settings.Windows.Settle.D())
	ar.knows = func(subject fact.Subject) bool { return len(facts.History(subject)) > 0 }
	ar.detector = func(_ fact.Subject, listing detect.Listing) *detect.Detector {
		detector := detect.New(facts, owner.NewSummarizer(facts, a.settings), a.settings, now)
		listing.Runs = facts
		detector.Opened, detector.Listing = read.Coverage.From, &listing
		return detector
	}
	ar.list = func(listing detect.Listing, _ []fact.Subject) (detect.Result, error) {
		var all detect.Result
		detector := ar.detector(fact.Subject{}, listing)
		for _, subject := range facts.Subjects() {
			if slices.Contains(ar.accounts, subject.Account) {
				changes.Add(&all, detector.Judge(subject))
				detector.Histories.Forget(subject)
			}
		}
		return all, nil
	}
}

// listFromTable lets an archive of the table list changes. Those are read from the checkpoints on, unlike its other
// answers.
func (a *app) listFromTable(ctx context.Context, ar *archive, table changes.Store) {
	judge, otherError := changes.NewJudge(ctx, table, a.settings, ar.end), ar.readError
	ar.readError = func() error { return cmp.Or(otherError(), judge.Source.Err()) }
	ar.knows = func(subject fact.Subject) bool { return len(judge.Source.History(subject)) > 0 }
	ar.detector = judge.Detector
	ar.list = func(listing detect.Listing, also []fact.Subject) (detect.Result, error) {
		query := changes.Query{Listing: listing, Accounts: ar.accounts, Also: slices.Clone(also)}
		for _, log := range ar.clusters() {
			query.Also = append(query.Also, fact.RBACSubject(log.Account, log.Cluster))
		}
		return query.Run(ctx, table, a.settings, ar.end)
	}
}
