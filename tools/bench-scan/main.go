//go:build unix

// Command bench-scan times holdfast scan beside a DuckDB query that only counts flaps, and then on a tenth of the
// records. It runs from the project's root, and keeps its corpora under .cache/.
//
//	go run ./tools/bench-scan [-holdfast PATH] [-records N] [-runs N] [-corpus DIR]
package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

//go:embed flaps.sql
var query string

// wantFlaps is how many roles flap in a corpus of any size.
const wantFlaps = 10

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.holdfast, "holdfast", "bin/holdfast", "the binary to time")
	flag.IntVar(&b.records, "records", 500_000, "the size of the corpus")
	flag.IntVar(&b.runs, "runs", 7, "how often to time each program")
	flag.StringVar(&b.corpus, "corpus", "", "time this `folder`, in which ten roles flap, and generate none")
	flag.Parse()
	if err := b.run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	holdfast, corpus string
	records, runs    int
}

// contender is a command, with the way to read the number of flaps from its output.
type contender struct {
	name, dir string
	args      []string
	flaps     func(output []byte) (int, error)
	samples   []sample
}

type sample struct {
	wall, cpu time.Duration
	peak      int64 // bytes
}

func (b bench) run(ctx context.Context) error {
	if b.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	all, err := b.contenders(ctx)
	if err != nil {
		return err
	}
	// They take turns, so that a change in the machine's load falls on all of them. The first round fills the cache.
	for range 1 + b.runs {
		for _, c := range all {
			if err := c.measure(ctx); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("%-26s %8s %8s %12s   (median of %d runs on %d cores)\n", "", "wall", "CPU", "peak memory", b.runs, runtime.NumCPU())
	for _, c := range all {
		s := c.summary()
		fmt.Printf("%-26s %6.2f s %6.2f s %9d MB\n", c.name, s.wall.Seconds(), s.cpu.Seconds(), s.peak/1e6)
	}
	ratio := func(x, y *contender) float64 { return x.summary().wall.Seconds() / y.summary().wall.Seconds() }
	fmt.Printf("holdfast is %.2f times as fast as DuckDB.\n", ratio(all[1], all[0]))
	if b.corpus == "" {
		fmt.Printf("Ten times the records take %.1f times as long.\n", ratio(all[0], all[2]))
	}
	return nil
}

func (b bench) contenders(ctx context.Context) ([]*contender, error) {
	duckdb, err := command(ctx, "scripts/tool", "duckdb").Output()
	if err != nil {
		return nil, fmt.Errorf("set up DuckDB: %w", err)
	}
	large, small := b.corpus, ""
	if b.corpus == "" {
		large, small = fmt.Sprint(".cache/corpus-", b.records), fmt.Sprint(".cache/corpus-", b.records/10)
		if err := errors.Join(generate(ctx, large, b.records), generate(ctx, small, b.records/10)); err != nil {
			return nil, err
		}
	}
	scan := func(name, dir string) *contender {
		return &contender{name: name, args: []string{b.holdfast, "scan", "--format", "json", dir}, flaps: flapsInReport}
	}
	all := []*contender{scan("holdfast", large), {
		name: "DuckDB", dir: large, args: []string{strings.TrimSpace(string(duckdb)), "-noheader", "-list", "-c", query},
		flaps: func(output []byte) (int, error) { return strconv.Atoi(strings.TrimSpace(string(output))) },
	}}
	if small != "" {
		all = append(all, scan("holdfast, a tenth as many", small))
	}
	return all, nil
}

func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	return cmd
}

// generate writes a corpus unless it is there. It gets its name only when it is whole.
func generate(ctx context.Context, dir string, records int) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	log.Print("writing ", dir)
	if err := command(ctx, "go", "run", "./tools/corpus", "-records", strconv.Itoa(records), dir+".part").Run(); err != nil {
		return fmt.Errorf("write %s: %w", dir, err)
	}
	return os.Rename(dir+".part", dir)
}

func flapsInReport(output []byte) (flaps int, err error) {
	var report struct{ Findings []struct{ Kind string } }
	err = json.Unmarshal(output, &report)
	for _, f := range report.Findings {
		if f.Kind == "flap" {
			flaps++
		}
	}
	return flaps, err
}

func (c *contender) measure(ctx context.Context) error {
	var stderr strings.Builder // and not the terminal, which would get a progress bar
	cmd := command(ctx, c.args...)
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	start := time.Now()
	output, err := cmd.Output()
	wall := time.Since(start)
	if err != nil {
		return fmt.Errorf("%w: %s", err, stderr.String())
	}
	if flaps, err := c.flaps(output); err != nil || flaps != wantFlaps {
		return errors.Join(fmt.Errorf("found %d flaps, and there are %d", flaps, wantFlaps), err)
	}
	s := sample{wall: wall, cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if s.peak = usage.Maxrss; runtime.GOOS != "darwin" {
			s.peak *= 1024
		}
	}
	c.samples = append(c.samples, s)
	return nil
}

// summary holds the median times and the highest peak, without the first round.
func (c *contender) summary() sample {
	samples := slices.Clone(c.samples[1:])
	var s sample
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	s.wall = samples[len(samples)/2].wall
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.cpu, b.cpu) })
	s.cpu = samples[len(samples)/2].cpu
	s.peak = slices.MaxFunc(samples, func(a, b sample) int { return cmp.Compare(a.peak, b.peak) }).peak
	return s
}
