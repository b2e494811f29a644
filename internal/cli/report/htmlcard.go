package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

const (
	// firstLanes is how many lanes are in view. The rest are drawn too, in a part that is folded.
	firstLanes = 8
	axisTicks  = 8
)

// card is one finding.
type card struct {
	*notice.Notice
	Open bool
	Mend mend
	// Lanes are the first few, and LaterLanes the rest, of which there are LaterCount.
	Lanes, LaterLanes []laneGroup
	LaterCount        int
	Overview          []mark // every lane in one, for the folded card
	Denials           []mark
	DenialsCut        string // counts the denials that are not drawn
	Grid              grid
	Key               []presence
	Tables            []table
}

// grid has the lines that cross every lane of a card.
type grid struct {
	Ticks []mark
	// Evaluated is the place of the time of evaluation. It is empty if the axis ends before that.
	Evaluated string
}

// laneGroup is the lanes of one holder that follow each other.
type laneGroup struct {
	Holder fact.Holder
	Lanes  []lane
}

type lane struct {
	finding.Loss
	Of    holderNames
	Grid  grid
	Marks []mark
	Cut   string // counts the absences that are not drawn
}

// mark is a shape in an SVG, placed in percentages so that the drawing stretches and its text does not.
type mark struct {
	X, Width string
	Class    presence
	Label    string
	// Turn is set on every other absence of a row in which each begins about where the last ends, to tell them apart.
	Turn bool
}

func newCard(given *finding.Finding, evaluated time.Time) card {
	c := card{Notice: notice.Of(given, len(given.Losses))}
	c.Mend = findingMend(c.Notice)
	lanes := make([]lane, len(c.Losses))
	for i, l := range c.Losses {
		lanes[i] = lane{Loss: l, Of: l.Workloads}
		if dropped := droppedSpans(l); dropped > 0 {
			lanes[i].Cut = finding.Count(dropped, "earlier removal") + " not drawn"
		}
	}
	if t, drawable := newTimeline(c.Finding, evaluated); drawable {
		c.draw(lanes, t)
	}
	first, later := split(lanes, firstLanes)
	c.Lanes, c.LaterLanes, c.LaterCount = groupByHolder(first), groupByHolder(later), len(later)
	c.Tables = withRows(absencesTable(c.Losses), evidenceTable(c.Finding))
	return c
}

func groupByHolder(lanes []lane) []laneGroup {
	var groups []laneGroup
	for i, l := range lanes {
		if i == 0 || l.Holder != lanes[i-1].Holder {
			groups = append(groups, laneGroup{Holder: l.Holder})
		}
		last := &groups[len(groups)-1]
		last.Lanes = append(last.Lanes, l)
	}
	return groups
}

func (c *card) draw(lanes []lane, t timeline) {
	for _, tick := range t.ticks(axisTicks) {
		c.Grid.Ticks = append(c.Grid.Ticks, mark{X: percent(tick.at), Label: tick.label})
	}
	if !t.evaluated.IsZero() {
		c.Grid.Evaluated = percent(t.at(t.evaluated))
	}
	for i := range lanes {
		c.drawLane(&lanes[i], t)
	}
	c.Overview = overlay(lanes)
	for _, e := range t.denials {
		label := fmt.Sprintf("%s denied at %s, event %s\nCaller: %s", finding.OneLine(e.EventName), finding.Stamp(e.Time),
			finding.OneLine(e.EventID), finding.OneLine(notice.Caller(e.Actor, c.Finding.Account)))
		c.Denials = append(c.Denials, mark{X: percent(t.at(e.Time)), Label: label})
	}
	if impact := c.Finding.Impact; impact.Denied > len(c.Denials) {
		c.DenialsCut = fmt.Sprintf("%d drawn; %s", len(c.Denials), impact)
	}
}

func (c *card) drawLane(l *lane, t timeline) {
	const leastGap = 0.02 // of the axis; less than that is hidden under the strokes on a phone
	l.Grid = c.Grid
	lastEnd, turn := -1.0, false
	for _, s := range t.lane(l.Loss) {
		m := mark{X: percent(s.from), Width: percent(s.to - s.from), Class: s.presence}
		if s.presence != present {
			turn = !turn && s.from-lastEnd < leastGap && s.to-s.from > leastGap
			m.Turn, lastEnd = turn, s.to
			m.Label = story(s.span)
		}
		l.Marks = append(l.Marks, m)
		if !slices.Contains(c.Key, s.presence) {
			c.Key = append(c.Key, s.presence)
		}
	}
}

// overlay lays some lanes on top of each other, with the absences last so that they are painted over the rest.
func overlay(lanes []lane) []mark {
	var presences, absences []mark
	seen := map[mark]bool{}
	for _, l := range lanes {
		for _, m := range l.Marks {
			m.Label = ""
			switch {
			case seen[m]:
			case m.Class == present:
				presences = append(presences, m)
			default:
				absences = append(absences, m)
			}
			seen[m] = true
		}
	}
	return append(presences, absences...)
}

func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// story tells one absence by its events.
func story(s finding.Span) string {
	lines := []string{"Lost at " + finding.Stamp(s.From) + " (" + length(s) + ")"}
	if s.RemovedBy != "" {
		lines = append(lines, "Removed by "+finding.OneLine(s.RemovedBy+citation(s.Removal)))
	}
	if s.RestoredBy != "" {
		lines = append(lines, "Restored at "+finding.Stamp(s.To)+" by "+finding.OneLine(s.RestoredBy+citation(s.Return)))
	}
	return strings.Join(lines, "\n")
}

// citation is empty where the record is not known.
func citation(e finding.EventRef) string {
	if e.EventID == "" {
		return ""
	}
	return ": " + e.EventName + ", event " + e.EventID
}

func length(s finding.Span) string {
	switch {
	case s.Uncertain:
		return "length unknown"
	case s.To.IsZero():
		return "still lost"
	case s.LastWrite:
		return "not undone"
	default:
		return finding.Duration(s.To.Sub(s.From))
	}
}
