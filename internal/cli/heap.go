package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// limitGarbage is called once the logs have been read. Their facts stay in memory while they are judged, and Go's
// default lets the heap grow to twice what is live. Where that is large, it trades some CPU time for a lower peak.
func limitGarbage() {
	const largeHeap, gcPercent = 128 << 20, 20
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	if memory.HeapAlloc > largeHeap && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
