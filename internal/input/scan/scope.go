package scan

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
)

// Scope limits a scan to some accounts, regions and times. The zero value holds everything, and a record that does
// not give its account, region or time is never left out for it.
type Scope struct {
	Accounts, Regions []string
	// Since is the first moment in the scope, and Until the first one after it.
	Since, Until time.Time
}

// HasAccount reports whether the scope holds an account.
func (s Scope) HasAccount(account string) bool {
	return len(s.Accounts) == 0 || account == "" || slices.Contains(s.Accounts, account)
}

// HasRegion reports whether the scope holds a region. IAM's changes reach every region and are logged in one, so that
// one is in the scope with any other of its partition.
func (s Scope) HasRegion(region string) bool {
	covers := func(asked string) bool { return asked == region || fact.IAMRegion(asked) == region }
	return len(s.Regions) == 0 || region == "" || slices.ContainsFunc(s.Regions, covers)
}

// Overlaps reports whether the scope holds any moment from one time to another, both included.
func (s Scope) Overlaps(from, to time.Time) bool {
	return !to.Before(s.Since) && (s.Until.IsZero() || from.Before(s.Until))
}

// only is the one item of a list, or else empty.
func only(list []string) string {
	if len(list) != 1 {
		return ""
	}
	return list[0]
}
