package settings

import "time"

// Summary says whether the daily summary is sent, and at which hour in UTC.
type Summary struct {
	Enabled bool `json:"enabled"`
	Hour    int  `json:"hour"`
}

// Next is the first time after a moment at which a summary is due.
func (s Summary) Next(after time.Time) time.Time {
	hour := time.Duration(s.Hour) * time.Hour
	return after.UTC().Add(-hour).Truncate(Day.D()).Add(Day.D() + hour)
}
