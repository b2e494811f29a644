//go:build unix

package main

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
)

// A process's peak memory depends on when the collector happens to run, and differs by a tenth from one scan to the
// next. The live heap does not. So the scan collects whenever its heap has grown by a tenth, and logs what was left.
var (
	traceHeap = []string{"GOGC=10", "GODEBUG=gctrace=1"}
	// collection matches the heap's size in MiB as a collection starts, as it ends, and what it found to be live.
	collection = regexp.MustCompile(`\d+->\d+->(\d+) MB`)
)

// memory prints the live heap that each further change adds, which leaves out what any scan needs to start.
func (b *bench) memory(ctx context.Context, s shape) error {
	if s.memorySize == 0 {
		return nil
	}
	small, large, err := b.scanBoth(ctx, s, s.memorySize/10, s.memorySize, traceHeap...)
	if err != nil {
		return err
	}
	smallHeap, largeHeap := mostLive(small.Stderr), mostLive(large.Stderr)
	if smallHeap == 0 || largeHeap == 0 {
		return fmt.Errorf("%s: the scan logged no collection", s.name)
	}
	perChange := (largeHeap - smallHeap) / (large.records - small.records)
	fmt.Printf("%-20s %8d %9d MB %10d B\n", s.name, large.records, largeHeap/1e6, perChange)
	if perChange > maxBytesPerChange+int(s.reported*maxBytesPerReported) {
		b.over = append(b.over, "memory of "+s.name)
	}
	return nil
}

// mostLive is the largest live heap in a trace of the collector, in bytes.
func mostLive(trace string) int {
	most := 0
	for _, match := range collection.FindAllStringSubmatch(trace, -1) {
		mebibytes, _ := strconv.Atoi(match[1]) // the pattern lets only digits through
		most = max(most, mebibytes<<20)
	}
	return most
}
