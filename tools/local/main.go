// Command local replays logs through the synthesized stack and the real functions, on an emulator, and prints each
// alert as one line of JSON.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func main() {
	verbose := flag.Bool("v", false, "copy the functions' logs to standard error")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, flag.Arg(0), *verbose)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "local:", finding.Printable(err.Error()))
		os.Exit(2)
	}
}

func run(ctx context.Context, path string, verbose bool) error {
	base, err := settingsfile.Load("")
	if err != nil {
		return err
	}
	events, err := emulator.ReadEvents(path)
	if err != nil {
		return err
	}
	events, future := splitFuture(events, time.Now())
	for _, e := range future {
		fmt.Fprintln(os.Stderr, "local: left out a record dated in the future:", finding.Stamp(e.Time))
	}
	assembly, err := emulator.Synthesize(ctx, emulator.SettingsFor(base, events), moto.Region)
	if err != nil {
		return err
	}
	server, err := moto.Start(ctx, moto.Quick())
	if err != nil {
		return err
	}
	defer server.Stop()
	cloud, err := emulator.Start(ctx, server, assembly, events[0].Time)
	if err != nil {
		return err
	}
	defer cloud.Stop()
	if verbose {
		cloud.Log = os.Stderr
	}
	err = cloud.Replay(events)
	return errors.Join(err, report(cloud))
}

// splitFuture sets apart the events, in order of time, that are after now. Replaying one would move the clock there,
// and resolve every open finding. If they all are, the clock that made them was simply ahead, and they are kept.
func splitFuture(events []emulator.Event, now time.Time) (past, future []emulator.Event) {
	first := slices.IndexFunc(events, func(e emulator.Event) bool { return e.Time.After(now) })
	if first <= 0 {
		return events, nil
	}
	return events[:first], events[first:]
}

// report prints the alerts and the dead letters, and returns whatever failed or was refused along the way.
func report(cloud *emulator.Cloud) error {
	failures := slices.Clone(cloud.Errors)
	for _, refused := range cloud.Violations() {
		failures = append(failures, errors.New(refused))
	}
	for _, alert := range cloud.Alerts {
		if _, err := fmt.Println(alert.JSON); err != nil {
			return err
		}
	}
	letters, err := cloud.Take(cloud.Queue(settings.DeadLetters))
	for _, m := range letters {
		fmt.Fprintln(os.Stderr, "local: dead letter:", finding.OneLine(m.Attributes["reason"]))
	}
	return errors.Join(append(failures, err)...)
}
