package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
)

func (a *app) scan() *cobra.Command {
	var (
		in       input
		snapshot snapshotFile
		all      bool
		watch    []string
	)
	cmd := &cobra.Command{
		Use:   "scan [PATH...]",
		Short: "Run the detectors on logs",
		Long: "Scan runs the detectors on CloudTrail and Kubernetes audit logs. A path is a file, a folder, s3://BUCKET/PREFIX, " +
			"or - for standard input.\nExit status: 0 when it ran, 1 when --fail-on was reached, 2 for a wrong call or unreadable input.",
		Example: `  holdfast scan ./cloudtrail audit.log
  holdfast scan --event-history --since 24h
  holdfast scan s3://trail-bucket/AWSLogs --account 123456789012 --since 2026-03-01
  holdfast scan --eks prod --since 6h
  holdfast scan --format html ./cloudtrail > report.html`,
	}
	in.bind(cmd)
	snapshot.bind(cmd)
	format := choose(cmd, "format", "how to print the report", "text", report.Formats()...)
	failOn := choose(cmd, "fail-on", "exit with 1 if a finding is at least this severe", "", "low", "medium", "high")
	cmd.Flags().BoolVar(&all, "all", false, "also list the removals that no rule explains")
	cmd.Flags().StringSliceVar(&watch, "watch", nil, "report any lasting loss on this `holder`, such as role/payments-*")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		result, err := in.read(cmd, paths)
		if result == nil {
			return err
		}
		if err := snapshot.addTo(result); err != nil {
			return err
		}
		a.settings.Watch = append(a.settings.Watch, watch...)
		r := judge(result, a.settings)
		if !all {
			r.Unexplained = nil
		}
		if err := errors.Join(write(cmd, format.value, r), err, unreadable(cmd, result)); err != nil {
			return err
		}
		if failOn.value != "" && slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
			return f.Muted == "" && f.Severity.Rank() >= finding.Severity(failOn.value).Rank()
		}) {
			return errReached
		}
		return nil
	}
	return cmd
}

// judge takes the input as complete, and evaluates it just after its last record has settled.
func judge(result *scan.Result, s *settings.Settings) *finding.Report {
	r := &finding.Report{Schema: finding.Schema, Read: result.Read, Coverage: result.Coverage, Notes: result.Notes, Problems: result.Problems}
	if !result.Coverage.To.IsZero() {
		r.EvaluatedAt = result.Coverage.To.Add(s.Windows.Settle.D())
	}
	r.Findings, r.Unexplained = reconcile.All(result.Facts, s, r.EvaluatedAt)
	return r
}

// unreadable names what could not be read, once everything else has been reported.
func unreadable(cmd *cobra.Command, result *scan.Result) error {
	for _, problem := range result.Problems {
		warn(cmd, problem)
	}
	if len(result.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be read to the end, so the result may be incomplete", finding.Count(max(1, result.Read.Unreadable), "file"))
}
