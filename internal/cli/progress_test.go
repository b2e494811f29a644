package cli

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/input/scan"
)

func drawnProgress(p *scan.Progress, width int, after ...time.Duration) string {
	var out strings.Builder
	start, ticks, done := time.Unix(0, 0), make(chan time.Time), make(chan struct{})
	go func() {
		for _, elapsed := range after {
			ticks <- start.Add(elapsed)
		}
		close(done)
	}()
	progressBar{&out, p, width, start}.draw(ticks, done)
	return out.String()
}

func TestProgressIsDrawnLateAndWiped(t *testing.T) {
	p := &scan.Progress{}
	p.Inputs.Store(3)
	p.TotalInputs.Store(8)
	p.Records.Store(900)
	p.Bytes.Store(250)
	p.TotalBytes.Store(1000)
	if got := drawnProgress(p, 80, progressDelay/2); got != "" {
		t.Errorf("a short scan drew %q", got)
	}
	if got, want := drawnProgress(p, 13, time.Second), "\rReading: 3/8\r            \r"; got != want {
		t.Errorf("while listing, on a narrow terminal: got %q, want %q", got, want)
	}
	p.Listed.Store(true)
	want := "\r[======                  ]  25%  3/8 files, 900 records, 2 s\r "
	if got := drawnProgress(p, 80, 2*time.Second); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
