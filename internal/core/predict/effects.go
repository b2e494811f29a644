package predict

import (
	"slices"
	"strings"

	"holdfast/internal/core/access"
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
}

// textLoss is what a new text takes away.
type textLoss struct {
	fate plan.Fate // Narrowed, Unknown or empty
	lost plan.Lost
}

func compareTexts(before, after string) textLoss {
	if before == after && before != "" {
		return textLoss{}
	}
	old, current := policy.Read(before), policy.Read(after)
	if old == nil || current == nil {
		return textLoss{fate: plan.Unknown}
	}
	if lost := policy.Compare(old, current); lost.Any() {
		return textLoss{plan.Narrowed, plan.LostOf(lost)}
	}
	return textLoss{}
}

// effects finds the edges that lose something, on the holders that are there afterwards.
func (w *world) effects() []*change {
	for _, l := range w.links {
		for _, p := range l.parts {
			p.settle()
		}
	}
	var changes []*change
	for _, l := range w.links {
		if l.holder.isGone() || l.holder.isNew() || w.goesWithCluster(l.holder) {
			continue
		}
		if l.grant.Type() == fact.ClusterAccess {
			l.change = w.clusterChange(l)
		} else {
			l.change = w.edgeChange(l.parts[0])
		}
		if l.change != nil {
			changes = append(changes, l.change)
		}
	}
	slices.SortFunc(changes, func(a, b *change) int { return compareLinks(a.link, b.link) })
	return changes
}

// edgeChange gives the effect on an edge that has one part, or nil.
func (w *world) edgeChange(p *part) *change {
	o := p.outcome
	switch {
	case p.link.grant.Type().Effect == fact.Limits:
		return w.boundaryChange(p)
	case !p.exists:
		return w.newDenial(p)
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
		loss := compareTexts(p.was.Text, removal.edge.Default)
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
		return ownTextChange(p)
	default:
		return nil
	}
}

func ownTextChange(p *part) *change {
	var worst *change
	narrowing := 0
	for _, write := range p.outcome.writes {
		loss := compareTexts(p.was.Text, write.edge.Text)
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
	if managed.loss == nil {
		managed.loss = new(compareTexts(w.textOf(p.link.key.account, arn).before, managed.after))
	}
	if managed.loss.fate == "" {
		return nil
	}
	write := call{step: step{managed.written, false}}
	return &change{link: p.link, part: p, fate: managed.loss.fate, call: write, through: managed, lost: managed.loss.lost}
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
	account := p.link.key.account
	limit := w.textOf(account, arn).textAfter()
	var loss textLoss
	if p.exists {
		loss = compareTexts(w.textOf(account, p.was.Policy).before, limit)
	} else {
		loss = w.beyond(p.link.holder, limit)
	}
	if loss.fate == "" {
		return nil
	}
	return &change{link: p.link, part: p, fate: loss.fate, call: p.outcome.writes[0], lost: loss.lost}
}

// beyond finds what a holder's policies allow and its first boundary does not.
func (w *world) beyond(h *holder, limit string) textLoss {
	boundary := policy.Read(limit)
	if boundary == nil {
		return textLoss{fate: plan.Unknown}
	}
	var loss textLoss
	if !h.complete {
		loss.fate = plan.Unknown
	}
	for _, held := range w.rightsOf(h, false).Policies.Policies {
		lost := policy.Compare(held.Document, boundary)
		switch {
		case lost.Any():
			loss.fate, loss.lost.Actions = plan.Narrowed, append(loss.lost.Actions, lost.Actions...)
		case held.Document == nil && loss.fate == "":
			loss.fate = plan.Unknown
		}
	}
	slices.Sort(loss.lost.Actions)
	loss.lost.Actions = slices.Compact(loss.lost.Actions)
	return loss
}

func (p *managedPolicy) textAfter() string {
	if p.written != nil && !p.blocked {
		return p.after
	}
	return p.before
}

// denyingNothing allows nothing either, so that what a text loses against it is just what that text denies.
const denyingNothing = `{"Statement":[]}`

// newDenial gives the effect of a new policy that denies something that the holder is allowed.
func (w *world) newDenial(p *part) *change {
	if len(p.outcome.writes) == 0 || p.link.grant.Type().Effect != fact.Gives {
		return nil
	}
	write := p.outcome.writes[0]
	text := write.edge.Text
	if p.link.grant.IsManaged() {
		text = w.textOf(p.link.key.account, p.link.grant).textAfter()
	}
	if !strings.Contains(text, "Deny") {
		return nil
	}
	denied := policy.Compare(policy.Read(denyingNothing), policy.Read(text))
	h := p.link.holder
	if !denied.Any() || h.complete && !overlaps(w.rightsOf(h, false).Policies, denied.Actions) {
		return nil
	}
	return &change{link: p.link, part: p, fate: plan.Narrowed, call: write, lost: plan.LostOf(denied)}
}

// overlaps reports whether some rights may allow one of some actions, which can be patterns.
func overlaps(rights access.Link, actions []string) bool {
	meets := func(allowed string) bool {
		return slices.ContainsFunc(actions, func(action string) bool { return overlapsAction(action, allowed) })
	}
	mayAllow := func(s policy.Statement) bool {
		return s.Effect == "Allow" && (len(s.NotAction) > 0 || slices.ContainsFunc(s.Action, meets))
	}
	return slices.ContainsFunc(rights.Policies, func(held access.Policy) bool {
		return held.Document == nil || slices.ContainsFunc(held.Document.Statements, mayAllow)
	})
}

// overlapsAction reports whether an action that the evaluator has spelled may be one that a pattern matches.
func overlapsAction(action, pattern string) bool {
	return strings.HasPrefix(action, "all but ") || policy.MatchFold(pattern, action) || policy.MatchFold(action, pattern)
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
	e := plan.Effect{Holder: l.holder.name, Grant: l.grant, Resource: by.Address, Account: l.key.account}
	if len(w.stacks) > 1 {
		e.Plan = by.stack.Name
	}
	return e
}

// isSecret reports whether what a change loses was worked out from a sensitive text.
func (w *world) isSecret(c *change) bool {
	isSecret := func(arn fact.Grant) bool { return w.policies[arn.Key()] != nil && w.policies[arn.Key()].secret }
	links := []*link{c.link}
	if c.link.grant == fact.Boundary { // a first boundary's loss is made of the holder's other policies
		links = c.link.holder.links
	}
	return isSecret(c.call.edge.Policy) || slices.ContainsFunc(links, func(l *link) bool {
		return isSecret(l.grant) || isSecret(l.parts[0].was.Policy) || slices.ContainsFunc(l.parts, (*part).isSecret)
	})
}
