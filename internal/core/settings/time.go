package settings

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time, written as 90s, 15m, 26h or 400d.
type Duration time.Duration

// Day is 24 hours.
const Day = Duration(24 * time.Hour)

// D converts to the standard library's type.
func (d Duration) D() time.Duration { return time.Duration(d) }

// MarshalText writes the duration in the largest unit that holds it exactly.
func (d Duration) MarshalText() ([]byte, error) {
	units := []struct {
		length time.Duration
		suffix string
	}{{Day.D(), "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for _, unit := range units {
		if d.D()%unit.length == 0 {
			return fmt.Appendf(nil, "%d%s", d.D()/unit.length, unit.suffix), nil
		}
	}
	return []byte(d.D().String()), nil
}

// UnmarshalText reads a positive duration.
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if days, found := strings.CutSuffix(string(text), "d"); found {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		value = time.Duration(n) * Day.D()
	}
	if err != nil || value <= 0 {
		return fmt.Errorf("%q is not a length of time such as 90s, 15m, 26h or 400d", text)
	}
	*d = Duration(value)
	return nil
}

// Date is a moment, written as 2027-01-31 (midnight UTC) or in RFC 3339.
type Date struct{ Time time.Time }

// MarshalText writes RFC 3339.
func (d Date) MarshalText() ([]byte, error) { return d.Time.MarshalText() }

// UnmarshalText reads either form.
func (d *Date) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02 15:04:05Z07:00"} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			d.Time = t.UTC()
			return nil
		}
	}
	return fmt.Errorf("%q is not a date such as 2027-01-31 or 2027-01-31T09:00:00Z", text)
}

// Context is how far back from a removal the rules look at its holder's history.
func (w Windows) Context() time.Duration {
	return max(w.Survive, w.Rollback, w.SelfErase, w.Gap, w.DenialOnset, w.RunLimit+Duration(time.Hour)).D()
}

// Reach is how long after a removal a new fact can still change what the removal was: a flap needs this long to
// show its last return.
func (w Windows) Reach() time.Duration {
	return time.Duration(w.FlapCount)*w.Flap.D() + w.Context()
}

// LongestFlap is the longest pause between two rounds of one flap.
func (w Windows) LongestFlap() time.Duration { return max(w.Flap, w.SlowFlap).D() }

// FlapChanges is the most changes to one edge that a rule counts: twice FlapCount rounds, each a loss and its return.
func (w Windows) FlapChanges() int { return 4 * w.FlapCount }

// Lead is how long before a new denial a change can be its lead: a day's deployments, as for a flap.
func (w Windows) Lead() time.Duration { return w.Flap.D() }

// AlwaysDenied is how long after its last denial an action still counts as one that is always denied. It spans a weekly
// job.
func (w Windows) AlwaysDenied() time.Duration { return 7*Day.D() + w.Lead() }
