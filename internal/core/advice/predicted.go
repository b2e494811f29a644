package advice

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// How many names a predicted finding's sentences give before they count the rest.
const (
	namesInSummary = 2
	callsInCause   = 3
)

// Predicted words the verdicts of one incident as a finding. It has no id yet.
func Predicted(verdicts []plan.Verdict) finding.Finding {
	lead := verdicts[0]
	f := finding.Finding{
		Schema: finding.Schema, Revision: 1, Kind: lead.Kind, Status: finding.Predicted,
		Severity: predictedSeverity(lead.Kind), Account: lead.Effect.Account, Tool: lead.Plan.Tool,
		Remover: lead.Plan.Stack, Summary: predictedSummary(verdicts), Evidence: []finding.Evidence{},
	}
	for _, v := range verdicts {
		if v.Confidence.Rank() > f.Confidence.Rank() {
			f.Confidence = v.Confidence
		}
		f.Owner = cmp.Or(f.Owner, v.Owner)
		f.Losses = append(f.Losses, predictedLoss(v))
		f.Evidence = append(f.Evidence, predictedEvidence(v)...)
		f.Resources = append(f.Resources, v.By.Address)
	}
	f.Resources = sortedSet(f.Resources)
	slices.SortStableFunc(f.Evidence, func(a, b finding.Evidence) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.EventID, b.EventID))
	})
	f.Evidence = slices.Compact(f.Evidence)
	sameEdge := func(a, b finding.Loss) bool { return a.Holder == b.Holder && a.Grant == b.Grant }
	f.Losses = slices.CompactFunc(f.Losses, sameEdge)

	f.CauseSteps, f.FixSteps = explainPredicted(verdicts)
	f.Cause, f.Fix = f.CauseSteps.String(), f.FixSteps.String()
	return f
}

func predictedSeverity(k finding.Kind) finding.Severity {
	switch k {
	case finding.Gap:
		return finding.Low
	case finding.Hazard:
		return finding.Medium
	default:
		return finding.High
	}
}

// predictedLoss gives an edge's state as it will be after the apply.
func predictedLoss(v plan.Verdict) finding.Loss {
	l := finding.Loss{Holder: v.Effect.Holder, Grant: v.Effect.Grant, State: finding.Present, Removals: 1}
	switch v.Effect.Fate {
	case plan.Removed:
		l.State = finding.Absent
	case plan.AtRisk, plan.Unknown:
		l.State = finding.Unknown
	case plan.Narrowed, plan.Interrupted:
	default:
		l.Removals, l.AtRisk = 0, true
	}
	return l
}

func predictedEvidence(v plan.Verdict) []finding.Evidence {
	var evidence []finding.Evidence
	if v.Granted != nil {
		evidence = append(evidence, finding.Cite(v.Granted))
	}
	for _, u := range latestUses(v.Uses) {
		if u.Evidence.EventID != "" {
			evidence = append(evidence, u.Evidence)
		}
	}
	return evidence
}

// latestUses keeps the few uses that a cause names: the latest of each action, latest first.
func latestUses(uses []plan.Use) []plan.Use {
	sorted := slices.Clone(uses)
	slices.SortStableFunc(sorted, func(a, b plan.Use) int {
		return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Resource, b.Resource))
	})
	var kept []plan.Use
	for _, u := range sorted {
		// A use that names only the service adds nothing to one that names an action of it.
		repeats := func(k plan.Use) bool { return k.Action == u.Action && k.Service == u.Service }
		hasAction := func(k plan.Use) bool { return k.Action != "" && k.Service == u.Service }
		isVague := u.Action == "" && slices.ContainsFunc(uses, hasAction)
		if len(kept) < callsInCause && !isVague && !slices.ContainsFunc(kept, repeats) {
			kept = append(kept, u)
		}
	}
	return kept
}

// predictedSummary says in one sentence what will break. Where different holders lose different things, a list of each
// would not say who loses what, so it gives the first change's losses and counts the rest.
func predictedSummary(verdicts []plan.Verdict) string {
	lead := verdicts[0].Effect
	otherHolder := slices.ContainsFunc(verdicts, func(v plan.Verdict) bool { return v.Effect.Holder != lead.Holder })
	otherGrant := slices.ContainsFunc(verdicts, func(v plan.Verdict) bool { return v.Effect.Grant != lead.Grant })
	first := situations(verdicts)[0].all
	if rest := len(verdicts) - len(first); otherHolder && otherGrant && rest > 0 {
		return summaryOf(first) + "; the plan has " + finding.Count(rest, "more case") + " like it"
	}
	return summaryOf(verdicts)
}

func summaryOf(verdicts []plan.Verdict) string {
	var holders, grants []string
	certain := false
	for _, v := range verdicts {
		holders, grants = append(holders, string(v.Effect.Holder)), append(grants, whatIsLost(v))
		certain = certain || v.Effect.Fate != plan.AtRisk && v.Effect.Fate != plan.Unknown
	}
	who, what := finding.List(sortedSet(holders), namesInSummary), finding.List(sortedSet(grants), namesInSummary)
	will := "may"
	if certain {
		will = "will"
	}
	lead := verdicts[0]
	switch {
	case lead.Reason == plan.NameTaken:
		return sentence("%s may be deleted and not made again, since it has a new address", lead.Effect.Holder)
	case lead.Reason == plan.ShutOut:
		return sentence("%s will trust none of its callers%s", who, predictedTail(lead))
	case lead.Reason == plan.Deleted && lead.Effect.Grant == "":
		gone := finding.Access{Holder: fact.Holder(who), Deleted: true, RenamedTo: lead.RenamedTo}
		return sentence("%s%s", gone.Loses(), predictedTail(lead))
	}
	switch lead.Kind {
	case finding.Hazard:
		return sentence("%s will lose %s at a later apply or destroy of %s", who, what, addressOf(lead.By))
	case finding.Gap:
		return sentence("%s will be without %s for a part of the apply", who, what)
	case finding.StrandedCluster:
		return sentence("%s will not be allowed to delete the cluster %s", who, strandedName(verdicts))
	default:
		return sentence("%s %s lose %s%s", who, will, what, predictedTail(lead))
	}
}

func whatIsLost(v plan.Verdict) string {
	what := v.Effect.Grant.Short()
	if v.Effect.Grant.IsCustomerManaged() { // its name may be any word
		what = "the policy " + what
	}
	if v.Effect.Fate == plan.Narrowed {
		return "a part of " + what
	}
	return what
}

// predictedTail ends a summary with why the loss is not meant.
func predictedTail(v plan.Verdict) string {
	switch {
	case v.Reason == plan.Stale:
		return ", which names " + fact.Grant(v.Named).Name()
	case v.Kind == finding.Flap:
		return " at every other apply"
	case v.Kind == finding.CrossStackDetach:
		return ", which is not this stack's alone to take"
	case v.Kind == finding.SelfErase:
		return ", which the code still declares"
	case v.Kind == finding.Replacement:
		return " when " + addressOf(v.By) + " is made again"
	case v.Kind == finding.WatchedLoss:
		return ", and is watched"
	case len(v.Workloads) > 0:
		return ", and " + finding.List(v.Workloads, namesInSummary) + " still runs as it"
	case len(v.NamedBy) > 0:
		return ", and is still trusted by " + finding.List(v.NamedBy, namesInSummary)
	case v.Reason == plan.Deleted || v.Reason == plan.ShutOut:
		return ", and is in use"
	case len(v.Needs) > 0:
		return ", and this deployment still needs " + v.Needs[0].Action
	case len(v.Uses) > 0:
		u := latestUses(v.Uses)[0]
		return ", and with it " + cmp.Or(u.Action, u.Service, "its role") + ", which is in use"
	default:
		return ""
	}
}

func strandedName(verdicts []plan.Verdict) string {
	var names []string
	for _, v := range verdicts {
		for _, n := range v.Needs {
			if n.Action == "eks:DeleteCluster" {
				names = append(names, fact.Grant(n.Resource).Name())
			}
		}
	}
	return finding.List(sortedSet(names), namesInSummary)
}

// addressOf names a resource in a sentence.
func addressOf(r *plan.Resource) string {
	switch {
	case r.Deposed:
		return "the deposed object of " + r.Address
	case r.Label != "":
		return r.Address + " (" + r.Label + ")"
	default:
		return r.Address
	}
}

// situation is the verdicts that one explanation serves: those with one reason and the same two resources.
type situation struct {
	plan.Verdict
	all []plan.Verdict
}

func situations(verdicts []plan.Verdict) []*situation {
	type key struct {
		reason    plan.Reason
		by, other *plan.Resource
		// holder keeps apart the verdicts that have calls of their own to tell.
		holder fact.Holder
	}
	var ordered []*situation
	found := map[key]*situation{}
	for _, v := range verdicts {
		k := key{reason: v.Reason, by: v.By, other: v.Other}
		if len(v.Uses)+len(v.Needs) > 0 || v.Kind == finding.ClusterLockout {
			k.holder = v.Effect.Holder
		}
		if found[k] == nil {
			found[k] = &situation{Verdict: v}
			ordered = append(ordered, found[k])
		}
		found[k].all = append(found[k].all, v)
	}
	return ordered
}

// isRename reports whether one resource has only been given a new address, which nothing has yet.
func (s *situation) isRename() bool {
	if s.Reason != plan.Renamed || s.OtherPlan != s.Plan {
		return false
	}
	return s.By.Type == s.Other.Type && s.By.Action == plan.Delete && s.Other.Action == plan.Create
}

// isShift reports whether the edge passes between two instances of one block, as when a list loses an item.
func (s *situation) isShift() bool {
	return s.Reason == plan.Renamed && s.OtherPlan == s.Plan && s.By.Block != "" && s.By.Block == s.Other.Block
}

// edges names the situation's edges in a sentence: "ReadOnlyAccess on role/a and role/b".
func (s *situation) edges() string {
	var holders, grants []string
	for _, v := range s.all {
		holders, grants = append(holders, string(v.Effect.Holder)), append(grants, v.Effect.Grant.Short())
	}
	holder, grant := finding.List(sortedSet(holders), callsInCause), finding.List(sortedSet(grants), callsInCause)
	if rest, isOwn := strings.CutPrefix(grant, "its "); isOwn {
		return "the " + rest + " of " + holder
	}
	if s.Effect.Grant.Type() == fact.ClusterAccess {
		return grant + " for " + holder
	}
	return grant + " on " + holder
}

func explainPredicted(verdicts []plan.Verdict) (cause, fix finding.Steps) {
	var causes, fixes writer
	all := situations(verdicts)
	shown := all[:min(len(all), maxExplained)]
	for _, s := range shown {
		causes.predictedCause(s)
		fixes.predictedFix(s)
	}
	if more := len(all) - len(shown); more > 0 {
		causes.say("And %s like these. `--format json` names each.", finding.Count(more, "more change"))
	}
	// Renames are many at a time, and each needs its own block.
	for _, s := range all[len(shown):] {
		if s.isRename() || s.isShift() {
			fixes.predictedFix(s)
		}
	}
	return causes.steps.Distinct(nil).Within(maxBytes), fixes.steps.Distinct(nil).Within(maxBytes)
}

// Spellings lists the forms in which advice can print a value, so that a sensitive one can be struck in each.
func Spellings(value string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return []string{
		value, strings.ToLower(value), finding.Inert(value), fact.Grant(value).Name(), unquoted(quote(value)),
		unquoted(hclString(value)), strings.ReplaceAll(value, "'", `'"'"'`), printableJSON(value),
	}
}

// showNarrowing adds the diff of a narrowed text, unless it is sensitive.
func (w *writer) showNarrowing(v plan.Verdict) {
	diff := finding.DiffOf(policy.Read(v.TextBefore), policy.Read(v.TextAfter))
	w.diff(&finding.Basis{Change: &finding.Change{Diff: diff}})
}
