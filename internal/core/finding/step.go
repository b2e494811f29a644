package finding

import (
	"slices"
	"strings"
)

// StepKind says how a step is to be shown.
type StepKind string

// The kinds of step. Show a kind that you do not know as prose.
const (
	// ProseStep is one paragraph, with no line break. Words between backticks are our own inline code.
	ProseStep StepKind = "prose"
	// WarningStep is prose that must be read before the command that follows it is run.
	WarningStep StepKind = "warning"
	// CommandStep is a block to paste whole into a POSIX shell. It must never be cut, wrapped or joined to a warning's.
	CommandStep StepKind = "command"
	// CodeStep is a block to read or to paste into a file, such as a policy statement or a manifest.
	CodeStep StepKind = "code"
)

// Step is one part of a cause or a fix. Every line break in it is our own: text from a log never holds one.
type Step struct {
	Kind     StepKind `json:"kind"`
	Text     string   `json:"text"`
	Language string   `json:"language,omitempty"` // of code: json, yaml, hcl or diff
	// InManagementAccount marks a command that is for the organization's management account, and not the finding's.
	InManagementAccount bool `json:"in_management_account,omitempty"`
}

// IsBlock reports whether the step must be shown exactly as it is, in a fixed-width block.
func (s Step) IsBlock() bool { return s.Kind == CommandStep || s.Kind == CodeStep }

// Paragraph is the text of a step that is not a block, for an output with no other way to mark a warning.
func (s Step) Paragraph() string {
	if s.Kind == WarningStep {
		return "Warning: " + s.Text
	}
	return s.Text
}

// Steps is a cause, a fix or a mend, in the order in which it is to be read.
type Steps []Step

// String writes the steps as plain text. Blocks are indented, except YAML, whose indentation has meaning.
func (steps Steps) String() string {
	var lines []string
	for _, step := range steps {
		if !step.IsBlock() || step.Language == "yaml" {
			lines = append(lines, step.Paragraph())
			continue
		}
		for line := range strings.SplitSeq(step.Text, "\n") {
			lines = append(lines, "  "+line)
		}
	}
	return strings.Join(lines, "\n")
}

// AsProse makes a step of text that came without steps. Nothing tells its own line breaks and backticks from a log's,
// so it is one paragraph with both written out.
func AsProse(text string) Steps {
	if text == "" {
		return nil
	}
	return Steps{{Kind: ProseStep, Text: Inert(text)}}
}

// CauseAsSteps is the cause for a renderer, whether or not the finding has steps.
func (f *Finding) CauseAsSteps() Steps {
	if len(f.CauseSteps) > 0 {
		return f.CauseSteps
	}
	return AsProse(f.Cause)
}

// FixAsSteps is the fix for a renderer, whether or not the finding has steps.
func (f *Finding) FixAsSteps() Steps {
	if len(f.FixSteps) > 0 {
		return f.FixSteps
	}
	return AsProse(f.Fix)
}

// MendAsSteps is what mends the loss, for a renderer. A command of several lines that has no steps is only prose,
// since one of those lines may be a log's.
func (l Loss) MendAsSteps() Steps {
	switch {
	case len(l.Steps) > 0:
		return l.Steps
	case l.Command != "" && l.Command == OneLine(l.Command):
		return Steps{{Kind: CommandStep, Text: l.Command}}
	default:
		return AsProse(l.Command)
	}
}

// Distinct leaves out the steps that repeat an earlier one, or one that has been shown. A warning goes or stays with
// its command.
func (steps Steps) Distinct(shown Steps) Steps {
	seen := map[Step]bool{}
	for _, step := range shown {
		seen[step] = true
	}
	var kept Steps
	for i, step := range steps {
		repeats := seen[step]
		if step.Kind == WarningStep && i+1 < len(steps) {
			repeats = seen[steps[i+1]]
		}
		if !repeats {
			kept = append(kept, step)
		}
		seen[step] = true
	}
	return kept
}

// JoinCommands makes one block of commands that follow each other. A command that has a warning stays apart.
func (steps Steps) JoinCommands() Steps {
	var joined Steps
	for start := 0; start < len(steps); {
		warned := start > 0 && steps[start-1].Kind == WarningStep
		if steps[start].Kind != CommandStep || warned {
			joined = append(joined, steps[start])
			start++
			continue
		}
		var lines []string
		block := steps[start]
		for ; start < len(steps) && steps[start].runsWith(block); start++ {
			lines = append(lines, steps[start].Text)
		}
		block.Text = strings.Join(lines, "\n")
		joined = append(joined, block)
	}
	return joined
}

// runsWith reports whether the step is a command for the same account as another.
func (s Step) runsWith(command Step) bool {
	return s.Kind == CommandStep && s.InManagementAccount == command.InManagementAccount
}

// Within keeps the first steps that fit in a number of bytes, and says so if it leaves any out. It never cuts a block,
// and never keeps a command without the steps before it.
func (steps Steps) Within(limit int) Steps {
	for i, step := range steps {
		if len(step.Text) <= limit {
			limit -= len(step.Text)
			continue
		}
		kept := slices.Clone(steps[:i])
		if i > 0 && kept[i-1].Kind == WarningStep {
			kept = kept[:i-1] // its command is not shown
		}
		if i == 0 && !step.IsBlock() {
			step.Text = Clip(step.Text, limit)
			kept = append(kept, step)
		}
		return append(kept, Step{Kind: ProseStep, Text: "The rest is too long to show here."})
	}
	return steps
}
