// Package notify decides what each Slack channel hears: one message for an incident, and a digest for a storm.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/slack"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// DeadLetters keeps a message that Slack will never take.
type DeadLetters interface {
	Reject(ctx context.Context, body, reason string) error
}

// Notifier is the Slack function. Its messages come from one queue group, so only one of it is ever at work.
type Notifier struct {
	Store *store.Store
	// Client returns a client for the name of a secret.
	Client      func(ctx context.Context, secret string) (*slack.Client, error)
	DeadLetters DeadLetters
	Settings    *settings.Settings
	Meter       *telemetry.Meter
	Sleep       func(time.Duration)
}

const (
	pace     = time.Second // Slack takes about one post a second
	attempts = 3
	// longestWait is the most that is waited in the function. A longer wait is left to the queue.
	longestWait = 10 * time.Second
)

// Handle takes an alert, or a job of digests. After an error the message must be delivered again; one that can never
// be posted goes to the dead letters. Nothing is dropped.
func (n *Notifier) Handle(ctx context.Context, now time.Time, body string) error {
	var message struct {
		finding.Finding
		Tasks []store.Task `json:"marks"`
	}
	err := json.Unmarshal([]byte(body), &message)
	switch {
	case err != nil || message.ID == "" && message.Tasks == nil:
		err = &slack.Error{Reason: "the message is not an alert", Permanent: true}
	case message.ID != "":
		err = n.alert(ctx, now, &message.Finding)
	}
	for _, m := range message.Tasks {
		err = errors.Join(err, n.digest(ctx, now, m))
	}
	if failure, fromSlack := errors.AsType[*slack.Error](err); fromSlack && failure.Permanent {
		n.Meter.Add(telemetry.Rejects, 1)
		n.Meter.Error("not posted", "finding", message.ID, "reason", failure.Reason)
		err = n.DeadLetters.Reject(ctx, body, failure.Error())
		for _, m := range message.Tasks { // the findings stay held, and the dead letter is the mark's stand-in
			if err == nil {
				err = n.Store.Done(ctx, m)
			}
		}
	}
	return err
}

func (n *Notifier) alert(ctx context.Context, now time.Time, f *finding.Finding) error {
	thread, err := n.Store.Thread(ctx, f.ID)
	if err != nil || f.Revision <= thread.Revision { // a repeat, or overtaken
		return err
	}
	first := thread.Revision == 0
	if first {
		route, routed := n.Settings.Slack.RouteFor(f)
		if !routed || f.Status == finding.Withdrawn || f.Status == finding.Dismissed {
			return nil
		}
		thread.Secret, thread.Channel = route.Secret, route.Channel
	}
	channel, err := n.Store.Channel(ctx, thread.Route())
	if err != nil {
		return err
	}
	if thread.Revision = f.Revision; first && f.Kind != finding.Test {
		thread.Digested = n.count(&channel, f, now) > n.Settings.Slack.Burst
	}
	var held *store.Held
	if thread.Digested {
		if held = hold(f); !channel.DigestDue.After(now) {
			channel.DigestDue = now.Add(n.Settings.Slack.DigestWindow.D())
		}
	} else if err := n.post(ctx, now, &thread, f); err != nil {
		return err
	}
	return n.Store.SavePost(ctx, f.ID, thread, channel, held, now)
}

// count adds a finding to its cause, and returns how many the cause has had. One role's name in many accounts is one cause.
func (n *Notifier) count(channel *store.Channel, f *finding.Finding, now time.Time) int {
	maps.DeleteFunc(channel.Causes, func(_ string, s store.Storm) bool { return now.After(s.Until) })
	cause := string(f.Kind) + " " + actorOf(f)
	channel.Causes[cause] = store.Storm{Count: channel.Causes[cause].Count + 1, Until: now.Add(n.Settings.Slack.DigestWindow.D())}
	return channel.Causes[cause].Count
}

func actorOf(f *finding.Finding) string {
	if f.Kind == finding.SilentDenial { // the actor is the one refused, and differs each time
		return "RBAC in " + f.Cluster.Name
	}
	return finding.Clip(fact.Actor{Principal: f.Actor, Tool: f.Tool}.String(), 150)
}

func hold(f *finding.Finding) *store.Held {
	held := &store.Held{ID: f.ID, Kind: f.Kind, State: f.Status, Severity: f.Severity, Where: f.Where(), Actor: actorOf(f)}
	if len(f.Losses) > 0 {
		held.Holder = string(f.Losses[0].Holder)
	}
	return held
}

// post makes or edits the finding's message. Where a message cannot be edited, it posts another.
func (n *Notifier) post(ctx context.Context, now time.Time, thread *store.Thread, f *finding.Finding) error {
	posted := slack.Posted{Channel: thread.Place, TS: thread.Message}
	if posted.TS != "" {
		err := n.send(ctx, now, *thread, func(c *slack.Client) error {
			if c.IsWebhook() {
				return &slack.Error{Reason: "message_not_found", Permanent: true}
			}
			return c.Edit(ctx, posted, slack.Alert(f))
		})
		if err == nil {
			return n.send(ctx, now, *thread, func(c *slack.Client) error { return c.Reply(ctx, posted, slack.Update(f)) })
		}
		if failure, _ := errors.AsType[*slack.Error](err); failure == nil || failure.Reason != "message_not_found" {
			return err
		}
	}
	return n.send(ctx, now, *thread, func(c *slack.Client) (err error) {
		posted, err = c.Post(ctx, thread.Channel, slack.Alert(f))
		thread.Place, thread.Message = posted.Channel, posted.TS
		return err
	})
}

// send makes one call at Slack's pace, and tries again after what may pass.
func (n *Notifier) send(ctx context.Context, now time.Time, to store.Thread, call func(*slack.Client) error) error {
	channel, err := n.Store.Channel(ctx, to.Route())
	if err != nil {
		return err
	}
	if now.Before(channel.NotBefore) {
		return fmt.Errorf("slack asked for no posts before %s", finding.Stamp(channel.NotBefore))
	}
	client, err := n.Client(ctx, to.Secret)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := call(client)
		failure, failed := errors.AsType[*slack.Error](err)
		switch {
		case !failed || failure.Permanent:
			n.Sleep(pace)
			return err
		case failure.RetryAfter > longestWait || attempt == attempts:
			channel.NotBefore = now.Add(failure.RetryAfter)
			return errors.Join(err, n.Store.SaveChannel(ctx, to.Route(), channel))
		}
		wait := max(failure.RetryAfter, time.Duration(attempt)*pace)
		n.Sleep(wait)
		now = now.Add(wait)
	}
}

func (n *Notifier) digest(ctx context.Context, now time.Time, m store.Task) error {
	held, err := n.Store.Held(ctx, m.Channel)
	if err != nil {
		return err
	}
	if len(held) > 0 {
		secret, channel, _ := strings.Cut(m.Channel, " ")
		err = n.send(ctx, now, store.Thread{Secret: secret, Channel: channel}, func(c *slack.Client) error {
			_, err := c.Post(ctx, channel, slack.Digest(len(held), groups(held)))
			return err
		})
	}
	if err == nil {
		err = n.Store.Release(ctx, m.Channel, held)
	}
	if err != nil {
		return err
	}
	return n.Store.Done(ctx, m)
}

// groups sums held findings up by what they are and who caused them.
func groups(held []store.Held) []string {
	byCause := map[string][]store.Held{}
	for _, h := range held {
		cause := fmt.Sprintf("%s %s, %s, by %s", h.Severity, h.Kind, h.State, h.Actor)
		byCause[cause] = append(byCause[cause], h)
	}
	var lines []string
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		var holders, accounts []string
		for _, h := range byCause[cause] {
			holders, accounts = append(holders, h.Holder), append(accounts, h.Where)
		}
		slices.Sort(holders)
		lines = append(lines, fmt.Sprintf("%d × %s, in %s: %s", len(holders), cause,
			finding.List(slices.Compact(slices.Sorted(slices.Values(accounts))), 3), finding.List(holders, 10)))
	}
	return lines
}
