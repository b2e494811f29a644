package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// How much of a finding is drawn. Losses past the lanes are listed in a table.
const (
	drawnLanes = 8
	axisTicks  = 8
)

// card is one finding.
type card struct {
	*notice.Notice
	Open       bool
	Lanes      []lane
	Overview   []mark // every drawn lane in one, for the folded card
	Denials    []mark
	DenialsCut string // counts the denials that are not drawn
	Ticks      []mark
	Key        []presence
	Tables     []table
}

type lane struct {
	finding.Loss
	NewHolder bool
	Marks     []mark
	Cut       string // counts the absences that are not drawn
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
	drawn, undrawn := split(c.Losses, drawnLanes)
	for i, l := range drawn {
		c.Lanes = append(c.Lanes, lane{Loss: l, NewHolder: i == 0 || l.Holder != drawn[i-1].Holder})
		if dropped := droppedSpans(l); dropped > 0 {
			c.Lanes[i].Cut = finding.Count(dropped, "earlier removal") + " not drawn"
		}
	}
	if t, drawable := newTimeline(c.Finding, evaluated); drawable {
		c.draw(t)
	}
	c.Tables = withRows(undrawnTable(undrawn), absencesTable(c.Losses), evidenceTable(c.Finding))
	return c
}

func (c *card) draw(t timeline) {
	for i := range c.Lanes {
		c.drawLane(&c.Lanes[i], t)
	}
	for _, e := range t.denials {
		label := fmt.Sprintf("%s denied at %s, event %s\nCaller: %s", finding.OneLine(e.EventName), finding.Stamp(e.Time),
			finding.OneLine(e.EventID), finding.OneLine(notice.Caller(e.Actor, c.Finding.Account)))
		c.Denials = append(c.Denials, mark{X: percent(t.at(e.Time)), Label: label})
	}
	if impact := c.Finding.Impact; impact.Denied > len(c.Denials) {
		c.DenialsCut = fmt.Sprintf("%d drawn; %s", len(c.Denials), impact)
	}
	for _, tick := range t.ticks(axisTicks) {
		c.Ticks = append(c.Ticks, mark{X: percent(tick.at), Label: tick.label})
	}
}

func (c *card) drawLane(l *lane, t timeline) {
	const leastGap = 0.02 // of the axis; less than that is hidden under the strokes on a phone
	lastEnd, turn := -1.0, false
	for _, s := range t.lane(l.Loss) {
		m := mark{X: percent(s.from), Width: percent(s.to - s.from), Class: s.presence}
		if s.presence == present {
			c.Overview = slices.Insert(c.Overview, 0, m)
		} else {
			turn = !turn && s.from-lastEnd < leastGap && s.to-s.from > leastGap
			m.Turn, lastEnd = turn, s.to
			c.Overview = append(c.Overview, m)
			m.Label = story(s.span)
		}
		l.Marks = append(l.Marks, m)
		if !slices.Contains(c.Key, s.presence) {
			c.Key = append(c.Key, s.presence)
		}
	}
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
