package cli

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/kubectl"
	"holdfast/internal/input/scan"
)

// addCluster adds the output of kubectl, which says neither which cluster it is of nor when. Named is --cluster.
func addCluster(result *scan.Result, text []byte, named string, at time.Time) error {
	if at.IsZero() {
		return errUndated
	}
	cluster, err := clusterOfSnapshot(result, named)
	if err != nil {
		return err
	}
	facts, err := kubectl.Read(text, cluster, at)
	if err != nil {
		return err
	}
	for _, f := range facts {
		result.Facts.Add(f)
	}
	result.Coverage.To = finding.Later(result.Coverage.To, at)
	return nil
}

// clusterOfSnapshot picks the one cluster in the logs that fits a name or an ARN, which may be empty.
func clusterOfSnapshot(result *scan.Result, named string) (kubeaudit.Log, error) {
	wanted, err := parseCluster(named)
	if err != nil || wanted.Account != "" {
		return wanted, err
	}
	var known []kubeaudit.Log
	var names []string
	for _, subject := range result.Facts.Subjects() {
		for _, f := range slices.Concat(result.Facts.Own(subject), result.Facts.Denials(subject)) {
			log := kubeaudit.Log{Account: f.Account, Cluster: f.Cluster}
			if f.Cluster.Name != "" && cmp.Or(named, f.Cluster.Name) == f.Cluster.Name && !slices.Contains(known, log) {
				known, names = append(known, log), append(names, f.Cluster.Name)
			}
		}
	}
	switch len(known) {
	case 0:
		wanted.Account, wanted.Cluster.Name = sole(result.Coverage.Accounts), cmp.Or(named, scan.UnknownCluster)
		return wanted, nil
	case 1:
		return known[0], nil
	default:
		return wanted, fmt.Errorf("it may be of the clusters %s: choose one with --cluster NAME or ARN",
			finding.List(names, 5))
	}
}
