package cli

import "testing"

func TestTheCollectorWaitsForAFixedAmountOrAShareOfTheHeap(t *testing.T) {
	const megabyte = 1 << 20
	for live, want := range map[uint64]int{0: 1000, 10: 400, 80: 50, 133: 30, 4000: 30} {
		if got := percentFor(live * megabyte); got != want {
			t.Errorf("with %d MB live, the percentage is %d, want %d", live, got, want)
		}
	}
}
