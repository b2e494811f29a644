package advice

import (
	"fmt"
	"os"
	"strings"

	"holdfast/internal/core/finding"
)

// writer collects the steps of a cause, a fix or a mend. The text of a format is ours. Every argument is taken to be
// from a log, and is written with its line breaks, control characters and backticks spelled out.
type writer struct {
	steps finding.Steps
	// commands are those of the steps that a program may run without asking.
	commands []string
	// unsafe is set once quote has met a word that must not be pasted. No command is written after that.
	unsafe bool
}

// sentence fills in a format whose verbs are all %s.
func sentence(format string, args ...any) string {
	inert := make([]any, len(args))
	for i, arg := range args {
		inert[i] = finding.Inert(fmt.Sprint(arg))
	}
	return strings.TrimSpace(fmt.Sprintf(format, inert...))
}

// fill is sentence for a text from a table, whose places are named: $holder.
func fill(text string, values map[string]string) string {
	return strings.TrimSpace(os.Expand(text, func(name string) string {
		value, known := values[name]
		if !known {
			return "$" + name
		}
		return finding.Inert(value)
	}))
}

// say starts a paragraph.
func (w *writer) say(format string, args ...any) {
	w.steps = append(w.steps, finding.Step{Kind: finding.ProseStep, Text: sentence(format, args...)})
}

// also adds a sentence to the paragraph in hand, or starts one after a block.
func (w *writer) also(format string, args ...any) { w.extend(sentence(format, args...)) }

// extend is also for text that sentence or fill has made.
func (w *writer) extend(text string) {
	last := len(w.steps) - 1
	if last >= 0 && w.steps[last].Kind == finding.ProseStep {
		w.steps[last].Text += " " + text
		return
	}
	w.steps = append(w.steps, finding.Step{Kind: finding.ProseStep, Text: text})
}

// code adds a block whose values from a log have been through quote or printableJSON.
func (w *writer) code(language, text string) {
	w.steps = append(w.steps, finding.Step{Kind: finding.CodeStep, Language: language, Text: text})
}

// command adds a block to paste, whose words from a log have been through shell.
func (w *writer) command(text string) {
	if w.unsafe {
		w.refuse()
		return
	}
	w.steps = append(w.steps, finding.Step{Kind: finding.CommandStep, Text: text})
	w.commands = append(w.commands, text)
}

// managementCommand is command for one that must be run in the organization's management account.
func (w *writer) managementCommand(text string) {
	w.command(text)
	last := &w.steps[len(w.steps)-1]
	last.InManagementAccount = last.Kind == finding.CommandStep
}

// warn adds a warning about the command that comes next.
func (w *writer) warn(format string, args ...any) {
	if !w.unsafe {
		w.steps = append(w.steps, finding.Step{Kind: finding.WarningStep, Text: sentence(format, args...)})
	}
}

// irreversible adds a command that cannot be undone. It must follow a warning, and it is left to a person.
func (w *writer) irreversible(text string) {
	if w.unsafe {
		w.refuse()
		return
	}
	w.steps = append(w.steps, finding.Step{Kind: finding.CommandStep, Text: text})
}

func (w *writer) refuse() {
	w.say("No command is given, because a name in the log is not safe to paste into a shell.")
}
