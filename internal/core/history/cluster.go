package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// Accesses follows every principal that a cluster's facts or refusals name, in order of ARN.
//
// It goes through the facts once, and applies each only to the principals that it can affect, so the cost follows
// the size of the facts however many principals have come and gone.
func (x *Index) Accesses(cluster fact.Subject, refusals []*fact.Fact) []*Access {
	facts := x.Source.History(cluster)
	if len(facts) == 0 && len(refusals) == 0 {
		return nil
	}
	r := &clusterReplay{
		index:      x,
		account:    cluster.Account,
		state:      &clusterState{name: slices.Concat(refusals, facts)[0].Cluster},
		principals: map[string]*principal{},
		touched:    map[*principal]bool{},
	}
	for _, f := range refusals {
		r.readRole(r.principal(f.HolderARN))
	}
	for _, event := range r.events(facts) {
		r.apply(event)
	}
	r.lockOutRenamed(refusals)
	var all []*Access
	for _, key := range slices.Sorted(maps.Keys(r.principals)) {
		p := r.principals[key]
		if len(p.Lockouts) > 0 {
			r.readRole(p)
		}
		p.Doubts = r.state.doubts
		all = append(all, &p.Access)
	}
	return all
}

// clusterState is what a cluster's principals have in common, as it stands during and after the replay.
type clusterState struct {
	name      fact.Cluster
	mode      fact.AuthMode
	authKnown bool // what aws-auth holds is known
	doubts    []*fact.Fact
	deletes   []*fact.Fact // of the cluster
	// unread is aws-auth's create, which EKS logs with no body, and the writes since, until one shows the contents.
	unread []*fact.Fact
}

// clusterReplay turns a cluster's facts into the history of each principal.
type clusterReplay struct {
	index      *Index
	account    string
	state      *clusterState
	principals map[string]*principal // by plain ARN, in lower case
	// listed is the principals that aws-auth named when it was last known.
	listed map[*principal]listing
	// touched is the principals that have something which the end of the cluster would end.
	touched map[*principal]bool
}

// principal finds or adds the principal with an ARN, in any spelling. It is nil if that is no role or user.
func (r *clusterReplay) principal(arn string) *principal {
	holder, isHolder := fact.HolderOfARN(arn)
	if !isHolder {
		return nil
	}
	plain := fact.PlainARN(arn)
	p := remember(r.principals, strings.ToLower(plain), func() *principal {
		return &principal{
			Access: Access{edge: newEdge(r.state.name.Grant()), cluster: r.state},
			scopes: map[string]fact.AccessScope{},
		}
	})
	p.Holder, p.ARN = holder, plain
	return p
}

// readRole gives a principal, which may be nil, its own history.
func (r *clusterReplay) readRole(p *principal) {
	if p == nil {
		return
	}
	if arn, _ := fact.ParseARN(p.ARN); arn.Account == r.account || r.account == "" {
		p.Role = r.index.Timeline(fact.HolderSubject(arn.Account, p.Holder))
	}
}

// clusterEvent is a fact, and the one principal that it is about. That is nil for a fact about the whole cluster.
type clusterEvent struct {
	*fact.Fact
	about *principal
}

// clusterOrder is the order of a cluster's facts within one second. An operation that is not listed has the rank 0.
// An entry is replaced by deleting and creating it, and its role must exist first.
var clusterOrder = map[fact.Op]int{
	fact.OpCreateCluster: -4, fact.OpCreate: -3, fact.OpDeleteEntry: -2, fact.OpCreateEntry: -1, fact.OpDeleteCluster: 1,
}

// events puts in order the cluster's facts, and the creation of each role that has had an access entry.
func (r *clusterReplay) events(facts []*fact.Fact) []clusterEvent {
	var events []clusterEvent
	hasEntry := map[*principal]bool{}
	for _, f := range withoutStaleSnapshots(facts) {
		if f.HolderARN == "" {
			events = append(events, clusterEvent{Fact: f})
			continue
		}
		p := r.principal(f.HolderARN)
		if p == nil {
			continue
		}
		events = append(events, clusterEvent{f, p})
		if !hasEntry[p] {
			hasEntry[p] = true
			events = append(events, r.creations(p)...)
		}
	}
	slices.SortStableFunc(events, func(a, b clusterEvent) int {
		return cmp.Or(a.Time.Compare(b.Time), clusterOrder[a.Op]-clusterOrder[b.Op])
	})
	return events
}

// withoutStaleSnapshots leaves out each snapshot that is too close to a call on its entry, or on the whole cluster, to
// say which side of that call it shows.
func withoutStaleSnapshots(facts []*fact.Fact) []*fact.Fact {
	calls := withoutSnapshots(facts)
	return slices.DeleteFunc(slices.Clone(facts), func(f *fact.Fact) bool {
		bearsOnIt := func(call *fact.Fact) bool {
			return call.HolderARN == "" || principalKey(call.HolderARN) == principalKey(f.HolderARN)
		}
		return f.Op == fact.OpObserve &&
			slices.ContainsFunc(fact.Between(calls, f.Time.Add(-Staleness), f.Time.Add(Staleness)), bearsOnIt)
	})
}

func (r *clusterReplay) creations(p *principal) []clusterEvent {
	r.readRole(p)
	var events []clusterEvent
	for _, lifetime := range p.Role {
		if lifetime.Created != nil {
			events = append(events, clusterEvent{lifetime.Created, p})
		}
	}
	return events
}

// apply changes the state by one fact, and has each principal that it may affect record the outcome.
func (r *clusterReplay) apply(event clusterEvent) {
	f := event.Fact
	switch {
	case event.about != nil:
		r.touched[event.about] = true
		event.about.applyOwn(f)
	case f.Op == fact.OpAuthWrite:
		r.applyAuthWrite(f)
	case f.Op == fact.OpAuthRejected:
		r.state.doubts = append(r.state.doubts, f)
	case f.Op == fact.OpAuthMode, f.Op == fact.OpObserve:
		r.state.mode = f.Mode
		for p := range r.listed {
			p.record(change{fact: f, form: Dropped})
		}
	case f.Op == fact.OpCreateCluster, f.Op == fact.OpDeleteCluster:
		r.reset(f)
	}
}

// reset applies the cluster's creation or deletion, after which no mapping or entry is known.
func (r *clusterReplay) reset(f *fact.Fact) {
	r.state.mode, r.state.authKnown = f.Mode, false
	r.listed = nil
	if f.Op == fact.OpDeleteCluster {
		r.state.deletes = append(r.state.deletes, f)
	}
	for p := range r.touched {
		p.mapped, p.entry = false, nil
		p.record(change{fact: f})
		if p.openLockout() == nil {
			delete(r.touched, p)
		}
	}
}
