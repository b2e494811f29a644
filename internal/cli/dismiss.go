package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

func (a *app) dismiss() *cobra.Command {
	var (
		d      deployed
		reason string
	)
	cmd := &cobra.Command{
		Use:     "dismiss ID --reason TEXT",
		Short:   "Close a finding whose removal was meant",
		Long:    "Dismiss keeps the finding and closes it for good. Subscribers that had heard of it hear that it is dismissed, and nothing after. It is never restored.",
		Example: `  holdfast dismiss 5a81b7568381 --reason "the role moved to the data account"`,
		Args:    cobra.ExactArgs(1),
	}
	d.bind(cmd, nil)
	cmd.Flags().StringVar(&reason, "reason", "", "why the loss needs no mending")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if reason = strings.TrimSpace(reason); reason == "" || len(reason) > 1000 {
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
		// An evaluation that starts meanwhile takes the token, and the dismissal must then be made on what it wrote.
		for range 5 {
			if err = closeFinding(cmd.Context(), table, args[0], finding.Dismissal{Time: a.now().UTC(), By: caller, Reason: reason}); !errors.Is(err, store.ErrConflict) {
				break
			}
		}
		if err == nil {
			say(cmd, "Dismissed "+args[0]+".")
		}
		return err
	}
	return cmd
}

func closeFinding(ctx context.Context, table *store.Store, id string, d finding.Dismissal) error {
	record, err := mustFind(ctx, table, id)
	if err != nil {
		return err
	}
	commit, err := table.Begin(ctx, record.Finding.Account, d.Time)
	if err != nil {
		return err
	}
	if record, err = mustFind(ctx, table, id); err != nil {
		return err
	}
	if status := record.Finding.Status; status != finding.Open {
		return fmt.Errorf("finding %s is %s, and only an open one can be dismissed", id, status)
	}
	alert := record.Dismiss(d)
	commit.Record(record, alert)
	return commit.Apply(ctx)
}
