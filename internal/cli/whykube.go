package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	ar, err := a.openArchive(cmd, r, "")
	if err != nil {
		return nil, err
	}
	asked := ar.callerInCluster(q.Principal)
	log, err := ar.clusterOf(asked.Holder, r.cluster)
	if err != nil {
		return nil, err
	}
	asked.Op, asked.Call, asked.Time = fact.OpDeny, q.Call, cmp.Or(at, ar.end)
	asked.Account, asked.Cluster = log.Account, log.Cluster
	calls := ar.callsOf(asked.Subject())
	if earlier := fact.Between(calls, time.Time{}, asked.Time); len(earlier) > 0 && asked.Client != nil {
		latest := earlier[len(earlier)-1] // which has the names that the cluster gave it
		asked.HolderARN, asked.Client = latest.HolderARN, new(*latest.Client)
	}
	groups, _ := cmd.Flags().GetStringArray("as-group") // the command has that flag
	if asked.Client != nil {
		asked.Client.Groups = slices.Concat(asked.Client.Groups, groups)
	}
	return explain.WhyInCluster(ar.histories, asked, calls, !q.IsAsked), ar.readError()
}

// callerInCluster starts a fact for a caller that is given as a holder, as a group, or by its name in the cluster.
func (ar *archive) callerInCluster(name string) *fact.Fact {
	if account, isAccount := serviceAccountNamed(name); isAccount {
		return &fact.Fact{Holder: account}
	}
	if group, isGroup := strings.CutPrefix(name, kubeGroup+"/"); isGroup {
		return &fact.Fact{Holder: fact.Holder(name), Client: &fact.Client{Groups: []string{group}}}
	}
	if principal, isARN := fact.HolderOfARN(name); isARN {
		return &fact.Fact{Holder: principal, HolderARN: fact.PlainARN(name), Client: &fact.Client{User: name}}
	}
	if principal, err := fact.ParseHolder(name); err == nil && strings.Contains(name, "/") {
		return &fact.Fact{Holder: principal, Client: &fact.Client{}}
	}
	user := strings.TrimPrefix(name, fact.KubeUser+"/")
	caller := &fact.Fact{Holder: fact.NewHolder(fact.KubeUser, user), Client: &fact.Client{User: user}}
	// A cluster can give an IAM principal any name, and its calls are filed under the principal.
	hasTheName := func(f *fact.Fact) bool { return f.Client != nil && f.Client.User == user }
	for _, subject := range ar.resources(caller.Holder) {
		if !subject.IsInCluster() {
			continue
		}
		if calls := ar.callsOf(subject); slices.ContainsFunc(calls, hasTheName) {
			caller.Holder = calls[0].Holder
		}
	}
	return caller
}

func (ar *archive) callsOf(caller fact.Subject) []*fact.Fact {
	return fact.Merge(ar.histories.Source.History(caller), ar.histories.Source.Denials(caller))
}

// clusterOf finds the one cluster that a question about a caller is for. Named is --cluster, and may be empty.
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

// knowsIn reports whether a cluster's log shows a caller's own calls, or a binding that names it.
func (ar *archive) knowsIn(log kubeaudit.Log, h fact.Holder) bool {
	name := h.Name()
	if h.Kind() == fact.ServiceAccount {
		name = h.Username()
	}
	namesIt := func(f *fact.Fact) bool { return f.RBAC != nil && slices.Contains(f.RBAC.Subjects, name) }
	return len(ar.callsOf(fact.CallerSubject(log.Account, log.Cluster, h))) > 0 ||
		slices.ContainsFunc(ar.histories.Source.History(fact.RBACSubject(log.Account, log.Cluster)), namesIt)
}

// clustersIn lists the clusters whose roles, bindings or callers some facts are about.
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
