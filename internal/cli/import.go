package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/backfill"
)

func (a *app) importLogs() *cobra.Command {
	var (
		in input
		d  deployed
	)
	cmd := &cobra.Command{
		Use:   "import [PATH...]",
		Short: "Load old logs into the deployed table",
		Long: "Import reads what scan reads, and stores its facts, so that the installation knows who granted what before it was deployed. " +
			"It can be run twice, and sends no alert for the past.",
		Example: "  holdfast import s3://trail-bucket/AWSLogs --since 365d --audit-profile audit --profile logs\n  holdfast import --event-history --since 90d",
	}
	in.bind(cmd)
	d.bind(cmd, &in.profile)
	format := choose(cmd, "format", "how to print the result", "text", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		table, _, err := a.open(cmd.Context(), &d)
		if err == nil {
			_, err = table.Accounts(cmd.Context()) // before a long read, and not after it
		}
		if err != nil {
			return err
		}
		read, err := in.read(cmd, paths)
		if err != nil {
			return err
		}
		for _, note := range read.Notes {
			warn(cmd, note)
		}
		result, err := backfill.Import(cmd.Context(), table, a.settings, read.Facts, func() time.Time { return a.now().UTC() })
		if err != nil {
			return err
		}
		if format.value == "json" {
			return errors.Join(printJSON(cmd, result), unreadable(cmd, read))
		}
		say(cmd, fmt.Sprintf("Read %s. Stored %s; %d were already there.", finding.Count(read.Read.Records, "record"), finding.Count(result.New, "new fact"), result.Repeated))
		if result.Edges > 0 {
			say(cmd, fmt.Sprintf("Of the %s on these holders, %d (%d%%) have a known owner: %d by who granted them, %d by a stack's name.",
				finding.Count(result.Edges, "edge"), result.Owned, 100*result.Owned/result.Edges, result.Granted, result.Named))
		}
		return unreadable(cmd, read)
	}
	return cmd
}
