package notice

import (
	"strings"

	"holdfast/internal/core/finding"
)

// letterItems is how many losses, restores and records a letter lists, which is all that an alert has.
const letterItems = 50

// Letter is a finding as plain text, for email. Only a block of a section can span lines.
func Letter(f *finding.Finding) string {
	n := Of(f, letterItems)
	opening := append([]string{n.Title, n.Broken, "Who: " + n.Who}, n.Remarks...)
	paragraphs := []string{lines("", opening)}
	for _, section := range n.Sections() {
		paragraphs = append(paragraphs, finding.OneLine(section.Title)+":\n"+section.Text())
	}
	var facts, links []string
	for _, fact := range n.Facts {
		facts = append(facts, fact.Name+": "+fact.Value)
	}
	for _, link := range n.Links {
		links = append(links, link.Label+": "+link.URL)
	}
	lists := []struct {
		title string
		items []string
	}{
		{"Lost", n.LossLines()},
		{"Automatic restore", n.RestoreLines(letterItems)},
		{"Evidence", n.EvidenceLines(letterItems)},
		{"Links", links},
	}
	for _, list := range lists {
		if len(list.items) > 0 {
			paragraphs = append(paragraphs, list.title+":\n"+lines("  ", list.items))
		}
	}
	facts = append(facts, "All of it: holdfast findings "+f.ID)
	return strings.Join(append(paragraphs, lines("", facts)), "\n\n") + "\n"
}

// lines gives each text one line, whatever it holds.
func lines(indent string, texts []string) string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = indent + finding.OneLine(text)
	}
	return strings.Join(safe, "\n")
}

// Text writes the steps as plain text. A block has no indent, ready to paste, and an empty line sets it off.
func (s Section) Text() string {
	var out []string
	for i, step := range s.Steps {
		if i > 0 && (step.IsBlock() || s.Steps[i-1].IsBlock()) {
			out = append(out, "")
		}
		if step.IsBlock() {
			out = append(out, finding.Printable(step.Text))
		} else {
			out = append(out, finding.OneLine(step.Paragraph()))
		}
	}
	return strings.Join(out, "\n")
}
