package advice

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// maxMends is how many of one edge's losses are mended at a time. When they are, the finding shows the next.
const maxMends = 5

// Mend words what ends the losses that last on one edge, from their verdicts in order of time. Command has the
// commands that can be undone. Steps has everything, and is nil where it would only repeat a command of one line.
func Mend(open []*finding.Verdict) (command string, steps finding.Steps) {
	var w writer
	for _, v := range chooseMends(open) {
		switch mend := v.Mend; {
		case mend.Undo != nil:
			w.undoChange(v.Subject.Account, mend.Undo)
		case mend.Stopgap != nil:
			w.stopgap(mend.Stopgap)
		case mend.Entry != nil:
			w.entryPart(mend.Entry)
		case mend.Entrant != nil:
			w.reenter(v.Subject.Account, mend.Entrant)
		case mend.Command != "":
			w.steps = append(w.steps, finding.Loss{Command: mend.Command}.MendAsSteps()...)
			w.commands = append(w.commands, mend.Command)
		case len(regrantsOf(mend)) > 0:
			w.withoutNewRights(v)
			w.applyRBAC(v.Holder, mend)
		}
		if v.Mend.Restart {
			w.restart(v.Holder)
		}
	}
	if len(w.steps) == 0 {
		return "", nil
	}
	command = strings.Join(slices.Compact(w.commands), "\n")
	steps = w.steps.Distinct(nil)
	if len(steps) == 1 && steps[0].Text == command && !strings.Contains(command, "\n") {
		return command, nil
	}
	return command, steps
}

// chooseMends picks the latest verdicts whose mends can all be applied. Two that write one thing would undo each
// other, so they become one: the latest, with what the earlier one's text adds to it.
func chooseMends(open []*finding.Verdict) []*finding.Verdict {
	var chosen []*finding.Verdict
	mended := 0 // A loss counts if it adds a command or lengthens a text, since AWS limits a policy's size.
	for _, v := range slices.Backward(open) {
		if v.Mend == nil {
			continue
		}
		i := slices.IndexFunc(chosen, func(later *finding.Verdict) bool { return writeOneThing(v.Mend, later.Mend) })
		switch {
		case i < 0 && mended < maxMends:
			chosen = append(chosen, v)
			mended++
		case i >= 0 && givesBackMore(v.Mend.Undo, chosen[i].Mend.Undo):
			chosen[i] = v
		case i >= 0 && mended < maxMends:
			if both := withEarlier(chosen[i], v.Mend.Undo); both != chosen[i] {
				chosen[i] = both
				mended++
			}
		}
	}
	slices.Reverse(chosen)
	return chosen
}

func writeOneThing(a, b *finding.Mend) bool {
	if a.Undo != nil && b.Undo != nil {
		return a.Undo.Holder.Key() == b.Undo.Holder.Key() && a.Undo.Grant.Key() == b.Undo.Grant.Key()
	}
	return a.Entrant != nil && b.Entrant != nil || a.Command != "" && b.Command != ""
}

func givesBackMore(earlier, later *finding.Undo) bool {
	if earlier == nil {
		return false
	}
	earlierText, laterText := policy.Read(earlier.Text), policy.Read(later.Text)
	return earlierText != nil && laterText != nil && !policy.Compare(laterText, earlierText).Any()
}

// withEarlier adds an earlier mend's statements to a later one's, where both do no more than write a text.
func withEarlier(later *finding.Verdict, earlier *finding.Undo) *finding.Verdict {
	writesText := func(u *finding.Undo) bool {
		return u != nil && u.Text != "" && u.Version == "" && u.Deleted == "" && !u.BringsBack
	}
	if !writesText(earlier) || !writesText(later.Mend.Undo) || later.Grant.Type() == fact.Statement {
		return later
	}
	text := policy.Read(later.Mend.Undo.Text)
	missing := policy.Dropped(policy.Read(earlier.Text), text)
	if len(missing) == 0 {
		return later
	}
	both, undo := *later, *later.Mend.Undo
	undo.Text, undo.Full = finding.DocumentOf(text.With(missing)), undo.Full || earlier.Full
	both.Mend = &finding.Mend{Undo: &undo}
	return &both
}
