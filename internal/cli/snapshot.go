package cli

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/scan"
)

// snapshotFile is the flags that add IAM's state to a scan.
type snapshotFile struct {
	path, time string
	none       bool
}

func (s *snapshotFile) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.path, "snapshot", "",
		"a `file` with the output of aws iam get-account-authorization-details")
	cmd.Flags().StringVar(&s.time, "snapshot-time", "", "the `time` at which the snapshot was taken")
	cmd.MarkFlagsRequiredTogether("snapshot", "snapshot-time")
	cmd.Flags().BoolVar(&s.none, "no-snapshot", false, "do not read IAM when the logs are read from AWS")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "no-snapshot")
}

// take reads IAM itself, where the logs come from AWS and no file stands in. It returns notes on how that went.
func (s *snapshotFile) take(cmd *cobra.Command, in *input, paths []string, result *scan.Result) []string {
	onlyClusters := len(paths) == 0 && !in.eventHistory
	if s.none || s.path != "" || !in.readsAWS(paths) || onlyClusters || len(result.Coverage.Accounts) == 0 {
		return nil
	}
	notes := in.readIAM(cmd.Context(), result.Facts, result.Coverage.Accounts)
	for i, note := range notes {
		notes[i] = finding.OneLine(note)
	}
	return notes
}

// addTo adds the snapshot's facts, if there is one, to what a scan read.
func (s *snapshotFile) addTo(result *scan.Result) error {
	if s.path == "" {
		return nil
	}
	var at settings.Date
	if err := at.UnmarshalText([]byte(s.time)); err != nil {
		return fmt.Errorf("--snapshot-time: %w", err)
	}
	// The findings are judged as of the snapshot if it is the latest thing read, so a wrong year would resolve them.
	latestBelievable := finding.Later(time.Now(), result.Coverage.To).Add(fact.ClockSkew)
	if at.Time.After(latestBelievable) {
		return fmt.Errorf("--snapshot-time: %s is in the future", finding.Stamp(at.Time))
	}
	details, err := readDetails(s.path)
	if err != nil {
		return err
	}
	if !slices.Contains(result.Coverage.Accounts, details.Account()) {
		return fmt.Errorf("--snapshot %s is of account %s, and the logs are of %s",
			s.path, details.Account(), finding.List(result.Coverage.Accounts, 5))
	}
	for _, f := range details.Facts(details.Account(), at.Time) {
		result.Facts.Add(f)
	}
	result.Coverage.To = finding.Later(result.Coverage.To, at.Time)
	return nil
}

// readDetails reads the file that --snapshot names.
func readDetails(path string) (*inventory.Details, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--snapshot: %w", err)
	}
	defer func() { _ = file.Close() }()
	details, err := inventory.Read(file)
	if err != nil {
		return nil, fmt.Errorf("--snapshot %s: %w", path, err)
	}
	return details, nil
}
