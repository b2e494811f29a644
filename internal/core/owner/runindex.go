package owner

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// runIndex sorts a long run's facts by holder and by grant, so that a question about one of its changes does not
// cost a pass over all of them.
type runIndex struct {
	byHolder []*fact.Fact            // in order of holder, and then of time; a map takes far more memory
	byGrant  map[string][]*fact.Fact // only listings and deletions of a policy
	// rejectedPolicies are the failed attempts to create a managed policy.
	rejectedPolicies []*fact.Fact
}

// shortRun is the most facts for which a pass is cheaper than an index.
const shortRun = 16

func (r *knownRun) indexed() *runIndex {
	if r.index != nil {
		return r.index
	}
	r.index = &runIndex{slices.Clone(r.Facts), map[string][]*fact.Fact{}, filter(r.Facts, isRejectedPolicy)}
	slices.SortStableFunc(r.index.byHolder, func(a, b *fact.Fact) int { return compareHolder(a, b.Holder.Key()) })
	for _, f := range r.Facts {
		if f.Op == fact.OpList || f.Op == fact.OpDeletePolicy {
			grant := f.Grant.Key()
			r.index.byGrant[grant] = append(r.index.byGrant[grant], f)
		}
	}
	return r.index
}

func compareHolder(f *fact.Fact, key string) int { return strings.Compare(f.Holder.Key(), key) }

// about returns the facts about one holder.
func (x *runIndex) about(holder fact.Holder) []*fact.Fact {
	key := holder.Key()
	start, _ := slices.BinarySearchFunc(x.byHolder, key, compareHolder)
	end := start
	for end < len(x.byHolder) && compareHolder(x.byHolder[end], key) == 0 {
		end++
	}
	return x.byHolder[start:end]
}

// onHolder returns the run's facts about one holder that have one of some operations.
func (r *knownRun) onHolder(holder fact.Holder, ops ...fact.Op) []*fact.Fact {
	candidates := r.Facts
	if len(r.Facts) > shortRun {
		candidates = r.indexed().about(holder)
	}
	return filter(candidates, func(f *fact.Fact) bool {
		return slices.Contains(ops, f.Op) && f.Holder.Key() == holder.Key()
	})
}

// onPolicy returns the run's listings, or its deletions, of one managed policy.
func (r *knownRun) onPolicy(policy fact.Grant, op fact.Op) []*fact.Fact {
	candidates := r.Facts
	if len(r.Facts) > shortRun {
		candidates = r.indexed().byGrant[policy.Key()]
	}
	return filter(candidates, func(f *fact.Fact) bool { return f.Op == op && f.Grant.Key() == policy.Key() })
}

func (r *knownRun) listings(policy fact.Grant) []*fact.Fact { return r.onPolicy(policy, fact.OpList) }

func (r *knownRun) taggings(holder fact.Holder) []*fact.Fact {
	return r.onHolder(holder, fact.OpTag, fact.OpUntag)
}

// grantsOther reports whether the run gives a holder anything but one grant.
func (r *knownRun) grantsOther(holder fact.Holder, grant fact.Grant) bool {
	isOther := func(f *fact.Fact) bool { return f.Grant.Key() != grant.Key() }
	return slices.ContainsFunc(r.onHolder(holder, fact.OpGrant), isOther)
}

// rejectedAfter finds the run's first failed attempt, after a removal, to give the holder another grant of that type
// or, if the run deletes the policy that it took, to create one. It is nil if there is none.
func (r *knownRun) rejectedAfter(removal *fact.Fact) *fact.Fact {
	attempts := filter(r.onHolder(removal.Holder, fact.OpReject), func(f *fact.Fact) bool {
		return f.Grant != "" && f.Grant.Type().Effect == removal.Grant.Type().Effect
	})
	if removal.Grant.IsManaged() && len(r.onPolicy(removal.Grant, fact.OpDeletePolicy)) > 0 {
		attempts = fact.Merge(attempts, r.indexed().rejectedPolicies)
	}
	later := fact.Between(attempts, removal.Time, r.End())
	if len(later) == 0 {
		return nil
	}
	return later[0].Brief()
}

func isRejectedPolicy(f *fact.Fact) bool { return f.Op == fact.OpReject && f.Holder == "" }

// removes reports whether the run takes a grant from a holder.
func (r *knownRun) removes(holder fact.Holder, grant fact.Grant) bool {
	isGrant := func(f *fact.Fact) bool { return f.Grant.Key() == grant.Key() }
	return slices.ContainsFunc(r.onHolder(holder, fact.OpRemove), isGrant)
}

func filter(facts []*fact.Fact, keep func(*fact.Fact) bool) []*fact.Fact {
	var kept []*fact.Fact
	for _, f := range facts {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}
