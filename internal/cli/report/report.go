// Package report writes findings for people and for programs. Every string in a report may come from a log, so each
// format keeps it from becoming markup, a link or a terminal command.
package report

import (
	"fmt"
	"io"
	"strings"

	"holdfast/internal/core/finding"
)

// Options says what the terminal can show. Only the text format reads it. The zero value suits a pipe.
type Options struct {
	Color  bool
	Width  int // columns; 0 where the output is not a terminal
	Detail Detail
}

// Detail is how much of its findings the text format shows.
type Detail int

// The levels of detail.
const (
	// Automatic is Brief for a scan with more than a few findings and changes in a terminal, and otherwise Full.
	Automatic Detail = iota
	// Brief is a sentence for each of the worst findings and changes, the command for the first, and a count of the rest.
	Brief
	Full
)

// fewFindings is how many findings and changes a terminal shows in full without being asked.
const fewFindings = 3

func (o Options) isBrief(r *finding.Report) bool {
	overfillsScreen := o.Width > 0 && isScan(r) && len(r.Findings)+len(r.Changes) > fewFindings
	return o.Detail == Brief || o.Detail == Automatic && overfillsScreen
}

// Formats lists the names that Write accepts.
func Formats() []string { return []string{"text", "json", "html", "markdown"} }

// Write prints a report in one of the Formats, with its findings in the order given. A report with a zero Read and
// no Coverage is taken to come from the table, and says nothing about its input.
func Write(w io.Writer, format string, r *finding.Report, options Options) error {
	var err error
	switch format {
	case "text":
		_, err = io.WriteString(w, asText(r, options))
	case "json":
		err = writeJSON(w, *r)
	case "html":
		err = writeHTML(w, r)
	case "markdown":
		_, err = io.WriteString(w, asMarkdown(r))
	default:
		return fmt.Errorf("no report format %q: use one of %s", format, strings.Join(Formats(), ", "))
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
