package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Run is one actor's changes, rejected writes and listings with no long pause.
type Run struct {
	Facts []*fact.Fact
	ids   map[string]bool
}

func newRun(facts []*fact.Fact) *Run {
	r := &Run{Facts: facts, ids: make(map[string]bool, len(facts))}
	for _, f := range facts {
		r.ids[f.ID] = true
	}
	return r
}

// ID names the run by its first fact. It changes if an earlier fact arrives late.
func (r *Run) ID() string { return r.Facts[0].ID }

// Start is the time of the first fact.
func (r *Run) Start() time.Time { return r.Facts[0].Time }

// End is the time of the last fact.
func (r *Run) End() time.Time { return r.Facts[len(r.Facts)-1].Time }

// Has reports whether a fact is part of the run.
func (r *Run) Has(f *fact.Fact) bool { return f != nil && r.ids[f.ID] }

// Select returns the run's facts of one operation.
func (r *Run) Select(op fact.Op) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(r.Facts), func(f *fact.Fact) bool { return f.Op != op })
}

// RunSpan is how far on each side of a fact one must read to know its run.
func RunSpan(w settings.Windows) time.Duration {
	return max(w.RunLimit.D(), time.Hour) + w.RunPause.D()
}

// Runs divides into runs those of some sorted facts that have the same actor as a given one. Kubernetes facts and
// CloudTrail facts never share a run: anyone in an account can relay the first, and restore depends on the second.
func Runs(facts []*fact.Fact, like *fact.Fact, w settings.Windows) []*Run {
	var runs []*Run
	own := slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool {
		return !f.Actor.Same(like.Actor) || f.IsKubernetes() != like.IsKubernetes()
	})
	for _, chain := range Split(own, func(a, b *fact.Fact) bool { return b.Time.Sub(a.Time) > w.RunPause.D() }) {
		long := chain[len(chain)-1].Time.Sub(chain[0].Time) > w.RunLimit.D()
		for _, part := range Split(chain, func(a, b *fact.Fact) bool {
			return long && !a.Time.Truncate(time.Hour).Equal(b.Time.Truncate(time.Hour))
		}) {
			runs = append(runs, newRun(part))
		}
	}
	return runs
}

// Split cuts a list between each two neighbours for which apart is true.
func Split[T any](items []T, apart func(a, b T) bool) [][]T {
	var parts [][]T
	start := 0
	for i := range items {
		if i+1 == len(items) || apart(items[i], items[i+1]) {
			parts, start = append(parts, items[start:i+1:i+1]), i+1
		}
	}
	return parts
}
