package detect

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// A change in a cluster is often made by a controller. This file finds whoever started it.

// startOf finds the call that a change in a cluster only carried out, or nil. Kubernetes empties a namespace that
// someone has deleted, and EKS writes the objects of an add-on that someone has updated.
func (r *review) startOf(change *fact.Fact) *fact.Fact {
	var calls []*fact.Fact
	since := change.Time.Add(-r.windows.Survive.D())
	switch {
	case change.RBAC != nil && change.Actor.EmptiesNamespaces():
		namespace := fact.Call{Resource: "namespaces", Name: change.RBAC.Namespace}
		calls = r.Histories.Source.History(fact.Retirements(change.Account, change.Cluster, namespace))
	case change.IsKubernetes() && change.Actor.Principal == addonManager:
		since = change.Time.Add(-r.windows.DenialOnset.D())
		calls = r.addonCalls(change, since)
	}
	calls = fact.Between(calls, since, change.Time)
	if len(calls) == 0 {
		return nil
	}
	return calls[len(calls)-1]
}

// addonManager is the user as which EKS installs add-ons.
const addonManager = "eks:addon-manager"

// addonCalls lists the calls on a cluster's add-ons from some time until a change. One apply often updates them all.
// Then only an add-on that had the role of the changed service account can be told from the rest.
func (r *review) addonCalls(change *fact.Fact, since time.Time) []*fact.Fact {
	var all, withItsRole []*fact.Fact
	role := r.roleBefore(change)
	for _, call := range fact.Links.Read(r.Histories.Source, change.Account, since, change.Time) {
		if call.Holder.Kind() != fact.Addon || call.Cluster.Name != change.Cluster.Name {
			continue
		}
		all = append(all, call)
		if role != "" && r.roleBefore(call) == role {
			withItsRole = append(withItsRole, call)
		}
	}
	isOfAnother := func(call *fact.Fact) bool { return call.Holder != all[0].Holder }
	if len(withItsRole) > 0 || slices.ContainsFunc(all, isOfAnother) {
		return withItsRole
	}
	return all
}

// roleBefore is the role that a service account or an add-on had by IRSA until some call on it.
func (r *review) roleBefore(call *fact.Fact) string {
	if call.Holder == "" {
		return ""
	}
	life := r.Histories.Timeline(call.Subject()).At(call.Time)
	if life == nil {
		return ""
	}
	return life.TextAt(fact.IRSA.Grant(""), justBefore(call.Time)).Policy
}

// nameStart adds to a change in a cluster the release that made it, and whoever started it.
func (r *review) nameStart(change *finding.Change, l *loss) {
	change.App, change.EarlierApp = l.Step.Apps()
	// An object keeps its annotations when a person or Kubernetes changes it.
	if by := l.Actor(); by.Tool.IsManual() || by.IsAggregator() || by.IsKubernetesCleanUp() {
		change.App, change.EarlierApp = nil, cmp.Or(change.EarlierApp, change.App)
	}
	if reflect.DeepEqual(change.App, change.EarlierApp) {
		change.EarlierApp = nil
	}
	if start := r.startOf(l.Step.Fact); start != nil {
		change.Start, change.Addon = new(finding.EventOf(start)), start.Holder
	}
}
