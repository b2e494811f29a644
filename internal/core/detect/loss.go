package detect

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// loss is a reduction on its way through the rules. The first rule that fits claims it.
type loss struct {
	*history.Reduction
	holder fact.Holder
	life   *history.Lifetime // nil outside IAM, and for a role that was never seen
	// quiet marks what is no loss whatever follows: the end of a loan, or part of a teardown.
	quiet bool
	// doomed marks a holder that does not survive.
	doomed bool

	kind     finding.Kind
	incident string
	finding.Explanation
	evidence []*fact.Fact
	denials  []*fact.Fact
	// hold keeps the verdict open for this long after the edge is back.
	hold time.Duration
	// passing marks a loss that the next write makes good or replaces, so that it has no length.
	passing bool
	// inherited marks a group's loss that a rule has claimed there. The member only adds its denials.
	inherited bool
}

func (j *judge) newLoss(ep *history.Reduction, holder fact.Holder, life *history.Lifetime) *loss {
	l := &loss{Reduction: ep, holder: holder, life: life}
	l.doomed = life != nil && !life.Survives(ep.Time(), j.windows.Survive.D())
	l.quiet = j.isLoan(cmp.Or(ep.Resumes, ep)) || l.final() && l.tornDown()
	return l
}

// final reports whether the loss is a removal that lasted until its holder's deletion, soon after.
func (l *loss) final() bool { return l.doomed && l.Back == nil && l.Step.Action == history.Removed }

// tornDown reports whether the remover is, or may be, the principal that deleted the holder.
func (l *loss) tornDown() bool {
	end := l.life.Ended
	return end.Op != fact.OpDelete || l.Step.Inferred() || end.Actor.SamePrincipal(l.Actor())
}

// explains reports whether a denial came while the loss lasted and its holder existed.
func (l *loss) explains(denial *fact.Fact) bool {
	return l.Covers(denial.Time) && (l.ended() == nil || !denial.Time.After(l.ended().Time))
}

// ofHolder is the incident of the kinds that come one to a holder. A role created again is another holder.
func (j *judge) ofHolder(l *loss) string {
	switch {
	case j.subject.IsServiceAccount():
		return "holder " + j.subject.Name
	case l.life != nil && l.life.Created != nil:
		return "holder " + l.holder.Key() + " " + l.life.Created.ID
	default:
		return "holder " + l.holder.Key()
	}
}

// isLoan reports whether a removal only takes back what its own principal lent.
func (j *judge) isLoan(ep *history.Reduction) bool {
	if ep.Step.Action != history.Removed {
		return false
	}
	granter, remover := ep.Opener(), ep.Actor()
	if granter == nil || !granter.Actor.SamePrincipal(remover) {
		return false
	}
	if remover.Tool == fact.CloudFormation {
		return granter.Actor.Tool == remover.Tool && ep.Time().Sub(granter.Time) <= j.windows.Rollback.D()
	}
	lends := func(t fact.Tool) bool { return !t.IsDeploy() && !t.IsManual() }
	return lends(remover.Tool) && lends(granter.Actor.Tool)
}

func (l *loss) edge() string { return fact.EdgeKey(l.holder, l.Grant) }

// open reports whether a rule may still claim the loss.
func (l *loss) open() bool { return l.kind == "" && !l.quiet }

// claim gives the loss its kind. What is only possible is medium where it would be high.
func (l *loss) claim(kind finding.Kind, incident string, confidence finding.Confidence, cause, fix string) {
	l.kind, l.incident = kind, incident
	l.Explanation = finding.Explanation{Severity: finding.High, Confidence: confidence, Actor: l.Actor(), Cause: cause, Fix: fix}
	if confidence == finding.Possible {
		l.Severity = finding.Medium
	}
}

// Actor is who began the reduction.
func (l *loss) Actor() fact.Actor { return l.Reduction.Actor() }

// did says who made the change, with which call, and when.
func (l *loss) did() string { return did(l.Step.Fact) }

func did(f *fact.Fact) string {
	if f.Op == fact.OpObserve || f.Op == fact.OpObservePolicy {
		return fmt.Sprintf("A snapshot at %s found a change that no event explains.", finding.Stamp(f.Time))
	}
	if f.IsKubernetes() {
		return fmt.Sprintf("%s sent %s at %s.", f.Actor, call(f), finding.Stamp(f.Time))
	}
	return fmt.Sprintf("%s called %s at %s.", f.Actor, f.Event, finding.Stamp(f.Time))
}

// call names the call behind a change: "DetachRolePolicy", "a patch of aws-auth".
func call(f *fact.Fact) string {
	if !f.IsKubernetes() {
		return f.Event
	}
	verb, _, _ := strings.Cut(f.Event, " ")
	article := "a "
	if verb == "update" {
		article = "an "
	}
	return article + verb + " of " + cmp.Or(string(f.Grant), "aws-auth")
}

func (l *loss) situation() advice.Situation {
	s := advice.Situation{Holder: l.holder, Grant: l.Grant, Actor: l.Actor()}
	if l.life != nil {
		s.Object = l.life.Tags(l.Time())[owner.CrossplaneTag]
	}
	return s
}

// runOf is the incident of the kinds that come one to a run.
func (j *judge) runOf(l *loss) string { return "run " + j.Owners.RunID(l.Step.Fact) }

func (l *loss) ended() *fact.Fact {
	if l.life == nil {
		return nil
	}
	return l.life.Ended
}
