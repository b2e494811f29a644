package advice

import (
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// How much of a document's change is shown. The rest is counted.
const (
	diffLines     = 8
	diffActions   = 8
	diffResources = 4
	// diffWidth is the length past which a line is broken before its resources, its principal and its condition.
	diffWidth = 100
	// maxDiffPart bounds each of those parts in bytes, since a log's text can be of any length.
	maxDiffPart = 500
)

// diff shows what a change did to a document, if that is known.
func (w *writer) diff(b *finding.Basis) {
	lines, more := diffOf(b)
	if len(lines) == 0 {
		return
	}
	shown := lines[:min(len(lines), diffLines)]
	var text []string
	for _, line := range shown {
		text = append(text, diffLine(line))
	}
	w.say("What changed:")
	w.code("diff", strings.Join(text, "\n"))
	more += len(lines) - len(shown)
	if more > 0 {
		w.say("And %s.", finding.Count(more, "more line"))
	}
}

// diffOf gives the lines of a change's diff, and counts those that were not kept. The denied action leads. Where the
// whole texts are not known, as when a policy was detached, the statements about that action stand in for them.
func diffOf(b *finding.Basis) (lines []policy.Difference, more int) {
	if b.Change != nil && b.Change.Diff != nil {
		lines, more = slices.Clone(b.Change.Diff.Lines), b.Change.Diff.More
	}
	refusals := b.Refusals
	if refusals == nil {
		return lines, more
	}
	tookAction := func(line policy.Difference) bool { return line.Takes() && line.Covers(refusals.Action) }
	i := slices.IndexFunc(lines, tookAction)
	if i < 0 && refusals.Before != nil && (len(lines) == 0 || more > 0) {
		before := []policy.Statement{*refusals.Before}
		own := policy.Diff(before, refusals.After)
		more = max(0, len(lines)+more-len(own))
		lines = own
		i = slices.IndexFunc(lines, tookAction)
	}
	if i >= 0 {
		first := lines[i]
		first.Actions = leadWith(refusals.Action, first.Actions)
		lines = slices.Insert(slices.Delete(lines, i, i+1), 0, first)
	}
	return lines, more
}

// leadWith puts first the patterns that match an action, so that a list which is cut short still has it.
func leadWith(action string, patterns []string) []string {
	var matching, others []string
	for _, pattern := range patterns {
		if policy.MatchFold(pattern, action) {
			matching = append(matching, pattern)
		} else {
			others = append(others, pattern)
		}
	}
	return append(matching, others...)
}

// diffLine writes "- Allow s3:GetObject on arn:aws:s3:::reports/*". Every line that it is broken into has its sign.
func diffLine(d policy.Difference) string {
	sign := "- "
	if d.Added {
		sign = "+ "
	}
	parts := []string{d.Effect + " " + finding.List(d.Actions, diffActions)}
	if len(d.Resources) > 0 {
		parts = append(parts, "on "+finding.List(d.Resources, diffResources))
	}
	if d.Principal != "" {
		parts = append(parts, "for "+d.Principal)
	}
	if d.Condition != "" {
		parts = append(parts, "if "+d.Condition)
	}
	for i, part := range parts {
		parts[i] = finding.Clip(finding.Inert(part), maxDiffPart)
	}
	if whole := sign + strings.Join(parts, " "); len(whole) <= diffWidth {
		return whole
	}
	return sign + strings.Join(parts, "\n"+sign+"  ")
}
