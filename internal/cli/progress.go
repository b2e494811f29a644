package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/scan"
)

const (
	progressDelay = 500 * time.Millisecond // a scan that ends sooner draws nothing
	progressEvery = 100 * time.Millisecond
)

// showProgress draws a scan's progress on w if that is a terminal. The function that it returns wipes the line.
func showProgress(w io.Writer, p *scan.Progress) (stop func()) {
	width, isTerminal := terminalOf(w)
	if !isTerminal || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	bar := progressBar{w: w, progress: p, width: cmp.Or(width, 80), start: time.Now()}
	ticker := time.NewTicker(progressEvery)
	done, wiped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(wiped)
		bar.draw(ticker.C, done)
	}()
	return func() {
		ticker.Stop()
		close(done)
		<-wiped
	}
}

// progressBar is one line of a terminal. It uses no escape sequence, so it suits every terminal and NO_COLOR.
type progressBar struct {
	w        io.Writer
	progress *scan.Progress
	width    int
	start    time.Time
}

// draw redraws the line at each tick, and wipes it when the scan is done.
func (b progressBar) draw(ticks <-chan time.Time, done <-chan struct{}) {
	drawn := 0 // the length of the longest line so far
	for {
		select {
		case now := <-ticks:
			if elapsed := now.Sub(b.start); elapsed >= progressDelay {
				line := progressLine(b.progress, elapsed)
				line = line[:min(len(line), b.width-1)] // a line that wrapped could not be drawn over
				_, _ = fmt.Fprintf(b.w, "\r%-*s", drawn, line)
				drawn = max(drawn, len(line))
			}
		case <-done:
			if drawn > 0 {
				_, _ = fmt.Fprintf(b.w, "\r%*s\r", drawn, "")
			}
			return
		}
	}
}

// progressLine has a bar only once the size of the whole input is known.
func progressLine(p *scan.Progress, elapsed time.Duration) string {
	const cells = 24
	counts := fmt.Sprintf("%d/%s, %s, %s", p.Inputs.Load(), finding.Count(int(p.TotalInputs.Load()), "file"),
		finding.Count(int(p.Records.Load()), "record"), finding.Duration(elapsed))
	total := p.TotalBytes.Load()
	if !p.Listed.Load() || total == 0 {
		return "Reading: " + counts
	}
	read := min(p.Bytes.Load(), total)
	bar := strings.Repeat("=", int(cells*read/total))
	return fmt.Sprintf("[%-*s] %3d%%  %s", cells, bar, 100*read/total, counts)
}
