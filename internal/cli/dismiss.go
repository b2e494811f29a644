package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/dismiss"
)

func (a *app) dismiss() *cobra.Command {
	var (
		d      deployed
		reason string
	)
	cmd := &cobra.Command{
		Use:   "dismiss ID --reason TEXT",
		Short: "Close a finding whose removal was meant",
		Long: "Dismiss keeps the finding and closes it for good. Subscribers that had heard of it hear that it is " +
			"dismissed, and it is never restored. It covers the losses that the finding has now: a later one is a new " +
			"finding, and alerts.",
		Example: `  holdfast dismiss 5a81b7568381 --reason "the role moved to the data account"`,
		Args:    cobra.ExactArgs(1),
	}
	d.bind(cmd, nil)
	cmd.Flags().StringVar(&reason, "reason", "", "why the loss needs no mending")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reason = strings.TrimSpace(reason)
		if reason == "" || len(reason) > 1000 {
			return errors.New("give a --reason of up to 1,000 characters: it is kept with the finding")
		}
		table, cfg, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		caller, err := iamapi.New(cfg, 3).Caller(cmd.Context())
		if err != nil {
			return err
		}
		dismissal := finding.Dismissal{Time: a.now().UTC(), By: caller, Reason: reason}
		err = dismiss.Finding(cmd.Context(), table, args[0], dismissal)
		if errors.Is(err, dismiss.ErrNoSuchFinding) {
			return fmt.Errorf("%w: `holdfast findings --status all` lists them", err)
		}
		if err != nil {
			return err
		}
		say(cmd, "Dismissed "+args[0]+".")
		return nil
	}
	return cmd
}
