package applog

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/input/timetext"
)

const (
	// maxEntry is the most of one entry that is read at once. CloudWatch Logs takes no longer event.
	maxEntry = 1 << 20
	// lookBack is how many earlier lines may hold the time of a refusal, as at the end of a stack trace.
	lookBack = 200
)

// Finder takes a log in pieces of any size, as a writer, and passes on each refusal in it.
type Finder struct {
	visit func(Refusal)
	found int
	// partial is the entry that the last piece left unfinished.
	partial []byte
	// earlier has the starts of the last entries, in a ring whose next place is entries % lookBack.
	earlier [lookBack][]byte
	entries int
}

// Reset starts on another log.
func (f *Finder) Reset(visit func(Refusal)) {
	f.visit, f.found, f.partial, f.entries = visit, 0, f.partial[:0], 0
}

// Write implements io.Writer, and never fails.
func (f *Finder) Write(piece []byte) (int, error) {
	for line := range bytes.Lines(piece) {
		f.partial = append(f.partial, line...)
		isWhole := bytes.HasSuffix(line, []byte("\n"))
		// A list of events can be all on one line.
		rest := f.partial
		for {
			entry, after, isList := bytes.Cut(rest, []byte("},{"))
			if !isList {
				break
			}
			f.read(entry)
			rest = after
		}
		if isWhole || len(rest) > maxEntry {
			f.read(rest)
			rest = nil
		}
		f.partial = append(f.partial[:0], rest...)
	}
	return len(piece), nil
}

// Close reads a last line that has no end, and gives the number of refusals in the log.
func (f *Finder) Close() int {
	f.read(f.partial)
	f.partial = f.partial[:0]
	return f.found
}

func (f *Finder) read(entry []byte) {
	if bytes.Contains(entry, []byte("not authorized to perform")) || bytes.Contains(entry, []byte("Access Denied")) {
		if refusal, isRefusal := Parse(string(entry)); isRefusal {
			refusal.Time = f.timeOf(entry)
			f.found++
			f.visit(refusal)
		}
	}
	const timeWithin = 256
	kept := &f.earlier[f.entries%lookBack]
	*kept = append((*kept)[:0], entry[:min(len(entry), timeWithin)]...)
	f.entries++
}

// timeOf is the first time in an entry or, if it has none, in the nearest one before it that has.
func (f *Finder) timeOf(entry []byte) timetext.Time {
	when, isFound := timeIn(entry)
	for back := 1; !isFound && back <= min(f.entries, lookBack); back++ {
		when, isFound = timeIn(f.earlier[(f.entries-back)%lookBack])
	}
	return when
}

// stamp matches a date with a time of day, or a count since 1970 that starts a line or follows a name for a time.
var stamp = regexp.MustCompile(`(\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?` +
	`(?:Z| UTC| ?[+-]\d\d:?\d\d)?)|` +
	`(?:^"?|\t|"(?i:@?timestamp|time|ts)": ?"?)(1\d{9}(?:\d{3}|\.\d+)?)\b`)

func timeIn(text []byte) (timetext.Time, bool) {
	match := stamp.FindSubmatch(text)
	if match == nil {
		return timetext.Time{}, false
	}
	spelled := string(slices.Concat(match[1], match[2]))
	when, err := timetext.Parse(strings.NewReplacer("/", "-", ",", ".").Replace(spelled))
	return when, err == nil
}
