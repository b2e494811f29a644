package advice

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// This file words the kinds that rest on denials by IAM or RBAC.

// maxStatementBytes is the most JSON that one block of a cause or a fix shows. JSON is never cut short.
const maxStatementBytes = 4 << 10

func explainRevoked(v *finding.Verdict, cause, fix *writer) {
	b := v.Basis
	cause.revocation(b)
	cause.nameStacks(v)

	if !explainSigns(v, cause, fix) {
		fix.undo(b)
	}
	if b.Refusals.Allowed.IsZero() {
		fix.allowDenials(v)
	}
	fix.staysOpen(b)
}

func (w *writer) staysOpen(b *finding.Basis) {
	if b.Refusals.Watched {
		w.say("%s is on the watch list, so this finding stays open until all that it lost is back. If the change "+
			"was meant, close it with `holdfast dismiss`.", b.Holder)
	}
}

// revocation says what a change took away, what was then denied, and what is not known about the two.
func (w *writer) revocation(b *finding.Basis) {
	change, refusals := b.Change, b.Refusals
	w.did(&change.Event)
	w.also("That %s, and %s was then denied: %s.", effect(change), b.Holder, requests(refusals))
	switch {
	case refusals.Proof == "" && b.Grant.Type().Effect == fact.Limits && !change.Unread:
		w.also("The boundary does not allow this. Whether the holder's own policies did is not known.")
	case refusals.Proof == "":
		w.also("What it allowed before is not known: its text is older than the history, malformed, or left out of " +
			"the log. Only the timing ties the denials to this change.")
	case change.Unread && change.Effect != finding.Removed:
		w.also("The new text is not known: it is malformed, or left out of the log.")
	case refusals.Proof != finding.Confirmed:
		w.also("A condition, a variable or an unnamed resource that the record cannot decide is involved, so this " +
			"is not certain.")
	}
	if slices.ContainsFunc(refusals.Denials, func(d fact.Denial) bool { return d.Logged }) {
		w.also("That is from the workload's own log, and the resource is given as the policy spelled it.")
	}
	if change.Presumed {
		w.also("What %s had before is taken from a later snapshot of IAM, since the log does not go back that far.", b.Holder)
	}
	w.remainder(b)
}

// remainder says what else the change took, which no denial may ever show.
func (w *writer) remainder(b *finding.Basis) {
	narrowed := b.Narrowing != nil && len(b.Narrowing.Actions) > 0
	if b.Refusals.Allowed.IsZero() {
		if narrowed && b.Change.Diff == nil {
			w.say("Lost: %s.", describe(b.Narrowing))
		}
		return
	}
	w.say("The denied calls have been allowed again since %s, but the change has not been undone.",
		finding.Stamp(b.Refusals.Allowed))
	if narrowed {
		w.also("Still lost: %s.", describe(b.Narrowing))
	}
}

// statements shows as many whole statements as fit, one to a line, and counts the rest.
func (w *writer) statements(all []policy.Statement) {
	text, shown := "", 0
	for _, s := range all {
		line := printableJSON(s.String())
		if len(text)+len(line) > maxStatementBytes {
			continue
		}
		if shown > 0 {
			text += ",\n"
		}
		text += line
		shown++
	}
	if shown > 0 {
		w.code("json", text)
	}
	if shown < len(all) {
		w.also("(%s too long to show.)", finding.Count(len(all)-shown, "statement"))
	}
}

// requests words what was asked for.
func requests(r *finding.Refusals) string {
	var all []string
	for _, c := range r.Calls {
		if c.Namespace == "" {
			all = append(all, c.Verb+" "+c.Kind()+" cluster-wide")
		} else {
			all = append(all, c.Verb+" "+c.Kind()+" in "+c.Namespace)
		}
	}
	for _, d := range r.Denials {
		if d.Resource == "" {
			all = append(all, d.Action)
		} else {
			all = append(all, d.Action+" on "+d.Resource)
		}
	}
	return finding.List(sortedSet(all), 6)
}

// allowDenials shows the least that would allow the denied requests.
func (w *writer) allowDenials(v *finding.Verdict) {
	b := v.Basis
	if statements := b.Refusals.Narrowest(); len(statements) > 0 {
		if b.Grant.Type().Effect == fact.Limits {
			w.also("Otherwise the boundary itself must allow what was denied; no policy on the holder can:")
		} else {
			w.also("The narrowest way to allow what was denied:")
		}
		w.statements(statements)
	}
	if b.Change.Actor.Tool != fact.CloudFormation || b.Change.Effect != finding.Rewritten || !b.Grant.IsInline() {
		return
	}
	w.say("Put it in the template, since the next deploy that changes %s writes over whatever is added by hand.",
		b.Grant.Short())
	mayBeTwoStacks := len(b.Change.Deploys) == 0 || len(b.Change.Overwritten) == 0
	if isAnotherStacks(b.Change) || mayBeTwoStacks && b.CleanUp.Rank() < finding.Likely.Rank() {
		w.extend(textFor(overwrite, v).fix)
	}
}

func explainStranded(v *finding.Verdict, cause, fix *writer) {
	b, refusals := v.Basis, v.Basis.Refusals
	if b.Change != nil {
		cause.revocation(b)
		cause.nameStacks(v)
	} else {
		cause.say("%s was denied %s.", refusals.Actor, requests(refusals))
		cause.suspicion(b)
	}

	arn := v.Cluster.ARN(v.Subject.Account)
	statement := finding.ClusterDeletion(arn)
	fix.say("The cluster %s still runs and bills. It may hold workloads, or the stack may have rolled back to it, so "+
		"check the stack's status and its node groups before you delete it:", v.Cluster.Name)
	fix.command(fix.eks(v.Cluster, "list-nodegroups", "--cluster-name", v.Cluster.Name))
	fix.say("To let the deployment delete it, grant %s %s on %s, and on nothing wider.",
		b.Holder, finding.List(statement.Action, 2), arn)
	fix.statements([]policy.Statement{statement})
}

// suspicion says what little is known of why a cluster could not be deleted.
func (w *writer) suspicion(b *finding.Basis) {
	if b.Earlier == nil {
		w.also("No change that took this permission away is in the history, so it may be older, or the permission " +
			"was never given.")
		return
	}
	w.also("The cause is not known. Shortly before,")
	w.did(b.Earlier)
	w.also("What %s allowed until then is not known, so check that change first.", b.Grant.Short())
}
