package summary

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/store"
)

// What one entry holds at most. With layout.go's count of entries, this keeps an email within SNS's 256 KiB.
const (
	maxLines       = 5
	maxLineBytes   = 250
	maxDenialBytes = 400  // for a line with a nearest miss, which has two ARNs
	maxAdviceBytes = 4000 // for each of its two sections
)

// tell stores some news on the subject, and records its keys as told.
func (r *review) tell(news store.News, keys []string) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	for _, key := range keys {
		r.uncommitted[toldKey{r.subject, key}] = true
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", r.subject, keys))
	news.ID, news.Account = fmt.Sprintf("%x", sum[:8]), r.subject.Account
	news.Owner = cmp.Or(r.owner(), news.Owner)
	news.Heading = clip(where(r.Settings, news.Account) + news.Heading)
	news.MoreLines = max(0, len(news.Lines)-maxLines)
	news.Lines = news.Lines[:len(news.Lines)-news.MoreLines]
	limit := maxLineBytes
	if news.Kind == store.DenialNews {
		limit = maxDenialBytes
	}
	for i, line := range news.Lines {
		news.Lines[i] = finding.Clip(finding.OneLine(line), limit)
	}
	kind := store.DailyBulletin
	if r.isUrgent() {
		kind = store.UrgentBulletin
	}
	r.commit.Tell(kind, r.subject, news, keys)
}

func clip(line string) string { return finding.Clip(finding.OneLine(line), maxLineBytes) }

// where starts a heading with its account, so that no line starts with text from a log.
func where(s *settings.Settings, account string) string {
	return (&finding.Finding{Account: account, AccountName: s.AccountName(account)}).Where()
}

// owner names the stack that a role, user or group belongs to, for the routes.
func (r *review) owner() string {
	if r.subject.Kind != fact.OfHolder || r.subject.IsInCluster() {
		return ""
	}
	timeline := r.detector.Histories.Timeline(r.subject)
	if len(timeline) == 0 {
		return ""
	}
	return r.detector.Owners.OfHolder(timeline[len(timeline)-1], r.now).Stack
}

// tellChange words the subject's part in one run.
func (r *review) tellChange(c finding.RunChange, by fact.Actor) {
	news := store.News{Kind: store.LossNews, Owner: c.Stack, Time: c.Time, Group: c.ID, Rank: int(c.Harm())}
	switch {
	case by.Principal == "":
		news.Heading = "a change that no event explains"
	case c.Stack != "":
		news.Heading = "the deploy of " + c.Stack + " by " + by.String()
	default:
		news.Heading = by.String()
	}
	news.Heading = ", " + finding.Stamp(c.Time) + ", " + news.Heading
	var keys []string
	for _, row := range c.Lost {
		line := row.Lost()
		if remark := remarkOn(row); remark != "" {
			line = finding.Clip(finding.OneLine(line), maxLineBytes*2/3) + " (" + remark + ")"
		}
		news.Lines, keys = append(news.Lines, line), append(keys, row.EventID)
	}
	if r.isUrgent() {
		news.Advice = adviceOn(&c)
	}
	r.tell(news, keys)
}

// remarkOn says what makes a loss likelier to hurt.
func remarkOn(row finding.Access) string {
	switch {
	case changes.Urgency(row) != "":
		return changes.Urgency(row)
	case len(row.Workloads) > 0:
		return "used by " + finding.List(row.Workloads, 2)
	case len(row.NamedBy) > 0:
		return "still named by " + finding.List(row.NamedBy, 2)
	default:
		return ""
	}
}

func adviceOn(c *finding.RunChange) []notice.Section {
	sections := []notice.Section{notice.Mends(c), {Title: "Lasting fix", Steps: finding.AsProse(c.Fix)}}
	for i := range sections {
		sections[i].Steps = sections[i].Steps.Within(maxAdviceBytes)
	}
	return slices.DeleteFunc(sections, func(s notice.Section) bool { return len(s.Steps) == 0 })
}

// tellDenials tells of the actions that began to be denied in the review's window, and are in no finding. A checkpoint
// keeps the first denial of an action for as long as it goes on, so one that is always denied never looks new.
func (r *review) tellDenials(rows []finding.UnexplainedDenials) {
	firsts, seen := map[string]*fact.Fact{}, map[string]bool{} // the first of each action, by its id
	for _, f := range r.judge.Source.Denials(r.subject) {
		if !seen[f.Refused()] {
			firsts[f.ID], seen[f.Refused()] = f, true
		}
	}
	var callers []string
	news, keys := map[string]store.News{}, map[string][]string{}
	slices.SortStableFunc(rows, func(a, b finding.UnexplainedDenials) int { return b.Count - a.Count })
	for _, row := range rows {
		first, caller := firsts[row.EventID], row.Principal
		isNew := first != nil && first.Origin != fact.OriginImport && !first.Time.Before(r.listing.Since)
		if !isNew || r.wasTold(denialKey(first)) || r.isMuted(fact.Holder(caller), "", fact.Actor{}) {
			continue
		}
		n, isListed := news[caller]
		if !isListed {
			callers = append(callers, caller)
			n = store.News{Kind: store.DenialNews, Time: row.First, Group: row.Account + " " + caller}
			n.Heading = ", " + caller
		}
		n.Rank, n.Lines = n.Rank+row.Count, append(n.Lines, denialLine(row))
		news[caller], keys[caller] = n, append(keys[caller], denialKey(first))
	}
	for _, caller := range callers {
		r.tell(news[caller], keys[caller])
	}
}

// denialKey names the action and not the event, since an earlier denial may still arrive.
func denialKey(f *fact.Fact) string { return "denied " + f.Refused() }

func denialLine(row finding.UnexplainedDenials) string {
	count := finding.Impact{Denied: row.Count, AtLeast: row.AtLeast}
	line := fmt.Sprintf("%s: %s since %s", row.Action, count, finding.Stamp(row.First))
	if row.Resource != "" {
		line += ", first on " + row.Resource
	}
	if row.Cause != "" {
		line += ". " + row.Cause
	}
	return line
}

// tellUnread tells of the subject's own writes over a text that is not known. A managed policy's are not repeated under
// its holders.
func (r *review) tellUnread(ids []string) {
	if len(ids) == 0 {
		return
	}
	news := store.News{Kind: store.UnreadNews, Group: r.subject.Account}
	news.Heading = ", writes over a text that Holdfast had not seen, which may have taken anything"
	var keys []string
	for _, f := range r.detector.Histories.Source.History(r.subject) {
		key := "unread " + f.ID
		if !slices.Contains(ids, f.ID) || f.Origin == fact.OriginImport {
			continue
		}
		if r.wasTold(key) || r.isMuted(f.Holder, f.Grant, f.Actor) {
			continue
		}
		target := cmp.Or(string(f.Holder), f.Grant.Short())
		line := fmt.Sprintf("%s, %s on %s, by %s", finding.Stamp(f.Time), f.Event, target, f.Actor)
		news.Time, news.Lines, keys = cmp.Or(news.Time, f.Time), append(news.Lines, line), append(keys, key)
	}
	if len(keys) > 0 {
		r.tell(news, keys)
	}
}

// unreviewedNews says that a summary is going out without some of an account's subjects.
func unreviewedNews(s *settings.Settings, backlog store.Backlog, now time.Time) store.News {
	account := backlog.Tasks[0].Account
	news := store.News{Kind: store.UnreadNews, Account: account, Time: now, Group: account + " unreviewed", Rank: 1}
	news.Heading = clip(where(s, account) + ", histories that were not read in time, and are left to the next summary")
	for _, task := range backlog.Tasks[:min(maxLines, len(backlog.Tasks))] {
		news.Lines = append(news.Lines, clip(task.Subject.Name))
	}
	news.MoreLines = len(backlog.Tasks) - len(news.Lines)
	return news
}

// findingNews words an open finding. Its own summary is not used, since the durations in that end at its last change.
func findingNews(f *finding.Finding) store.News {
	var holders []string
	for _, loss := range f.Losses {
		if !slices.Contains(holders, string(loss.Holder)) {
			holders = append(holders, string(loss.Holder))
		}
	}
	who := finding.List(holders, 2)
	if f.MoreLosses > 0 {
		who = holders[0] + " and others"
	}
	news := store.News{Kind: store.FindingNews, Account: f.Account, Time: f.FirstSeen, Group: f.ID}
	news.Rank = f.Severity.Rank()
	news.Heading = clip(fmt.Sprintf("%s, %s %s %s, since %s: %s",
		f.Where(), f.Severity, f.Kind, f.ID, finding.Stamp(f.FirstSeen), who))
	return news
}
