package main

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
)

// attempt is what restore made of one removal.
type attempt struct {
	finding.Restore
	account string
}

// attempts reads them from the table, in order of time. The alerts would not do, since a muted finding sends none.
func attempts(ctx context.Context, cloud *emulator.Cloud) ([]attempt, error) {
	var all []attempt
	for _, status := range []finding.Status{finding.Open, finding.Resolved, finding.Withdrawn} {
		findings, err := cloud.Store.Findings(ctx, status, 0)
		if err != nil {
			return nil, err
		}
		for _, f := range findings {
			restores, err := cloud.Store.Restores(ctx, f.Account, f.ID)
			if err != nil {
				return nil, err
			}
			for _, r := range restores {
				all = append(all, attempt{r, f.Account})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b attempt) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// writeRestores says what restore would do about each removal. It writes nothing if restore was never set.
func writeRestores(ctx context.Context, w io.Writer, cloud *emulator.Cloud, accounts *accounts) error {
	restore := cloud.Settings.Restore
	if restore.Mode == settings.RestoreOff {
		if reflect.DeepEqual(restore, settings.Default().Restore) {
			return nil
		}
		_, err := io.WriteString(w, "Restore is off. To see what it would do, set restore.mode to dry-run.\n")
		return err
	}
	all, err := attempts(ctx, cloud)
	if err != nil {
		return err
	}
	lines := []string{"━━ Restore, in " + string(restore.Mode) + " mode ━━"}
	for _, a := range all {
		lines = append(lines, finding.Stamp(a.Time)+"  "+finding.OneLine(a.sentence()))
		if a.Guard == "opt-in" && accounts.isPresumed(a.account, a.Holder) {
			lines = append(lines, "  The role is older than the events, so it may have a tag that they do not show.")
		}
	}
	if len(all) == 0 {
		lines = append(lines, "It would do nothing: no cross-stack-detach or self-erase in the events left a lasting loss.")
	}
	_, err = io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// sentence says "would" even of a policy that was attached, since that was only on the emulator.
func (a attempt) sentence() string {
	edge := fmt.Sprintf("%s to %s in %s", a.Grant.Name(), a.Holder, a.account)
	switch a.Outcome {
	case finding.Refused:
		return fmt.Sprintf("Holdfast would not give back %s (%s): %s", edge, a.Guard, a.Reason)
	case finding.Failed:
		return fmt.Sprintf("Holdfast would fail to give back %s: %s", edge, a.Reason)
	default:
		return "Holdfast would restore " + edge + "."
	}
}
