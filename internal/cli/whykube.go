package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/pasted"
)

// answerInCluster decides a Kubernetes call as of a time. The zero time stands for the end of the history.
func (a *app) answerInCluster(cmd *cobra.Command, r *records, q pasted.Refusal, at time.Time) (*explain.Answer, error) {
	if !isServiceAccountUser(q.Principal) {
		return nil, fmt.Errorf("%q is no service account, and the message does not give its groups, so its bindings "+
			"cannot be found: `kubectl auth whoami` shows them, and `holdfast scan --eks CLUSTER` finds a lost mapping "+
			"or access entry", q.Principal)
	}
	ar, err := a.openArchive(cmd, r, "")
	if err != nil {
		return nil, err
	}
	holder := serviceAccountOf(q.Principal)
	log, err := ar.clusterOf(holder, r.cluster)
	if err != nil {
		return nil, err
	}
	answer := explain.WhyInCluster(ar.histories, log.Account, log.Cluster, holder, *q.Call, cmp.Or(at, ar.end))
	return answer, ar.readError()
}

// clusterOf finds the one cluster that a question about a service account is for. Named is --cluster, and may be empty.
func (ar *archive) clusterOf(h fact.Holder, named string) (kubeaudit.Log, error) {
	wanted, err := parseCluster(named)
	if err != nil {
		return wanted, fmt.Errorf("--cluster: %w", err)
	}
	if wanted.Account != "" {
		return wanted, nil
	}
	candidates := slices.DeleteFunc(ar.clusters(), func(log kubeaudit.Log) bool {
		return named != "" && log.Cluster.Name != named
	})
	if len(candidates) > 1 {
		known := slices.DeleteFunc(slices.Clone(candidates), func(log kubeaudit.Log) bool { return !ar.knowsIn(log, h) })
		if len(known) > 0 {
			candidates = known
		}
	}
	var names []string
	for _, log := range candidates {
		names = append(names, log.Cluster.Name)
	}
	switch len(candidates) {
	case 0:
		return wanted, errors.Join(ar.readError(), errors.New("the history has no such cluster's audit log: "+
			"give one with --from PATH or --eks CLUSTER"))
	case 1:
		return candidates[0], nil
	default:
		return wanted, fmt.Errorf("%s may be in the clusters %s: choose one with --cluster NAME or ARN",
			h, finding.List(names, 5))
	}
}

// knowsIn reports whether a cluster's log shows a service account being refused, or being bound by its own name.
func (ar *archive) knowsIn(log kubeaudit.Log, h fact.Holder) bool {
	own := (&fact.Fact{Account: log.Account, Cluster: log.Cluster, Holder: h}).Subject()
	namesIt := func(f *fact.Fact) bool {
		isIt := func(user string) bool { return isServiceAccountUser(user) && serviceAccountOf(user) == h }
		return f.RBAC != nil && slices.ContainsFunc(f.RBAC.Subjects, isIt)
	}
	source := ar.histories.Source
	return len(source.Denials(own)) > 0 ||
		slices.ContainsFunc(source.History(fact.RBACSubject(log.Account, log.Cluster)), namesIt)
}

// clustersIn lists the clusters whose roles, bindings or service accounts some facts are about.
func clustersIn(facts *fact.Set) []kubeaudit.Log {
	var logs []kubeaudit.Log
	for _, s := range facts.Subjects() {
		if s.Kind != fact.OfRBAC && !s.IsInCluster() {
			continue
		}
		for _, f := range slices.Concat(facts.History(s), facts.Denials(s)) {
			if log := (kubeaudit.Log{Account: f.Account, Cluster: f.Cluster}); !slices.Contains(logs, log) {
				logs = append(logs, log)
			}
		}
	}
	return logs
}

// relayedClusters lists the clusters of the settings. One that gives no account or region is in the deployment's own.
func (a *app) relayedClusters(ownAccount func() string, ownRegion string) []kubeaudit.Log {
	var logs []kubeaudit.Log
	for _, c := range a.settings.Clusters {
		log := kubeaudit.Log{Account: c.Account, Cluster: fact.Cluster{Region: cmp.Or(c.Region, ownRegion), Name: c.Name}}
		if log.Account == "" {
			log.Account = ownAccount()
		}
		logs = append(logs, log)
	}
	return logs
}
