package explain

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// target is the role that a call assumes or the resource that it uses, whose own policy has a say in the call.
type target struct {
	holdings *history.Holdings
	visit    policy.Visit
	// mustAdmit means that the caller's own policies are not enough: so it is for a role, a key, and anything in
	// another account.
	mustAdmit bool
	// orphanings are the times that the caller was made again while the policy went on naming the earlier one.
	orphanings []*history.Reduction
}

// targetOf finds the target of a holder's request. It is nil if the history has nothing on it at the time.
func targetOf(histories *history.Index, caller *history.Lifetime, req policy.Request, at time.Time) *target {
	call := &fact.Denial{Action: req.Action, Resource: req.Resource, ByName: req.ByName}
	call.Owner = ownerOf(histories, caller, req)
	asked := &fact.Fact{Op: fact.OpDeny, Account: caller.Account, Holder: caller.Holder, Denial: call}
	visit := asked.Visit()
	if visit == nil {
		return nil
	}
	life := histories.Timeline(visit.Subject()).At(at)
	if life == nil {
		return nil
	}
	kind := visit.Holder.Kind()
	t := &target{
		holdings:  histories.Holdings(life),
		visit:     policy.Visit{Request: req, Visitor: *visit.Denial.Visitor},
		mustAdmit: kind == fact.Role || kind == fact.Key || visit.Account != caller.Account,
	}
	t.orphanings = slices.DeleteFunc(t.holdings.Orphaned(), func(r *history.Reduction) bool {
		return r.Replaced == nil || !strings.EqualFold(fact.PlainARN(r.Through), t.visit.Visitor.ARN)
	})
	return t
}

// ownerOf is the account of a bucket that is not the caller's, as a denial gave it. A bucket's ARN does not.
func ownerOf(histories *history.Index, caller *history.Lifetime, req policy.Request) string {
	wanted, _ := fact.ResourceOfARN(req.Resource)
	for _, f := range histories.Source.Denials(fact.HolderSubject(caller.Account, caller.Holder)) {
		if f.Denial == nil || f.Denial.Owner == "" {
			continue
		}
		if denied, _ := fact.ResourceOfARN(f.Denial.Resource); denied.Holder == wanted.Holder {
			return f.Denial.Owner
		}
	}
	return ""
}

// name is how a sentence names the target's policy.
func (t *target) name() string {
	holder := t.holdings.Lifetime.Holder
	if holder.Kind() == fact.Role {
		return "the trust policy of " + string(holder)
	}
	return "the policy of " + string(holder)
}

// steps lists whatever could alter the target's say. The target may be nil.
func (t *target) steps() []*history.Step {
	if t == nil {
		return nil
	}
	var steps []*history.Step
	for _, e := range t.holdings.Lifetime.Edges {
		if e.Grant.Type().Effect == fact.Admits {
			steps = append(steps, e.Steps...)
		}
	}
	for _, r := range t.orphanings {
		steps = append(steps, r.Step)
	}
	return steps
}

// isKnown reports whether the history shows all that the target's policy said at a time.
func (t *target) isKnown(at time.Time, undo *history.Step) bool {
	isUnread := func(text policy.Named) bool { return text.Document == nil }
	if slices.ContainsFunc(t.holdings.Admissions(at, undo), isUnread) {
		return false
	}
	life := t.holdings.Lifetime
	wasWritten := func(s *history.Step) bool {
		isWhole := s.Grant() == fact.Trust || s.Grant().Type() == fact.ResourcePolicy
		return isWhole && s != undo && s.Action != history.Rejected && !s.Time().After(at)
	}
	return life.IsKnownAt(at) || slices.ContainsFunc(t.steps(), wasWritten)
}

// admit gives the target's answer, by the statements that name the caller itself or else by them all.
func (t *target) admit(byNameOnly bool, at time.Time, undo *history.Step) policy.Answer {
	visit := t.visit
	visit.ByNameOnly = byNameOnly
	if t.isOrphaned(at, undo) {
		visit.Visitor.ARN += "/" // still of the same account, and with a name that no statement has
	}
	answer := policy.Admit(t.holdings.Admissions(at, undo), visit)
	answer.Policy, answer.Unread = t.name(), nil
	return answer
}

func (t *target) isOrphaned(at time.Time, undo *history.Step) bool {
	return slices.ContainsFunc(t.orphanings, func(r *history.Reduction) bool {
		isMended := r.Back != nil && r.Back != undo && !r.Back.Time().After(at)
		return r.Step != undo && !r.Time().After(at) && !isMended
	})
}

// combine joins the caller's own answer with the target's, as AWS does. The target may be nil.
//
// A Deny on either side decides. Within one account, a statement that names the caller is enough by itself, short of a
// boundary. Otherwise the caller's own policies must allow the call and, if the target must admit it, so must that.
func (t *target) combine(own policy.Answer, callersAccount string, at time.Time, undo *history.Step) policy.Answer {
	byKeyGrant := own.Decision == policy.Allowed && fact.Grant(own.Policy).Type() == fact.KeyGrant
	if t == nil || own.Decision == policy.ExplicitDeny {
		return own
	}
	byAny, byName := t.admit(false, at, undo), t.admit(true, at, undo)
	isBounded := own.Decision == policy.NotAllowed && own.Policy != ""
	nameIsEnough := t.holdings.Lifetime.Account == callersAccount && !isBounded && own.Decision != policy.Allowed
	switch {
	case byAny.Decision == policy.ExplicitDeny:
		return byAny
	case byKeyGrant:
		return own
	case nameIsEnough && byName.Decision != policy.NotAllowed:
		return byName
	case t.mustAdmit:
		return t.narrow(own, byAny, at, undo)
	default:
		return own
	}
}

// narrow gives the answer where the call needs both sides to allow it.
func (t *target) narrow(own, admitted policy.Answer, at time.Time, undo *history.Step) policy.Answer {
	isKnown := t.isKnown(at, undo)
	switch {
	case admitted.Decision == policy.NotAllowed && isKnown:
		return admitted
	case own.Decision != policy.Allowed:
		return own
	case admitted.Decision == policy.Undecided:
		return admitted
	case !isKnown && slices.Contains(t.steps(), undo): // the step wrote over a text that was never seen
		return policy.Answer{Decision: policy.Undecided}
	default:
		return own
	}
}

// blindLosses lists the writes over a text of the target's that is not known, and after which it does not name the
// caller. The target may be nil.
func (t *target) blindLosses() []*history.Reduction {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(t.holdings.Own(), func(r *history.Reduction) bool {
		stillNamed := t.admit(true, r.Time(), nil).Decision == policy.Allowed
		return !r.Blind || r.Grant.Type().Effect != fact.Admits || stillNamed
	})
}
