// Package report writes findings for people and for programs.
package report

import (
	"encoding/json"
	"fmt"
	"io"

	"holdfast/internal/finding"
)

// Options says what the terminal can show.
type Options struct {
	Color bool
	Width int // columns; 0 where the output is not a terminal
}

// Formats lists the names that Write accepts.
func Formats() []string { return []string{"text", "json"} }

// Write prints a report in one of the Formats.
func Write(w io.Writer, format string, r *finding.Report, _ Options) error {
	if format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	for i := range r.Findings {
		if _, err := fmt.Fprintln(w, r.Findings[i].Text()); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintf(w, "%s in %s.\n", finding.Count(len(r.Findings), "finding"), finding.Count(r.Read.Records, "record"))
	return err
}
