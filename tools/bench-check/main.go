//go:build unix

// Command bench-check times holdfast check beside `jq empty`, which only parses the same files, and then on files ten
// times the size. It runs from the project's root.
//
//	go run ./tools/bench-check [-holdfast PATH] [-resources N] [-runs N] [-keep DIR]
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"holdfast/internal/core/plan"
	"holdfast/tools/measure"
)

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.holdfast, "holdfast", "bin/holdfast", "the binary to time")
	flag.IntVar(&b.resources, "resources", 5000, "the size of the smaller plan")
	flag.IntVar(&b.runs, "runs", 5, "how often to time each program")
	flag.StringVar(&b.dir, "keep", "", "write the files to this `folder`, and keep them")
	flag.Parse()
	if err := b.run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	holdfast, dir   string
	resources, runs int
}

// contender is one command, and what its runs took.
type contender struct {
	name string
	args []string
	// effects is how many a check must report. It is zero for jq.
	effects   int
	wall, cpu []time.Duration
}

func (b bench) run(ctx context.Context) error {
	if b.runs < 1 || b.resources < resourcesInApp*changeEvery {
		return errors.New("-runs or -resources is too small")
	}
	if b.dir == "" {
		dir, err := os.MkdirTemp("", "bench-check")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		b.dir = dir
	}
	all, err := b.contenders()
	if err != nil {
		return err
	}
	// They take turns, so that a change in the machine's load falls on all of them.
	for range b.runs {
		for _, c := range all {
			if err := c.measure(ctx); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("%-28s %8s %8s   (median of %d runs on %d cores)\n", "", "wall", "CPU", b.runs, runtime.NumCPU())
	for _, c := range all {
		fmt.Printf("%-28s %6.2f s %6.2f s\n", c.name, median(c.wall), median(c.cpu))
	}
	fmt.Printf("check takes %.2f times as long as jq empty.\n", median(all[1].wall)/median(all[0].wall))
	fmt.Printf("Ten times the size takes %.1f times as long.\n", median(all[2].wall)/median(all[1].wall))
	return nil
}

func (b bench) contenders() ([]*contender, error) {
	var all []*contender
	for _, resources := range []int{b.resources, 10 * b.resources} {
		f, err := writeFiles(b.dir, resources/resourcesInApp)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = append(all, &contender{name: "jq empty", args: []string{"jq", "empty", f.plan, f.snapshot}})
		}
		all = append(all, &contender{
			name: fmt.Sprintf("check, %d resources", resources), effects: f.effects,
			args: []string{b.holdfast, "check", "--format", "json", f.plan, "--snapshot", f.snapshot},
		})
	}
	return all, nil
}

func (c *contender) measure(ctx context.Context) error {
	var out bytes.Buffer
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Stdout = &out
	cost, err := measure.Run(cmd)
	if err != nil {
		return err
	}
	c.wall, c.cpu = append(c.wall, cost.Wall), append(c.cpu, cost.CPU)
	if c.effects == 0 {
		return nil
	}
	var report plan.Report
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		return err
	}
	if len(report.Effects) != c.effects {
		return fmt.Errorf("%d effects, and the plan has %d", len(report.Effects), c.effects)
	}
	return nil
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
