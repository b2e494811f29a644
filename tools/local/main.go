// Command local replays logs through the synthesized stack and the real functions, on an emulator. It prints each
// alert as one line of JSON, and to standard error the messages that Slack, email and PagerDuty would get, and what
// restore would do. In a terminal, those messages take the place of the JSON.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/term"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

func main() {
	verbose := flag.Bool("v", false, "copy the functions' logs to standard error")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	l := &local{stdout: os.Stdout, stderr: os.Stderr, isTerminal: term.IsTerminal(int(os.Stdout.Fd())), verbose: *verbose}
	err := l.run(ctx, flag.Arg(0))
	stop()
	if err != nil {
		l.note(err.Error())
		os.Exit(2)
	}
}

// local is one run of the command.
type local struct {
	// stdout takes only alerts, for programs to read.
	stdout, stderr      io.Writer
	isTerminal, verbose bool
}

// note tells the person something about the run itself.
func (l *local) note(text string) { _, _ = fmt.Fprintln(l.stderr, "local:", finding.Printable(text)) }

func (l *local) run(ctx context.Context, path string) error {
	given, err := l.loadSettings(path)
	if err != nil {
		return err
	}
	events, err := l.readEvents(path, given)
	if err != nil {
		return err
	}
	messages := &preview{settings: given}
	deployed := l.settingsToDeploy(given, events)
	renameSecrets(deployed)
	assembly, err := emulator.Synthesize(ctx, deployed, moto.Region)
	if err != nil {
		return err
	}
	server, err := moto.Start(ctx, motoOptions(deployed)...)
	if err != nil {
		return err
	}
	defer server.Stop()
	cloud, err := emulator.Start(ctx, server, assembly, events[0].Time)
	if err != nil {
		return err
	}
	defer cloud.Stop()
	cloud.LogsRestores = true
	if l.verbose {
		cloud.Log = l.stderr
	}
	stopListening, err := messages.listen(ctx, cloud)
	defer stopListening()
	if err != nil {
		return err
	}
	accounts := newAccounts(cloud, events, l.note)
	err = replay(ctx, cloud, accounts, events)
	return errors.Join(err, l.report(cloud, messages), writeRestores(ctx, l.stderr, cloud, accounts))
}

// motoOptions asks for AWS's managed policies only if restore may attach one, since they take seconds to load.
func motoOptions(s *settings.Settings) []string {
	isAWSManaged := func(arn string) bool { return !fact.Grant(arn).IsCustomerManaged() }
	if s.Restore.Mode != settings.RestoreOff && slices.ContainsFunc(s.Restore.Policies, isAWSManaged) {
		return []string{moto.Quick(), "MOTO_IAM_LOAD_MANAGED_POLICIES=true"}
	}
	return []string{moto.Quick()}
}

// readEvents reads the events to replay, of which there is at least one, and says which it leaves out.
func (l *local) readEvents(path string, s *settings.Settings) ([]emulator.Event, error) {
	events, err := emulator.ReadEvents(path)
	if err != nil {
		return nil, err
	}
	for _, account := range s.Organization.Exclude {
		before := len(events)
		events = slices.DeleteFunc(events, func(e emulator.Event) bool { return e.Account() == account })
		if count := before - len(events); count > 0 {
			l.note("left out " + finding.Count(count, "record") + " of " + account + ", which is in organization.exclude")
		}
	}
	if len(events) == 0 {
		return nil, errors.New("no record is left to replay")
	}
	events, future := splitFuture(events, time.Now())
	for _, e := range future {
		l.note("left out a record dated in the future: " + finding.Stamp(e.Time))
	}
	return events, nil
}

// replay delivers each event at its own time, with IAM as it stood by then. It runs on until any digest or urgent
// change is posted.
func replay(ctx context.Context, cloud *emulator.Cloud, accounts *accounts, events []emulator.Event) error {
	for _, e := range events {
		if err := cloud.Advance(e.Time); err != nil {
			return err
		}
		if err := accounts.advance(ctx, e.Time); err != nil {
			return err
		}
		if err := cloud.Deliver(e); err != nil {
			return err
		}
	}
	if err := cloud.Settle(); err != nil {
		return err
	}
	wait := 3 * store.Tick // for an urgent change's review, its bulletin and its post
	if slack := cloud.Settings.Slack; slack.IsOn() {
		wait = max(wait, slack.DigestWindow.D()+store.Tick)
	}
	return cloud.Wait(wait)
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
func (l *local) report(cloud *emulator.Cloud, messages *preview) error {
	failures := slices.Clone(cloud.Errors)
	for _, refused := range cloud.Violations() {
		failures = append(failures, errors.New(refused))
	}
	messagesSuffice := messages.hasDestination() && l.isTerminal
	if !messagesSuffice {
		failures = append(failures, l.printAlerts(cloud.Alerts))
	}
	var err error
	messages.bulletins, err = cloud.Take(messages.mailbox)
	failures = append(failures, err, messages.write(l.stderr, cloud.Alerts), l.printDeadLetters(cloud))
	return errors.Join(failures...)
}

func (l *local) printAlerts(alerts []emulator.Alert) error {
	for _, alert := range alerts {
		if _, err := fmt.Fprintln(l.stdout, alert.JSON); err != nil {
			return err
		}
	}
	return nil
}

func (l *local) printDeadLetters(cloud *emulator.Cloud) error {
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
			l.note("dead letter: " + finding.OneLine(m.Attributes["reason"]))
		}
	}
	return nil
}
