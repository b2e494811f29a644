package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// shownAbsences is how many absences one finding's table lists, unless it has more that must be listed.
const shownAbsences = 200

// table is any of the page's tables. They share one template, so each is filtered, and stacked on a phone, alike.
type table struct {
	Title, Note string
	Columns     []string
	Rows        []tableRow
}

// tableRow has what the filters match. Of has other holders by which the row is found. Finding is set on a row that
// stands for a card, and is shown when that is.
type tableRow struct {
	Holder, Account, Finding string
	Of                       holderNames
	Cells                    []cell
	// Steps, if there are any, fill the last column.
	Steps finding.Steps
}

// cell is text and its class: "whole" is not broken across lines, "words" is broken only between words, "id" is an
// identifier, "main" heads a row that is stacked, and "named" keeps its column's name in the stacked list of findings.
type cell struct{ Text, Class string }

func (t *table) add(r tableRow, cells ...cell) {
	r.Cells = cells
	t.Rows = append(t.Rows, r)
}

func withRows(tables ...table) []table {
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.Rows) == 0 })
}

// counted words a table's length, with what was left out of it.
func counted(listed, more int, noun string) string {
	if more == 0 {
		return finding.Count(listed, noun)
	}
	return fmt.Sprintf("%s, and %d more not listed", finding.Count(listed, noun), more)
}

func findingsTable(findings []finding.Finding) table {
	t := table{
		Title:   "Findings",
		Columns: []string{"What is broken", "Who", "Since", "Severity", "Kind", "Status", "Account"},
	}
	for i := range findings {
		f := &findings[i]
		n := notice.Of(f, 0)
		since := ""
		if !f.FirstSeen.IsZero() {
			since = finding.Stamp(f.FirstSeen)
		}
		t.add(tableRow{Finding: f.ID},
			cell{n.Broken, "main"}, cell{whoWithoutCall(n), "named"}, cell{since, "named whole"},
			cell{string(f.Severity), "whole " + string(f.Severity)}, cell{string(f.Kind), "whole"},
			cell{f.Standing(), "whole"}, cell{f.Where(), "words"})
	}
	return t
}

// whoWithoutCall is a notice's Who without the call and its time, which the card has.
func whoWithoutCall(n *notice.Notice) string {
	origin := n.Finding.Origin
	return strings.TrimSuffix(n.Who, " ("+origin.EventName+" at "+finding.Stamp(origin.Time)+")")
}

func removalsTable(r *finding.Report) table {
	t := table{
		Title:   finding.Count(len(r.Unexplained), "removal") + " that no rule explains",
		Columns: []string{"Holder", "Grant", "Now", "Time", "Account", "Event", "By", "Event id"},
	}
	for _, u := range r.Unexplained {
		by := string(u.Tool) + " as " + notice.Caller(u.Actor, u.Account)
		t.add(tableRow{Holder: string(u.Holder), Account: u.Account},
			cell{string(u.Holder), "main"}, cell{grantName(finding.Loss{Grant: u.Grant}), ""}, cell{string(u.State), "whole"},
			cell{finding.Stamp(u.Time), "whole"}, cell{u.Account, "whole"}, cell{u.EventName, "whole"}, cell{by, ""},
			cell{u.EventID, "id"})
	}
	return t
}

func denialsTable(r *finding.Report) table {
	t := table{
		Title: denialsTitle(r.Denials), Note: denialsNote,
		Columns: []string{"Principal", "Action", "Denied", "When", "Account", "Resource", "Blames", "First event"},
	}
	for _, d := range r.Denials {
		times := finding.Count(d.Count, "time")
		if d.AtLeast {
			times = "at least " + times
		}
		t.add(tableRow{Holder: d.Principal, Of: holderNames{d.Resource}, Account: d.Account},
			cell{d.Principal, "main"}, cell{d.Action, "whole"}, cell{times, "whole"}, cell{notice.Period(d.First, d.Last), ""},
			cell{d.Account, "whole"}, cell{d.Resource, ""}, cell{string(d.Blames), ""}, cell{d.EventID, "id"})
	}
	return t
}

// denialAdviceTable has the unexplained denials for which a cause or a fix is known.
func denialAdviceTable(r *finding.Report) table {
	t := table{Title: "Why those calls were refused", Columns: []string{"Principal", "Action", "Cause and fix"}}
	for i, d := range r.Denials {
		if steps := adviceOn(&r.Denials[i]); len(steps) > 0 {
			t.add(tableRow{Holder: d.Principal, Of: holderNames{d.Resource}, Account: d.Account, Steps: steps},
				cell{d.Principal, "main"}, cell{d.Action, "whole"})
		}
	}
	return t
}

// absence is a row of a finding's table of absences.
type absence struct {
	finding.Span
	loss                  *finding.Loss
	lasts, isLatestOfLoss bool
}

// listAbsences has the absences that last and then the others, each with the latest first.
func listAbsences(losses []finding.Loss) []absence {
	var lasting, over []absence
	for i := range losses {
		l := &losses[i]
		for j, s := range l.Timeline {
			a := absence{Span: s, loss: l, lasts: isOpenEnded(l.Timeline, j), isLatestOfLoss: j == len(l.Timeline)-1}
			if a.lasts {
				lasting = append(lasting, a)
			} else {
				over = append(over, a)
			}
		}
	}
	latestFirst := func(a, b absence) int { return b.From.Compare(a.From) }
	slices.SortStableFunc(lasting, latestFirst)
	slices.SortStableFunc(over, latestFirst)
	return append(lasting, over...)
}

// absencesTable lists the first shownAbsences. Past those it still lists each one that lasts, and each loss's latest,
// so that no holder that can be picked is left without a row.
func absencesTable(losses []finding.Loss) table {
	t := table{
		Title:   "Who removed and restored it",
		Columns: []string{"Lost at", "For", "Holder", "Grant", "Removed by", "Restored by"},
	}
	unlisted := 0
	for _, l := range losses {
		unlisted += droppedSpans(l)
	}
	for i, a := range listAbsences(losses) {
		if i >= shownAbsences && !a.lasts && !a.isLatestOfLoss {
			unlisted++
			continue
		}
		t.add(tableRow{Holder: string(a.loss.Holder), Of: a.loss.Workloads},
			cell{finding.Stamp(a.From), "main whole"}, cell{length(a.Span), "whole"}, cell{string(a.loss.Holder), ""},
			cell{grantName(*a.loss), ""}, cell{a.RemovedBy, ""}, cell{a.RestoredBy, ""})
	}
	t.Note = counted(len(t.Rows), unlisted, "absence")
	return t
}

// droppedSpans counts the removals that are too old to be in a loss's timeline.
func droppedSpans(l finding.Loss) int {
	if len(l.Timeline) == 0 {
		return 0
	}
	return max(0, l.Removals-len(l.Timeline))
}

// evidenceTable gives a record a holder if it is about just one, so that picking another holder hides it.
func evidenceTable(f *finding.Finding) table {
	about := map[string][]fact.Holder{}
	workloads := map[fact.Holder]holderNames{}
	for _, l := range f.Losses {
		workloads[l.Holder] = append(workloads[l.Holder], l.Workloads...)
		for _, s := range l.Timeline {
			about[s.Removal.EventID] = append(about[s.Removal.EventID], l.Holder)
			about[s.Return.EventID] = append(about[s.Return.EventID], l.Holder)
		}
	}
	t := table{
		Title: "Evidence", Note: counted(len(f.Evidence), f.MoreEvidence, "record"),
		Columns: []string{"Event", "Time", "Actor", "Event id"},
	}
	for _, e := range f.Evidence {
		var row tableRow
		if holders := slices.Compact(about[e.EventID]); len(holders) == 1 {
			row = tableRow{Holder: string(holders[0]), Of: workloads[holders[0]]}
		} else if e.Denied {
			caller, _ := fact.HolderOfARN(e.Actor)
			row = tableRow{Holder: e.Actor, Of: workloads[caller]}
		}
		t.add(row, cell{notice.Call(e), "main whole"}, cell{finding.Stamp(e.Time), "whole"},
			cell{cmp.Or(e.Actor, "unknown"), ""}, cell{e.EventID, "id"})
	}
	return t
}
