package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Miss is the nearest miss of a call in a cluster, with what it rests on.
type Miss struct {
	finding.Miss
	// Write made it so, and may be nil. Allowed is the record of the call's having worked, for a group that is lost.
	Write, Allowed *fact.Fact
	// Binding is zero for an access entry or a group.
	Binding access.Binding
}

// Described is the miss as a finding or a report gives it. A nil one stays nil.
func (m *Miss) Described() *finding.Miss {
	if m == nil {
		return nil
	}
	described := m.Miss
	if m.Write != nil && m.Write.Op != fact.OpAllow {
		described.Written = new(finding.EventOf(m.Write))
	}
	return &described
}

// NearestMiss finds what came closest to allowing a refused call at a time, or nil.
func (b *Bindings) NearestMiss(refusal *fact.Fact, t time.Time) *Miss {
	if lost := b.lostGroup(refusal, t); lost != nil {
		return lost
	}
	if entry := b.index.missOfEntry(refusal, t); entry != nil {
		return entry
	}
	var candidates []access.Binding
	for _, e := range slices.Concat(b.bindings, b.objects.namingAlike(b.caller, *refusal.Call)) {
		if last := e.lastAt(t); last != nil && last.Now.RBAC != nil {
			candidate := b.bindingOf(e, last.Now.RBAC, t, nil)
			candidate.LacksRole = b.lacksRole(last, t)
			candidates = append(candidates, candidate)
		}
	}
	nearest := access.NearestBinding(candidates, access.NamesOf(b.caller, refusal.Client), *refusal.Call)
	if nearest == nil {
		return nil
	}
	object := nearest.Name
	if nearest.IsOfRule() {
		object = nearest.RoleName
	}
	miss := finding.Miss{Policy: string(object), But: nearest.But, Wants: nearest.Wants, Has: nearest.Has}
	return &Miss{Miss: miss, Write: b.edge(object).lastAt(t).Fact, Binding: nearest.Binding}
}

// stockRoles are the ClusterRoles that every cluster has, beside those whose names have a colon.
var stockRoles = []string{"cluster-admin", "admin", "edit", "view"}

// lacksRole reports whether a binding's role is gone at a time. One that the log never shows is taken to be missing if
// the binding is a release's, since a release writes its own roles with its bindings.
func (b *Bindings) lacksRole(binding *Step, t time.Time) bool {
	role := fact.Grant(binding.Now.RBAC.Role)
	if last := b.edge(role).lastAt(t); last != nil {
		return last.After == finding.Absent
	}
	isStock := slices.Contains(stockRoles, role.Name()) || strings.Contains(role.Name(), ":")
	return !isStock && binding.Fact.App != nil && binding.Fact.RBAC.Created
}

// likeness is one part of a service account's name, as the bindings of one namespace have it.
type likeness struct{ scope, namespace, name string }

func likenessesOf(account fact.Holder, scope string) []likeness {
	if account.Kind() != fact.ServiceAccount {
		return nil
	}
	return []likeness{{scope: scope, namespace: account.Namespace()}, {scope: scope, name: fact.Grant(account).Name()}}
}

// namingAlike lists the bindings that can reach a call, and have named a service account with the name or in the
// namespace of a given one.
func (o *objects) namingAlike(account fact.Holder, call fact.Call) []*Edge {
	if o.byLikeness == nil {
		o.indexLikenesses()
	}
	var alike []*Edge
	for _, scope := range scopesOf(call) {
		for _, like := range likenessesOf(account, scope) {
			alike = append(alike, o.byLikeness[like]...)
		}
	}
	slices.SortFunc(alike, func(x, y *Edge) int { return cmp.Compare(x.Grant, y.Grant) })
	return slices.Compact(alike)
}

func (o *objects) indexLikenesses() {
	o.byLikeness = map[likeness][]*Edge{}
	for subject, bindings := range o.bySubject {
		named, isAccount := fact.ServiceAccountOf(subject)
		if !isAccount {
			continue
		}
		for _, e := range bindings {
			for _, like := range likenessesOf(named, NamespaceOf(e.Grant)) {
				o.byLikeness[like] = append(o.byLikeness[like], e)
			}
		}
	}
}

// lostGroup finds the group by which the call was last allowed, where the caller is no longer in it.
func (b *Bindings) lostGroup(refusal *fact.Fact, t time.Time) *Miss {
	allowed := b.LastAllowed(*refusal.Call, t)
	if allowed == nil || b.caller.Kind() == fact.ServiceAccount {
		return nil
	}
	by := allowed.Client.AllowedBy
	if !slices.Contains(allowed.Client.Groups, by.Subject) || slices.Contains(refusal.Client.Groups, by.Subject) {
		return nil
	}
	miss := &Miss{Allowed: allowed}
	miss.Policy, miss.But = string(by.Binding), access.ButGroup
	miss.Wants, miss.Has = []string{by.Subject}, refusal.Client.Groups
	if refusal.HolderARN == "" {
		return miss
	}
	changes := b.index.Source.History(fact.ClusterSubject(refusal.Account, refusal.Cluster))
	for _, f := range fact.Between(changes, allowed.Time, t) {
		if groups, setsThem := groupsIn(f, refusal.HolderARN); setsThem && !slices.Contains(groups, by.Subject) {
			miss.Write = f
			break
		}
	}
	return miss
}

// groupsIn gives the groups that a write of aws-auth or of an access entry leaves a principal with.
func groupsIn(f *fact.Fact, principal string) (groups []string, setsThem bool) {
	isIt := func(arn string) bool { return principalKey(arn) == principalKey(principal) }
	if f.Auth != nil {
		i := slices.IndexFunc(f.Auth.Mappings, func(m fact.Mapping) bool { return isIt(m.ARN) })
		if i < 0 {
			return nil, false
		}
		return f.Auth.Mappings[i].Groups, true
	}
	if (f.Op == fact.OpCreateEntry || f.Op == fact.OpUpdateEntry) && f.Entry != nil && isIt(f.HolderARN) {
		return f.Entry.Groups, true
	}
	return nil, false
}

// missOfEntry finds what is amiss in the access entry of the IAM principal that was refused. An entry with groups is
// meant to be bound by RBAC, and is left to that.
func (x *Index) missOfEntry(refusal *fact.Fact, t time.Time) *Miss {
	if refusal.HolderARN == "" {
		return nil
	}
	life, last := x.entryAt(fact.ClusterSubject(refusal.Account, refusal.Cluster), refusal.HolderARN, t)
	if life == nil {
		return nil
	}
	scopes, hasGroup := life.namesAt(fact.AccessPolicy, t), len(life.namesAt(fact.EntryGroup, t)) > 0
	miss := &Miss{Write: last}
	miss.Policy = "the access entry of " + string(refusal.Holder)
	isStandard := life.Created != nil && life.Created.Entry != nil && !life.Created.Entry.IsNode()
	isInScope := slices.Contains(scopes, fact.WholeCluster) || slices.Contains(scopes, refusal.Call.Namespace)
	switch {
	case isStandard && refusal.Client.Agent == "kubelet":
		miss.Write, miss.But, miss.Wants, miss.Has = life.Created, access.ButEntryType, []string{"STANDARD"}, []string{"node"}
	case hasGroup || isInScope || !life.IsKnownAt(t):
		return nil
	case len(scopes) == 0:
		miss.But = access.ButAccessPolicy
	default:
		miss.But, miss.Wants = access.ButAccessScope, scopes
		miss.Has = strings.Fields(refusal.Call.Namespace)
	}
	return miss
}

// namesAt lists, in order, the last segments of the edges of one type that are there at a time.
func (l *Lifetime) namesAt(edge *fact.EdgeType, t time.Time) []string {
	var names []string
	for _, e := range l.Edges {
		if state, _ := e.At(t, nil); state == finding.Present && e.Grant.Type() == edge {
			names = append(names, e.Grant.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// entryAt returns the lifetime of a principal's access entry at a time, with the last call on it. Both may be nil.
func (x *Index) entryAt(cluster fact.Subject, principal string, t time.Time) (*Lifetime, *fact.Fact) {
	var calls []*fact.Fact
	var last *fact.Fact
	for _, f := range fact.Between(x.Source.History(cluster), time.Time{}, t) {
		if principalKey(f.HolderARN) != principalKey(principal) {
			continue
		}
		if call := asHoldersCall(f); call != nil {
			calls, last = append(calls, call), f
		}
	}
	life := NewTimeline(calls, x.Settings).At(t)
	if life == nil || life.Ended != nil {
		return nil, nil
	}
	return life, last
}

// namers lists the bindings that name a service account at a time, each as the miss of one that was meant in its place.
func (b *Bindings) namers(account fact.Holder, t time.Time) []Miss {
	var all []Miss
	for _, e := range b.index.Bindings(b.cluster, account).bindings {
		last := e.lastAt(t)
		if last != nil && last.Now.RBAC != nil && slices.Contains(last.Now.RBAC.Subjects, account.Username()) {
			all = append(all, Miss{Write: last.Fact, Binding: b.bindingOf(e, last.Now.RBAC, t, nil)})
		}
	}
	return all
}
