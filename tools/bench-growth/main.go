//go:build unix

// Command bench-growth checks that a scan's cost follows its work. It scans logs that are dense in changes, each at one
// size and at ten times that size, and compares the CPU time. Then it measures the memory that a change takes. It
// exits with 1 if either is over its limit.
//
//	go run ./tools/bench-growth [-holdfast PATH] [-keep DIR] [SHAPE ...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"holdfast/tools/measure"
)

const (
	// Ten times the work may take fifteen times the CPU, and a little more for the noise in a short run.
	maxGrowth = 15
	noise     = 200 * time.Millisecond
	// maxBytesPerChange limits the live heap that one more change adds.
	maxBytesPerChange = 1350
	// maxBytesPerReported is what a loss may add to that if it is reported, since its verdict and its mend are kept too.
	maxBytesPerReported = 3600
	scanTimeout         = 2 * time.Minute
)

type bench struct {
	holdfast, dir string
	only          []string
	// over lists what was over its limit.
	over []string
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.holdfast, "holdfast", "bin/holdfast", "the binary to measure")
	flag.StringVar(&b.dir, "keep", "", "write the logs to this `folder` and leave them there, for a profiler")
	flag.Parse()
	b.only = flag.Args()
	if err := b.run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context) error {
	for _, name := range b.only {
		if !slices.ContainsFunc(shapes, func(s shape) bool { return s.name == name }) {
			return fmt.Errorf("there is no shape %q", name)
		}
	}
	if b.dir == "" {
		dir, err := os.MkdirTemp("", "holdfast-growth-")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		b.dir = dir
	}
	chosen := slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool {
		return len(b.only) > 0 && !slices.Contains(b.only, s.name)
	})

	fmt.Printf("%-20s %8s %10s %8s %12s\n", "shape", "CPU", "ten times", "growth", "peak memory")
	for _, s := range chosen {
		if err := b.growth(ctx, s); err != nil {
			return err
		}
	}
	fmt.Printf("\n%-20s %8s %12s %12s\n", "shape", "changes", "live heap", "per change")
	for _, s := range chosen {
		if err := b.memory(ctx, s); err != nil {
			return err
		}
	}
	if len(b.over) > 0 {
		return fmt.Errorf("over the limit: %q", b.over)
	}
	return nil
}

// growth prints how a shape's CPU time grows with its size.
func (b *bench) growth(ctx context.Context, s shape) error {
	small, large, err := b.scanBoth(ctx, s, s.size, 10*s.size)
	if errors.Is(err, context.DeadlineExceeded) {
		fmt.Printf("%-20s did not finish in %s\n", s.name, scanTimeout)
		b.over = append(b.over, "time of "+s.name)
		return nil
	}
	if err != nil {
		return err
	}
	fmt.Printf("%-20s %6.2f s %8.2f s %8.1f %9d MB\n",
		s.name, small.CPU.Seconds(), large.CPU.Seconds(), large.CPU.Seconds()/small.CPU.Seconds(), large.Peak/1e6)
	if large.CPU > maxGrowth*small.CPU+noise {
		b.over = append(b.over, "time of "+s.name)
	}
	return nil
}

// trial is one scan of one log.
type trial struct {
	measure.Cost
	records int
}

func (b *bench) scanBoth(
	ctx context.Context, s shape, smallSize, largeSize int, env ...string,
) (small, large trial, err error) {
	small, err = b.scan(ctx, s, smallSize, env)
	if err == nil {
		large, err = b.scan(ctx, s, largeSize, env)
	}
	if err != nil {
		return small, large, fmt.Errorf("%s: %w", s.name, err)
	}
	return small, large, nil
}

func (b *bench) scan(ctx context.Context, s shape, size int, env []string) (trial, error) {
	path := filepath.Join(b.dir, fmt.Sprintf("%s-%d.jsonl", s.name, size))
	records, err := writeLog(path, s, size)
	if err != nil {
		return trial{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, b.holdfast,
		"scan", "--format", "json", "--cluster", cluster, "--watch", "role/"+watchedRole, path)
	cmd.Env = append(os.Environ(), env...)
	cost, err := measure.Run(cmd)
	return trial{cost, records}, errors.Join(err, ctx.Err())
}
