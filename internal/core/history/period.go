package history

import (
	"iter"
	"time"

	"holdfast/internal/core/finding"
)

// period is a stretch of time that includes its start and not its end.
type period struct{ from, to time.Time }

// endOfTime is later than any fact. The zero time is earlier than any.
var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// always is the period that holds every fact.
var always = period{to: endOfTime}

func (p period) isEmpty() bool { return !p.from.Before(p.to) }

func (p period) includes(t time.Time) bool { return !t.Before(p.from) && t.Before(p.to) }

// overlap returns the time that two periods share, which may be empty.
func (p period) overlap(q period) period {
	if q.from.After(p.from) {
		p.from = q.from
	}
	if q.to.Before(p.to) {
		p.to = q.to
	}
	return p
}

// during returns the part of a sorted list that lies in a period, which must not be empty.
func during[T timed](items []T, p period) []T {
	start := countUpTo(items, justBefore(p.from))
	end := countUpTo(items, justBefore(p.to))
	return items[start:end]
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Nanosecond) }

// presentPeriods yields each stretch from one step to the next in which the edge was present, cut to some bounds,
// with the content that it had then. Looking up another history only in these periods keeps the cost down to what
// the holder was really exposed to.
func (e *Edge) presentPeriods(bounds period) iter.Seq2[period, Content] {
	return func(yield func(period, Content) bool) {
		var from time.Time
		var content Content
		state := e.initialState()
		yieldUntil := func(to time.Time) bool {
			p := period{from, to}.overlap(bounds)
			return state != finding.Present || p.isEmpty() || yield(p, content)
		}
		if e.isPresumedPresent() {
			from, state, content = e.presumption.from, finding.Present, e.presumption.content
		}
		for _, s := range e.Steps {
			if s.Action == Rejected && e.isPresumedAt(s.Time()) {
				continue
			}
			if !yieldUntil(s.Time()) {
				return
			}
			from, state, content = s.Time(), s.After, s.Now
		}
		yieldUntil(endOfTime)
	}
}
