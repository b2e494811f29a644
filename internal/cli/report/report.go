// Package report writes findings for people and for programs. Every string in a report may come from a log, so each
// format keeps it from becoming markup, a link or a terminal command.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"holdfast/internal/core/finding"
)

// Options says what the terminal can show. Only the text format reads it. The zero value suits a pipe.
type Options struct {
	Color bool
	Width int // columns; 0 where the output is not a terminal
}

// Formats lists the names that Write accepts.
func Formats() []string { return []string{"text", "json", "html", "markdown"} }

// Write prints a report in one of the Formats, with its findings in the order given. A report with a zero Read and
// no Coverage is taken to come from the table, and says nothing about its input.
func Write(w io.Writer, format string, r *finding.Report, options Options) error {
	var out string
	var err error
	switch format {
	case "text":
		out = asText(r, options)
	case "json":
		out, err = asJSON(*r)
	case "html":
		out, err = asHTML(r)
	case "markdown":
		out = asMarkdown(r)
	default:
		return fmt.Errorf("no report format %q: use one of %s", format, strings.Join(Formats(), ", "))
	}
	if err == nil {
		_, err = io.WriteString(w, out)
	}
	if err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

// asJSON also escapes what encoding/json lets through to a terminal: C1 and bidi controls. A parser sees no change.
func asJSON(r finding.Report) (string, error) {
	if r.Findings == nil {
		r.Findings = []finding.Finding{}
	}
	var raw bytes.Buffer
	encoder := json.NewEncoder(&raw)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return "", err
	}
	var out strings.Builder
	for _, c := range raw.String() {
		if c == '\n' || unicode.IsGraphic(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String(), nil
}
