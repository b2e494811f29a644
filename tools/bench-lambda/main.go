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

	"holdfast/infra/bootstraps"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const everything = `
regions: [eu-west-1]
clusters: [{name: prod}]
slack: {secret: slack}
restore: {mode: auto, deploy_roles: [role/ci-deploy], policies: ["arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"]}
`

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
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(table, "function\tarm64 MB\tstart ms\tto baseline\tpeak MB\n%s\t\t%.1f\t\t\n", baseline, starts[baseline].Seconds()*1000)
	for _, name := range slices.Sorted(maps.Keys(peaks)) {
		info, failure := os.Stat(filepath.Join(deployed, name))
		if failure != nil {
			return failure
		}
		size, ratio, peak := float64(info.Size())/1e6, starts[name].Seconds()/starts[baseline].Seconds(), float64(peaks[name])/1e6
		_, _ = fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.2f\t%.0f\n", name, size, starts[name].Seconds()*1000, ratio, peak)
		if size >= 20 || ratio > 1.5 || peak >= 64 {
			err = errors.Join(err, fmt.Errorf("%s is over a limit: 20 MB on disk, 1.5 times the baseline's start, 64 MB of memory", name))
		}
	}
	return errors.Join(table.Flush(), err)
}
