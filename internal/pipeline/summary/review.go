package summary

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/canary"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/store"
)

// timeForReviews is how long a job takes on reviews. The account's next alert waits behind it. The tasks that it does
// not reach are queued again at the next tick.
const timeForReviews = 5 * time.Second

// reviewer does one job of reviews, under the account's token.
type reviewer struct {
	*Reporter
	now    time.Time
	judge  *changes.Judge
	commit *store.Commit
	// uncommitted has what this job tells. It can have several reviews of one subject, from different days.
	uncommitted map[toldKey]bool
	// muting is the settings with the table's mutes, and is nil until those have been read.
	muting *settings.Settings
}

// toldKey names a call, or an action that is denied, in one subject's news.
type toldKey struct {
	subject fact.Subject
	key     string
}

// review does as many of a job's reviews as there is time for, and at least one.
func (r *Reporter) review(ctx context.Context, now time.Time, job store.Job) error {
	commit, err := r.Store.Begin(ctx, job.Account, now)
	if err != nil {
		return err
	}
	rv := &reviewer{
		Reporter: r, now: now, judge: changes.NewJudge(ctx, r.Store, r.Settings, now), commit: commit,
		uncommitted: map[toldKey]bool{},
	}
	started := r.Clock()
	for i, task := range job.Tasks {
		if i > 0 && r.Clock().Sub(started) > timeForReviews {
			break
		}
		rv.reviewOf(task).run()
		commit.Done(task)
	}
	if err := rv.judge.Source.Err(); err != nil {
		return err
	}
	return commit.Apply(ctx)
}

// review is the work on one subject.
type review struct {
	*reviewer
	task     store.Task
	subject  fact.Subject
	listing  detect.Listing
	detector *detect.Detector
	// told is nil until it has been read.
	told map[string]bool
}

// reviewOf starts a little before the task's time, since a new fact can change what came just before it.
func (rv *reviewer) reviewOf(task store.Task) *review {
	listing := detect.Listing{Since: task.From.Add(-rv.Settings.Windows.Context())}
	return &review{rv, task, task.Subject, listing, rv.judge.Detector(task.Subject, listing), nil}
}

func (r *review) isUrgent() bool { return r.task.Kind == store.UrgentReview }

func (r *review) run() {
	result := r.detector.Judge(r.subject)
	r.tellLosses(result)
	if !r.isUrgent() {
		r.tellDenials(result.Denials)
		r.tellUnread(result.Unread)
	}
}

// tellLosses tells of the lasting losses that are news, run by run. A run that is not over could still give back what
// it took, so it is left whole to a later review.
func (r *review) tellLosses(result detect.Result) {
	parts := map[string]finding.HolderChange{} // by the id of each of their calls
	var calls []*fact.Fact
	for i := range result.Changes {
		part := &result.Changes[i]
		part.Lost = slices.DeleteFunc(part.Lost, func(row finding.LostAccess) bool { return !r.isNews(part, row.Access) })
		for _, row := range part.Lost {
			parts[row.EventID] = *part
			if dependsOnOthers(row.Access, callOf(part, row.EventID)) {
				calls = append(calls, callOf(part, row.EventID))
			}
		}
	}
	r.addReaders(&result, calls)
	result.References = append(result.References, r.judge.References(result.Changes)...)

	for _, change := range reconcile.Changes(result, false, r.Settings) {
		isUrgent := slices.ContainsFunc(change.Lost, func(row finding.Access) bool { return changes.Urgency(row) != "" })
		if r.isUrgent() && !isUrgent {
			continue
		}
		var over time.Time
		for _, row := range change.Lost {
			part := parts[row.EventID]
			over = finding.Later(over, r.overAt(callOf(&part, row.EventID)))
		}
		if !r.putOff(change.Time, over) {
			r.tellChange(change, parts[change.Lost[0].EventID].Actor)
		}
	}
}

func callOf(part *finding.HolderChange, id string) *fact.Fact {
	return part.Calls[slices.IndexFunc(part.Calls, func(f *fact.Fact) bool { return f.ID == id })]
}

// isNews reports whether a loss is from a live event, has not been told, and is not muted. What doctor's canary
// loses is no news.
func (r *review) isNews(part *finding.HolderChange, row finding.Access) bool {
	call := callOf(part, row.EventID)
	isCanary := canary.IsScratchRole(part.Account, row.Holder, call.Time, r.detector.Histories.Source.History)
	if isCanary || call.Origin == fact.OriginImport {
		return false
	}
	return !r.wasTold(call.ID) && !r.isMuted(row.Holder, row.Grant, part.Actor)
}

// dependsOnOthers reports whether other subjects' judgements can drop a loss or add to it. A policy's holders have
// their own rows in place of the policy's. And a deletion, or a write in a cluster, is in the findings of those whom it
// hurt.
func dependsOnOthers(row finding.Access, call *fact.Fact) bool {
	return row.Holder == finding.AnyHolder || row.Deleted || call.Op == fact.OpRBAC
}

// maxReaders bounds the other subjects that one review judges. Past it, a loss may be told that is in a finding too.
const maxReaders = 50

// addReaders adds to a result what those who have read some calls make of them. Their own changes are for their own
// reviews.
func (r *review) addReaders(result *detect.Result, calls []*fact.Fact) {
	readers := r.judge.Readers(calls)
	for _, reader := range readers[:min(len(readers), maxReaders)] {
		others := r.judge.Detector(reader, r.listing).Judge(reader)
		others.Changes = nil
		changes.Add(result, others)
		isUnheld := func(call *fact.Fact) bool { return !slices.Contains(result.Held, call.ID) }
		if r.subject.Kind == fact.OfDocument && !slices.ContainsFunc(calls, isUnheld) {
			return
		}
	}
}

// overAt is when a call's run has ended and its last event has settled, if no more come.
func (r *review) overAt(call *fact.Fact) time.Time {
	w := r.Settings.Windows
	facts := []*fact.Fact{call}
	if run := owner.FindRun(r.judge.Source, call, w); run != nil {
		facts = run.Facts
	}
	var quiet time.Time
	for _, f := range facts {
		quiet = finding.Later(quiet, finding.Later(f.Time.Add(w.RunPause.D()), f.Arrived))
	}
	return quiet.Add(w.Settle.D())
}

// putOff leaves a change to a later review if its run is not over, and reports whether it did. A summary goes by its
// hour and not by the clock, so that all of a run's holders are in the same one.
func (r *review) putOff(began, over time.Time) bool {
	next := r.Settings.Summary.Next(r.now)
	switch {
	case r.isUrgent() && over.After(r.now):
		r.commit.Schedule(store.NewUrgentReview(r.subject, began, over))
	case !r.isUrgent() && over.After(next.Add(-settings.Day.D())):
		r.commit.Schedule(store.NewReview(r.subject, began, next))
	default:
		return false
	}
	return true
}

// wasTold reports whether a bulletin has had, or will have, some key of the subject's. News is stored after its facts,
// so the records that matter are no older than the review's window, but for those of a denial that goes on.
func (r *review) wasTold(key string) bool {
	if r.told == nil {
		since := r.listing.Since.Add(-r.Settings.Windows.AlwaysDenied())
		r.told = store.Try(r.judge.Source, func(ctx context.Context) (map[string]bool, error) {
			return r.Store.Told(ctx, r.subject, since)
		})
	}
	return r.told[key] || r.uncommitted[toldKey{r.subject, key}]
}

// isMuted holds a loss or a denial to the mutes, as if it were a finding of no kind.
func (r *review) isMuted(holder fact.Holder, grant fact.Grant, by fact.Actor) bool {
	if r.muting == nil {
		r.muting = store.Try(r.judge.Source, func(ctx context.Context) (*settings.Settings, error) {
			return r.withStoredMutes(ctx, r.now)
		})
	}
	if r.muting == nil { // a read has failed, and nothing will be written
		return true
	}
	f := &finding.Finding{Account: r.subject.Account, Actor: by.ARN()}
	f.Losses = []finding.Loss{{Holder: holder, Grant: grant}}
	_, isMuted := r.muting.MuteFor(f, r.now)
	return isMuted
}
