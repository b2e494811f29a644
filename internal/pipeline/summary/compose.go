package summary

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/store"
)

const (
	// patience is how long a summary waits for its reviews. It then names those that are left, and goes out.
	patience = 2 * time.Hour
	// maxUnreviewed is how many of those are read, and maxFindings how many open findings, the latest.
	maxUnreviewed = 2000
	maxFindings   = 2000
)

// summarize composes the daily summary. While reviews are left it does nothing, and the next tick queues it again.
func (r *Reporter) summarize(ctx context.Context, now time.Time, task store.Task) error {
	if !r.Settings.Summary.Enabled {
		return r.Store.Done(ctx, task)
	}
	isPatient, enough := now.Sub(task.Since()) < patience, maxUnreviewed
	if isPatient {
		enough = 1
	}
	unreviewed, err := r.Store.UnfinishedReviews(ctx, now, enough)
	if err != nil || isPatient && len(unreviewed) > 0 {
		return err
	}

	d, err := r.newDraft(ctx, now, store.DailyBulletin, task)
	if err != nil {
		return err
	}
	day := task.Since().UTC().Format(time.DateOnly)
	id := string(store.DailyBulletin) + "-" + day
	if id <= d.last.ID { // the task is a repeat, or the hour has been changed
		return d.commit.Apply(ctx)
	}
	for _, backlog := range unreviewed {
		d.add(unreviewedNews(r.Settings, backlog, now))
	}
	if err := d.addOpenFindings(ctx); err != nil {
		return err
	}
	if d.isFull {
		d.addLimit("there was more news than one summary takes, and the rest is left to the next")
	}
	return d.issue(ctx, id, "Daily summary, "+day)
}

// postUrgent composes one post of all the urgent news that is waiting, in whichever accounts.
func (r *Reporter) postUrgent(ctx context.Context, now time.Time, tasks []store.Task) error {
	d, err := r.newDraft(ctx, now, store.UrgentBulletin, tasks...)
	if err != nil {
		return err
	}
	if len(d.taken) == 0 {
		return d.commit.Apply(ctx)
	}
	// No news is in two bulletins, so any one item's id will do for this one's.
	return d.issue(ctx, string(store.UrgentBulletin)+"-"+d.taken[0], changes.UrgentTitle)
}

// draft is a bulletin while its news is being routed.
type draft struct {
	*Reporter
	kind   store.BulletinKind
	now    time.Time
	commit *store.Commit
	last   store.LastBulletin
	// taken has the ids of the stored news that is in it.
	taken []string
	// isFull means that more may be waiting.
	isFull bool
	email  []store.News
	slack  map[settings.Address][]store.News
}

// newDraft takes the token, and the news that is waiting. Its commit deletes the tasks.
func (r *Reporter) newDraft(
	ctx context.Context, now time.Time, kind store.BulletinKind, tasks ...store.Task,
) (*draft, error) {
	commit, err := r.Store.Begin(ctx, store.NewsLane, now)
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		commit.Done(task)
	}
	last, err := r.Store.LastBulletin(ctx, kind)
	if err != nil {
		return nil, err
	}
	waiting, err := r.Store.WaitingNews(ctx, kind)
	d := &draft{Reporter: r, kind: kind, now: now, commit: commit, last: last, slack: map[settings.Address][]store.News{}}
	d.isFull = len(waiting) == store.MaxNews
	var leftOver []string
	for _, news := range waiting {
		if _, wasTaken := slices.BinarySearch(last.Taken, news.ID); wasTaken { // news is read in order of id
			leftOver = append(leftOver, news.ID)
			continue
		}
		d.taken = append(d.taken, news.ID)
		d.add(news)
	}
	if d.isFull { // any of it may be among the news that was not read
		leftOver = last.Taken
	}
	for _, id := range leftOver {
		commit.Forget(kind, id)
	}
	return d, err
}

func (d *draft) add(news store.News) {
	d.email = append(d.email, news)
	if address, isRouted := d.Settings.Slack.RouteForNews(news.Account, news.Owner); isRouted {
		d.slack[address] = append(d.slack[address], news)
	}
}

// addLimit says that the summary was cut short.
func (d *draft) addLimit(text string) {
	news := store.News{Kind: store.UnreadNews, Time: d.now, Group: text, Rank: 2}
	news.Heading = "In all accounts, " + text
	d.add(news)
}

// addOpenFindings gives each open finding that is not muted to those who would get its alerts.
func (d *draft) addOpenFindings(ctx context.Context) error {
	open, err := d.Store.Findings(ctx, finding.Open, maxFindings)
	if err != nil || len(open) == 0 {
		return err
	}
	if len(open) == maxFindings {
		d.addLimit("only the latest " + finding.Count(maxFindings, "open finding") + " were read")
	}
	muting, err := d.withStoredMutes(ctx, d.now)
	for i := range open {
		f := &open[i]
		if _, isMuted := muting.MuteFor(f, d.now); isMuted {
			continue
		}
		if slices.Contains(d.Settings.EmailedSeverities(), f.Severity) {
			d.email = append(d.email, findingNews(f))
		}
		if address, isRouted := d.Settings.Slack.RouteFor(f); isRouted {
			d.slack[address] = append(d.slack[address], findingNews(f))
		}
	}
	return err
}

// issue stores the bulletin and sends it. A failure to send is only logged, since the task for that stands.
func (d *draft) issue(ctx context.Context, id, title string) error {
	b := &store.Bulletin{ID: id, Kind: d.kind}
	if len(d.email) > 0 {
		b.Email = new(layOut(d.kind, title, d.email))
	}
	byName := func(x, y settings.Address) int {
		return strings.Compare(x.Secret+" "+x.Channel, y.Secret+" "+y.Channel)
	}
	for _, address := range slices.SortedFunc(maps.Keys(d.slack), byName) {
		b.Slack = append(b.Slack, store.Edition{Address: address, Bulletin: layOut(d.kind, title, d.slack[address])})
	}
	task := d.commit.Issue(b, d.taken)
	if err := d.commit.Apply(ctx); err != nil || b.IsEmpty() {
		return err
	}
	if err := d.send(ctx, d.now, task, b); err != nil {
		d.Meter.Failure("publish", err)
	}
	return nil
}
