package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/dismiss"
	"holdfast/internal/store"
)

// dismissCommand is `holdfast dismiss` with its flags.
type dismissCommand struct {
	*app
	deployed deployed
	reason   string
	undo     bool
}

func (a *app) dismiss() *cobra.Command {
	c := &dismissCommand{app: a}
	cmd := &cobra.Command{
		Use:   "dismiss ID... (--reason TEXT | --undo)",
		Short: "Close findings whose removal was meant, or undo that",
		Long: "Dismiss keeps a finding and closes it. Subscribers that had heard of it hear that it is dismissed, and it " +
			"is not restored. It covers the losses that the finding has now: a later one is a new finding, and alerts. " +
			"An id that cannot be dismissed does not stop the others.",
		Example: `  holdfast dismiss 5a81b7568381 fd372758c7a4 --reason "the role moved to the data account"
  holdfast dismiss --undo 5a81b7568381`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.run,
	}
	c.deployed.bind(cmd, nil)
	cmd.Flags().StringVar(&c.reason, "reason", "", "why the loss needs no mending")
	cmd.Flags().BoolVar(&c.undo, "undo", false, "take the dismissal back; a loss that lasts is open again, and alerts")
	cmd.MarkFlagsMutuallyExclusive("reason", "undo")
	return cmd
}

func (c *dismissCommand) run(cmd *cobra.Command, ids []string) error {
	dismissal := finding.Dismissal{Time: c.now().UTC(), Reason: strings.TrimSpace(c.reason)}
	if err := checkReason(dismissal.Reason); err != nil && !c.undo {
		return err
	}
	table, cfg, err := c.open(cmd.Context(), &c.deployed)
	if err != nil {
		return err
	}
	dismissal.By, err = iamapi.New(cfg, 3).Caller(cmd.Context())
	if err != nil {
		return err
	}
	var failures []error
	for _, id := range distinct(ids) {
		outcome, err := c.apply(cmd.Context(), table, id, dismissal)
		if errors.Is(err, dismiss.ErrNoSuchFinding) {
			err = fmt.Errorf("%w: `holdfast findings --status all` lists them", err)
		}
		if err == nil {
			say(cmd, outcome)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// apply dismisses one finding or takes its dismissal back, and says which.
func (c *dismissCommand) apply(
	ctx context.Context, table *store.Store, id string, d finding.Dismissal,
) (string, error) {
	if !c.undo {
		return "Dismissed " + id + ".", dismiss.Finding(ctx, table, id, d)
	}
	status, err := dismiss.Undo(ctx, table, c.settings, id, d.Time)
	return fmt.Sprintf("Undid the dismissal of %s, which is %s.", id, status), err
}

func checkReason(reason string) error {
	if reason == "" || len(reason) > 1000 {
		return errors.New("give a --reason of up to 1,000 characters: it is kept with the finding")
	}
	return nil
}
