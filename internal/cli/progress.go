package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/scan"
)

const (
	progressDelay = 500 * time.Millisecond // a scan that ends sooner draws nothing
	progressEvery = 100 * time.Millisecond
)

// showProgress draws a scan's progress on w if that is a terminal. The function that it returns wipes the line.
func showProgress(w io.Writer, p *scan.Progress) (stop func()) {
	file, isFile := w.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 {
		width = 80
	}
	ticker, done, wiped := time.NewTicker(progressEvery), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(wiped)
		drawProgress(w, p, width, time.Now(), ticker.C, done)
	}()
	return func() {
		ticker.Stop()
		close(done)
		<-wiped
	}
}

// drawProgress redraws one line at each tick. It uses no escape sequence, so it suits every terminal and NO_COLOR.
func drawProgress(w io.Writer, p *scan.Progress, width int, start time.Time, ticks <-chan time.Time, done <-chan struct{}) {
	drawn := 0
	for {
		select {
		case now := <-ticks:
			if elapsed := now.Sub(start); elapsed >= progressDelay {
				line := progressLine(p, elapsed)
				line = line[:min(len(line), width-1)] // a line that wrapped could not be drawn over
				_, _ = fmt.Fprintf(w, "\r%-*s", drawn, line)
				drawn = max(drawn, len(line))
			}
		case <-done:
			if drawn > 0 {
				_, _ = fmt.Fprintf(w, "\r%*s\r", drawn, "")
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
	return fmt.Sprintf("[%-*s] %3d%%  %s", cells, strings.Repeat("=", int(cells*read/total)), 100*read/total, counts)
}
