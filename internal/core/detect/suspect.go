package detect

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// A denial's cause is a change on the path of its call. It is proved if the call is allowed without the change and not
// with it. It is a lead if a text that is not known leaves room for that. This file weighs one change in that way,
// whatever sort of link it was made to, and path.go lists the changes.

// suspect is a change on the path of a refused call.
type suspect struct {
	finding.Lead
	denial *fact.Fact
	change *fact.Fact
	// layer is the link that was changed. Before and after answer the call without the change and with it.
	layer         fact.Layer
	before, after access.Answer
	// tookUnread means that the change may have taken an Allow away, by a text that is not known. addedUnread means
	// that it may have added a Deny so.
	tookUnread, addedUnread bool
	// mayBeOffPath means that the log does not show whether the call went through that link, as with a policy that the
	// caller may or may not have, or one of AWS's that was about other services.
	mayBeOffPath bool
	// loss is the change as a loss in the review of, where it is one.
	loss *loss
	of   *review
}

func newSuspect(sort finding.LeadSort, change, denial *fact.Fact, layer fact.Layer) suspect {
	lead := finding.Lead{Sort: sort, Holder: change.Holder, Grant: change.Grant}
	refused := access.Outcome{Decision: access.NotAllowed}
	return suspect{
		Lead: lead, denial: denial, change: change, layer: layer,
		before: access.Answer{Outcome: refused}, after: access.Answer{Outcome: refused},
	}
}

// suspectOf weighs one of the review's own losses. One that cannot bear on the call is given no answers.
func (r *review) suspectOf(l *loss, f *fact.Fact) suspect {
	s := newSuspect(finding.OwnPolicy, l.Step.Fact, f, layerOf(l))
	s.Grant, s.Removed, s.loss, s.of = l.Step.Grant(), l.Step.Action == history.Removed, l, r
	if !isOnPath(l, f) {
		return s
	}
	s.tookUnread = l.Unread
	s.mayBeOffPath = l.Unread && f.Denial != nil && !policy.OutlineOf(s.Grant).MayAllow(f.Denial.Action)
	s.before, s.after = r.links.Decide(asPredecessor(l, f), l.Time(), l.Step), r.links.Decide(f, l.Time(), nil)
	if f.Call != nil {
		// What is not known of a role makes no difference to a call that it is known to have allowed.
		s.tookUnread = l.Unread && (!s.wasAllowed() || l.Step.Fact.RBAC.Unknown)
		s.mayBeOffPath = l.mayBeAnyones()
	}
	return s
}

func layerOf(l *loss) fact.Layer {
	switch edge := l.Grant.Type(); {
	case edge.Effect == fact.Admits, edge == fact.Federation:
		return fact.ResourceLayer
	case edge.Effect == fact.Limits:
		return fact.BoundaryLayer
	default:
		return fact.IdentityLayer
	}
}

// isOnPath reports whether a loss is of a link that a refused call goes through.
func isOnPath(l *loss, f *fact.Fact) bool {
	switch {
	case f.Call != nil:
		return history.Reaches(l.Grant, *f.Call)
	case f.IsAtTarget():
		return layerOf(l) == fact.ResourceLayer
	default:
		return l.Grant.Type().DecidesCalls()
	}
}

// asPredecessor is a denial as if it were of the role that a policy still names, where its caller has replaced that
// one.
func asPredecessor(l *loss, f *fact.Fact) *fact.Fact {
	if l.Replaced == nil || l.Replaced.Named == "" || !f.IsAtTarget() {
		return f
	}
	holder, _ := fact.HolderOfARN(f.Denial.Requester.ARN)
	arn, _ := fact.ParseARN(f.Denial.Requester.ARN)
	if holder.Key() != l.Replaced.New.Holder.Key() || arn.Account != l.Replaced.New.Account {
		return f
	}
	return withCaller(f, fact.Requester{ARN: fact.PlainARN(l.Replaced.Named)})
}

func withCaller(f *fact.Fact, caller fact.Requester) *fact.Fact {
	asked, denial := *f, *f.Denial
	asked.Denial, denial.Requester = &denial, &caller
	return &asked
}

// sayOf is what the links of one layer say of a refused call. If the message blames the caller's own policies, a
// statement of the resource's that leaves the decision to those is beside the point.
func sayOf(a access.Answer, layer fact.Layer, f *fact.Fact) access.Outcome {
	if layer == fact.ResourceLayer && a.Path != nil && reasonOf(f) == fact.ReasonIdentity {
		return a.On(layer).ByName()
	}
	return a.By(layer)
}

// reasonOf is how a denial accounts for itself. RBAC has only one reason.
func reasonOf(f *fact.Fact) fact.Reason {
	if f.Denial == nil {
		return fact.ReasonIdentity
	}
	return f.Denial.Reason
}

// proof says how surely the texts show that the change took the call away. It is empty where they do not.
func (s suspect) proof() finding.Confidence {
	before, after := sayOf(s.before, s.layer, s.denial), sayOf(s.after, s.layer, s.denial)
	sameDoubt := after.Decision == access.Unknown && reflect.DeepEqual(before.Statement, after.Statement)
	newTextUnknown := s.tookUnread && !s.Removed
	// A trust policy is the only way into a role, so a statement that it has lost is the cause whatever its condition.
	wasOnlyWayIn := s.Grant == fact.Trust && !s.tookUnread && after.Decision == access.NotAllowed
	switch {
	case before.Decision.Refuses(), after.Decision == access.Allowed, sameDoubt && before.Decision == access.Unknown:
		return ""
	case before.Decision == access.Unknown && wasOnlyWayIn:
		return finding.Likely
	case before.Decision == access.Unknown, newTextUnknown:
		return finding.Possible
	case after.Decision == access.Unknown:
		return finding.Likely
	default:
		return finding.Confirmed
	}
}

// isBlamed reports whether the denial's message names the link that was changed, or leaves it open. Most resources also
// let in whoever their own account's policies allow, so there it must name it.
func (s suspect) isBlamed() bool {
	if s.denial.Denial == nil {
		return true
	}
	if blamed := s.denial.Denial.Blames(); blamed != "" {
		return blamed == s.layer
	}
	return s.layer != fact.ResourceLayer || access.RequestOf(s.denial).NeedsTargetsPolicy()
}

// mayHaveTakenAllow reports whether the texts leave room for the change to be why no Allow was found, though they do
// not prove it: one is not known, or the changed link itself stopped allowing the call while the others are not known.
func (s suspect) mayHaveTakenAllow() bool {
	if !s.isBlamed() || reasonOf(s.denial) == fact.ReasonExplicit {
		return false
	}
	if s.tookUnread || s.before.Path == nil || s.before.Decision.Refuses() {
		return s.tookUnread
	}
	before, after := s.before.On(s.layer), s.after.On(s.layer)
	if s.layer == fact.ResourceLayer {
		return before.ByName().Decision == access.Allowed && after.ByName().Decision != access.Allowed
	}
	return !before.Outcome().Decision.Refuses() && after.Outcome().Decision == access.NotAllowed && after.IsRead()
}

// newDeny returns a Deny that the change put in force and that may apply to the call, or nil.
func (s suspect) newDeny() *policy.Statement {
	old := s.before.On(s.layer).Denies
	for _, deny := range s.after.On(s.layer).Denies {
		if !slices.ContainsFunc(old, func(was *policy.Statement) bool { return reflect.DeepEqual(was, deny) }) {
			return deny
		}
	}
	return nil
}

// mayHaveAddedDeny reports whether the change may have brought in the Deny that refused the call. A Deny that a deploy
// tool adds takes rights away like any other change to the code. One that a person adds in the account is taken to be
// doing its job, as is one that ends a role's older sessions.
func (s suspect) mayHaveAddedDeny() bool {
	reason := reasonOf(s.denial)
	isOrganizations := s.layer.IsOrganizations()
	setsUp := s.loss != nil && s.of.isPartOfCreation(s.loss.life, s.change.Time)
	isMeant := setsUp || !isOrganizations && !s.change.Actor.Tool.IsDeploy()
	if reason != "" && reason != fact.ReasonExplicit || isMeant || !s.mayHoldTheDeny() {
		return false
	}
	if deny := s.newDeny(); deny != nil {
		return !deny.Tests("aws:tokenissuetime")
	}
	return s.addedUnread && (reason == fact.ReasonExplicit || isOrganizations)
}

// mayHoldTheDeny is isBlamed for a Deny, which a message may also place in one policy. A policy that the caller may
// have can be its boundary as well.
func (s suspect) mayHoldTheDeny() bool {
	blamed, named := s.denial.Denial.Blames(), s.denial.Denial.Policy
	isAnother := s.addedUnread && named != "" && !strings.EqualFold(fact.Grant(named).Name(), s.Grant.Name())
	return !isAnother && (blamed == "" || blamed == s.layer)
}

// isLead reports whether the change may be the denial's cause.
func (s suspect) isLead() bool {
	isProved := s.proof() != "" && sayOf(s.after, s.layer, s.denial).Decision != access.Denied && s.newDeny() == nil
	return isProved && reasonOf(s.denial) != fact.ReasonExplicit || s.mayHaveTakenAllow() || s.mayHaveAddedDeny()
}

// wasAllowed reports whether the earlier text is known to have allowed the call.
func (s suspect) wasAllowed() bool {
	return sayOf(s.before, s.layer, s.denial).Decision == access.Allowed
}

// isTied reports whether more than its time ties the change to the call.
func (s suspect) isTied() bool { return !s.mayBeOffPath || s.proof() != "" || s.newDeny() != nil }

// isWeak reports whether a lead is neither tied to the call nor just before it. Some policy changes every day, so such
// a lead is shown beside others and makes no finding by itself.
func (s suspect) isWeak(onset time.Duration) bool {
	return !s.isTied() && s.denial.Time.Sub(s.change.Time) > onset
}

// described is the suspect as a finding gives it.
func (s suspect) described() finding.Lead {
	lead := s.Lead
	lead.Event, lead.Allowed = finding.EventOf(s.change), s.wasAllowed()
	lead.AddsDeny = !s.layer.IsOrganizations() && s.mayHaveAddedDeny() && s.newDeny() != nil
	return lead
}
