package store

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
)

// NewsLane stands where an account's id would in the tasks that speak for all accounts. It gives them a lane, a queue
// group and a token of their own.
const NewsLane = "news"

// reviewsPartition holds the Review tasks. They wait for up to a day, so they are kept out of the partitions that every
// tick reads, and are queued only while a summary is due.
func reviewsPartition() string { return Due.key("reviews") }

// NewReview is the task that has a subject's news since some time reviewed for the summary that is due at another. The
// time is cut to its day, so that a day's events on one subject all write the same task.
func NewReview(subject fact.Subject, since, due time.Time) Task {
	const day = 24 * time.Hour
	return Task{
		Kind: Review, Due: due, Account: subject.Account, Subject: subject, From: since.UTC().Truncate(day),
		Background: true,
	}
}

// NewUrgentReview is NewReview for a change that may not wait for the summary. It is due at the first tick after a
// time, and gives way to the account's live work.
func NewUrgentReview(subject fact.Subject, since, after time.Time) Task {
	task := NewReview(subject, since, after.Truncate(Tick).Add(Tick))
	task.Kind, task.Background, task.Deferred = UrgentReview, false, true
	return task
}

// NewSummary is the task that composes the summary that is due at a time.
func NewSummary(due time.Time) Task {
	return Task{Kind: Summary, Due: due, Account: NewsLane, Background: true}
}

// Reviews returns the start of each lane of reviews that has one due. It stops once it has some number of tasks, so a
// tick takes no longer in a large organization.
func (s *Store) Reviews(ctx context.Context, now time.Time, enough int) ([]Backlog, error) {
	return s.backlogsOf(ctx, reviewsPartition(), now, enough)
}

// UnfinishedReviews is Reviews with those that have failed, and are waiting to be tried again.
func (s *Store) UnfinishedReviews(ctx context.Context, now time.Time, enough int) ([]Backlog, error) {
	return s.Reviews(ctx, justAfter(now).Add(longestWait), enough)
}

// Inferred records a snapshot's fact that shows a change which no event explains. Such a change is not on its account's
// list, since nearly all that a snapshot sees is explained.
func (c *Commit) Inferred(f *fact.Fact) {
	head := at(inferredKey(c.account), join(factKey(f), f.Subject().String())).until(c.expiry())
	c.add(phasePointers, put(&factItem{head, f.Brief()}))
}

func inferredKey(account string) string { return NewsItems.key("inferred", account) }

// ChangesBetween returns an account's changes from one time to another, with those that only a snapshot saw, and
// without documents. A zero end is open.
func (s *Store) ChangesBetween(ctx context.Context, account string, from, to time.Time) ([]*fact.Fact, error) {
	logged, err := s.between(ctx, accountKey(account), from, to)
	if err != nil {
		return nil, err
	}
	inferred, err := s.between(ctx, inferredKey(account), from, to)
	return append(logged, inferred...), err
}

// PolicyHistorySince is PolicyHistory from a time on.
func (s *Store) PolicyHistorySince(
	ctx context.Context, account string, policy fact.Grant, since time.Time,
) ([]*fact.Fact, error) {
	return s.between(ctx, policyKey(account, policy), since, time.Time{})
}
