package detect

import (
	"slices"
	"sync"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// domain is the system that decides a holder's access.
type domain int

const (
	inIAM     domain = iota // a role, user or group; or a resource, a workload or an access entry, which have edges too
	inCluster               // a principal's way into a cluster
	inRBAC                  // a service account
)

// review is one holder's losses and denials on their way through the rules: one lifetime of an IAM holder, one
// principal in one cluster, or one service account.
type review struct {
	*judgement
	domain  domain
	holder  fact.Holder
	watched bool
	losses  []*loss // in order of time
	// unexplained are the denials that no loss explains. They are known once the rules on changes have run.
	unexplained []*fact.Fact
	// outside are the denials that blame something other than a missing Allow of the holder's own.
	outside []*fact.Fact

	life   *history.Lifetime // only in IAM
	rights rights            // nil in a cluster
	access *history.Access   // only in a cluster
	mender mender
	// ownersGrants holds what ownersGrant has worked out.
	ownersGrants map[*loss]*fact.Fact
	chains       [][]*loss // the flaps that have been claimed in RBAC
}

// rule raises one kind of finding. It claims the losses that fit it, or emits a verdict on denials that no loss
// explains. The rules run in two passes, each in the order of the table of kinds.
type rule struct {
	domains []domain
	// onChanges judges from the changes alone. What it claims takes later denials as its impact.
	onChanges func(*review)
	// onImpact runs once every denial has been given to its loss.
	onImpact func(*review)
}

// rules is filled by each rule's own file while the package is initialized, and never changes after.
var rules = map[finding.Kind]rule{}

var rulesInOrder = sync.OnceValue(func() []rule {
	var ordered []rule
	for _, kind := range advice.Kinds() {
		ordered = append(ordered, rules[kind])
	}
	return ordered
})

// judgeChanges is the first pass.
func (r *review) judgeChanges() {
	for _, rule := range rulesInOrder() {
		if rule.onChanges != nil && slices.Contains(rule.domains, r.domain) {
			rule.onChanges(r)
		}
	}
	r.rejoinRestored()
}

// judgeImpact is the second pass. It ends by writing out every loss that was claimed.
func (r *review) judgeImpact() {
	for _, rule := range rulesInOrder() {
		if rule.onImpact != nil && slices.Contains(rule.domains, r.domain) {
			rule.onImpact(r)
		}
	}
	for _, l := range r.losses {
		switch {
		case r.isOpen(l) && r.domain == inIAM:
			r.noteUnexplained(l)
		case l.kind != "" && !l.written && r.settled(l.Step.Fact):
			r.emit(r.verdict(l))
		}
	}
}

// isOpen reports whether a rule may claim a loss. A version from before the log matters only if denials follow it.
func (r *review) isOpen(l *loss) bool {
	isOldNews := l.Step.IsDated() && len(l.denials) == 0
	return l.kind == "" && !l.harmless && !isOldNews && r.settled(l.Step.Fact)
}

// eachRemoval makes a pass of a rule that judges one removal of the holder's own edge at a time.
func eachRemoval(judge func(*review, *loss)) func(*review) {
	return func(r *review) {
		for _, l := range r.losses {
			if r.isOpen(l) && l.isOwnRemoval() && !l.untilDeletion() {
				judge(r, l)
			}
		}
	}
}

// eachLoss makes a pass of a rule that judges one loss of any sort at a time.
func eachLoss(judge func(*review, *loss)) func(*review) {
	return func(r *review) {
		for _, l := range r.losses {
			if r.isOpen(l) {
				judge(r, l)
			}
		}
	}
}
