package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/hazard"
	"holdfast/internal/input/scan"
)

// hazardsCommand is `holdfast hazards` with its flags.
type hazardsCommand struct {
	*app
	input                  input
	deployed               deployed
	from                   []string
	snapshot, snapshotTime string
	liveIAM, table         bool
	format, failOn         *choice
}

func (a *app) hazards() *cobra.Command {
	c := &hazardsCommand{app: a}
	cmd := &cobra.Command{
		Use:   "hazards [MANIFEST...]",
		Short: "List what is set up to take a permission away",
		Long: "Hazards lists what has lost nothing yet and is set up to, each with its victim and a fix. With no " +
			"input it reads IAM with your credentials. Logs, or the deployed table, show who writes what. A manifest " +
			"is a file, a folder, or - for standard input, with Crossplane or ACK objects.\n" +
			"Exit status: 0 when it ran, 1 when --fail-on was reached, 2 for a wrong call or unreadable input.",
		Example: `  holdfast hazards
  holdfast hazards --event-history --since 90d
  holdfast hazards --snapshot iam.json --from ./cloudtrail
  holdfast hazards --table
  kubectl get managed -A -o yaml | holdfast hazards - --iam`,
		RunE: c.run,
	}
	c.input.bind(cmd)
	c.deployed.bind(cmd, &c.input.profile)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.from, "from", nil, "read the logs at this `path`, as scan would")
	flags.BoolVar(&c.table, "table", false, "read the history and the snapshots in the deployed table")
	flags.BoolVar(&c.liveIAM, "iam", false, "read IAM with your credentials, even though other input is given")
	flags.StringVar(&c.snapshot, "snapshot", "", snapshotUsage)
	flags.StringVar(&c.snapshotTime, "snapshot-time", "", "the `time` at which it was taken (default: after the logs)")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "iam")
	c.format = choose(cmd, "format", "how to print the report", "text", report.Formats()...)
	c.failOn = choose(cmd, "fail-on", "exit with 1 if a hazard is at least this severe", "", "low", "medium", "high")
	return cmd
}

func (c *hazardsCommand) run(cmd *cobra.Command, manifests []string) error {
	sources, err := c.read(cmd, manifests)
	if err != nil {
		return err
	}
	found := hazard.Find(sources.Input)
	r := &sources.report
	r.Notes = slices.Concat(advice.HazardNotes(found.Unsure), r.Notes, sources.missing())
	r.Findings = make([]finding.Finding, len(found.Hazards))
	for i := range found.Hazards {
		r.Findings[i] = c.findingOf(&found.Hazards[i], r)
	}
	slices.SortFunc(r.Findings, finding.Worst)

	writeErr := write(cmd, c.format.value, r)
	problems := unreadable(cmd, &scan.Result{Read: r.Read, Problems: r.Problems})
	if err := errors.Join(writeErr, problems); err != nil {
		return err
	}
	threshold := finding.Severity(c.failOn.value)
	fails := func(f finding.Finding) bool { return f.Muted == "" && f.Severity.Rank() >= threshold.Rank() }
	if threshold != "" && slices.ContainsFunc(r.Findings, fails) {
		return errReached
	}
	return nil
}

// findingOf words a hazard, and adds what the settings and the clock say of it.
func (c *hazardsCommand) findingOf(h *hazard.Hazard, r *finding.Report) finding.Finding {
	f := advice.OfHazard(h)
	f.AccountName = c.settings.AccountName(f.Account)
	if f.FirstSeen.IsZero() { // no record shows it being set up
		f.FirstSeen, f.LastSeen = r.EvaluatedAt, r.EvaluatedAt
	}
	if mute, isMuted := c.settings.MuteFor(&f, c.now()); isMuted {
		f.Muted = mute.Reason
	}
	return f
}
