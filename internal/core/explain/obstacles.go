package explain

import (
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// askOfDenial asks about a denial's call. It reads only the histories that the rules read to judge that denial: its
// holder's, and its target's if the message leaves room for that. So SCPs and RCPs are left out.
func askOfDenial(histories *history.Index, f *fact.Fact) question {
	holdingsOf := func(subject fact.Subject) *history.Holdings {
		life := histories.Timeline(subject).At(f.Time)
		if life == nil || hasEnded(life, f.Time) {
			return nil
		}
		return histories.Holdings(life)
	}
	q := question{histories: histories, request: access.RequestOf(f)}
	own := holdingsOf(f.Subject())
	if f.IsAtTarget() {
		q.target = own
	} else if asked := f.AtTarget(); asked != nil {
		q.target = holdingsOf(asked.Subject())
	}
	if q.request.Principal.ARN != "" && !f.IsCopy() {
		q.caller = own
	}
	return q
}

func hasEnded(life *history.Lifetime, t time.Time) bool {
	return life.Ended != nil && !life.Ended.Time.After(t)
}

// NearestMiss is the statement that would have allowed a denied AWS call but for one thing, or nil.
func NearestMiss(histories *history.Index, denial *fact.Fact) *finding.Miss {
	return firstMiss(askOfDenial(histories, denial).obstacles(denial.Time, denial.Denial))
}

// gapsShown is how many of the things that are not known a row names.
const gapsShown = 3

// Denials completes a row from its first denial, where a statement shows why that AWS call was refused. The cause is as
// of the denial. The fix is as of now, since its command may write a whole policy.
func Denials(row *finding.UnexplainedDenials, histories *history.Index, first *fact.Fact, now time.Time) {
	q := askOfDenial(histories, first)
	then := q.obstacles(first.Time, first.Denial)
	row.NearestMiss, row.Cause = firstMiss(then), advice.Cause(then)
	isGone := func(h *history.Holdings) bool { return h != nil && hasEnded(h.Lifetime, now) }
	if row.Cause == "" || isGone(q.caller) || isGone(q.target) {
		return
	}
	present := q.decide(now, nil)
	if present.ByKnown.Decision == access.Allowed {
		row.Fix = "That has been mended since: the policies that are known now allow the call."
		return
	}
	row.Fix, row.Command = advice.BriefRemedy(q.obstacles(now, first.Denial), first.Account)
	if gaps := q.notKnown(present); len(gaps) > 0 {
		row.Fix += " Not known: " + finding.Inert(finding.List(gaps, gapsShown)) + "."
	}
}

func firstMiss(obstacles []advice.Obstacle) *finding.Miss {
	for _, o := range obstacles {
		if o.Miss != nil {
			return o.Miss
		}
	}
	return nil
}

// obstacles lists the links that refuse the call at a time. Refusal is what AWS said of it, and may be nil.
func (q question) obstacles(t time.Time, refusal *fact.Denial) []advice.Obstacle {
	links := q.links(t, nil)
	found, isMendable := access.Obstacles(links, q.request, refusal)
	var all []advice.Obstacle
	for _, o := range found {
		placed := q.place(o)
		if o.Miss != nil {
			q.describeMiss(o.Miss, o.Layer, t)
		}
		if isMendable {
			placed.Mend = q.mend(placed, links, t)
		}
		all = append(all, placed)
	}
	return all
}

// place says whose link an obstacle is.
func (q question) place(o access.Obstacle) advice.Obstacle {
	caller, _ := fact.ParseARN(q.request.Principal.ARN)
	placed := advice.Obstacle{Obstacle: o, Holder: fact.Holder(caller.Resource), Account: caller.Account}
	switch o.Layer {
	case fact.ResourceLayer, fact.RCPLayer:
		target, _ := q.request.Target()
		placed.Holder, placed.Name, placed.Account = target.Holder, q.targetsPolicy(), q.request.ResourceAccount()
		if o.Layer == fact.ResourceLayer {
			placed.Policy = placed.Name
		}
	case fact.BoundaryLayer:
		placed.Name = "the permissions boundary of " + string(placed.Holder)
	case fact.IdentityLayer:
		placed.Name = "a policy of " + string(placed.Holder)
	default:
		placed.Name = "the policy that has it"
	}
	return placed
}

// describeMiss adds who wrote a miss's statement, and names a resource's policy as a sentence does.
func (q question) describeMiss(miss *finding.Miss, layer fact.Layer, t time.Time) {
	owner, name := q.caller, miss.Policy
	if layer == fact.ResourceLayer {
		owner, miss.Policy = q.target, q.targetsPolicy()
	}
	if writer := owner.Writer(name, miss.Statement, t); writer != nil {
		miss.Written = new(finding.EventOf(writer))
	}
}
