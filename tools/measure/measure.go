//go:build unix

// Package measure runs a program for a benchmark, and says what that cost.
package measure

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// Cost is what one run took.
type Cost struct {
	Wall, CPU time.Duration
	// Peak is the most memory that the process held at once, in bytes. On Linux it is at least what its parent held
	// when it started, so a benchmark must itself stay small.
	Peak int64
	// Stderr is what it wrote to its standard error.
	Stderr string
}

// Run runs a command to its end. Its standard error is kept off the terminal, where a scan would draw its progress,
// and is part of the error.
func Run(cmd *exec.Cmd) (Cost, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return Cost{}, fmt.Errorf("%w: %s", err, stderr.String())
	}
	state := cmd.ProcessState
	cost := Cost{Wall: time.Since(start), CPU: state.UserTime() + state.SystemTime(), Stderr: stderr.String()}
	if usage, known := state.SysUsage().(*syscall.Rusage); known {
		cost.Peak = usage.Maxrss
	}
	if runtime.GOOS != "darwin" { // the others count kibibytes
		cost.Peak *= 1024
	}
	return cost, nil
}
