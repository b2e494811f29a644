// Command bench-lambda measures each function's size, its time from start to first response beside a function that
// only makes one DynamoDB call, and its peak memory. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"holdfast/infra/bootstraps"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const everything = `
regions: [eu-west-1]
clusters: [{name: prod}]
workload_logs: true
slack: {secret: slack}
pagerduty: {secret: pagerduty}
restore:
  mode: auto
  deploy_roles: [role/ci-deploy]
  policies: ["arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]
`

// The limits that each function is held to. Start time has none: the functions differ from the baseline by a few
// milliseconds, and two runs differ by a good part of that. What slows a start is linked code, which size limits.
const (
	maxDiskMB   = 20
	maxMemoryMB = 64
)

func main() {
	runs := flag.Int("runs", 51, "how many times to start each function")
	flag.Parse()
	if err := run(context.Background(), *runs); err != nil {
		fmt.Fprintln(os.Stderr, "bench-lambda:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, runs int) error {
	s, err := settingsfile.Parse("benchmark", []byte(everything))
	if err != nil {
		return err
	}
	assembly, err := emulator.Synthesize(ctx, s, moto.Region)
	if err != nil {
		return err
	}
	deployed := filepath.Join(moto.Root(), "bin", "linux-arm64")
	if err := bootstraps.Build(ctx, moto.Root(), deployed, "linux", "arm64", bootstraps.Functions); err != nil {
		return err
	}
	starts, err := measureStarts(ctx, assembly, runs)
	if err != nil {
		return err
	}
	peaks, err := measurePeaks(ctx, assembly)
	if err != nil {
		return err
	}
	return report(deployed, starts, peaks)
}

// report prints a row for each function, and returns an error for each that is over a limit.
func report(binaries string, starts map[string]time.Duration, peaks map[string]int) error {
	milliseconds := func(name string) float64 { return starts[name].Seconds() * 1000 }
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "function\tarm64 MB\tstart ms\tto baseline\tpeak MB")
	_, _ = fmt.Fprintf(table, "%s\t\t%.1f\t\t\n", baseline, milliseconds(baseline))
	var over error
	for _, name := range slices.Sorted(maps.Keys(peaks)) {
		info, err := os.Stat(filepath.Join(binaries, name))
		if err != nil {
			return err
		}
		size := float64(info.Size()) / 1e6
		ratio := milliseconds(name) / milliseconds(baseline)
		peak := float64(peaks[name]) / 1e6
		_, _ = fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\t%.0f\n", name, size, milliseconds(name), ratio, peak)
		if size >= maxDiskMB || peak >= maxMemoryMB {
			over = errors.Join(over, fmt.Errorf(
				"%s is over a limit: %d MB on disk, or %d MB of memory", name, maxDiskMB, maxMemoryMB))
		}
	}
	return errors.Join(table.Flush(), over)
}
