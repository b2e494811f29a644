// Package notice lays a finding out for a person who has ten seconds. Slack, email, PagerDuty and every report show the
// same parts in the same order: what is broken, who did it, the command, the lasting fix, and then the reasoning and
// the evidence. They differ only in markup, and in how much they have room for.
//
// Any text here but a Link may come from a log, and is not yet escaped.
package notice

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
)

// Notice is one finding, with its fields in the order in which they are shown.
type Notice struct {
	// Title gives the severity, the kind, the status and the account.
	Title string
	// Broken says in one sentence what no longer works.
	Broken string
	// Who says who made the change, or that this is not known.
	Who string
	// Remarks say why nothing may need doing: the finding is muted, dismissed or withdrawn, or has been restored.
	Remarks []string
	// Command mends the Losses that last. Fix keeps the loss from coming back, and repeats no step of Command. Why is
	// the reasoning, and ends with a document's diff if there is one. Each may be empty.
	Command, Fix, Why Section
	// Losses are the first few, those that last first, and MoreLosses counts the rest.
	Losses     []finding.Loss
	MoreLosses int
	Facts      []Fact
	Links      []Link
	// Finding has the restores and the evidence. Read it in place of the finding that was given to Of: in this one, a
	// loss that has just been restored is over.
	Finding *finding.Finding
}

// Section is some steps under a heading.
type Section struct {
	Title string
	Steps finding.Steps
}

// Fact is a label with its value.
type Fact struct{ Name, Value string }

// Of lays out a finding, with at most some number of its losses and their commands.
func Of(given *finding.Finding, maxLosses int) *Notice {
	f, restored := afterRestores(given)
	lasting, mended := f.LastingLosses()
	losses := slices.Concat(lasting, mended)
	listed := losses[:min(maxLosses, len(losses))]
	mends := mendSteps(listed).Distinct(nil)
	// A step that a restore has made needless is left out of the fix too.
	fix := f.FixAsSteps().Distinct(slices.Concat(mends, mendSteps(restored)))
	return &Notice{
		Title:      f.Title(),
		Broken:     f.Summary,
		Who:        who(f),
		Remarks:    remarks(f, restored),
		Command:    Section{commandTitle(f, mends, listed), mends.JoinCommands()},
		Fix:        Section{"Lasting fix" + prefixed(", in ", place(f, fix)), fix},
		Why:        Section{"Why (" + string(f.Confidence) + ")", f.CauseAsSteps()},
		Losses:     listed,
		MoreLosses: len(losses) - len(listed) + f.MoreLosses,
		Facts:      facts(f),
		Links:      links(f, losses),
		Finding:    f,
	}
}

// Sections lists the command, the fix and the reasoning, without those that are empty.
func (n *Notice) Sections() []Section {
	return slices.DeleteFunc([]Section{n.Command, n.Fix, n.Why}, func(s Section) bool { return len(s.Steps) == 0 })
}

// LossTitle heads the list of losses.
func (n *Notice) LossTitle() string {
	if n.Finding.Kind == finding.Hazard {
		return "At risk"
	}
	return "Lost"
}

// Headline is the finding in one line, for a subject or a phone's notification.
func (n *Notice) Headline() string {
	return fmt.Sprintf("%s, %s: %s", n.Finding.Severity, n.Finding.Status, n.Broken)
}

// mendSteps lists the steps that mend some losses. What is only said after a loss's last block goes to the end, so that
// the commands of many losses make one block, with one note below it.
func mendSteps(losses []finding.Loss) finding.Steps {
	var steps, afterwords finding.Steps
	for _, loss := range losses {
		own := loss.MendAsSteps()
		end := len(own)
		for i, step := range own {
			if step.IsBlock() {
				end = i + 1
			}
		}
		steps, afterwords = append(steps, own[:end]...), append(afterwords, own[end:]...)
	}
	return append(steps, afterwords...)
}

// commandTitle says where the commands are to be run, and whether they leave some losses unmended.
func commandTitle(f *finding.Finding, mends finding.Steps, listed []finding.Loss) string {
	title := "To mend it" + prefixed(", run in ", place(f, mends))
	switch shown, all := countCommands(listed), countCommands(f.Losses); {
	case f.MoreLosses > 0:
		return title + " (only for the losses listed)"
	case all > shown:
		return fmt.Sprintf("%s (%d of %d commands)", title, shown, all)
	default:
		return title
	}
}

func countCommands(losses []finding.Loss) int {
	commands := map[string]bool{}
	for _, loss := range losses {
		if loss.Command != "" {
			commands[loss.Command] = true
		}
	}
	return len(commands)
}

// place names where the commands among some steps act, and is empty if there are none or that is not known. A kubectl
// command for a finding with no cluster is for the cluster that runs the tool, which may be in any account.
func place(f *finding.Finding, steps finding.Steps) string {
	var places []string
	for _, step := range steps {
		switch {
		case step.Kind != finding.CommandStep:
		case step.InManagementAccount:
			places = append(places, "the management account")
		case !strings.Contains(step.Text, "kubectl "):
			places = append(places, prefixed("account ", f.Where()))
		case f.Cluster.Name != "":
			places = append(places, "the cluster "+f.Cluster.Name+prefixed(" of account ", f.Where()))
		}
	}
	places = distinct(places)
	return finding.List(places, len(places))
}

// prefixed is empty if the text is.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
