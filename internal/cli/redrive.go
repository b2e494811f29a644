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
)

func (a *app) redrive() *cobra.Command {
	var (
		d      deployed
		member string
	)
	cmd := &cobra.Command{
		Use:     "redrive",
		Short:   "Send dead letters back to be handled",
		Long:    "Redrive sends every dead letter back: events to ingest, and alerts to the Slack function. Mend the cause first, or they will return.",
		Example: "  holdfast redrive --profile audit\n  holdfast redrive --profile audit --member-profile payments",
		Args:    cobra.NoArgs,
	}
	d.bind(cmd, nil)
	cmd.Flags().StringVar(&member, "member-profile", "", "take the dead letters of this `profile`'s account, and not the audit account's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		audit, err := d.config(cmd.Context())
		from := audit
		if err == nil && member != "" {
			from, err = loadAWS(cmd.Context(), member, audit.Region)
		}
		if err != nil {
			return err
		}
		total := 0
		for _, letters := range a.settings.DeadLetterQueues(audit.Region) {
			if member != "" && !letters.InMembers {
				continue
			}
			from.Region = letters.Region
			moved, failure := a.sendBack(cmd.Context(), from, audit, letters)
			if total, err = total+moved, errors.Join(err, failure); moved > 0 {
				say(cmd, fmt.Sprintf("%s in %s: %d", a.settings.Named(letters.Name), letters.Region, moved))
			}
		}
		say(cmd, "Sent back "+finding.Count(total, "dead letter")+".")
		return err
	}
	return cmd
}

func (a *app) sendBack(ctx context.Context, from, audit aws.Config, letters settings.DeadLetterQueue) (int, error) {
	source, err := queue.Find(ctx, from, a.settings.Named(letters.Name))
	if source == nil {
		if err == nil && letters.Name == settings.DeadLetters {
			err = fmt.Errorf("there is no installation called %s in %s for these credentials", a.settings.Name, audit.Region)
		}
		return 0, err
	}
	target, err := queue.Find(ctx, audit, a.settings.Named(letters.Target))
	if target == nil {
		return 0, errors.Join(err, fmt.Errorf("there is no queue %s in %s", a.settings.Named(letters.Target), audit.Region))
	}
	return source.Drain(ctx, func(body string) error {
		if letters.Name == settings.RelayDeadLetters { // the relay keeps only the detail
			wrapped, err := json.Marshal(cloudtrail.Envelope{Source: fact.RelaySource, DetailType: fact.RelayChanges, Account: source.Account(), Detail: []byte(body)})
			if body = string(wrapped); err != nil {
				return fmt.Errorf("a message in %s is not the relay's, and was left there: %w", a.settings.Named(letters.Name), err)
			}
		}
		// A member's administrators can write to its queue, and must not speak for another account.
		var envelope cloudtrail.Envelope
		if _ = json.Unmarshal([]byte(body), &envelope); letters.InMembers && envelope.Account != source.Account() {
			return fmt.Errorf("a message in %s is not from that account, and was left there", a.settings.Named(letters.Name))
		}
		return target.Send(ctx, "", body)
	})
}
