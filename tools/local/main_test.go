package main

import (
	"testing"
	"time"

	"holdfast/test/emulator"
)

func TestRecordsFromTheFutureAreLeftOutUnlessThereAreNoOthers(t *testing.T) {
	year := func(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }
	events := []emulator.Event{{Time: year(2025)}, {Time: year(2026)}, {Time: year(2400)}}
	for now, want := range map[int]int{2020: 3, 2025: 1, 2027: 2, 2500: 3} {
		past, future := splitFuture(events, year(now))
		if len(past) != want || len(future) != len(events)-want {
			t.Errorf("in %d it kept %d and left out %d", now, len(past), len(future))
		}
	}
}
