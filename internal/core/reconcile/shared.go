package reconcile

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// SharedKey is equal for the verdicts of one kind that one change brought on different holders. It is empty for a
// verdict that shares nothing.
func SharedKey(v *finding.Verdict) string {
	if v.Shared == "" {
		return ""
	}
	return string(v.Kind) + "#shared " + v.Shared
}

// sharer is a verdict that shares its change, with the index of its incident.
type sharer struct {
	*finding.Verdict
	incident int
}

// joinShared merges the incidents that have a change in common. The incidents come earliest first, and stay so.
func joinShared(all []incident, w settings.Windows) []incident {
	joined := newPartition(len(all))
	for _, sharers := range sharersOf(all) {
		joined.link(sharers, w)
	}
	grown := map[int]bool{}
	for i := range all {
		if first := joined.first(i); first != i {
			all[first], all[i] = append(all[first], all[i]...), nil
			grown[first] = true
		}
	}
	for i := range grown {
		slices.SortFunc(all[i], func(a, b finding.Verdict) int {
			return cmp.Or(compareTimes(&a, &b), fact.CompareSubjects(a.Subject, b.Subject))
		})
	}
	return slices.DeleteFunc(all, func(in incident) bool { return in == nil })
}

// sharersOf lists the verdicts that share each change, by its account and key.
func sharersOf(all []incident) map[[2]string][]sharer {
	sharers := map[[2]string][]sharer{}
	for i, in := range all {
		for j := range in {
			if v := &in[j]; v.Shared != "" {
				key := [2]string{v.Subject.Account, SharedKey(v)}
				sharers[key] = append(sharers[key], sharer{v, i})
			}
		}
	}
	return sharers
}

// partition divides incidents into sets. Each index leads to an earlier one of its set, or to itself.
type partition []int

func newPartition(size int) partition {
	p := make(partition, size)
	for i := range p {
		p[i] = i
	}
	return p
}

// first returns the earliest incident in the same set as a given one.
func (p partition) first(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

// link puts in one set the incidents of verdicts that share a change. A flap shares the thing that is fought over,
// and not one call, so a round that comes after the flap window starts another set.
func (p partition) link(sharers []sharer, w settings.Windows) {
	slices.SortFunc(sharers, func(a, b sharer) int { return a.First.Compare(b.First) })
	var until time.Time
	for i, s := range sharers {
		lapsed := s.Kind == finding.Flap && s.First.After(until)
		if i > 0 && !lapsed {
			a, b := p.first(sharers[i-1].incident), p.first(s.incident)
			p[max(a, b)] = min(a, b)
		}
		until = finding.Later(until, s.Latest.Add(w.LongestFlap()))
	}
}

// keepApart stops fresh verdicts from joining others where they continue a finding that is stored for their holder
// alone. Merging those would withdraw ids that people have in tickets and pages.
func keepApart(fresh []finding.Verdict, stored []*Record, w settings.Windows) {
	alone := map[subjectEdge][]*finding.Verdict{}
	for _, r := range stored {
		for i := range r.Verdicts {
			if v := &r.Verdicts[i]; v.Shared == "" {
				alone[edgeOf(v)] = append(alone[edgeOf(v)], v)
			}
		}
	}
	for i := range fresh {
		v := &fresh[i]
		continues := func(old *finding.Verdict) bool {
			goesOn := v.Kind == finding.Flap && !v.First.After(old.Latest.Add(w.Flap.D()))
			return old.Kind == v.Kind && (old.Key() == v.Key() || goesOn)
		}
		if v.Shared != "" && !v.Slow && slices.ContainsFunc(alone[edgeOf(v)], continues) {
			v.Shared = ""
		}
	}
}

// withoutStandIns leaves out the verdicts on a Kubernetes role or binding itself, if a service account has verdicts of
// its own on the same fight. Those count the same rounds, and add who was refused.
func (in incident) withoutStandIns() incident {
	isStandIn := func(v finding.Verdict) bool { return v.Subject.Kind == fact.OfRBAC }
	isOwn := func(v finding.Verdict) bool { return !isStandIn(v) }
	if in[0].Kind != finding.Flap || !slices.ContainsFunc(in, isStandIn) || !slices.ContainsFunc(in, isOwn) {
		return in
	}
	return slices.DeleteFunc(slices.Clone(in), isStandIn)
}
