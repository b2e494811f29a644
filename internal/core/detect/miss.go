package detect

import (
	"slices"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// explainAWSDenials gives a row its nearest miss and its fix. Only a listing shows rows, so an evaluation skips this.
// A refusal from a workload's own log may have been written by anyone, and gets no command.
func (j *judgement) explainAWSDenials(row *finding.UnexplainedDenials, first *fact.Fact) {
	if j.Listing != nil && !first.IsLogged() {
		explain.Denials(row, j.Histories, first, j.now)
	}
}

// addMiss gives the nearest miss to a verdict that rests on AWS's denials, where no change is proved to be their cause.
// If a workload has lost its role, what the role that it fell back to nearly allows is beside the point.
func (r *review) addMiss(v *finding.Verdict) {
	b := v.Basis
	if b == nil || b.Refusals == nil || b.Refusals.Proof != "" || b.Link != nil {
		return
	}
	first := slices.IndexFunc(v.Facts, func(f *fact.Fact) bool { return f != nil && f.Denial != nil && !f.IsLogged() })
	if first < 0 {
		return
	}
	miss := explain.NearestMiss(r.Histories, v.Facts[first])
	if miss == nil {
		return
	}
	// A checkpoint keeps the facts that a verdict cites, and may fold an older write away. To name that one would make
	// the verdict depend on where its judgement began.
	isWriter := func(f *fact.Fact) bool { return f != nil && f.ID == miss.Written.ID }
	if miss.Written != nil && !slices.ContainsFunc(v.Facts, isWriter) {
		miss.Written = nil
	}
	b.Miss = miss
}
