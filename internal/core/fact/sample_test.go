package fact

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Two instances of ingest each see a part of a flood in some order, and store what their own samples do not spare.
func TestASampleIsTheSameFromWhatWasNotSpared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.SliceOfN(rapid.IntRange(0, 2400), 30, 300).Draw(t, "seconds")
		var all, stored []*Fact
		var instances [2]Sample
		for i, second := range seconds {
			f := &Fact{ID: fmt.Sprint(i), Time: time.Unix(int64(second), 0)}
			all = append(all, f)
			instance := &instances[rapid.IntRange(0, 1).Draw(t, "instance")]
			if !instance.Spares(f) {
				stored, *instance = append(stored, f), instance.With(f)
			}
		}
		var fromStored, want Sample
		for _, f := range stored {
			fromStored = fromStored.With(f)
		}
		all = Merge(all)
		for i, f := range all {
			if i < keptInFull || !sameMinute(all[i-1], f) {
				want = append(want, f)
			}
		}
		if !slices.Equal(fromStored.Ends(), want.Ends()) {
			t.Fatalf("got %d denials that are not the %d of the whole flood", len(fromStored.Ends()), len(want.Ends()))
		}
	})
}
