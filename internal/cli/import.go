package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/backfill"
)

// importCommand is `holdfast import` with its flags.
type importCommand struct {
	*app
	input    input
	deployed deployed
	format   *choice
}

func (a *app) importLogs() *cobra.Command {
	c := &importCommand{app: a}
	cmd := &cobra.Command{
		Use:   "import [PATH...]",
		Short: "Load old logs into the deployed table",
		Long: "Import reads what scan reads, and stores its facts, so that the installation knows who granted what " +
			"before it was deployed. It can be run twice, and sends no alert for the past.",
		Example: `  holdfast import s3://trail-bucket/AWSLogs --since 365d --audit-profile audit --profile logs
  holdfast import --event-history --since 90d`,
		RunE: c.run,
	}
	c.input.bind(cmd)
	c.deployed.bind(cmd, &c.input.profile)
	c.format = choose(cmd, "format", "how to print the result", "text", "text", "json")
	return cmd
}

func (c *importCommand) run(cmd *cobra.Command, paths []string) error {
	ctx := cmd.Context()
	table, _, err := c.open(ctx, &c.deployed)
	if err != nil {
		return err
	}
	// One small read shows a wrong profile or region now, and not after the logs have taken an hour.
	if _, err := table.Accounts(ctx); err != nil {
		return err
	}
	logs, err := c.input.read(cmd, paths)
	if err != nil {
		return err
	}
	for _, note := range logs.Notes {
		if !slices.Contains(logs.Warnings, note) { // those have been printed
			warn(cmd, note)
		}
	}

	result, err := backfill.Import(ctx, table, c.settings, logs.Facts, func() time.Time { return c.now().UTC() })
	if err != nil {
		return err
	}
	warnOfImport(cmd, result)
	if c.format.value == "json" {
		err = printJSON(cmd, result)
	} else {
		describeImport(cmd, logs.Read.Records, result)
	}
	return errors.Join(err, unreadable(cmd, logs))
}

func warnOfImport(cmd *cobra.Command, result backfill.Result) {
	if result.Ahead > 0 {
		warn(cmd, fmt.Sprintf("Did not store %s dated in the future.", finding.Count(result.Ahead, "fact")))
	}
	if result.SharedID > 0 {
		warn(cmd, fmt.Sprintf("Stored %s with a suffix on the event id, which a different change in the table has.",
			finding.Count(result.SharedID, "change")))
	}
}

func describeImport(cmd *cobra.Command, records int, result backfill.Result) {
	say(cmd, fmt.Sprintf("Read %s. Stored %s; %d were already there.",
		finding.Count(records, "record"), finding.Count(result.New, "new fact"), result.Repeated))
	if result.Edges == 0 {
		return
	}
	percent := 100 * result.Owned / result.Edges
	say(cmd, fmt.Sprintf(
		"Of the %s on these holders, %d (%d%%) have a known owner: %d by who granted them, %d by a stack's name.",
		finding.Count(result.Edges, "edge"), result.Owned, percent, result.Granted, result.Named))
}
