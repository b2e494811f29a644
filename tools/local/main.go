// Command local replays logs through the synthesized stack and the real functions, on an emulator. It prints each
// alert as one line of JSON, and to standard error the messages that Slack, email and PagerDuty would get. In a
// terminal, those messages take the place of the JSON.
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

	"golang.org/x/term"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/internal/store"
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
	messages := &preview{settings: base}
	local := emulator.SettingsFor(base, events)
	messages.addDestinations(local)
	assembly, err := emulator.Synthesize(ctx, local, moto.Region)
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
	stopListening, err := messages.listen(ctx, cloud)
	defer stopListening()
	if err != nil {
		return err
	}
	err = replay(cloud, events)
	return errors.Join(err, report(cloud, messages))
}

// replay runs on until any digest has been posted.
func replay(cloud *emulator.Cloud, events []emulator.Event) error {
	err := cloud.Replay(events)
	if err != nil || !cloud.Settings.Slack.IsOn() {
		return err
	}
	return cloud.Wait(cloud.Settings.Slack.DigestWindow.D() + store.Tick)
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

// report prints the alerts, the messages and the dead letters, and returns whatever failed or was refused on the way.
func report(cloud *emulator.Cloud, messages *preview) error {
	failures := slices.Clone(cloud.Errors)
	for _, refused := range cloud.Violations() {
		failures = append(failures, errors.New(refused))
	}
	messagesSuffice := messages.hasDestination() && term.IsTerminal(int(os.Stdout.Fd()))
	if !messagesSuffice {
		failures = append(failures, printAlerts(cloud.Alerts))
	}
	failures = append(failures, messages.write(os.Stderr, cloud.Alerts), printDeadLetters(cloud))
	return errors.Join(failures...)
}

func printAlerts(alerts []emulator.Alert) error {
	for _, alert := range alerts {
		if _, err := fmt.Println(alert.JSON); err != nil {
			return err
		}
	}
	return nil
}

func printDeadLetters(cloud *emulator.Cloud) error {
	queues := []string{settings.DeadLetters}
	if cloud.Settings.Slack.IsOn() {
		queues = append(queues, settings.SlackOutlet.Letters())
	}
	if cloud.Settings.PagerDuty.Routing().IsOn() {
		queues = append(queues, settings.PagerDutyOutlet.Letters())
	}
	for _, queue := range queues {
		letters, err := cloud.Take(cloud.Queue(queue))
		if err != nil {
			return err
		}
		for _, m := range letters {
			fmt.Fprintln(os.Stderr, "local: dead letter:", finding.OneLine(m.Attributes["reason"]))
		}
	}
	return nil
}
