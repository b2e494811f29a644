package scan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/finding"
)

// A scan judges its findings as of its last record, so one record with a wrong date would make all of them look long
// over. A record is an outlier, and is left out, if it is dated after the clock and a gap parts it from the records
// before it. Both are needed, since the clock may be what is wrong.
const (
	// maxGap is the gap that parts a record from others, where some are dated before the clock.
	maxGap = time.Hour
	// maxGapWithoutClock is the gap where no record is, so that the clock says nothing about any of them.
	maxGapWithoutClock = 365 * 24 * time.Hour
)

// stretch sums up some records that are dated after the clock.
type stretch struct {
	first, last time.Time
	records     int
	// where is the input and position of the first.
	where string
}

func (s stretch) plus(other stretch) stretch {
	if s.records == 0 {
		return other
	}
	if other.first.Before(s.first) || other.first.Equal(s.first) && other.where < s.where {
		s.first, s.where = other.first, other.where
	}
	s.last = finding.Later(s.last, other.last)
	s.records += other.records
	return s
}

// future holds the records that are dated after the clock, as one stretch for each period of maxGap.
type future map[int64]stretch

func (f future) add(s stretch) {
	period := s.first.Truncate(maxGap).Unix()
	f[period] = f[period].plus(s)
}

// split tells the records that are believed from the outliers. End is the time of the last record that is not after
// the clock, or zero if there is none.
func (f future) split(end time.Time) (believed, outliers stretch) {
	gap := maxGap
	if end.IsZero() {
		gap = maxGapWithoutClock
	}
	for _, period := range slices.Sorted(maps.Keys(f)) {
		s := f[period]
		if end.IsZero() || s.first.Sub(end) <= gap {
			believed = believed.plus(s)
			end = s.last
		} else {
			outliers = outliers.plus(s)
		}
	}
	return believed, outliers
}

// settleFuture extends the tally's span over the records ahead of the clock that are believed, and warns of all of
// them. It reports whether there are outliers, which are then all that lies after the span.
func (t *tally) settleFuture() bool {
	believed, outliers := t.future.split(t.to)
	if believed.records > 0 {
		t.span(believed.first)
		t.span(believed.last)
		t.warn(fmt.Sprintf("Read %s dated in the future, up to %s. Check this machine's clock.",
			finding.Count(believed.records, "record"), finding.Stamp(believed.last)))
	}
	if outliers.records > 0 {
		t.warn(fmt.Sprintf("Left out %s dated in the future and well after the rest, starting with %s in %s.",
			finding.Count(outliers.records, "record"), finding.Stamp(outliers.first), outliers.where))
	}
	return outliers.records > 0
}
