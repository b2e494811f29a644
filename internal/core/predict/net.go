package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// An edge can be removed and take nothing away, because the plan puts the same statements somewhere else. This file
// finds what each principal really loses, by asking package access to compare the graphs before and after the apply.

// loss is one row of the net change.
type loss struct {
	finding.Access
	// holder is the principal that loses, or else the resource or role that no longer lets one in. It is nil for a
	// managed policy whose holders no source shows.
	holder *holder
	// change is the effect that brings the loss about, or nil. By is the resource whose step does.
	change *change
	by     *resource
}

// findLosses works out the net change, once the effects are known.
func (w *world) findLosses() {
	for _, h := range w.touchedHolders() {
		switch {
		case h.isGone() && w.makesCalls(h):
			w.loseHolder(h)
		case h.changesAddress():
			w.lose(h, nil, finding.Access{Holder: h.name, Actions: []string{"*"}, Possible: true})
			fallthrough
		case !h.isGone():
			w.loseOwn(h)
			w.loseAdmissions(h, h)
		}
	}
	for _, l := range w.links {
		w.loseLink(l)
	}
	w.eachResource(w.loseUnseen)
}

// touchedHolders lists the holders that are there before the apply and that it may alter, in order.
func (w *world) touchedHolders() []*holder {
	touched := slices.DeleteFunc(w.allHolders(), func(h *holder) bool { return h.deleted == nil && !w.isTouched(h) })
	slices.SortFunc(touched, compareHolders)
	return touched
}

// makesCalls reports whether a holder's own policies are compared. A group makes no calls, and stands for its members
// only where no source lists them.
func (w *world) makesCalls(h *holder) bool {
	return h.isPrincipal() || h.name.Kind() == fact.Group && !w.observed[h.account] && !w.HistoryIsWhole
}

// loseOwn adds what a principal's own policies and boundary no longer allow.
func (w *world) loseOwn(h *holder) {
	if !w.makesCalls(h) {
		return
	}
	before, after := w.graphs()
	before.caller, after.caller = h, h
	diff := access.Diff(before, after, h.principal())
	w.addGains(h, diff.Gained, diff.GainedUnread)
	blamed := w.addOwn(h, diff.Lost, diff.GainedUnread)
	for _, name := range diff.LostUnread {
		c := w.changeOn(w.edgesNamed(h, name))
		if c != nil && c.fate.Loses() {
			isSwapped := len(diff.Gained)+len(diff.GainedUnread) > 0
			w.lose(h, c, finding.Access{Holder: h.name, Possible: isSwapped})
		}
	}

	// A new Deny or a tighter boundary also cuts the policies that were not read. So they are compared once more, as if
	// those allowed everything.
	had, has := before.identity(h), after.identity(h)
	if !w.hasUnread(h) {
		return
	}
	for _, p := range access.CutFromUnread(had, has, h.principal()) {
		c := w.changeOn(w.edgesNamed(h, p.Policy))
		if c != nil && c.fate.Loses() && !blamed[c] {
			w.addRows(h, c, finding.Access{Holder: h.name, Possible: true}, p.Permissions)
		}
	}
}

// addOwn gives each of a principal's lost permissions to the effect that takes it, and returns those effects. Unread
// names its new policies whose text is not known.
func (w *world) addOwn(h *holder, lost []access.Permission, unread []string) map[*change]bool {
	var order []*change
	taken := map[*change][]access.Permission{}
	for _, p := range lost {
		c, isJudged := w.blame(h, p)
		if !isJudged {
			continue
		}
		if taken[c] == nil {
			order = append(order, c)
		}
		taken[c] = append(taken[c], p)
	}
	who := finding.Access{Holder: h.name, Possible: len(unread) > 0}
	for _, name := range unread {
		who.Unread = append(who.Unread, fact.Grant(name).Short())
	}
	blamed := map[*change]bool{}
	for _, c := range order {
		blamed[c] = true
		w.addRows(h, c, who, taken[c])
	}
	return blamed
}

// blame finds the effect that takes a permission, or nil. It reports false for one that is no known loss: its resource
// is deleted too, or the text that had allowed it is known only after the apply.
func (w *world) blame(h *holder, p access.Permission) (*change, bool) {
	if p.Untried {
		w.unchecked = append(w.unchecked, plan.Unchecked{
			Resource: string(h.name), Reason: "has policies that are past the limit of what is compared",
		})
		return nil, false
	}
	target := w.targetOf(access.Request{Principal: h.principal(), Action: p.Action, Resource: p.Resource})
	if target != nil && target.isGone() {
		return nil, false
	}
	if limit := p.Limit(); limit != "" {
		if c := w.changeOf(w.edgesNamed(h, limit)); c != nil {
			return c, true
		}
	}
	edges := w.edgesNamed(h, p.Had.Policy)
	i := slices.IndexFunc(edges, func(l *link) bool { return l.change != nil })
	if i < 0 {
		return nil, true
	}
	return edges[i].change, edges[i].change.fate != plan.Unknown
}

// addRows adds some permissions that an effect takes. Where only this comparison shows that an edge is narrowed, as
// for a new Deny, they are also what the effect loses.
func (w *world) addRows(h *holder, c *change, who finding.Access, permissions []access.Permission) {
	for _, row := range advice.Rows(who, permissions) {
		if c != nil && !c.part.exists {
			c.lost.Actions = distinct(slices.Concat(c.lost.Actions, row.Actions))
		}
		w.lose(h, c, row)
	}
}

// lose adds one row. Its effect may be nil.
func (w *world) lose(h *holder, c *change, row finding.Access) {
	by := cmp.Or(h.deleted, h.created)
	if c != nil {
		by, row.Grant = c.call.resource, c.link.grant
		row.Possible = row.Possible || c.fate == plan.AtRisk
		if c.link.holder != h && c.link.holder.name.Kind() == fact.Group {
			row.Of = c.link.holder.name
		}
	}
	if w.hasSecret(h) || c != nil && w.isSecret(c) {
		row = withoutText(row, h)
	}
	lost := &loss{Access: row, holder: h, change: c, by: by}
	w.losses = append(w.losses, lost)
	if c != nil {
		c.losses = append(c.losses, lost)
	}
}

// addGains keeps what a principal gains, to be shown beside the losses.
func (w *world) addGains(h *holder, gained []access.Permission, unread []string) {
	if w.hasSecret(h) {
		return
	}
	rows := advice.Rows(finding.Access{Holder: h.name}, gained)
	for _, name := range unread {
		rows = append(rows, finding.Access{Holder: h.name, Grant: fact.Grant(name)})
	}
	for _, row := range rows {
		w.gains = append(w.gains, &loss{Access: row, holder: h, by: w.writerOf(h)})
	}
}

// writerOf finds some resource that writes one of a holder's edges or policies, or nil.
func (w *world) writerOf(h *holder) *resource {
	for _, l := range h.links {
		if writes := l.parts[0].outcome.writes; len(writes) > 0 {
			return writes[0].resource
		}
		if managed := w.policies[l.grant.Key()]; managed != nil && managed.written != nil {
			return managed.written
		}
	}
	return nil
}

// withoutText leaves of a row only the names of its holder and its grant, since the rest comes from a sensitive text.
func withoutText(row finding.Access, h *holder) finding.Access {
	return finding.Access{
		Holder: h.name, Grant: row.Grant, Deleted: row.Deleted, RenamedTo: row.RenamedTo, Possible: row.Possible,
		Workloads: row.Workloads, NamedBy: row.NamedBy,
	}
}

// loseLink adds the loss of an edge that holds no policy: a way into a cluster, a key's grant, or a workload's role.
func (w *world) loseLink(l *link) {
	effect, h := l.grant.Type().Effect, l.holder
	if effect != fact.Connects && effect != fact.Assigns || !l.parts[0].exists && effect == fact.Assigns {
		return
	}
	if next := w.roleAfter(l); next != nil && effect == fact.Assigns {
		w.loseByMoving(l, next)
		return
	}
	if l.change == nil || !l.change.fate.Loses() {
		return
	}
	row := finding.Access{Holder: h.name, Actions: l.change.lost.Rights}
	if h.isPrincipal() && l.key.account != "" && h.account != l.key.account { // a cluster admits any account's
		row.Holder = fact.Holder(h.arnOrGuess())
	}
	if len(row.Actions) > 0 {
		row.Resources = []string{string(l.grant)}
	}
	w.lose(h, l.change, row)
}

// loseUnseen adds what a managed policy's new text takes from the holders that no source shows.
func (w *world) loseUnseen(by *resource) {
	if by.Before == nil || by.Before.Policy == nil || by.Before.Policy.Unheld || w.seesAll(by) {
		return
	}
	managed := w.policy(by.Before.Policy.ARN)
	known := len(w.byGrant[keyOfGrant(by.place, managed.arn)])
	if managed.written != by || managed.blocked || known > 0 && known >= managed.attachments {
		return
	}
	switch w.compareTexts(by, managed.before, managed.after).fate {
	case plan.Unknown:
		w.uncheck(by, "gets a text that is not known, and may have holders outside the plan")
	case plan.Narrowed:
		lost := access.LostByHolding(policy.Read(managed.before), policy.Read(managed.after), by.place.account)
		rows := advice.Rows(finding.Access{Holder: finding.AnyHolder, Grant: managed.arn}, lost)
		if managed.secret && len(rows) > 0 {
			rows = []finding.Access{{Holder: finding.AnyHolder, Grant: managed.arn}}
		}
		for _, row := range rows {
			w.losses = append(w.losses, &loss{Access: row, by: by})
		}
	default:
	}
}
