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
	"syscall"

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
	if stop(); err != nil {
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
	err = errors.Join(cloud.Replay(events), errors.Join(cloud.Errors...))
	for _, alert := range cloud.Alerts {
		fmt.Println(alert.JSON)
	}
	for _, refused := range cloud.Violations() {
		err = errors.Join(err, errors.New(refused))
	}
	letters, failure := cloud.Take(cloud.Queue(settings.DeadLetters))
	for _, m := range letters {
		fmt.Fprintln(os.Stderr, "local: dead letter:", m.Attributes["reason"])
	}
	return errors.Join(err, failure)
}
