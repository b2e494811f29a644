package summary

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/store"
)

// The most entries in one part of a bulletin. The rest are counted. Slack shows those that it has room for.
const (
	maxEntries       = 40
	maxUrgentEntries = 20
)

// layOut makes one reader's bulletin of the news that is for them.
func layOut(kind store.BulletinKind, title string, news []store.News) notice.Bulletin {
	b := notice.Bulletin{Title: title}
	limit := maxEntries
	if kind == store.UrgentBulletin {
		limit = maxUrgentEntries
	}
	for _, sort := range []store.NewsKind{store.LossNews, store.FindingNews, store.DenialNews, store.UnreadNews} {
		ofSort := slices.DeleteFunc(slices.Clone(news), func(n store.News) bool { return n.Kind != sort })
		if len(ofSort) == 0 {
			continue
		}
		entries := entriesOf(ofSort)
		part := notice.Part{Entries: entries[:min(limit, len(entries))], Total: len(entries)}
		earliest := slices.MinFunc(ofSort, func(a, b store.News) int { return a.Time.Compare(b.Time) })
		part.Title, part.Pointer = wordPart(sort, len(entries), earliest.Time)
		b.Parts = append(b.Parts, part)
	}
	return b
}

// wordPart gives a part's title, and the command that tells the rest.
func wordPart(kind store.NewsKind, count int, since time.Time) (title, pointer string) {
	changes := "holdfast changes --since " + since.UTC().Format(time.RFC3339)
	switch kind {
	case store.LossNews:
		return finding.Count(count, "run") + " took access away", "All of it, with the commands: " + changes
	case store.FindingNews:
		return finding.Count(count, "finding") + " still open", "All of them: holdfast findings"
	case store.DenialNews:
		return finding.Count(count, "caller") + " newly refused", "To ask about one: holdfast why HOLDER ACTION"
	default:
		return "Not worked out", "To see one's history: holdfast history HOLDER"
	}
}

// entriesOf joins the news of each group. The highest rank comes first, and then the latest, as in finding.Likeliest.
// An entry has the heading and the advice of its first news.
func entriesOf(news []store.News) []notice.Entry {
	slices.SortFunc(news, func(a, b store.News) int {
		return cmp.Or(b.Rank-a.Rank, b.Time.Compare(a.Time), cmp.Compare(a.Group, b.Group),
			slices.Compare(a.Lines, b.Lines), cmp.Compare(a.ID, b.ID))
	})
	var order []string
	groups := map[string][]store.News{}
	for _, n := range news {
		if groups[n.Group] == nil {
			order = append(order, n.Group)
		}
		groups[n.Group] = append(groups[n.Group], n)
	}
	entries := make([]notice.Entry, len(order))
	for i, group := range order {
		entries[i] = join(groups[group])
	}
	return entries
}

func join(group []store.News) notice.Entry {
	entry := notice.Entry{Heading: group[0].Heading, Advice: slices.Clone(group[0].Advice)}
	more := 0
	for _, n := range group {
		fit := min(len(n.Lines), maxLines-len(entry.Lines))
		entry.Lines = append(entry.Lines, n.Lines[:fit]...)
		more += len(n.Lines) - fit + n.MoreLines
	}
	if more > 0 {
		entry.Lines = append(entry.Lines, fmt.Sprintf("and %d more", more))
	}
	if len(group) > 1 && len(entry.Advice) > 0 {
		entry.Advice[0].Title += " (for the first holder only)"
	}
	return entry
}
