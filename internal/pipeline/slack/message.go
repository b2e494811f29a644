package slack

import (
	"fmt"
	"strings"

	"holdfast/internal/core/finding"
)

// Slack's limits, in characters. They are held to in bytes, which is stricter.
const (
	maxHeader  = 150
	maxSection = 3000
	maxPieces  = 6 // sections that one text may take
)

// Message is what is posted. Text is what a notification shows.
type Message struct {
	Text   string  `json:"text"`
	Blocks []Block `json:"blocks,omitempty"`
}

// Block is a header or a section.
type Block struct {
	Type string `json:"type"`
	Text Text   `json:"text"`
}

// Text is a text object. Verbatim stops Slack from finding mentions and links in it.
type Text struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

var escape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// pieces escapes text and cuts it into parts of at most a size, at line breaks where it can.
// It stops soon after the most parts that are ever shown.
func pieces(text string, size int) []string {
	var parts []string
	part, lastBreak := "", 0
	for _, r := range finding.Printable(finding.Clip(text, maxPieces*size+size)) {
		next := escape(string(r))
		for len(part)+len(next) > size {
			cut := len(part)
			if lastBreak > size/2 {
				cut = lastBreak
			}
			parts, part, lastBreak = append(parts, part[:cut]), part[cut:], 0
		}
		if part += next; r == '\n' {
			lastBreak = len(part)
		}
	}
	return append(parts, part)
}

func (m *Message) header(text string) {
	m.Blocks = append(m.Blocks, Block{"header", Text{Type: "plain_text", Text: pieces(finding.OneLine(text), maxHeader)[0]}})
}

// say adds up to two sections of plain text, in which nothing is markup.
func (m *Message) say(text string) {
	parts := pieces(text, maxSection-4)
	if len(parts) > 2 {
		parts = []string{parts[0], parts[1] + " ..."}
	}
	for _, part := range parts {
		if strings.TrimSpace(part) != "" {
			m.Blocks = append(m.Blocks, Block{"section", Text{Type: "plain_text", Text: part}})
		}
	}
}

// code adds a label and preformatted text, if the text fits some number of sections. It never shows part of it: half a
// command is worse than none. A fence inside the text would end the block, so such text is not shown either.
func (m *Message) code(label, text string, sections int) bool {
	parts := pieces(text, maxSection-len(label)-16)
	if len(parts) > sections || strings.Contains(text, "``") {
		return false
	}
	for i, part := range parts {
		if part = "```\n" + part + "\n```"; i == 0 {
			part = "*" + label + "*\n" + part
		}
		m.Blocks = append(m.Blocks, Block{"section", Text{Type: "mrkdwn", Text: part, Verbatim: true}})
	}
	return true
}

func notice(text string) Message { return Message{Text: pieces(finding.OneLine(text), 500)[0]} }

// Alert is a finding's own message.
func Alert(f *finding.Finding) Message {
	const listed = 8
	m := notice(f.Title() + ": " + f.Summary)
	m.header(f.Title())
	m.say(finding.OneLine(f.Summary))
	if closing := closing(f); closing != "" {
		m.say(closing)
	}
	lines, commands := []string{"Who: " + string(f.Tool) + " as " + f.Actor}, []string{}
	if f.Actor == "" {
		lines[0] = "Who: not known"
	}
	if f.Owner != "" {
		lines = append(lines, "Owner: "+f.Owner)
	}
	if f.Impact.Denied > 0 {
		lines = append(lines, "Impact: "+f.Impact.String()+": "+finding.List(f.Impact.Actions, 5))
	}
	for _, l := range f.Losses[:min(listed, len(f.Losses))] {
		if lines = append(lines, "Lost: "+string(l.Holder)+": "+l.Detail()); l.Command != "" {
			commands = append(commands, l.Command)
		}
	}
	if more := len(f.Losses) + f.MoreLosses - listed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	for _, r := range f.Restores[:min(listed, len(f.Restores))] {
		lines = append(lines, "Restore: "+r.String())
	}
	for i := range lines {
		lines[i] = finding.OneLine(lines[i])
	}
	m.say(strings.Join(lines, "\n"))
	m.say("Cause (" + string(f.Confidence) + "): " + f.Cause)
	if !m.code("Fix", f.Fix, maxPieces) {
		m.say("Fix: " + f.Fix)
	}
	if len(commands) > 0 && !m.code("To mend it now", strings.Join(commands, "\n"), 1) {
		m.say("The commands that mend it do not fit here.")
	}
	m.say(fmt.Sprintf("Revision %d. All of it: holdfast findings %s", f.Revision, f.ID))
	return m
}

func closing(f *finding.Finding) string {
	switch f.Status {
	case finding.Withdrawn:
		return f.Withdrawal()
	case finding.Dismissed:
		return finding.OneLine("Dismissed by " + f.Dismissal.By + ": " + f.Dismissal.Reason)
	default:
		return ""
	}
}

// Update is the short note, in a finding's thread, that it has changed.
func Update(f *finding.Finding) Message {
	text := fmt.Sprintf("Now %s, %s. %s %s", f.Status, f.Severity, closing(f), f.Summary)
	m := notice(text)
	if len(f.Restores) > 0 {
		text += " Restore: " + f.Restores[0].String()
	}
	m.say(finding.OneLine(text))
	return m
}

// Digest tells of many findings in a line for each group.
func Digest(total int, groups []string) Message {
	const listed = 20
	title := finding.Count(total, "more finding") + ", held back to spare this channel"
	m := notice(title)
	m.header(title)
	for _, line := range groups[:min(listed, len(groups))] {
		m.say(finding.OneLine(line))
	}
	if len(groups) > listed {
		m.say("And " + finding.Count(len(groups)-listed, "more group") + ".")
	}
	m.say("All are stored. To list them: holdfast findings")
	return m
}
