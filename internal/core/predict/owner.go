package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/plan"
)

// foreignness is the evidence that an edge is not, or is not only, the stack's that takes it. The zero value is none.
type foreignness struct {
	confidence finding.Confidence
	granted    *fact.Fact
	owner      string
}

// ownership weighs whose one part is, for the stack that is about to take it.
type ownership struct {
	*world
	part  *part
	stack *stack
	// life is nil, and grants is empty, where the history does not have the holder.
	life   *history.Lifetime
	grants []*history.Step
}

// foreign weighs whether a part belongs to another stack than one. The stack's own state decides most cases: what it
// does not have, it did not grant. The history decides the rest.
func (w *world) foreign(p *part, s *stack) foreignness {
	o := ownership{world: w, part: p, stack: s}
	if w.past != nil && p.name == "" {
		o.life = w.past.lifetime(p.link.holder)
	}
	if o.life != nil {
		o.grants = grants(o.life, p.link.grant)
	}
	own := slices.DeleteFunc(slices.Clone(p.before), func(c claim) bool { return c.by.stack != s })
	has := func(origin plan.Origin) bool {
		return slices.ContainsFunc(own, func(c claim) bool { return c.edge.Origin == origin })
	}
	switch {
	case has(plan.Declared):
		return o.grantedFirstByAnother()
	case len(own) == 0 || has(plan.Adopted):
		return o.evidence(finding.Confirmed, len(o.grants)-1)
	default:
		return o.listed(own[0].by)
	}
}

// evidence cites one of the grants, if the history has it.
func (o ownership) evidence(confidence finding.Confidence, grant int) foreignness {
	f := foreignness{confidence: confidence}
	if grant >= 0 && grant < len(o.grants) {
		f.granted, f.owner = o.grants[grant].Fact, o.past.owners.OfEdge(o.life, o.grants[grant]).Stack
	}
	return f
}

// grantedFirstByAnother applies to an edge that the stack declares. No tool grants again what its state already has,
// so two runs that attach one policy are two stacks. Two runs that write one text are usually one stack's edits.
func (o ownership) grantedFirstByAnother() foreignness {
	if len(o.grants) < 2 {
		return foreignness{}
	}
	first, last := o.grants[0], o.grants[len(o.grants)-1]
	if o.past.owners.SameRun(first.Fact, last.Fact) || o.isOurs(first) {
		return foreignness{}
	}
	confidence := o.isAnothers(first)
	h := o.part.link.holder
	switch {
	case confidence != "":
	case o.createdHolder(first) && !h.managedBy(o.stack):
		confidence = finding.Likely
	case !first.WritesContent() && !h.managedBy(o.stack):
		confidence = finding.Possible
	default:
		return foreignness{}
	}
	return o.evidence(confidence, 0)
}

// listed applies to an edge that only an exclusive resource has, and may have found. On a holder of the stack's own it
// is taken to be the stack's, and on any other to have been found, unless the history says otherwise.
func (o ownership) listed(by *resource) foreignness {
	// The principals in aws-auth are seldom its own stack's, so that is no sign there.
	accountWide := o.part.name == "" && slices.ContainsFunc(by.Before.Exclusive, plan.Scope.AccountWide)
	// A resource lists at least one holder of its own, so a list of one has adopted nobody.
	suspect := accountWide && !o.part.link.holder.managedBy(o.stack) && len(by.Before.Edges) > 1
	if len(o.grants) == 0 {
		if suspect {
			return foreignness{confidence: finding.Possible}
		}
		return foreignness{}
	}
	first := o.grants[0]
	if o.isOurs(first) {
		return foreignness{}
	}
	if confidence := o.isAnothers(first); confidence != "" {
		return o.evidence(confidence, 0)
	}
	// An account-wide attachment lists the policy's holders after each write of its own.
	lists := func(f *fact.Fact) bool { return f.Op == fact.OpList && f.Grant.Key() == o.part.link.grant.Key() }
	isAttachment := o.part.link.grant.IsManaged()
	if suspect && (o.createdHolder(first) || isAttachment && !o.past.runHas(first.Fact, lists)) {
		return o.evidence(finding.Likely, 0)
	}
	return foreignness{}
}

func (o ownership) createdHolder(grant *history.Step) bool {
	return o.life.Created != nil && o.past.owners.SameRun(o.life.Created, grant.Fact)
}

// isOurs reports whether a grant was made by this stack: under its name, or by a run that created something of its.
func (o ownership) isOurs(grant *history.Step) bool {
	if o.past.owners.OfCall(grant.Fact).Is(o.nameOf(o.stack)) {
		return true
	}
	return o.past.runHas(grant.Fact, func(f *fact.Fact) bool {
		if f.Op == fact.OpVersion && f.Version == "v1" {
			created := o.policies[f.Grant.Key()]
			return created != nil && slices.Contains(created.managers, o.stack)
		}
		created := o.holders[holderKey{place{account: f.Account}, f.Holder.Key()}]
		return f.Op == fact.OpCreate && created != nil && created.managedBy(o.stack) && !created.isNew()
	})
}

// isAnothers says how sure it is that a grant was not this stack's, from who made it. It is empty with no sign.
func (o ownership) isAnothers(grant *history.Step) finding.Confidence {
	actor := grant.Fact.Actor
	theirs, ours := o.past.owners.OfCall(grant.Fact), o.nameOf(o.stack)
	switch {
	case theirs.Known() && ours.Known():
		return finding.Confirmed
	case actor.Tool.IsDeploy() && actor.Tool != o.stack.Tool:
		return finding.Likely
	case actor.Tool.IsManual() && o.part.before[0].edge.Origin == plan.Listed:
		return finding.Likely
	}
	pipeline := o.pipeline()
	if actor.IsTeamRole() && pipeline.IsTeamRole() && !o.Settings.SamePipeline(o.stack.account, actor, pipeline) {
		return finding.Likely
	}
	return ""
}

// pipeline is who deploys the stack: its deployer, or else the last granter of an edge that the stack declares, or the
// creator of a holder that is the stack's.
func (o ownership) pipeline() fact.Actor {
	if deployer := o.deployerOf(o.stack); deployer != "" {
		arn, _ := fact.ParseARN(o.grants[0].Fact.Actor.Principal)
		arn.Account, arn.Resource = o.stack.account, string(deployer)
		return fact.Actor{Principal: arn.String()}
	}
	if o.part.link.holder.managedBy(o.stack) && o.life.Created != nil {
		return o.life.Created.Actor
	}
	return fact.Actor{}
}

func (w *world) deployerOf(s *stack) fact.Holder { return cmp.Or(w.Deployer, s.Deployer) }

// nameOf names a stack: as its plan does, or else by the owner tag that its holders agree on.
func (w *world) nameOf(s *stack) owner.Name {
	if s.name != nil {
		return *s.name
	}
	s.name = &owner.Name{Stack: s.Stack}
	if s.Stack != "" {
		return *s.name
	}
	for _, r := range s.resources {
		if r.Before == nil {
			continue
		}
		tagged := owner.OfTags(r.Before.Tags, w.Settings)
		if tagged.Known() && s.name.Known() && !tagged.Is(*s.name) {
			s.name = &owner.Name{}
			break
		}
		if tagged.Known() {
			s.name = &tagged
		}
	}
	return *s.name
}
