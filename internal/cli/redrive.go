package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"holdfast/internal/aws/queue"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/pipeline/ingest"
)

func (a *app) redrive() *cobra.Command {
	var (
		d      deployed
		member string
	)
	cmd := &cobra.Command{
		Use:   "redrive",
		Short: "Send dead letters back to be handled",
		Long: "Redrive sends every dead letter back: events to ingest, and alerts to Slack and PagerDuty. " +
			"Mend the cause first, or they will return.",
		Example: "  holdfast redrive --profile audit\n  holdfast redrive --profile audit --member-profile payments",
		Args:    cobra.NoArgs,
	}
	d.bind(cmd, nil)
	cmd.Flags().StringVar(&member, "member-profile", "",
		"take the dead letters of this `profile`'s account, and not the audit account's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		audit, err := d.config(cmd.Context())
		if err != nil {
			return err
		}
		if member == "" {
			return a.sendAllBack(cmd, audit, audit, false)
		}
		from, err := loadAWS(cmd.Context(), member, audit.Region)
		if err != nil {
			return err
		}
		return a.sendAllBack(cmd, from, audit, true)
	}
	return cmd
}

// sendAllBack empties one account's dead-letter queues. A queue that fails does not stop the others.
func (a *app) sendAllBack(cmd *cobra.Command, from, audit aws.Config, isMember bool) error {
	var errs []error
	total := 0
	for _, letters := range a.settings.DeadLetterQueues(audit.Region) {
		if isMember && !letters.InMembers {
			continue
		}
		from.Region = letters.Region
		moved, err := a.sendBack(cmd.Context(), from, audit, letters)
		errs = append(errs, err)
		total += moved
		if moved > 0 {
			say(cmd, fmt.Sprintf("%s in %s: %d", a.settings.Named(letters.Name), letters.Region, moved))
		}
	}
	say(cmd, "Sent back "+finding.Count(total, "dead letter")+".")
	return errors.Join(errs...)
}

// sendBack moves one queue's dead letters to the audit account's queue that they belong in, and counts them.
func (a *app) sendBack(ctx context.Context, from, audit aws.Config, letters settings.DeadLetterQueue) (int, error) {
	sourceName, targetName := a.settings.Named(letters.Name), a.settings.Named(letters.Target)
	source, err := queue.Find(ctx, from, sourceName)
	switch {
	case err != nil:
		return 0, err
	case source == nil && letters.Name == settings.DeadLetters: // every installation has this one
		return 0, fmt.Errorf("there is no installation called %s in %s for these credentials", a.settings.Name, audit.Region)
	case source == nil: // its feature is off
		return 0, nil
	}
	target, err := queue.Find(ctx, audit, targetName)
	if err != nil {
		return 0, err
	}
	if target == nil {
		return 0, fmt.Errorf("there is no queue %s in %s", targetName, audit.Region)
	}
	return source.Drain(ctx, func(body string) error {
		message, err := messageToResend(letters, source.Account(), body)
		if err != nil {
			return fmt.Errorf("a message in %s %w, and was left there", sourceName, err)
		}
		return target.Send(ctx, "", message)
	})
}

// messageToResend turns a dead letter from an account's queue into what its target queue takes.
func messageToResend(letters settings.DeadLetterQueue, account, body string) (string, error) {
	if letters.Name == settings.RelayDeadLetters { // the relay keeps only an event's detail
		wrapped, err := json.Marshal(cloudtrail.Envelope{
			Source: fact.RelaySource, DetailType: fact.RelayChanges, Account: account, Detail: []byte(body),
		})
		if err != nil {
			return "", errors.New("is not the relay's")
		}
		return string(wrapped), nil
	}
	// A member's administrators can write to its queue, and must not speak for another account.
	var envelope cloudtrail.Envelope
	_ = json.Unmarshal([]byte(body), &envelope) // what does not parse names no account
	if letters.InMembers && envelope.Account != account {
		return "", errors.New("is not from that account")
	}
	if letters.Target == settings.ChangesQueue { // EventBridge and SQS keep an event whole, with a sign-in's token
		return ingest.WithoutCredentials(body), nil
	}
	return body, nil
}
