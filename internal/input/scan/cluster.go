package scan

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
)

// UnknownCluster names the cluster of a Kubernetes log that does not name its own.
const UnknownCluster = "unknown"

// placement maps what each Kubernetes log says about its cluster to all that the scan knows of that cluster.
type placement map[kubeaudit.Log]kubeaudit.Log

// placeLogs completes each log that lacks its account or region: from the one cluster in the scan that fits it, or
// else from the one account or region in the scope.
func placeLogs(logs map[kubeaudit.Log]bool, facts []candidate, scope Scope) placement {
	known := map[kubeaudit.Log]bool{}
	for _, f := range facts {
		if f.Cluster.Name != "" && f.Cluster.Region != "" && f.Account != "" {
			known[logOf(f.Fact)] = true
		}
	}
	fromScope := kubeaudit.Log{Account: only(scope.Accounts), Cluster: fact.Cluster{Region: only(scope.Regions)}}
	placed := placement{}
	for log := range logs {
		var fitting []kubeaudit.Log
		for cluster := range known {
			if agree(log, cluster) {
				fitting = append(fitting, cluster)
			}
		}
		if len(fitting) == 1 {
			placed[log] = fitting[0]
		} else {
			placed[log] = complete(log, fromScope)
		}
	}
	return placed
}

// place completes the account and the cluster of a fact that is from a Kubernetes log.
func (p placement) place(f *fact.Fact) {
	if log, found := p[logOf(f)]; found {
		f.Account, f.Cluster = log.Account, log.Cluster
	}
}

func logOf(f *fact.Fact) kubeaudit.Log { return kubeaudit.Log{Account: f.Account, Cluster: f.Cluster} }

// complete fills in what a log lacks from another that does not contradict it.
func complete(log, from kubeaudit.Log) kubeaudit.Log {
	if agree(log, from) {
		log.Account = cmp.Or(log.Account, from.Account)
		log.Cluster.Region = cmp.Or(log.Cluster.Region, from.Cluster.Region)
		log.Cluster.Name = cmp.Or(log.Cluster.Name, from.Cluster.Name)
	}
	return log
}

// agree reports whether two logs could be one cluster's.
func agree(a, b kubeaudit.Log) bool {
	same := func(x, y string) bool { return x == y || x == "" || y == "" }
	return same(a.Account, b.Account) && same(a.Cluster.Region, b.Cluster.Region) && same(a.Cluster.Name, b.Cluster.Name)
}
