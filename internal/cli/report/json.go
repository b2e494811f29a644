package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"holdfast/internal/core/finding"
)

// writeJSON writes the findings one at a time, since a report's text can be larger than all the facts behind it.
func writeJSON(w io.Writer, r finding.Report) error {
	findings := r.Findings
	r.Findings = []finding.Finding{}
	var frame, one bytes.Buffer
	if err := encode(&frame, r, ""); err != nil {
		return err
	}
	// Only numbers come before the findings, so the first match is the field itself.
	const opening = `"findings": [`
	before, after, _ := bytes.Cut(frame.Bytes(), []byte(opening))

	out := bufio.NewWriter(w)
	writePrintable(out, before)
	writePrintable(out, []byte(opening))
	for i := range findings {
		one.Reset()
		if i > 0 {
			one.WriteString(",")
		}
		one.WriteString("\n    ")
		if err := encode(&one, &findings[i], "    "); err != nil {
			return err
		}
		writePrintable(out, bytes.TrimSuffix(one.Bytes(), []byte("\n")))
	}
	if len(findings) > 0 {
		writePrintable(out, []byte("\n  "))
	}
	writePrintable(out, after)
	return out.Flush()
}

func encode(w io.Writer, value any, prefix string) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent(prefix, "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// writePrintable escapes what encoding/json lets through to a terminal: C1 and bidi controls. A parser sees no change.
// A failed write shows when the writer is flushed.
func writePrintable(out *bufio.Writer, text []byte) {
	isHidden := func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }
	for {
		i := bytes.IndexFunc(text, isHidden)
		if i < 0 {
			_, _ = out.Write(text)
			return
		}
		_, _ = out.Write(text[:i])
		c, size := utf8.DecodeRune(text[i:])
		for _, unit := range utf16.AppendRune(nil, c) {
			_, _ = fmt.Fprintf(out, `\u%04x`, unit)
		}
		text = text[i+size:]
	}
}
