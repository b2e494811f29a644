package notice

import (
	"fmt"
	"strings"

	"holdfast/internal/core/finding"
)

// Bulletin is a message for people that is no alert: a daily summary, or a post about changes that cannot wait for one.
// The JSON tags are the stored format.
type Bulletin struct {
	Title string `json:"title"`
	Parts []Part `json:"parts"`
}

// Part is one list in a bulletin, the most important first. Total also counts the entries that were left out, and
// Pointer is the command that lists them all.
type Part struct {
	Title   string  `json:"title"`
	Entries []Entry `json:"entries"`
	Total   int     `json:"total"`
	Pointer string  `json:"pointer"`
}

// Entry is one deploy, finding or caller. Advice is set where something should be done at once.
type Entry struct {
	Heading string    `json:"heading"`
	Lines   []string  `json:"lines,omitempty"`
	Advice  []Section `json:"advice,omitempty"`
}

// Closing is the line under a part of which some number of entries are shown.
func (p Part) Closing(shown int) string {
	if shown < p.Total {
		return fmt.Sprintf("And %d more. %s", p.Total-shown, p.Pointer)
	}
	return p.Pointer
}

// Text is the entry without its advice. Only the heading starts with text that may be a log's.
func (e Entry) Text() string {
	return strings.TrimSuffix(finding.OneLine(e.Heading)+"\n"+lines("  - ", e.Lines), "\n")
}

// Letter is the bulletin as plain text, for email.
func (b *Bulletin) Letter() string {
	paragraphs := []string{b.Title}
	for _, part := range b.Parts {
		paragraphs = append(paragraphs, part.Title+":")
		for _, entry := range part.Entries {
			paragraphs = append(paragraphs, entry.Text())
			for _, section := range entry.Advice {
				paragraphs = append(paragraphs, finding.OneLine(section.Title)+":\n"+section.Text())
			}
		}
		paragraphs = append(paragraphs, part.Closing(len(part.Entries)))
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

// Mends is the section that puts back all that a change took, as a finding's would.
func Mends(c *finding.RunChange) Section {
	f := &finding.Finding{Account: c.Account, AccountName: c.AccountName, Cluster: c.Cluster}
	for _, row := range c.Lost {
		if row.Command != "" || len(row.Steps) > 0 {
			f.Losses = append(f.Losses, finding.Loss{Command: row.Command, Steps: row.Steps})
		}
	}
	return Of(f, len(f.Losses)).Command
}
