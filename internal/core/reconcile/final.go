package reconcile

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// subjectEdge is one edge as one subject judges it.
type subjectEdge struct {
	subject fact.Subject
	edge    string
}

func edgeOf(v *finding.Verdict) subjectEdge { return subjectEdge{v.Subject, v.Edge()} }

// identity tells a verdict from all others in its account.
func identity(v *finding.Verdict) string {
	return v.Subject.String() + " " + string(v.Kind) + " " + v.Key()
}

// currentVerdicts joins the fresh verdicts with the stored ones that were not open to change: those of subjects that
// were not judged, and those that are final.
//
// A final verdict may rest on denials that have expired, so it wins over a fresh one on the same removal. The exception
// is a fresh one that lasts longer, as when a service account is refused again after a quiet time.
func (in Input) currentVerdicts(stored []*Record) []finding.Verdict {
	var unchanged []finding.Verdict
	finalOn := map[subjectEdge][]finding.Verdict{}
	for _, r := range stored {
		for _, v := range r.Verdicts {
			watermarks, judged := in.Judged[v.Subject]
			if !judged || watermarks.Final(&v) {
				unchanged = append(unchanged, v)
				finalOn[edgeOf(&v)] = append(finalOn[edgeOf(&v)], v)
			}
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(in.Fresh), func(v finding.Verdict) bool {
		return slices.ContainsFunc(finalOn[edgeOf(&v)], func(old finding.Verdict) bool {
			return old.Covers(v.Edge(), v.First) && !v.OpenAt(old.End)
		})
	})
	keepApart(fresh, stored, in.Settings.Windows)

	// An interrupted merge can also leave one verdict in two records.
	seen := map[string]bool{}
	return slices.DeleteFunc(append(fresh, unchanged...), func(v finding.Verdict) bool {
		repeated := seen[identity(&v)]
		seen[identity(&v)] = true
		return repeated
	})
}

// age is how near a verdict is to being final. Only verdicts of one age may be added up, since a sum is kept or
// replaced whole.
type age int

const (
	unknownAge age = iota // its subject was not judged, or its loss lasts
	final
	finalNext // it will be once this evaluation is committed
	recent
)

func (in Input) ageOf(v *finding.Verdict) age {
	watermarks, judged := in.Judged[v.Subject]
	switch {
	case !judged || v.End.IsZero():
		return unknownAge
	case watermarks.Final(v):
		return final
	case !v.OpenAt(watermarks.Next):
		return finalNext
	default:
		return recent
	}
}

// groupAlike reports whether a sum of two verdicts would be grouped as each of them is. A sum has one shared change and
// one incident, and a cluster's flap can go on with a role that was made again, which has another.
func groupAlike(a, b *finding.Verdict) bool { return a.Shared == b.Shared && a.Incident == b.Incident }

// sumFlaps adds up a flap's verdicts on each edge, so that a month of flapping is stored in the space of a day.
func (in Input) sumFlaps(inc incident) []finding.Verdict {
	if inc[0].Kind != finding.Flap {
		return inc
	}
	type sum struct {
		index int
		age   age
	}
	var sums []finding.Verdict
	latest := map[subjectEdge]sum{}
	for _, v := range inc {
		edge, age := edgeOf(&v), in.ageOf(&v)
		last := latest[edge]
		if age != unknownAge && last.age == age && groupAlike(&sums[last.index], &v) {
			sums[last.index] = finding.Sum(sums[last.index], v)
			continue
		}
		latest[edge] = sum{len(sums), age}
		sums = append(sums, v)
	}
	return sums
}
