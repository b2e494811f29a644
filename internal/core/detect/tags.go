package detect

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// tagLeads lists the calls that removed or changed a tag of the holder's, where one of its statements on the denied
// action tests that tag. Such a condition is never decided, so this is no more than a lead.
func (r *review) tagLeads(f *fact.Fact) []lead {
	if !blamesOwnPolicies(f) && !blamesOwnDeny(f) {
		return nil
	}
	var leads []lead
	for _, change := range fact.Between(r.life.Facts, r.reachOf(f), f.Time) {
		if change.Op != fact.OpTag && change.Op != fact.OpUntag {
			continue
		}
		before, now := r.life.Tags(change.Time.Add(-time.Nanosecond)), r.life.Tags(f.Time)
		for _, key := range slices.Sorted(maps.Keys(change.Tags)) {
			_, hadIt := before[key]
			_, hasIt := now[key]
			isLost := change.Op == fact.OpUntag && !hasIt || hadIt && before[key] != now[key]
			if isLost && r.testsTag(f, key) {
				found := newLead(finding.Retagging, change)
				found.Target, found.Removed = key, change.Op == fact.OpUntag
				leads = append(leads, found)
				break
			}
		}
	}
	return leads
}

// testsTag reports whether a statement on a denied action uses one of the holder's tags, in a condition or a variable.
func (r *review) testsTag(f *fact.Fact, key string) bool {
	contextKey := "aws:principaltag/" + strings.ToLower(key)
	usesTag := func(s policy.Statement) bool {
		text := strings.ToLower(s.Text())
		return strings.Contains(text, contextKey+`"`) || strings.Contains(text, contextKey+"}")
	}
	held := r.Histories.Holdings(r.life).Rights(f.Time, nil).Policies
	return slices.ContainsFunc(held, func(p policy.Named) bool {
		return slices.ContainsFunc(p.Document.About(f.Denial.Action), usesTag)
	})
}
