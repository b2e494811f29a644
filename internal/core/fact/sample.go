package fact

import (
	"slices"
	"time"
)

// SampleSize is how many of the first, and of the last, denials of one action are read. The rest of a flood says
// nothing new, so counts past twice this are reported as "at least".
const SampleSize = 20

// Sample is what is kept of the denials of one action to one subject, in order: the first forty, and after those the
// first of each of the latest twenty minutes that had any. It is the same in whatever order they come, and from any
// part of them that has those. So the deployment need not store the rest of a flood, and still agrees with a scan.
type Sample []*Fact

const keptInFull = 2 * SampleSize

func sameMinute(a, b *Fact) bool {
	return a.Time.Truncate(time.Minute).Equal(b.Time.Truncate(time.Minute))
}

// Spares reports whether the sample shows that a denial belongs in no sample, whatever others there are.
func (s Sample) Spares(f *Fact) bool {
	at, _ := slices.BinarySearchFunc(s, f, Compare)
	return at >= keptInFull && sameMinute(s[at-1], f)
}

// With returns the sample with one more denial. It may change the sample in place.
func (s Sample) With(f *Fact) Sample {
	at, held := slices.BinarySearchFunc(s, f, Compare)
	if held || s.Spares(f) {
		return s
	}
	s = slices.Insert(s, at, f)
	// The new one may have pushed another out of the first forty, or come before the first of a minute.
	if next := max(at+1, keptInFull); next < len(s) && sameMinute(s[next-1], s[next]) {
		s = slices.Delete(s, next, next+1)
	}
	if len(s) > keptInFull+SampleSize {
		s = slices.Delete(s, keptInFull, keptInFull+1)
	}
	return s
}

// Ends returns the first and the last twenty, which are what the rules read.
func (s Sample) Ends() []*Fact {
	if len(s) <= keptInFull {
		return s
	}
	return slices.Concat(s[:SampleSize], s[len(s)-SampleSize:])
}

// Samples holds one subject's samples, by what was refused.
type Samples map[string]Sample

// Add puts denials in their samples. Of two copies of one, the first stays.
func (s Samples) Add(denials ...*Fact) {
	for _, f := range denials {
		refused := f.Refused()
		s[refused] = s[refused].With(f)
	}
}

// Ends returns the ends of every sample, in order.
func (s Samples) Ends() []*Fact {
	var ends [][]*Fact
	for _, sample := range s {
		ends = append(ends, sample.Ends())
	}
	return Merge(ends...)
}
