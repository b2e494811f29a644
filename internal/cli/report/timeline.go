package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/finding"
)

const day = 24 * time.Hour

// presence is what a stretch of a timeline shows. The values are also class names in the page.
type presence string

const (
	present   presence = "present"
	absent    presence = "absent"
	uncertain presence = "uncertain"
)

// timeline is the time axis that all the losses of one finding share. Positions run from 0 to 1.
type timeline struct {
	from, to time.Time
	// evaluated is the time of evaluation, at which the lanes stop. It is zero if that is not known or not on the axis.
	evaluated time.Time
	denials   []finding.Evidence
}

// stretch is a part of one loss's lane.
type stretch struct {
	from, to float64
	presence presence
	span     finding.Span // zero while present
	lasts    bool         // an absence that runs to the end of the lane
}

// tick is a round time on the axis.
type tick struct {
	at    float64
	label string
}

// newTimeline spans a finding's absences and denials, with a margin. While an absence lasts, the axis goes on towards
// the time of evaluation, but not so far that a month of silence would crowd the events into one corner. It returns
// false if there is nothing to draw.
func newTimeline(f *finding.Finding, evaluated time.Time) (timeline, bool) {
	var t timeline
	var times []time.Time
	lasting := false
	for _, l := range f.Losses {
		for i, s := range l.Timeline {
			times = append(times, s.From, s.To)
			if isOpenEnded(l.Timeline, i) {
				times = append(times, f.LastSeen)
				lasting = true
			}
		}
	}
	for _, e := range f.Evidence {
		if e.Denied {
			t.denials = append(t.denials, e)
			times = append(times, e.Time)
		}
	}
	times = slices.DeleteFunc(times, time.Time.IsZero)
	if len(times) == 0 {
		return t, false
	}
	first, last := slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
	if lasting && evaluated.After(last) {
		last = last.Add(min(evaluated.Sub(last), max(last.Sub(first), 5*time.Minute)))
	}
	margin := max(last.Sub(first)/16, 5*time.Second)
	t.from, t.to = first.Add(-margin), last.Add(margin)
	if !evaluated.Before(last) && evaluated.Before(t.to) {
		t.evaluated = evaluated
	}
	return t, true
}

// isOpenEnded reports whether nothing is known to have ended one of a loss's absences, which then runs to the end of
// its lane. The write on which a flap between two texts stopped is such an absence, unless another follows it.
func isOpenEnded(spans []finding.Span, i int) bool {
	isLatest := i == len(spans)-1
	return spans[i].To.IsZero() || spans[i].LastWrite && isLatest
}

// endsAbsent reports whether a loss lasts, or is a flap that stopped on a write which took something away.
func endsAbsent(l finding.Loss) bool {
	return l.Lasts() || len(l.Timeline) > 0 && isOpenEnded(l.Timeline, len(l.Timeline)-1)
}

// fate says what became of a loss, in words that agree with its lane. After a flap between two texts the document is
// there, so its state is present, but what the last write took is not.
func fate(l finding.Loss) string {
	counts, saysPresent := strings.CutPrefix(l.Fate(), "now "+string(finding.Present))
	if saysPresent && endsAbsent(l) {
		return "narrowed by the last write" + counts
	}
	return l.Fate()
}

// end is the position at which the lanes stop. Nothing is known of the time after the evaluation.
func (t timeline) end() float64 {
	if t.evaluated.IsZero() {
		return 1
	}
	return t.at(t.evaluated)
}

// at works in milliseconds, since a time.Duration overflows on a record with a wild date.
func (t timeline) at(moment time.Time) float64 {
	start := t.from.UnixMilli()
	return min(1, max(0, float64(moment.UnixMilli()-start)/float64(t.to.UnixMilli()-start)))
}

// lane lays out one loss: first the stretch in which it is known to have been present, then each absence, to be
// painted over that. Nothing is claimed before the first absence when that is uncertain or older ones were dropped,
// nor after the last one when the grant did not come back.
func (t timeline) lane(l finding.Loss) []stretch {
	if len(l.Timeline) == 0 {
		return nil
	}
	known := stretch{from: 0, to: t.end(), presence: present}
	if l.Removals > len(l.Timeline) || l.Timeline[0].Uncertain {
		known.from = t.at(l.Timeline[0].From)
	}
	if last := len(l.Timeline) - 1; l.State != finding.Present || isOpenEnded(l.Timeline, last) {
		known.to = t.at(l.Timeline[last].From)
	}
	var lane []stretch
	if known.to > known.from {
		lane = append(lane, known)
	}
	for i, span := range l.Timeline {
		s := stretch{from: t.at(span.From), presence: absent, span: span}
		switch {
		case isOpenEnded(l.Timeline, i):
			s.to, s.lasts = t.end(), true
		case span.LastWrite: // the flap began again
			s.to = max(s.from, t.at(l.Timeline[i+1].From))
		default:
			s.to = max(s.from, t.at(span.To))
		}
		if span.Uncertain {
			s.presence = uncertain
		}
		lane = append(lane, s)
	}
	return lane
}

// roundSteps are the distances between ticks that are shorter than a day.
var roundSteps = []time.Duration{
	5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

// ticks returns at most limit round times, in UTC.
func (t timeline) ticks(limit int) []tick {
	least := t.to.Sub(t.from) / time.Duration(limit)
	step := (least/day + 1) * day
	for _, round := range roundSteps {
		if round > least {
			step = round
			break
		}
	}
	layout := "15:04"
	switch {
	case step < time.Minute:
		layout = time.TimeOnly
	case step >= day:
		layout = "Jan 2"
	}
	var ticks []tick
	end := cmp.Or(t.evaluated, t.to)
	for at := t.from.UTC().Truncate(step).Add(step); at.Before(end) && len(ticks) < limit; at = at.Add(step) {
		label := at.Format(layout)
		if step >= time.Minute && at.Truncate(day).Equal(at) {
			label = at.Format("Jan 2")
		}
		ticks = append(ticks, tick{t.at(at), label})
	}
	return ticks
}
