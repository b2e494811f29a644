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

// writeJSON writes the findings and the changes one at a time, since a report's text can be larger than all the facts
// behind it.
func writeJSON(w io.Writer, r finding.Report) error {
	findings, changes := r.Findings, r.Changes
	r.Findings, r.Changes = []finding.Finding{}, changes[:0] // a report from the table has no changes, and no such field
	var frame bytes.Buffer
	if err := encode(&frame, r, ""); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	rest, err := writeList(out, frame.Bytes(), "findings", findings)
	if err != nil {
		return err
	}
	rest, err = writeList(out, rest, "changes", changes)
	if err != nil {
		return err
	}
	writePrintable(out, rest)
	return out.Flush()
}

// writeList writes a frame up to the opening of an empty list, and then the list's items. It returns the rest of the
// frame. No text from a log comes before the two lists, so the first match is the field itself.
func writeList[T any](out *bufio.Writer, frame []byte, name string, items []T) ([]byte, error) {
	if len(items) == 0 {
		return frame, nil
	}
	opening := []byte(`"` + name + `": [`)
	before, after, _ := bytes.Cut(frame, opening)
	writePrintable(out, before)
	writePrintable(out, opening)
	var one bytes.Buffer
	for i := range items {
		one.Reset()
		if i > 0 {
			one.WriteString(",")
		}
		one.WriteString("\n    ")
		if err := encode(&one, &items[i], "    "); err != nil {
			return nil, err
		}
		writePrintable(out, bytes.TrimSuffix(one.Bytes(), []byte("\n")))
	}
	writePrintable(out, []byte("\n  "))
	return after, nil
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
