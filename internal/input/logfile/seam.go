package logfile

import (
	"bytes"
	"regexp"
	"unicode"
)

// seam is the text from the last byte of one object to the first byte of the next. Where there is no line break in it,
// the same text is common inside records too, so the next object's first name is a part of it.
//
// A search stops at each byte that is like the first one sought, and a record has dozens of closing braces. So a seam
// is sought from its first line break or capital letter, which are rarer, and what comes before that is then compared.
type seam struct{ before, sought []byte }

var seamPattern = regexp.MustCompile(`^\}(,?\r?\n\s{0,64}\{|[ ,]{0,2}\{ ?"[^"]{1,64}")`)

// learn takes the seam that a text starts with. If there is none, the seam is empty.
func (s *seam) learn(text []byte) {
	whole := bytes.Clone(seamPattern.Find(text))
	isRare := func(c rune) bool { return c == '\n' || unicode.IsUpper(c) }
	rare := max(0, bytes.IndexFunc(whole, isRare))
	s.before, s.sought = whole[:rare], whole[rare:]
}

// indexIn is bytes.Index for the seam.
func (s *seam) indexIn(text []byte) int {
	for from := 0; ; {
		n := bytes.Index(text[from:], s.sought)
		if n < 0 {
			return -1
		}
		at := from + n
		if bytes.HasSuffix(text[:at], s.before) {
			return at - len(s.before)
		}
		from = at + 1
	}
}
