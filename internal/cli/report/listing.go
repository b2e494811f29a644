package report

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Listing is what `holdfast changes` prints: every run's losses and gains in a window, in order of time. Its JSON is a
// public contract.
type Listing struct {
	Schema  int                 `json:"schema"`
	Since   time.Time           `json:"since"`
	Until   time.Time           `json:"until"`
	Changes []finding.RunChange `json:"changes"`
	// Net is set where a holder was given. A resource has one for each region that it is in.
	Net   []NetDifference `json:"net,omitempty"`
	Notes []string        `json:"notes,omitempty"`
}

// NetDifference is what a holder could do when the window began and not when it ended, and the reverse.
type NetDifference struct {
	Account string           `json:"account"`
	Holder  fact.Holder      `json:"holder"`
	Lost    []finding.Access `json:"lost"`
	Gained  []finding.Access `json:"gained"`
}

// ListingFormats lists the names that WriteListing accepts.
func ListingFormats() []string { return []string{"text", "json", "markdown"} }

// WriteListing prints a listing in one of the ListingFormats. No format leaves out a run, a loss or a gain.
func WriteListing(w io.Writer, format string, l *Listing, options Options) error {
	var err error
	switch format {
	case "text":
		_, err = io.WriteString(w, l.asText(options))
	case "json":
		err = l.writeJSON(w)
	case "markdown":
		_, err = io.WriteString(w, l.asMarkdown())
	default:
		return fmt.Errorf("no format %q: use one of %s", format, strings.Join(ListingFormats(), ", "))
	}
	if err != nil {
		return fmt.Errorf("write the changes: %w", err)
	}
	return nil
}

func (l *Listing) window() string {
	return "from " + finding.Stamp(l.Since) + " to " + finding.Stamp(finding.Later(l.Since, l.Until))
}

func (l *Listing) title() string {
	return quantity(len(l.Changes), "run") + " changed access " + l.window()
}

func (n NetDifference) title() string { return fmt.Sprintf("Net, for %s in %s", n.Holder, n.Account) }

// sentences has every action and resource, since the net difference is the answer that was asked for.
func (n NetDifference) sentences() []string {
	var all []string
	for _, row := range n.Lost {
		all = append(all, row.LostInFull()+".")
	}
	for _, row := range n.Gained {
		all = append(all, row.GainedInFull()+".")
	}
	if len(all) == 0 {
		return []string{"No difference is known."}
	}
	return all
}

func layOutWhole(c *finding.RunChange) *change {
	whole := layOut(c, len(c.Lost))
	whole.Gains, whole.MoreGains = c.Gained, ""
	return whole
}

// asText leaves each change's fix and evidence to the Full level of detail.
func (l *Listing) asText(options Options) string {
	t := newTerminal(options)
	t.paragraph("", bold, l.title()+".")
	t.line("")
	for i := range l.Changes {
		c := layOutWhole(&l.Changes[i])
		if options.Detail == Full {
			t.change(i+1, c)
		} else {
			t.changeWithCommand(i+1, c)
			t.line("")
		}
	}
	for _, note := range l.Notes {
		t.paragraph("", yellow, note)
	}
	for _, net := range l.Net {
		t.rule(bold, net.title(), "")
		for _, sentence := range net.sentences() {
			t.paragraph("", plain, sentence)
		}
	}
	return t.out.String()
}

func (l *Listing) asMarkdown() string {
	t := &ticket{}
	t.heading(1, "Holdfast: "+l.title())
	for i := range l.Changes {
		t.change(i+1, layOutWhole(&l.Changes[i]))
	}
	t.list(2, "Notes", l.Notes, len(l.Notes))
	for _, net := range l.Net {
		sentences := net.sentences()
		t.list(2, net.title(), sentences, len(sentences))
	}
	return strings.Join(t.blocks, "\n\n") + "\n"
}

func (l *Listing) writeJSON(w io.Writer) error {
	var text bytes.Buffer
	if err := encode(&text, l, ""); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	writePrintable(out, text.Bytes())
	return out.Flush()
}
