package hazard

import (
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// Sign is how a writer is known to be exclusive: to remove from a role whatever it does not list.
type Sign int

// The signs, the strongest first.
const (
	// AlwaysExclusive is ACK, which has no other way to manage a role.
	AlwaysExclusive Sign = iota + 1
	// HasStripped is a writer that has taken another writer's policy off the role before.
	HasStripped
	// LateInitialized is a Crossplane provider of a release that copies a role's policies into its spec.
	LateInitialized
)

// Writer is an exclusive writer of one role.
type Writer struct {
	Sign Sign
	// Call is the removal that shows it, or the role's creation. It is nil where only a tag shows it.
	Call *fact.Fact
	// Object is the role's Crossplane object, as its tags give it.
	Object finding.Crossplane
	// only is the one type of edge that it manages exclusively, or nil for managed and inline policies alike.
	only *fact.EdgeType
}

// ackTag is on every resource that an ACK controller manages.
const ackTag = "services.k8s.aws/controller-version"

// findExclusiveWriters reports a role that has an exclusive writer, and policies from another.
func (a *account) findExclusiveWriters(life *history.Lifetime, result *Result) {
	if life.Holder.Kind() != fact.Role || isUnmodifiable(life) {
		return
	}
	policies := policiesOf(life)
	found := false
	reported := map[string]bool{}
	for _, w := range a.exclusiveWriters(life) {
		h := a.hazardOf(w, life)
		for _, edge := range policies {
			if grant := edge.step.Grant().Key(); !reported[grant] && a.wouldStrip(w, edge) {
				h.Victims = append(h.Victims, a.victim(edge))
				reported[grant] = true
			}
		}
		if len(h.Victims) > 0 {
			h.Evidence = append(h.Evidence, granters(h.Victims)...)
			result.addIn(a, h)
			found = true
		}
	}
	if !found && a.hasSeveralWriters(life, policies) {
		result.addIn(a, Hazard{Type: ExclusiveWriter, Subject: string(life.Holder)})
	}
}

func (a *account) hazardOf(w *Writer, life *history.Lifetime) Hazard {
	h := Hazard{Type: ExclusiveWriter, Writer: w, Actor: fact.Actor{Tool: fact.ACK}}
	if w.Call != nil {
		h.Actor, h.Stack, h.Evidence = a.owners.ActorOf(w.Call), a.owners.OfCall(w.Call).Stack, []*fact.Fact{w.Call}
	}
	h.Subject = strings.Join([]string{life.Holder.Key(), string(h.Actor.Tool), deployerKey(h.Actor), h.Stack}, " ")
	if w.only != nil {
		h.Subject += " " + w.only.Spelling
	}
	h.Confidence = map[Sign]finding.Confidence{
		AlwaysExclusive: finding.Confirmed, HasStripped: finding.Likely, LateInitialized: finding.Possible,
	}[w.Sign]
	return h
}

// exclusiveWriters lists the writers that show a sign on a role, the strongest sign first.
func (a *account) exclusiveWriters(life *history.Lifetime) []*Writer {
	var writers []*Writer
	tags, created := life.Tags(endOfTime), life.Created
	if created != nil && created.Actor.Tool == fact.ACK {
		writers = append(writers, &Writer{Sign: AlwaysExclusive, Call: created})
	} else if tags[ackTag] != "" {
		writers = append(writers, &Writer{Sign: AlwaysExclusive})
	}
	for _, removal := range a.strippings(life) {
		only := removal.Grant.Type()
		isKnown := func(w *Writer) bool { return w.only == only && !a.otherWriter(w.Call, removal) }
		if !slices.ContainsFunc(writers, isKnown) {
			writers = append(writers, &Writer{Sign: HasStripped, Call: removal, only: only})
		}
	}
	for _, only := range lateInitialized(created) {
		writers = append(writers, &Writer{Sign: LateInitialized, Call: created, only: only})
	}
	for _, w := range writers {
		w.Object = finding.Crossplane{
			Kind: tags["crossplane-kind"], Name: tags[owner.CrossplaneTag], Namespace: tags["crossplane-namespace"],
		}
	}
	return writers
}

// strippings lists the calls by which a tool that can list a role's policies took off one that another writer had
// granted, the latest first. A removal by an account-wide attachment says nothing about the role's other policies.
func (a *account) strippings(life *history.Lifetime) []*fact.Fact {
	var removals []*fact.Fact
	for _, edge := range life.Edges {
		if !edge.Grant.IsManaged() && !edge.Grant.IsInline() {
			continue
		}
		for _, step := range edge.Steps {
			canList := slices.Contains(listingTools, step.Fact.Actor.Tool)
			if step.Action != history.Removed || !canList || step.Granter == nil || !step.Granter.InRun() {
				continue
			}
			if a.otherWriter(step.Granter, step.Fact) && !a.owners.Assess(life, step).AccountWide() {
				removals = append(removals, step.Fact)
			}
		}
	}
	slices.SortFunc(removals, func(x, y *fact.Fact) int { return fact.Compare(y, x) })
	return removals
}

// listingTools have a way to declare all of a role's policies. CloudFormation removes only what it granted.
var listingTools = []fact.Tool{fact.Terraform, fact.Pulumi, fact.Crossplane, fact.ACK}

// lateInitialized lists the types of edge that the Crossplane provider which created a role copies into its spec.
func lateInitialized(created *fact.Fact) []*fact.EdgeType {
	if created == nil || created.Actor.Tool != fact.Crossplane {
		return nil
	}
	var release []int
	for part := range strings.SplitSeq(created.Actor.Release, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		release = append(release, n)
	}
	var types []*fact.EdgeType
	if slices.Contains([]string{"0.40.0", "0.41.0", "0.42.0"}, created.Actor.Release) {
		types = append(types, fact.Attachment)
	}
	if slices.Compare(release, []int{0, 40, 0}) >= 0 && slices.Compare(release, []int{1, 3, 0}) < 0 {
		types = append(types, fact.InlinePolicy)
	}
	return types
}

// wouldStrip reports whether an edge is another writer's, and is not known to be on the exclusive writer's list.
func (a *account) wouldStrip(w *Writer, h held) bool {
	granter, grantType := h.granter(), h.step.Grant().Type()
	if granter == nil || w.only != nil && w.only != grantType {
		return false
	}
	if w.Call == nil {
		return granter.Actor.Tool != fact.ACK
	}
	// A writer that stripped the role after this grant, and left it, has it on its list.
	spared := w.Sign == HasStripped && granter.Time.Before(w.Call.Time)
	return !spared && a.otherWriter(w.Call, granter)
}

// hasSeveralWriters reports whether a role that a listing tool writes also has policies from another writer.
func (a *account) hasSeveralWriters(life *history.Lifetime, policies []held) bool {
	var calls []*fact.Fact
	if life.Created != nil && life.Created.InRun() {
		calls = append(calls, life.Created)
	}
	for _, h := range policies {
		if h.granter() != nil {
			calls = append(calls, h.granter())
		}
	}
	i := slices.IndexFunc(calls, func(f *fact.Fact) bool { return slices.Contains(listingTools, f.Actor.Tool) })
	return i >= 0 && slices.ContainsFunc(calls, func(f *fact.Fact) bool { return a.otherWriter(calls[i], f) })
}
