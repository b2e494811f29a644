package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A scan keeps nearly all that it has read until it ends, and Go's default lets the heap grow to twice that. A lower
// percentage alone would have a small heap collected many times a second.
const (
	// gcPercent is how much garbage may pile up between two collections, as a share of the live heap.
	gcPercent = 30
	// leastGarbage is how much may pile up however small that heap is.
	leastGarbage = 40 << 20
)

// paceCollector holds the garbage collector to both limits, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		setPace(struct{}{})
	}
}

// setPace sets the percentage for the next collection, and arranges to be called again after it.
func setPace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64()))
	// Nothing points to the new object, so the next collection frees it and runs its cleanup.
	runtime.AddCleanup(new(*int), setPace, struct{}{})
}

func percentFor(live uint64) int {
	const smallestHeap = 4 << 20 // Go takes any smaller heap to be this large
	return int(max(gcPercent, 100*leastGarbage/max(live, smallestHeap)))
}
