package report

import (
	"slices"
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
	denials  []finding.Evidence
}

// stretch is a part of one loss's lane.
type stretch struct {
	from, to float64
	presence presence
	span     finding.Span // zero while present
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
		for _, s := range l.Timeline {
			times = append(times, s.From, s.To)
			if isOpenEnded(s) {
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
	return t, true
}

// isOpenEnded reports whether nothing is known to have ended an absence, which then runs to the edge of the axis.
func isOpenEnded(s finding.Span) bool { return s.To.IsZero() || s.LastWrite }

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
	known := stretch{from: 0, to: 1, presence: present}
	if l.Removals > len(l.Timeline) || l.Timeline[0].Uncertain {
		known.from = t.at(l.Timeline[0].From)
	}
	if last := l.Timeline[len(l.Timeline)-1]; l.State != finding.Present || isOpenEnded(last) {
		known.to = t.at(last.From)
	}
	var lane []stretch
	if known.to > known.from {
		lane = append(lane, known)
	}
	for _, span := range l.Timeline {
		s := stretch{t.at(span.From), 1, absent, span}
		if !isOpenEnded(span) {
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
	for at := t.from.UTC().Truncate(step).Add(step); at.Before(t.to) && len(ticks) < limit; at = at.Add(step) {
		label := at.Format(layout)
		if step >= time.Minute && at.Truncate(day).Equal(at) {
			label = at.Format("Jan 2")
		}
		ticks = append(ticks, tick{t.at(at), label})
	}
	return ticks
}
