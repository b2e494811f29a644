package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
)

// scanCommand is `holdfast scan` with its flags.
type scanCommand struct {
	*app
	input          input
	snapshot       snapshotFiles
	format, failOn *choice
	all            bool
	watch          []string
}

func (a *app) scan() *cobra.Command {
	c := &scanCommand{app: a, snapshot: snapshotFiles{needs: needsOfScan}}
	cmd := &cobra.Command{
		Use:   "scan [PATH...]",
		Short: "Run the detectors on logs",
		Long: "Scan runs the detectors on CloudTrail and Kubernetes audit logs. A path is a file, a folder, " +
			"s3://BUCKET/PREFIX, or - for standard input.\n" +
			"After the findings it lists the changes: the runs that took access away, net, and are in no finding.\n" +
			"Exit status: 0 when it ran, 1 when --fail-on was reached, 2 for a wrong call or unreadable input.",
		Example: `  holdfast scan ./cloudtrail audit.log
  holdfast scan --event-history --since 24h
  holdfast scan s3://trail-bucket/AWSLogs --account 123456789012 --since 2026-03-01
  holdfast scan --eks prod --since 6h
  holdfast scan --format html ./cloudtrail > report.html`,
		RunE: c.run,
	}
	c.input.bind(cmd)
	c.snapshot.bind(cmd)
	c.format = choose(cmd, "format", "how to print the report", "text", report.Formats()...)
	addDetailFlags(cmd)
	c.failOn = choose(cmd, "fail-on",
		"exit with 1 if a finding is at least this severe, or with loss on any finding or net loss",
		"", failOnLoss, "low", "medium", "high")
	cmd.Flags().BoolVar(&c.all, "all", false, "also list the removals that no rule explains")
	cmd.Flags().StringSliceVar(&c.watch, "watch", nil, "make any net loss of this `holder` a finding, such as role/*")
	return cmd
}

func (c *scanCommand) run(cmd *cobra.Command, paths []string) error {
	// Input with no record still gets a report, which says what was read and what could not be.
	result, readErr := c.input.read(cmd, paths)
	if result == nil {
		return readErr
	}
	notes, err := c.snapshot.addTo(result, c.input.cluster)
	if err != nil {
		return err
	}
	result.Notes = slices.Concat(result.Notes, notes, c.snapshot.take(cmd.Context(), &c.input, paths, result))
	c.settings.Watch = append(c.settings.Watch, c.watch...)
	limitGarbage()
	r := judge(result, c.settings)
	if !c.all {
		r.Unexplained = nil
	}

	writeErr := write(cmd, c.format.value, r)
	problems := unreadable(cmd, result)
	if err := errors.Join(writeErr, readErr, problems); err != nil {
		return err
	}
	if slices.ContainsFunc(r.Findings, c.failsOn) || c.failOn.value == failOnLoss && len(r.Changes) > 0 {
		return errReached
	}
	return nil
}

// failOnLoss is the value of --fail-on that is below every severity.
const failOnLoss = "loss"

func (c *scanCommand) failsOn(f finding.Finding) bool {
	threshold := finding.Severity(c.failOn.value)
	return threshold != "" && f.Muted == "" && f.Severity.Rank() >= threshold.Rank()
}

// judge takes the input as complete, and evaluates it just after its last record has settled.
func judge(result *scan.Result, s *settings.Settings) *finding.Report {
	r := &finding.Report{
		Schema:   finding.Schema,
		Read:     result.Read,
		Coverage: result.Coverage,
		Notes:    result.Notes,
		Problems: result.Problems,
	}
	if !result.Coverage.To.IsZero() {
		r.EvaluatedAt = result.Coverage.To.Add(s.Windows.Settle.D())
	}
	survey := reconcile.NewSurvey(result.Facts, s, result.Coverage.From, r.EvaluatedAt)
	r.Findings, r.Changes, r.Unexplained = survey.Findings, survey.Changes, survey.Removals
	if n := survey.UnreadWrites; n > 0 {
		r.Notes = append(r.Notes, finding.Count(n, "write")+" of a policy replaced a text that the log does not show, "+
			"so what was lost is not known. An earlier log or a snapshot would tell.")
	}
	r.Denials = slices.Concat(survey.Denials, result.Strangers)
	hadNothingToJudge := result.Facts.IsEmpty() || result.Coverage.To.IsZero() // a snapshot alone shows no change
	r.NothingExamined = hadNothingToJudge && len(r.Findings)+len(r.Denials) == 0
	return r
}
