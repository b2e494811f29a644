package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/kubectl"
	"holdfast/internal/input/scan"
)

// snapshotFiles is the flags that add the present to a scan.
type snapshotFiles struct {
	paths []string
	time  string
	none  bool
	// needs, if a command sets it, gives the queries about an account that its question needs beyond IAM.
	needs func(account string, logs *scan.Result) []inventory.Query
}

// snapshotUsage is the help of every --snapshot.
const snapshotUsage = "a `file` from holdfast snapshot or aws iam get-account-authorization-details"

func (s *snapshotFiles) bind(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&s.paths, "snapshot", nil,
		snapshotUsage+", or from kubectl get -o json or yaml; may be repeated")
	cmd.Flags().StringVar(&s.time, "snapshot-time", "",
		"the `time` at which it was taken, unless it is from holdfast snapshot")
	cmd.Flags().BoolVar(&s.none, "no-snapshot", false, "do not read the present when the logs are read from AWS")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "no-snapshot")
}

// addTo adds the files' facts to what a scan read. Cluster is --cluster. It returns notes on what they could not read.
func (s *snapshotFiles) addTo(result *scan.Result, cluster string) ([]string, error) {
	given, err := s.givenTime()
	if err != nil {
		return nil, err
	}
	// The findings are judged as of a snapshot if it is the latest thing read, so a wrong year would resolve them.
	latestBelievable := finding.Later(time.Now(), result.Coverage.To).Add(fact.ClockSkew)
	if given.After(latestBelievable) {
		return nil, fmt.Errorf("--snapshot-time: %s is in the future", finding.Stamp(given))
	}
	if !hasLogs(result) { // there is nothing that the time could be wrong against
		given = cmp.Or(given, time.Now())
	}
	var notes, ofClusters []string
	texts := map[string][]byte{}
	for _, path := range distinct(s.paths) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--snapshot: %w", err)
		}
		more, err := addAccount(result, text, given, latestBelievable)
		if errors.Is(err, inventory.ErrNotASnapshot) && kubectl.Holds(asUTF8(text)) {
			ofClusters, texts[path] = append(ofClusters, path), asUTF8(text)
		} else if err != nil {
			return nil, fmt.Errorf("--snapshot %s: %w", path, err)
		}
		notes = append(notes, more...)
	}
	// These come last, since an account's snapshot may be what names their cluster.
	for _, path := range ofClusters {
		if err := addCluster(result, texts[path], cluster, given); err != nil {
			return nil, fmt.Errorf("--snapshot %s: %w", path, err)
		}
	}
	return notes, nil
}

func hasLogs(result *scan.Result) bool { return result.Read.Files+result.Read.Records > 0 }

// givenTime is zero without --snapshot-time.
func (s *snapshotFiles) givenTime() (time.Time, error) {
	var at settings.Date
	switch {
	case s.time == "":
		return time.Time{}, nil
	case len(s.paths) == 0:
		return time.Time{}, errTimeAlone
	}
	if err := at.UnmarshalText([]byte(s.time)); err != nil {
		return time.Time{}, fmt.Errorf("--snapshot-time: %w", err)
	}
	return at.Time, nil
}

var (
	errTimeAlone = errors.New("--snapshot-time goes with --snapshot")
	errUndated   = errors.New("it does not say when it was taken: give --snapshot-time")
)

// addAccount adds a snapshot of an AWS account. Given is the time of --snapshot-time.
func addAccount(result *scan.Result, text []byte, given, latestBelievable time.Time) ([]string, error) {
	snapshot, err := inventory.Read(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	at := cmp.Or(snapshot.Taken, given)
	switch {
	case at.IsZero():
		return nil, errUndated
	case at.After(latestBelievable):
		return nil, fmt.Errorf("it is dated %s, which is in the future", finding.Stamp(at))
	case hasLogs(result) && !slices.Contains(result.Coverage.Accounts, snapshot.Account):
		return nil, fmt.Errorf("it is of account %s, and the logs are of %s",
			snapshot.Account, finding.List(result.Coverage.Accounts, 5))
	}
	for _, f := range slices.Concat(snapshot.IAMFacts(at), snapshot.ResourceFacts()) {
		result.Facts.Add(f)
		result.Coverage.To = finding.Later(result.Coverage.To, f.Time)
	}
	return inventory.Explain(snapshot.Unread), nil
}

// readSnapshot reads the one file that the --snapshot of check or hazards names.
func readSnapshot(path string) (*inventory.Snapshot, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--snapshot: %w", err)
	}
	snapshot, err := inventory.Read(bytes.NewReader(text))
	if errors.Is(err, inventory.ErrNotASnapshot) && kubectl.Holds(asUTF8(text)) {
		return nil, fmt.Errorf("--snapshot %s: the output of kubectl is for the --snapshot of scan, why and history", path)
	}
	if err != nil {
		return nil, fmt.Errorf("--snapshot %s: %w", path, err)
	}
	return snapshot, nil
}
