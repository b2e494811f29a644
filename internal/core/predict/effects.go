package predict

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// change is an edge that has an effect.
type change struct {
	link *link
	fate plan.Fate
	// part and call are what brings the effect about. The call is a write where a text is narrowed.
	part *part
	call call
	// through is the managed policy whose text changes, where the edge itself does not.
	through *managedPolicy
	lost    plan.Lost
	// gap is a removal that the apply undoes. An edge that is narrowed as well keeps it.
	gap *call
	// losses are its rows of the net change. It has none if the plan makes up for it elsewhere.
	losses []*loss
	// breakages has the calls that it takes, for each holder that makes them.
	breakages []*breakage
}

// textLoss is what a new text takes away.
type textLoss struct {
	fate plan.Fate // Narrowed, Unknown or empty
	lost plan.Lost
}

// compareTexts finds what a text loses when a resource puts another in its place.
func (w *world) compareTexts(by *resource, before, after string) textLoss {
	if before == after && before != "" {
		return textLoss{}
	}
	old, current := policy.Read(before), policy.Read(after)
	if old.IsTooLarge() || current.IsTooLarge() {
		w.uncheck(by, "involves a policy that is not read, since it has "+policy.TooLarge)
		return textLoss{fate: plan.Unknown}
	}
	if old == nil || current == nil {
		return textLoss{fate: plan.Unknown}
	}
	loss, isKnown := w.compared[[2]*policy.Document{old, current}]
	if isKnown {
		return loss
	}
	if lost := policy.Compare(old, current); lost.Any() {
		loss = textLoss{plan.Narrowed, plan.LostOf(lost)}
	}
	w.compared[[2]*policy.Document{old, current}] = loss
	return loss
}

// effects finds the edges that lose something, on the holders that are there afterwards.
func (w *world) effects() {
	for _, l := range w.links {
		for _, p := range l.parts {
			p.settle()
		}
	}
	for _, l := range w.links {
		if l.holder.isGone() || l.holder.isNew() || w.goesWithCluster(l.holder) {
			continue
		}
		if l.grant.Type() == fact.ClusterAccess {
			l.change = w.clusterChange(l)
		} else {
			l.change = w.edgeChange(l.parts[0])
		}
	}
}

// changes lists the edges that have an effect, in order of holder and grant.
func (w *world) changes() []*change {
	var all []*change
	for _, l := range w.links {
		if l.change != nil {
			all = append(all, l.change)
		}
	}
	slices.SortFunc(all, func(a, b *change) int { return compareLinks(a.link, b.link) })
	return all
}

// edgeChange gives the effect on an edge that has one part, or nil.
func (w *world) edgeChange(p *part) *change {
	o := p.outcome
	switch {
	case p.link.grant.Type().Effect == fact.Limits:
		return w.boundaryChange(p)
	case !p.exists:
		return nil // what a new policy's Deny takes shows only in the net change
	case o.mayGo:
		return w.removalOf(p)
	}
	c := w.textChange(p)
	if c == nil {
		c = w.staleName(p)
	}
	// An edge such as a trust policy is made with its holder, which is never there without it.
	if o.interruption == nil || len(p.link.grant.Type().CreatedWith) > 0 {
		return c
	}
	if c == nil {
		c = &change{link: p.link, part: p, fate: plan.Interrupted, call: *o.interruption}
	}
	c.gap = o.interruption
	return c
}

func (w *world) removalOf(p *part) *change {
	removal := *p.outcome.removal
	c := &change{link: p.link, part: p, fate: plan.Removed, call: removal}
	switch {
	case p.outcome.mayStay:
		c.fate = plan.AtRisk
	case removal.scope != nil && removal.scope.Open && !removal.deleting:
		c.fate = plan.Unknown
	case removal.edge.Default != "":
		loss := w.compareTexts(removal.resource, p.was.Text, removal.edge.Default)
		c.fate, c.lost = loss.fate, loss.lost
	case p.link.holder.keepsARole(p.link.grant.Type()):
		c.fate = ""
	}
	if c.fate == "" {
		return nil
	}
	return c
}

// keepsARole reports whether a workload has, after the apply, a link to a role that stands in for a lost one.
func (h *holder) keepsARole(lost *fact.EdgeType) bool {
	return slices.ContainsFunc(h.links, func(l *link) bool {
		return l.grant.Type().StandsInFor(lost) && !l.parts[0].outcome.mayGo
	})
}

// textChange gives the effect of a new text on an edge that stays.
func (w *world) textChange(p *part) *change {
	switch p.link.grant.Type().Holds {
	case fact.HoldsPolicy:
		return w.policyChange(p, p.link.grant)
	case fact.HoldsText:
		return w.ownTextChange(p)
	default:
		return nil
	}
}

func (w *world) ownTextChange(p *part) *change {
	var worst *change
	narrowing := 0
	for _, write := range p.outcome.writes {
		loss := w.compareTexts(write.resource, p.was.Text, write.edge.Text)
		if loss.fate == plan.Narrowed {
			narrowing++
		}
		if loss.fate == plan.Narrowed || loss.fate != "" && worst == nil {
			worst = &change{link: p.link, part: p, fate: loss.fate, call: write, lost: loss.lost}
		}
	}
	if narrowing > 0 && narrowing < len(p.outcome.writes) {
		worst.fate = plan.AtRisk
	}
	return worst
}

// policyChange gives the effect on an edge of a change to the text of its managed policy.
func (w *world) policyChange(p *part, arn fact.Grant) *change {
	managed := w.policies[arn.Key()]
	if managed == nil || managed.written == nil || managed.blocked {
		return nil
	}
	loss := w.compareTexts(managed.written, w.textOf(p.link.key.account, arn).before, managed.after)
	if loss.fate == "" {
		return nil
	}
	write := call{step: step{managed.written, false}}
	return &change{link: p.link, part: p, fate: loss.fate, call: write, through: managed, lost: loss.lost}
}

// boundaryChange gives the effect of a boundary, which takes rights away by being set.
func (w *world) boundaryChange(p *part) *change {
	endings := p.endings()
	if len(endings) == 0 {
		return nil
	}
	arn := endings[0].Policy
	if p.exists && strings.EqualFold(string(arn), string(p.was.Policy)) {
		return w.policyChange(p, arn)
	}
	account, write := p.link.key.account, p.outcome.writes[0]
	var loss textLoss
	if p.exists {
		loss = w.compareTexts(write.resource, w.textOf(account, p.was.Policy).before, w.textOf(account, arn).textAfter())
	} else if w.hasUnread(p.link.holder) { // what a first boundary takes from the known texts shows in the net change
		loss.fate = plan.Unknown
	}
	if loss.fate == "" {
		return nil
	}
	return &change{link: p.link, part: p, fate: loss.fate, call: write, lost: loss.lost}
}

// hasUnread reports whether some policy or boundary that a principal has after the apply is not known.
func (w *world) hasUnread(h *holder) bool {
	_, after := w.graphs()
	has := after.identity(h)
	return !h.complete || len(has.Policies.Unread())+len(has.Boundary.Unread()) > 0
}

func (p *managedPolicy) textAfter() string {
	if p.written != nil && !p.blocked {
		return p.after
	}
	return p.before
}

// effect is the change as a report gives it.
func (w *world) effect(c *change) plan.Effect {
	e := w.effectOn(c.link, c.call.resource)
	e.Fate = c.fate
	if !w.isSecret(c) {
		e.Lost = c.lost
	}
	return e
}

func (w *world) effectOn(l *link, by *resource) plan.Effect {
	e := plan.Effect{Holder: l.holder.name, Grant: l.grant, Resource: by.Address, Label: by.Label, Account: l.key.account}
	if len(w.stacks) > 1 {
		e.Plan = by.stack.Name
	}
	return e
}

// isSecret reports whether what a change loses was worked out from a sensitive text.
func (w *world) isSecret(c *change) bool {
	if c.link.grant == fact.Boundary || !c.part.exists { // such a loss is made of the holder's other policies
		return w.hasSecret(c.link.holder)
	}
	return w.isSecretPolicy(c.call.edge.Policy) || w.isSecretLink(c.link)
}

// hasSecret reports whether any text of a holder's, or of its groups', is sensitive.
func (w *world) hasSecret(h *holder) bool {
	return slices.ContainsFunc(h.links, func(l *link) bool {
		isInSecretGroup := l.grant.IsGroup() && slices.ContainsFunc(w.groupOf(l).links, w.isSecretLink)
		return isInSecretGroup || w.isSecretLink(l)
	})
}

func (w *world) isSecretLink(l *link) bool {
	next, _ := mayBeThere(l.parts[0])
	isSetToSecret := w.isSecretPolicy(l.parts[0].was.Policy) || w.isSecretPolicy(next.Policy)
	return isSetToSecret || w.isSecretPolicy(l.grant) || slices.ContainsFunc(l.parts, (*part).isSecret)
}

func (w *world) isSecretPolicy(arn fact.Grant) bool {
	managed := w.policies[arn.Key()]
	return managed != nil && managed.secret
}
