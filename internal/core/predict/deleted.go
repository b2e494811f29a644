package predict

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// A role or user that is deleted has no effects, since no edge of its own is left to judge. It loses all that it had,
// or what the one that takes its place under another name lacks.

// loseHolder adds the rows of an IAM holder that is not there after the apply.
func (w *world) loseHolder(h *holder) {
	before, after := w.graphs()
	had := access.Links{Caller: before.identity(h)}
	row := finding.Access{Holder: h.name, Deleted: true, NamedBy: w.namersOf(h)}
	row.Workloads, _ = w.workloadsOf(h)
	h.successor = w.successorOf(h)
	if h.successor == nil {
		for _, p := range access.Lost(had, access.Links{}, h.principal()) {
			row.Actions = append(row.Actions, p.Action)
		}
		row.Actions = distinct(row.Actions)
		w.lose(h, nil, row)
		return
	}
	row.RenamedTo = h.successor.name
	if row.IsReferredTo() {
		w.lose(h, nil, row)
	}
	w.notes = append(w.notes, string(h.name)+" is replaced by "+string(row.RenamedTo)+", which has another ARN. "+
		"Whatever names the old one outside the sources was not checked.")
	diff := access.Diff(had, access.Links{Caller: after.identity(h.successor)}, h.principal())
	who := finding.Access{Holder: h.name, Possible: len(diff.GainedUnread) > 0}
	w.addRows(h, nil, who, diff.Lost)
	for _, name := range diff.LostUnread {
		who.Grant = fact.Grant(name)
		w.lose(h, nil, who)
	}
	w.loseAdmissions(h, h.successor)
}

// successorOf finds the principal that takes a deleted one's place, or nil: the one that its own resource goes on to
// be, or else a new one of the same plan with just the same policies and trust.
func (w *world) successorOf(h *holder) *holder {
	if next := h.deleted.after; next != nil && next.Holder != "" {
		return w.holder(h.deleted.place, next.Holder)
	}
	before, after := w.graphs()
	if w.newcomers == nil {
		w.newcomers = map[likeness][]*holder{}
		w.eachResource(func(r *resource) {
			if r.action == plan.Create && r.after != nil && r.after.Holder != "" {
				next := w.holder(r.place, r.after.Holder)
				key := after.likenessOf(next, r.stack)
				w.newcomers[key] = append(w.newcomers[key], next)
			}
		})
	}
	key := before.likenessOf(h, h.deleted.stack)
	alike := slices.DeleteFunc(w.newcomers[key], func(next *holder) bool { return !next.isNew() })
	if len(alike) == 0 {
		delete(w.newcomers, key)
		return nil
	}
	w.newcomers[key] = alike[1:]
	return alike[0]
}

// likeness is equal for two holders of one plan whose policies mean the same.
type likeness struct {
	stack                   *stack
	account, kind, policies string
}

func (g graph) likenessOf(h *holder, s *stack) likeness {
	identity := g.identity(h)
	var digests []string
	for _, link := range []access.Link{identity.Policies, identity.Boundary, g.admitting(h, anyLink).Policy} {
		var ofLink []string
		for _, p := range link.Policies {
			ofLink = append(ofLink, cmp.Or(p.Document.Digest(), p.Name))
		}
		digests = append(digests, strings.Join(distinct(ofLink), " "))
	}
	return likeness{s, h.account, h.name.Kind(), strings.Join(digests, "\n")}
}

// namersOf lists the roles and resources whose policies still name a principal after the apply.
func (w *world) namersOf(h *holder) []string {
	if w.namedBy != nil {
		return distinct(w.namedBy[h])
	}
	w.namedBy = map[*holder][]string{}
	add := func(by fact.Holder, text string) {
		for _, arn := range policy.Read(text).Named() {
			named := w.holderOfARN(arn)
			w.namedBy[named] = append(w.namedBy[named], string(by))
		}
	}
	for _, l := range w.links {
		if e, stays := willBeThere(l.parts[0]); stays && l.grant.Type().Effect == fact.Admits {
			add(l.holder.name, e.Text)
		}
	}
	for _, f := range w.Resources {
		if f.Observed == nil || !f.Holder.IsResource() || w.known(f.Resource()) != nil {
			continue
		}
		for _, e := range f.Observed.Edges {
			add(f.Holder, e.Document)
		}
	}
	return distinct(w.namedBy[h])
}

// deletions claims each deleted principal that something still needs, and each that the apply may fail to make again.
func (w *world) deletions() []plan.Verdict {
	var verdicts []plan.Verdict
	for _, h := range w.touchedHolders() {
		switch {
		case h.changesAddress():
			v := w.verdictOn(h, finding.Replacement)
			v.Reason, v.Effect.Fate, v.Successor = plan.NameTaken, plan.AtRisk, h.created.Resource
			verdicts = append(verdicts, v)
		case h.isGone() && h.isPrincipal():
			verdicts = append(verdicts, w.deletion(h)...)
		}
	}
	return verdicts
}

// changesAddress reports whether one resource deletes an IAM holder while another creates it, in no fixed order. The
// create is then refused, since the name is taken, and the delete goes on.
func (h *holder) changesAddress() bool {
	if h.created == nil || h.deleted == nil || h.created.follows != h.deleted {
		return false
	}
	return h.isIAM() && !h.created.stack.DeletesLast && !plan.HasSymbol(string(h.name))
}

// deletion gives the worst that can be said of one. Its calls count as use unless every workload that is known to have
// made them goes too, or moves to another role.
func (w *world) deletion(h *holder) []plan.Verdict {
	v := w.verdictOn(h, finding.RevokedInUse)
	staying, othersLeave := w.workloadsOf(h)
	v.Workloads, v.NamedBy, v.Confidence = staying, w.namersOf(h), finding.Likely
	if use, isUsed := w.latest[h]; isUsed && (len(staying) > 0 || !othersLeave) {
		v.Uses = []plan.Use{use}
	}
	if len(v.Uses)+len(v.Workloads)+len(v.NamedBy) > 0 {
		return []plan.Verdict{v}
	}
	var verdicts []plan.Verdict
	for _, l := range h.links {
		if theirs := w.carriedForAnother(l); theirs.confidence != "" {
			v.Kind, v.Effect.Grant = finding.CrossStackDetach, l.grant
			v.Confidence, v.Granted, v.Owner = theirs.confidence, theirs.granted, theirs.owner
			verdicts = append(verdicts, v)
		}
	}
	if len(verdicts) == 0 && w.Settings.Watches(h.account, h.name) {
		return []plan.Verdict{w.verdictOn(h, finding.WatchedLoss)}
	}
	return verdicts
}

// carriedForAnother weighs whether a deleted principal's policy is another stack's, and goes to no successor.
func (w *world) carriedForAnother(l *link) foreignness {
	p, h := l.parts[0], l.holder
	isCarriedOver := h.successor != nil && slices.ContainsFunc(h.successor.links, func(next *link) bool {
		return next.grant.Key() == l.grant.Key()
	})
	isCarriedOver = isCarriedOver || h.deleted.renames() // IAM renames a user in place, with its policies
	// A role's state lists all its policies, and without its code nothing shows which of them were its own.
	mayBeOwn := p.was.Origin == plan.Listed && h.deleted.after == nil && len(p.after) == 0
	isDeclared := slices.ContainsFunc(p.before, func(c claim) bool { return c.by.stack == h.deleted.stack })
	if !p.exists || l.grant.Type().Effect != fact.Gives || isCarriedOver || mayBeOwn || isDeclared {
		return foreignness{}
	}
	return w.foreign(p, h.deleted.stack)
}

func (w *world) verdictOn(h *holder, kind finding.Kind) plan.Verdict {
	by := h.deleted
	v := plan.Verdict{
		Kind: kind, Confidence: finding.Confirmed, Reason: plan.Deleted, Plan: by.stack.Plan, By: by.Resource,
		Effect: plan.Effect{Holder: h.name, Fate: plan.Removed, Resource: by.Address, Account: h.account},
	}
	if h.successor != nil {
		v.RenamedTo = h.successor.name
	}
	return v
}
