package kubeaudit

import (
	"bytes"
	"hash/maphash"
	"time"
)

// Sieve picks the lines of a log that are worth parsing. Most of a log is reads that were allowed, and all but the
// first of a day's reads of one sort say nothing new. The zero value is ready, and it is not safe for concurrent use.
type Sieve struct {
	hash     maphash.Hash
	earliest map[sort]time.Time
}

type sort struct {
	log  Log
	day  time.Time
	read uint64
}

// MayMatter reports whether Parse can find a new fact in a line. The verb is empty, and the time zero, if not known.
func (s *Sieve) MayMatter(log Log, verb string, when time.Time, line []byte) bool {
	if verb != "get" && verb != "list" && verb != "watch" {
		return true
	}
	_, reason, isAllowed := bytes.Cut(line, []byte(allowedBy))
	if isRefused := mayBeRefusal(line); isRefused || !isAllowed {
		return isRefused
	}
	read, isKnown := s.digest(verb, line, reason)
	if !isKnown || when.IsZero() {
		return true
	}
	key := sort{log, when.UTC().Truncate(day), read}
	if earliest, isRepeat := s.earliest[key]; isRepeat && earliest.Before(when) {
		return false
	}
	if s.earliest == nil {
		s.earliest = map[sort]time.Time{}
	}
	s.earliest[key] = when
	return true
}

// digest sums up the parts of an allowed read that its fact's id is made of. It reports false unless the line is as the
// API server writes it.
func (s *Sieve) digest(verb string, line, reason []byte) (uint64, bool) {
	reason, _, _ = bytes.Cut(reason, []byte("}"))
	object := between(line, `"objectRef":{`, "}")
	user, resource := between(line, `"user":{"username":"`, `"`), between(object, `"resource":"`, `"`)
	parts := [][]byte{
		reason, user, resource, between(line, `"impersonatedUser":{"username":"`, `"`),
		between(line, `"canonicalArn":["`, `"`),
		between(object, `"apiGroup":"`, `"`), between(object, `"subresource":"`, `"`),
	}
	s.hash.Reset()
	s.hash.WriteString(verb)
	for _, part := range parts {
		s.hash.WriteByte(0)
		s.hash.Write(part)
	}
	return s.hash.Sum64(), len(user) > 0 && len(resource) > 0
}

// between is the text from the first opening to the next closing. It is empty if there is no opening.
func between(text []byte, opening, closing string) []byte {
	_, rest, _ := bytes.Cut(text, []byte(opening))
	inner, _, _ := bytes.Cut(rest, []byte(closing))
	return inner
}

// mayBeRefusal looks for the words without which a refusal cannot be written, unless a letter of one is escaped.
// An ampersand in a URI is escaped too, and is no letter.
func mayBeRefusal(line []byte) bool {
	has := func(word string) bool { return bytes.Contains(line, []byte(word)) }
	hasEscapedLetter := has(`\u`) && bytes.Count(line, []byte(`\u`)) > bytes.Count(line, []byte(`\u0026`))
	return has("forbid") || has("cannot") || has("Unauthorized") || has(`:401`) || hasEscapedLetter
}
