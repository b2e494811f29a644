package advice

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	maxBytes     = 24 << 10 // of a cause, and of a fix
	maxExplained = 5        // edges whose own advice is given
)

// Explain words a finding's cause and fix. Lead speaks for it. Where the kind's advice differs from edge to edge, that
// of the first few other edges follows, without repeats.
func Explain(lead *finding.Verdict, edges []*finding.Verdict) (cause, fix finding.Steps) {
	row := kindOf(lead.Kind)
	speakers := []*finding.Verdict{lead}
	var alike []string // the holders whose own advice would only repeat the lead's
	for _, v := range edges {
		switch {
		case v.Shared != "" && v.Shared == lead.Shared && v.Holder != lead.Holder:
			alike = append(alike, string(v.Holder))
		case row.perEdge && v != lead && len(speakers) < maxExplained:
			speakers = append(speakers, v)
		}
	}
	var causes []finding.Steps
	for _, v := range speakers {
		ownCause, ownFix := row.word(v)
		if !slices.ContainsFunc(causes, func(c finding.Steps) bool { return slices.Equal(c, ownCause) }) {
			causes = append(causes, ownCause)
		}
		fix = append(fix, ownFix...)
	}
	causes = slices.Insert(causes, 1, sameChange(lead, alike))
	causes = append(causes, workloadsOf(edges))
	fix = slices.Concat(fix, undoForAll(lead, alike), howToLook(lead))
	return slices.Concat(causes...).Within(maxBytes), fix.Distinct(nil).Within(maxBytes)
}

// word writes one verdict's cause and fix.
func (k kind) word(v *finding.Verdict) (cause, fix finding.Steps) {
	if v.Basis == nil {
		return nil, nil
	}
	if v.Basis.Cause != nil {
		return v.Basis.Cause, v.Basis.Fix
	}
	var causeWriter, fixWriter writer
	explain := k.explain
	if v.Basis.Used != nil {
		explain = explainUsed
	} else if special := pathExplanation(v); special != nil {
		explain = special
	}
	explain(v, &causeWriter, &fixWriter)
	if isOfPermissionSet(v) {
		fixWriter = writer{}
		explainPermissionSet(v.Basis, &causeWriter, &fixWriter)
	}
	if miss := v.Basis.Miss; miss != nil && miss.Statement != nil {
		causeWriter.miss(miss)
	}
	causeWriter.diff(v.Basis)
	explainDeploy(v, &causeWriter, &fixWriter)
	return causeWriter.steps, fixWriter.steps
}

// explainChange is the explanation for a kind that needs no words of its own: who did what, and how to undo it.
func explainChange(v *finding.Verdict, cause, fix *writer) {
	change := v.Basis.Change
	if change == nil {
		return
	}
	cause.did(&change.Event)
	cause.also("That %s.", effect(change))
	fix.undo(v.Basis)
}

// did says who made a call, which one, and when.
func (w *writer) did(e *finding.Event) {
	when := finding.Stamp(e.Time)
	switch {
	case e.Name == fact.DatedVersion:
		w.also("IAM dates a new version of the policy to %s. The log does not cover that, so its author is not known.", when)
	case e.IsSnapshot():
		w.also("A snapshot at %s found a change that no event explains.", when)
	case e.Kubernetes:
		w.also("%s sent %s at %s.", e.Actor, call(e), when)
	default:
		w.also("%s called %s at %s.", e.Actor, e.Name, when)
	}
}

// call names the call behind a change: "DetachRolePolicy", "a patch of aws-auth".
func call(e *finding.Event) string {
	if !e.Kubernetes {
		return e.Name
	}
	verb, _, _ := strings.Cut(e.Name, " ")
	article := "a "
	if verb == "update" {
		article = "an "
	}
	if e.Object.Type().Effect == fact.Assigns {
		return article + verb + " of the service account"
	}
	return article + verb + " of " + cmp.Or(string(e.Object), "aws-auth")
}

// effect words what a change did: "removed inline/queue".
func effect(c *finding.Change) string {
	object := string(c.Grant)
	if c.Holder.Kind() == fact.Group {
		object += " of " + string(c.Holder)
	}
	switch {
	case c.Effect == finding.Removed:
		return "removed " + object
	case c.Effect == finding.Imposed:
		return "added " + object + ", which has a Deny"
	case c.Boundary != "":
		return "set the permissions boundary to " + c.Boundary
	case c.Effect == finding.Resumed:
		return "put " + object + " back with other text"
	case c.Grant.IsManaged():
		return "changed the default version of " + object
	default:
		return "rewrote " + object
	}
}

// undo is the first advice for any change that may not have been meant.
func (w *writer) undo(b *finding.Basis) {
	change := b.Change
	object := change.Grant.Short()
	partOfHolder := change.Grant.Type().Single || b.Lockout != nil
	onlyPolicyText := change.Holder == "" || change.Effect == finding.Resumed && change.Grant.IsManaged()
	switch {
	case partOfHolder:
		object = string(b.Holder)
	case !onlyPolicyText:
		object += " on " + string(change.Holder)
	}
	if change.Actor.Tool.IsManual() || change.IsSnapshot() {
		w.also("If the change was not meant, undo it, or deploy the stack that manages %s again.", object)
	} else {
		w.also("If the change was not meant, undo it in the code that manages %s.", object)
	}
}

// nameStacks says which stack changed another's grant, where both are known.
func (w *writer) nameStacks(v *finding.Verdict) {
	if v.Owner != "" && v.Remover != "" && !strings.EqualFold(v.Owner, v.Remover) {
		w.say("The stack %s changed what the stack %s had granted.", v.Remover, v.Owner)
	}
}

// describe words what was taken: "s3:PutObject on arn:aws:s3:::reports/*". With several of each, a Narrowing does not
// say which action had which resource, and that is left to the diff.
func describe(n *finding.Narrowing) string {
	text := finding.List(n.Actions, 10)
	isPaired := len(n.Actions) == 1 || len(n.Resources) == 1
	if len(n.Resources) > 0 && isPaired {
		text += " on " + finding.List(n.Resources, 6)
	}
	if len(n.Principals) > 0 {
		text += " for " + finding.List(n.Principals, 6)
	}
	return text
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
