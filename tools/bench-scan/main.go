//go:build unix

// Command bench-scan times holdfast scan beside a DuckDB query that only counts flaps, and then on a tenth of the
// records. It runs from the project's root, and keeps its corpora under .cache/.
//
//	go run ./tools/bench-scan [-holdfast PATH] [-records N] [-runs N] [-corpus DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
)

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

	fmt.Printf("%-26s %8s %8s %12s   (median of %d runs on %d cores)\n",
		"", "wall", "CPU", "peak memory", b.runs, runtime.NumCPU())
	for _, c := range all {
		cost := c.summary()
		fmt.Printf("%-26s %6.2f s %6.2f s %9d MB\n", c.name, cost.Wall.Seconds(), cost.CPU.Seconds(), cost.Peak/1e6)
	}
	wall := func(i int) float64 { return all[i].summary().Wall.Seconds() }
	fmt.Printf("holdfast is %.2f times as fast as DuckDB.\n", wall(1)/wall(0))
	if b.corpus == "" {
		fmt.Printf("Ten times the records take %.1f times as long.\n", wall(0)/wall(2))
	}
	return nil
}

// contenders lists the scan, DuckDB and, unless a corpus was given, the scan of a tenth as many records.
func (b bench) contenders(ctx context.Context) ([]*contender, error) {
	found, err := command(ctx, "scripts/tool", "duckdb").Output()
	if err != nil {
		return nil, fmt.Errorf("set up DuckDB: %w", err)
	}
	duckdb := strings.TrimSpace(string(found))
	if b.corpus != "" {
		return []*contender{scanOf("holdfast", b.holdfast, b.corpus), queryOf(duckdb, b.corpus)}, nil
	}
	large, err := generate(ctx, b.records)
	if err != nil {
		return nil, err
	}
	small, err := generate(ctx, b.records/10)
	if err != nil {
		return nil, err
	}
	return []*contender{
		scanOf("holdfast", b.holdfast, large),
		queryOf(duckdb, large),
		scanOf("holdfast, a tenth as many", b.holdfast, small),
	}, nil
}

func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = os.Stderr
	return cmd
}

// generate returns the folder of a corpus, which it writes unless it is there. The folder gets its name only when it
// is whole.
func generate(ctx context.Context, records int) (string, error) {
	dir := fmt.Sprint(".cache/corpus-", records)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	log.Print("writing ", dir)
	write := command(ctx, "go", "run", "./tools/corpus", "-records", strconv.Itoa(records), dir+".part")
	if err := write.Run(); err != nil {
		return "", fmt.Errorf("write %s: %w", dir, err)
	}
	return dir, os.Rename(dir+".part", dir)
}
