// Package advice makes every sentence and command of a finding, from the data that the rules return: a headline, a
// cause, a fix, and the commands that mend a loss. Text from a log reaches them only through a writer, which keeps
// it from becoming a line, inline code or a command of its own.
package advice

import "holdfast/internal/core/finding"

// kind is all that is known of one kind of finding, apart from the rule that raises it.
type kind struct {
	name finding.Kind
	// scope says which verdicts make one finding.
	scope finding.Scope
	// restorable lets automatic restore put back what was lost.
	restorable bool
	// perEdge marks advice that differs from edge to edge, so that a finding gives that of its first few edges.
	perEdge bool
	// headline starts the summary. See headline.fill for the names that it may use.
	headline string
	// length says how the summary goes on to give the time without the grant.
	length lengthForm
	// explain writes the cause and the fix of one verdict.
	explain func(v *finding.Verdict, cause, fix *writer)
}

// kinds is the one table of kinds, in order of precedence: the first whose rule fits a loss claims it.
var kinds = []kind{
	{
		name: finding.Flap, scope: finding.HolderScope,
		headline: "$who $keeps losing $grants: $times", length: inAll, explain: explainFlap,
	},
	{
		name: finding.CrossStackDetach, scope: finding.RunScope, restorable: true,
		headline: "$who $lost $what to another stack's $tool run", explain: explainCrossStack,
	},
	{
		name: finding.SelfErase, scope: finding.RunScope, restorable: true,
		headline: "$who $lost $what when $tool erased its own grant", explain: explainSelfErase,
	},
	{
		name: finding.Gap, scope: finding.RunScope,
		headline: "$who $lost $what during a change by $tool", explain: explainGap,
	},
	{
		name: finding.Replacement, scope: finding.RunScope, perEdge: true,
		headline: "$who $lost $what in a replacement", explain: explainReplacement,
	},
	{
		name: finding.ClusterLockout, scope: finding.RunScope, perEdge: true,
		headline: "$who $lost $what", explain: explainLockout,
	},
	{
		name: finding.StrandedCluster, scope: finding.ClusterScope, perEdge: true,
		headline: "$who $cannot delete the cluster $cluster, for want of $actions", length: unsaid,
		explain: explainStranded,
	},
	{
		name: finding.RevokedInUse, scope: finding.HolderScope, perEdge: true,
		headline: "$who $lost $what", explain: explainRevoked,
	},
	{
		name: finding.SilentDenial, scope: finding.HolderScope,
		headline: "$who $keeps being refused $actions in the cluster $cluster", explain: explainSilent,
	},
	{
		name: finding.WatchedLoss, scope: finding.HolderScope, perEdge: true,
		headline: "$who, which $watched, $lost $what", explain: explainWatched,
	},
	{
		name: finding.NewDenials, scope: finding.ChangeScope, length: unsaid,
		headline: "$who began to be denied $actions after a change to $changed", explain: explainNewDenials,
	},
}

// kindOf finds a kind's row. A kind that has none, such as one that a newer release stored, gets a plain one.
func kindOf(name finding.Kind) kind {
	for _, k := range kinds {
		if k.name == name {
			return k
		}
	}
	return kind{name: name, scope: finding.HolderScope, headline: "$who $lost $what", explain: explainChange}
}

// Kinds lists the kinds that rules raise, in their order of precedence.
func Kinds() []finding.Kind {
	names := make([]finding.Kind, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// ScopeOf says which verdicts of a kind make one finding.
func ScopeOf(name finding.Kind) finding.Scope { return kindOf(name).scope }

// Restorable reports whether automatic restore may put back what a finding of a kind lost.
func Restorable(name finding.Kind) bool { return kindOf(name).restorable }
