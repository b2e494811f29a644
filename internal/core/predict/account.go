package predict

import (
	"cmp"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/plan"
)

// readAccount adds what the snapshot and the history show. Either may be older than a plan's refresh, so neither
// overrules a plan. An edge that only they show is taken to be there, which errs toward a finding.
func (w *world) readAccount() {
	for _, f := range w.Snapshot {
		w.observed[f.Account] = true
		switch {
		case f.Op == fact.OpObservePolicy:
			w.policy(f.Grant).see(f.Document, false)
		case f.Observed != nil:
			w.observe(f)
		}
	}
	if known := w.knownPast(); known != nil {
		w.past = newPast(known, w.Settings)
		w.recall()
	}
}

func (w *world) observe(f *fact.Fact) {
	at := place{account: f.Account}
	h := w.holder(at, f.Holder)
	if h.isNew() {
		w.noteTaken(h)
		return
	}
	h.arn, h.complete = cmp.Or(h.arn, f.Observed.ARN), true
	for _, seen := range f.Observed.Edges {
		e := plan.Edge{Holder: f.Holder, Grant: seen.Grant, Text: seen.Document, Policy: fact.Grant(seen.Policy)}
		w.partOf(at, e).see(e)
	}
}

func (w *world) noteTaken(h *holder) {
	w.notes = append(w.notes, string(h.name)+" is in the snapshot already, so "+h.created.Address+
		" cannot create it, unless the snapshot is out of date.")
}

// recall adds the edges that the history ends with, for the holders that no snapshot lists.
func (w *world) recall() {
	for _, s := range w.Subjects {
		if s.Kind == fact.OfHolder && !w.observed[s.Account] && !s.IsInCluster() {
			w.holder(place{account: s.Account}, w.past.spelling(s))
		}
	}
	w.eachResource(w.nameScopes)
	// A holder's groups are found on the way, and are recalled in the second round.
	done := map[*holder]bool{}
	for range 2 {
		for _, h := range w.allHolders() {
			if !done[h] {
				done[h] = true
				w.recallHolder(h)
			}
		}
	}
	for key, name := range w.clusterNames() {
		w.recallCluster(key, name)
	}
}

// nameScopes adds the holders that a resource names only in a scope, and the deployer.
func (w *world) nameScopes(r *resource) {
	if deployer := w.deployerOf(r.stack); deployer != "" {
		w.holder(r.place, deployer)
	}
	if r.after == nil {
		return
	}
	for _, scope := range r.after.Exclusive {
		if scope.Holder != "" {
			w.holder(r.place, scope.Holder)
		}
	}
}

func (w *world) allHolders() []*holder {
	all := make([]*holder, 0, len(w.holders))
	for _, h := range w.holders {
		all = append(all, h)
	}
	return all
}

func (w *world) recallHolder(h *holder) {
	if h.isNew() || h.isIAM() && (h.complete || w.observed[h.account]) {
		return
	}
	life := w.past.lifetime(h)
	if life == nil {
		return
	}
	h.arn, h.complete = cmp.Or(h.arn, life.ARN), h.complete || life.Complete(endOfTime)
	for _, edge := range life.Edges {
		state, content := edge.At(endOfTime, nil)
		// A resource whose policy has been deleted is known to have none.
		h.complete = h.complete || edge.Grant == fact.ResourcePolicy.Grant("") && state == finding.Absent
		if state != finding.Present {
			continue
		}
		e := plan.Edge{Holder: h.name, Grant: edge.Grant, Text: content.Text, Policy: fact.Grant(content.Policy)}
		if e.Grant.Type() == fact.ResourcePolicy && e.Text != "" {
			e.Text = h.withoutPlanned(e.Grant, e.Text)
			if e.Text == "" {
				continue
			}
		}
		w.partOf(h.place, e).see(e)
		if e.Grant.IsGroup() {
			w.holder(h.place, fact.Holder(e.Grant))
		}
	}
}

// targetOf finds the role or the resource that a request is made on, among those that are known so far, or gives nil.
func (w *world) targetOf(r access.Request) *holder {
	t, isTarget := r.Target()
	if !isTarget {
		return nil
	}
	t.Account = r.ResourceAccount()
	return w.known(t)
}

// known finds a role or a resource, or gives nil. A plan may not show a resource's region.
func (w *world) known(t fact.Resource) *holder {
	t.Account = accountOf(t.Account)
	inRegion := w.holders[holderKey{place{account: t.Account, region: t.Region}, t.Holder.Key()}]
	return cmp.Or(inRegion, w.holders[holderKey{place{account: t.Account}, t.Holder.Key()}])
}

// recallTarget adds a resource that only the history has, or gives nil. Its policy may allow what the plan takes.
func (w *world) recallTarget(t fact.Resource) *holder {
	if w.past == nil || w.past.index.Target(t, endOfTime) == nil {
		return nil
	}
	h := w.holder(place{account: t.Account, region: t.Region}, t.Holder)
	h.replaced = history.Graph{Index: w.past.index, At: endOfTime}.Resource(t).Replaced
	w.recallHolder(h)
	for _, l := range h.links {
		l.parts[0].settle()
	}
	return h
}

// clusterNames has every cluster that a plan changes the access to.
func (w *world) clusterNames() map[grantKey]string {
	names := map[grantKey]string{}
	w.eachResource(func(r *resource) {
		state := cmp.Or(r.Before, r.after)
		if state == nil || r.action == plan.Keep {
			return
		}
		var grants []fact.Grant
		if state.Cluster != nil {
			grants = append(grants, fact.ClusterAccess.Grant(state.Cluster.Name))
		}
		for _, e := range state.Edges {
			grants = append(grants, e.Grant)
		}
		for _, scope := range state.Exclusive {
			grants = append(grants, scope.Grant)
		}
		for _, g := range grants {
			if name, isCluster := strings.CutPrefix(string(g), fact.ClusterAccess.Spelling); isCluster {
				names[keyOfGrant(r.place, g)] = name
			}
		}
	})
	return names
}

// recallCluster adds a cluster's mode, its access entries and its aws-auth, as its last changes left them.
func (w *world) recallCluster(key grantKey, name string) {
	c := w.cluster(key)
	var auth *fact.AuthMap
	var mode fact.AuthMode
	entries := map[string]*fact.Fact{}
	for _, f := range w.past.source.History(w.clusterSubject(key, name)) {
		mode = cmp.Or(f.Mode, mode)
		switch {
		case f.Op == fact.OpAuthWrite:
			auth = f.Auth
		case f.Op == fact.OpCreateEntry, f.Observed != nil:
			entries[fact.PlainARN(f.HolderARN)] = f
		case f.Op == fact.OpDeleteEntry, f.Op == fact.OpObserve:
			delete(entries, fact.PlainARN(f.HolderARN))
		case f.Op == fact.OpDeleteCluster:
			auth, entries = nil, map[string]*fact.Fact{}
		}
	}
	c.modeBefore = cmp.Or(c.modeBefore, mode)
	for arn := range entries {
		w.seeEntrant(key, plan.Entrant(arn, name, plan.ByEntry))
	}
	if c.mapped || auth == nil || auth.Unknown {
		return
	}
	c.mapped = true
	for _, e := range plan.Mappings(auth, name) {
		w.seeEntrant(key, e)
	}
}

func (w *world) seeEntrant(key grantKey, e plan.Edge) {
	if e.Holder != "" {
		w.partOf(key.place, e).see(e)
	}
}

// clusterSubject finds a cluster's history. Where the subjects can be listed, what the plan or the log does not give of
// the name, the region and the account is not needed, so long as only one cluster fits.
func (w *world) clusterSubject(key grantKey, name string) fact.Subject {
	fits := func(a, b string) bool { return a == b || a == "" || b == "" }
	var found []fact.Subject
	for _, s := range w.Subjects {
		region, cluster, _ := strings.Cut(s.Name, "#")
		isNamed := cluster == name || plan.HasSymbol(name)
		if s.Kind == fact.OfCluster && isNamed && fits(region, key.region) && fits(s.Account, key.account) {
			found = append(found, s)
		}
	}
	if len(found) == 1 {
		return found[0]
	}
	return fact.ClusterSubject(key.account, fact.Cluster{Region: key.region, Name: name})
}

// textOf gives a managed policy's text before the apply, and asks the history if nothing else has it.
func (w *world) textOf(account string, arn fact.Grant) *managedPolicy {
	p := w.policy(arn)
	if p.before == "" && w.past != nil {
		p.before = w.past.text(account, arn)
	}
	return p
}
