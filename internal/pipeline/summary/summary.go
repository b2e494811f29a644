// Package summary tells people of what is no finding: once a day in a summary, and at once where a loss is urgent.
// Either message is a bulletin, and goes only to Slack and email.
//
// It has three steps, each of which is a task. A review works out one subject's news and stores it, with a record that
// it has been told (review.go, news.go). The news of all accounts is then composed into one bulletin (compose.go,
// layout.go), which is stored and then sent (send.go). So what goes into a bulletin is decided by what has not been
// told, and never by a range of time that a late event could miss.
package summary

import (
	"context"
	"errors"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// Store is the part of the table that the reporter uses.
type Store interface {
	changes.Reader
	Begin(ctx context.Context, account string, now time.Time) (*store.Commit, error)
	Mutes(ctx context.Context, now time.Time) ([]store.Mute, error)
	Told(ctx context.Context, subject fact.Subject, since time.Time) (map[string]bool, error)

	UnfinishedReviews(ctx context.Context, now time.Time, enough int) ([]store.Backlog, error)
	Findings(ctx context.Context, status finding.Status, limit int) ([]finding.Finding, error)
	WaitingNews(ctx context.Context, kind store.BulletinKind) ([]store.News, error)
	LastBulletin(ctx context.Context, kind store.BulletinKind) (store.LastBulletin, error)

	Bulletin(ctx context.Context, id string) (*store.Bulletin, error)
	Pending(ctx context.Context, tasks []store.Task) ([]store.Task, error)
	Schedule(ctx context.Context, task store.Task) error
	Done(ctx context.Context, task store.Task) error
}

// Mailer sends a bulletin's email to the text topic.
type Mailer interface {
	Mail(ctx context.Context, id, kind, subject, text string) error
}

// Reporter runs in the evaluate function, which may read the histories.
type Reporter struct {
	Store    Store
	Mailer   Mailer
	Settings *settings.Settings
	Meter    *telemetry.Meter
	// Clock times a job of reviews, and dates nothing.
	Clock func() time.Time
}

// Takes reports whether a job is the reporter's.
func Takes(job store.Job) bool {
	kinds := []store.TaskKind{store.Review, store.UrgentReview, store.Summary, store.UrgentPost, store.Send}
	return len(job.Tasks) > 0 && slices.Contains(kinds, job.Tasks[0].Kind)
}

// Handle does one job, whose tasks are all of one kind. After an error they still stand.
func (r *Reporter) Handle(ctx context.Context, now time.Time, job store.Job) error {
	var err error
	switch job.Tasks[0].Kind {
	case store.Summary:
		err = r.summarize(ctx, now, job.Tasks[0])
	case store.UrgentPost:
		err = r.postUrgent(ctx, now, job.Tasks)
	case store.Send:
		err = r.resend(ctx, now, job.Tasks)
	default:
		err = r.review(ctx, now, job)
	}
	if errors.Is(err, store.ErrConflict) {
		r.Meter.Info("overtaken by a newer job", "account", job.Account)
		return nil
	}
	return err
}

// withStoredMutes returns the settings with the table's mutes after their own.
func (r *Reporter) withStoredMutes(ctx context.Context, now time.Time) (*settings.Settings, error) {
	stored, err := r.Store.Mutes(ctx, now)
	return store.WithMutes(r.Settings, stored), err
}
