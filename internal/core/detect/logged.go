package detect

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// A workload's own log has the refusals that a trail lacks. Anyone can write a line there, and the resource in it may
// hold a customer's data. So such a refusal counts only against a loss, and takes its resource from that loss's policy.

// Pin returns a logged refusal as it may be kept: filed under the caller or the target that lost the call, and with no
// resource of the log's. It is nil if no lasting loss explains it.
func (d *Detector) Pin(refusal *fact.Fact) *fact.Fact {
	for _, f := range []*fact.Fact{refusal, refusal.AtTarget()} {
		if f == nil {
			continue
		}
		life := d.Histories.Timeline(f.Subject()).At(f.Time)
		if life == nil {
			continue
		}
		r := d.reviewForPins(f.Subject(), life)
		for _, l := range slices.Backward(r.losses) {
			if !l.lastsAt(f.Time) || l.intended {
				continue
			}
			if s := r.suspectOf(l, f); s.isLead() && s.isTied() {
				return r.withoutLoggedResource(s)
			}
		}
	}
	return nil
}

func (d *Detector) reviewForPins(subject fact.Subject, life *history.Lifetime) *review {
	if d.pins[life] == nil {
		d.pins[life] = (&judgement{Detector: d, subject: subject}).reviewOf(life, everyLoss)
	}
	return d.pins[life]
}

// withoutLoggedResource puts in the resource's place the pattern that matched it, in the statement that the loss took
// or in the Deny that it added. With no such pattern the resource is the target itself, or else not known.
func (r *review) withoutLoggedResource(s suspect) *fact.Fact {
	pinned, denial := *s.denial, *s.denial.Denial
	pinned.Denial, denial.Resource, denial.ByName = &denial, "", false
	var patterns []string
	if pinned.IsAtTarget() {
		pinned.HolderARN = r.ownARN()
		denial.Resource = pinned.HolderARN
	}
	for _, statement := range []*policy.Statement{s.newDeny(), sayOf(s.before, s.layer, s.denial).Statement} {
		if statement != nil {
			patterns = append(patterns, statement.Resource...)
		}
	}
	request := access.RequestOf(s.denial)
	for _, pattern := range patterns {
		namesTarget := pattern != "*" || !pinned.IsAtTarget()
		if namesTarget && (access.Permission{Action: "*", Resource: pattern}).Covers(request) {
			denial.Resource = pattern
			break
		}
	}
	return &pinned
}

// ownARN names the role or the resource that is under review.
func (r *review) ownARN() string {
	g := r.graphAt(r.now, nil)
	if r.holder.IsResource() {
		return g.target().ARN()
	}
	return g.principal().ARN
}
