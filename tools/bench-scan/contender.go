//go:build unix

package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/tools/measure"
)

//go:embed flaps.sql
var query string

// wantFlaps is how many roles flap in a corpus of any size.
const wantFlaps = 10

// contender is a command, with the way to read the number of flaps from its output.
type contender struct {
	name, dir string
	args      []string
	flaps     func(output []byte) (int, error)
	costs     []measure.Cost
}

func scanOf(name, holdfast, corpus string) *contender {
	return &contender{name: name, args: []string{holdfast, "scan", "--format", "json", corpus}, flaps: flapsInReport}
}

func flapsInReport(output []byte) (int, error) {
	var report struct{ Findings []struct{ Kind string } }
	if err := json.Unmarshal(output, &report); err != nil {
		return 0, err
	}
	flaps := 0
	for _, f := range report.Findings {
		if f.Kind == "flap" {
			flaps++
		}
	}
	return flaps, nil
}

func queryOf(duckdb, corpus string) *contender {
	return &contender{
		name:  "DuckDB",
		dir:   corpus,
		args:  []string{duckdb, "-noheader", "-list", "-c", query},
		flaps: func(output []byte) (int, error) { return strconv.Atoi(strings.TrimSpace(string(output))) },
	}
}

// measure runs the command once. A run counts only if it finds every flap.
func (c *contender) measure(ctx context.Context) error {
	var output bytes.Buffer
	cmd := command(ctx, c.args...)
	cmd.Dir, cmd.Stdout = c.dir, &output
	cost, err := measure.Run(cmd)
	if err != nil {
		return err
	}
	flaps, err := c.flaps(output.Bytes())
	if err != nil {
		return err
	}
	if flaps != wantFlaps {
		return fmt.Errorf("found %d flaps, and there are %d", flaps, wantFlaps)
	}
	c.costs = append(c.costs, cost)
	return nil
}

// summary holds the median times and the highest peak, without the first round.
func (c *contender) summary() measure.Cost {
	var walls, cpus []time.Duration
	var peak int64
	for _, cost := range c.costs[1:] {
		walls = append(walls, cost.Wall)
		cpus = append(cpus, cost.CPU)
		peak = max(peak, cost.Peak)
	}
	return measure.Cost{Wall: median(walls), CPU: median(cpus), Peak: peak}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}
