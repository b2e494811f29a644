package simulate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// bulletins is what a world has seen of its daily summaries and its urgent posts.
type bulletins struct {
	// isScheduled has dispatch schedule the summaries. A test that counts the cost of other work leaves it off.
	isScheduled bool
	// wasStormy means that the world has had faults or late events, though it may now be calm.
	wasStormy bool
	// issued has each bulletin as it was stored, by id.
	issued map[string]*store.Bulletin
	// mailed has each bulletin's emails by its id, and posted its posts by their text.
	mailed, posted map[string][]sending
	// news has what the reviews stored, by id. told counts the news on each subject that each call was in.
	news map[string]store.News
	told map[toldCall]int
}

type toldCall struct {
	subject fact.Subject
	id      string
}

// sending is one email or post that arrived, and the invocation that sent it.
type sending struct {
	text string
	at   time.Time
	by   *process
}

func newBulletins() bulletins {
	return bulletins{
		issued: map[string]*store.Bulletin{}, mailed: map[string][]sending{}, posted: map[string][]sending{},
		news: map[string]store.News{}, told: map[toldCall]int{},
	}
}

func (p publisher) Mail(ctx context.Context, id, _, subject, text string) error {
	p.authorize(ctx, onTopic(settings.AlertTopic+settings.TextSuffix))
	return p.call(ctx, "publish", id, func() error {
		p.used.alerts++
		p.mailed[id] = append(p.mailed[id], sending{subject + "\n" + text, p.timeIn(ctx), processOf(ctx)})
		return nil
	})
}

func (s watchedSlack) ShowBulletin(ctx context.Context, to settings.Address, b *notice.Bulletin) error {
	s.slack.sending = nil
	before := s.slack.messages
	err := s.real.ShowBulletin(ctx, to, b)
	if s.slack.messages > before {
		s.posted[b.Letter()] = append(s.posted[b.Letter()], sending{b.Letter(), s.now, processOf(ctx)})
	}
	return err
}

// observeBulletins notes the news and the bulletins that reach the table.
func (w *world) observeBulletins(write store.Write) {
	kind, rest, _ := strings.Cut(write.Key.PK, "#")
	switch {
	case write.Item == nil:
	case kind == string(store.Bulletins):
		b, err := store.New(&w.memory, w.settings).Bulletin(context.Background(), rest)
		w.must(err)
		if w.issued[rest] != nil && strings.HasSuffix(write.Key.SK, "#000") {
			w.fail("%s was composed twice", rest)
		}
		w.issued[rest] = b
	case kind != string(store.NewsItems):
	case strings.HasPrefix(rest, "told#"):
		var told struct {
			Subject fact.Subject
			Keys    []string
		}
		w.must(json.Unmarshal(write.Item, &told))
		for _, key := range told.Keys {
			w.told[toldCall{told.Subject, key}]++
		}
	case rest == string(store.DailyBulletin), rest == string(store.UrgentBulletin):
		var news store.News
		w.must(json.Unmarshal(write.Item, &news))
		w.news[news.ID] = news
		w.checkNotUrgent(store.BulletinKind(rest), news)
	}
}

// checkNotUrgent fails if a loss that a person had granted is left to the summary. Late events can make one so, and a
// run that ends just before the summary's hour can be reviewed for that first.
func (w *world) checkNotUrgent(kind store.BulletinKind, news store.News) {
	isByHand := strings.Contains(strings.Join(news.Lines, "\n"), "(granted by hand")
	if kind == store.DailyBulletin && isByHand && w.now.Sub(news.Time) > 2*time.Hour && !w.wasStormy {
		w.fail("this waited for the summary: %s", news.Lines)
	}
}

// checkBulletins must follow a summary that no fault or late event held up. It returns how many emails and posts were
// repeats.
func (w *world) checkBulletins() (repeats int) {
	lines := 0
	for _, id := range slices.Sorted(maps.Keys(w.issued)) {
		b := w.issued[id]
		repeats += w.checkSentOnce("the email of "+id, w.mailed[id])
		for _, edition := range b.Slack {
			repeats += w.checkSentOnce("the post of "+id, w.posted[edition.Letter()])
		}
		if len(b.Slack) != 1 || len(b.Email.Parts) == 0 {
			w.fail("%s has %d posts, and an email of %d parts", id, len(b.Slack), len(b.Email.Parts))
		}
		lines += lossesIn(b.Email)
	}
	for _, news := range w.news {
		if news.Kind == store.LossNews {
			lines -= len(news.Lines) + news.MoreLines
		}
	}
	if lines != 0 {
		w.fail("the emails have %+d losses against those that the reviews found", lines)
	}
	w.checkLossesTold()
	w.checkDays()
	return repeats
}

// checkSentOnce returns how many times a message was repeated. Neither SNS nor Slack can be asked whether it has had a
// message, so one is sent again if its sender met a fault before it had recorded the sending, and only then.
func (w *world) checkSentOnce(name string, sendings []sending) int {
	if len(sendings) == 0 {
		w.fail("%s was never sent", name)
		return 0
	}
	unspoiled := 0
	for _, s := range sendings {
		if s.text != sendings[0].text {
			w.fail("%s was sent again in other words", name)
		}
		if !s.by.spoiled {
			unspoiled++
		}
	}
	if unspoiled > 1 {
		w.fail("%s was sent %d times by invocations that met no fault", name, unspoiled)
	}
	return len(sendings) - 1
}

// lossesIn counts the losses that a bulletin shows or counts.
func lossesIn(b *notice.Bulletin) (count int) {
	part := b.Parts[0]
	if !strings.HasSuffix(part.Title, "took access away") {
		return 0
	}
	for _, entry := range part.Entries {
		for _, line := range entry.Lines {
			stands := 1
			_, _ = fmt.Sscanf(line, "and %d more", &stands) // any other line is one loss
			count += stands
		}
	}
	return count
}

// checkLossesTold fails if a loss that scan lists was never told, or anything was told twice.
func (w *world) checkLossesTold() {
	isTold := map[string]bool{}
	for call, times := range w.told {
		isTold[call.id] = true
		if times > 1 && !strings.HasPrefix(call.id, "denied ") { // a denial is news again after a long pause
			w.fail("%s on %s was told %d times", call.id, call.subject, times)
		}
	}
	for _, c := range w.scannedChanges() {
		for _, row := range c.Lost {
			if !isTold[row.EventID] && w.lastedAtItsSummaries(row) {
				w.fail("no bulletin told that %s, at %s", row.Lost(), finding.Stamp(c.Time))
			}
		}
	}
}

// lastedAtItsSummaries reports whether scan would have listed a loss at the first two summaries after its event came.
// One that was over or in a finding then is no news, though a later call may take the same access again.
func (w *world) lastedAtItsSummaries(loss finding.Access) bool {
	var arrived time.Time
	for _, f := range w.stored {
		if f.ID == loss.EventID {
			arrived = finding.Later(arrived, f.Arrived)
		}
	}
	first := w.settings.Summary.Next(arrived)
	for _, due := range []time.Time{first, first.Add(day)} {
		isLater := func(f *fact.Fact) bool { return f.Arrived.After(due) }
		known := fact.NewSet(slices.DeleteFunc(slices.SortedFunc(maps.Values(w.stored), fact.Compare), isLater)...)
		hasLoss := func(c finding.RunChange) bool {
			return slices.ContainsFunc(c.Lost, func(row finding.Access) bool { return row.EventID == loss.EventID })
		}
		if !slices.ContainsFunc(reconcile.NewSurvey(known, w.settings, time.Time{}, due).Changes, hasLoss) {
			return false
		}
	}
	return true
}

// checkDays fails if a day had no summary though the alerts show a finding open from its hour until long after.
func (w *world) checkDays() {
	const longAfter = 3 * time.Hour
	for due := w.settings.Summary.Next(epoch); due.Add(longAfter).Before(w.now); due = due.Add(day) {
		id := "summary-" + due.Format(time.DateOnly)
		if w.issued[id] == nil && w.wasAnyOpen(due, due.Add(longAfter)) {
			w.fail("%s was not sent, and a finding was open", id)
		}
	}
}

func (w *world) wasAnyOpen(from, to time.Time) bool {
	isOpen, latest := map[string]bool{}, map[string]int{}
	for _, a := range w.alerts {
		switch {
		case a.sent.Before(from) && a.Revision > latest[a.ID]:
			isOpen[a.ID], latest[a.ID] = a.Status == finding.Open, a.Revision
		case !a.sent.Before(from) && a.sent.Before(to):
			isOpen[a.ID] = false
		}
	}
	return slices.Contains(slices.Collect(maps.Values(isOpen)), true)
}

// count is how many bulletins of a kind were issued.
func (b *bulletins) count(kind store.BulletinKind) (n int) {
	for _, issued := range b.issued {
		if issued.Kind == kind {
			n++
		}
	}
	return n
}
