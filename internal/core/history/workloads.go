package history

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// maxWorkloads is how many of those that were ever given a role have their histories read, the latest first. Each costs
// a request in the deployment, and every preview of an application may share one role.
const maxWorkloads = 25

// Workloads lists what ran as a role at a time.
func (x *Index) Workloads(role fact.Subject, t time.Time) fact.Workloads {
	var found fact.Workloads
	holder := fact.Holder(role.Name)
	if holder.Kind() != fact.Role {
		return found
	}
	if life := x.Timeline(role).At(t); life != nil && life.Survives(t, 0) {
		for _, e := range life.edgesOfType(fact.InstanceProfile) {
			if state, _ := e.At(t, nil); state == finding.Present {
				found.Some = append(found.Some, fact.Workload{Holder: fact.Holder(e.Grant)})
			}
		}
	}
	isIt := func(arn string) bool { return isRole(arn, role.Account, holder) }
	given := x.givenRole(role)
	found.Unchecked = max(0, len(given)-maxWorkloads)
	for _, link := range given[:len(given)-found.Unchecked] {
		life := x.Timeline(link.Subject()).At(t)
		if life != nil && life.Survives(t, 0) && slices.ContainsFunc(life.Roles(t), isIt) {
			found.Some = append(found.Some, workloadOf(link, life, t))
		}
	}
	return found
}

// givenRole has the latest fact by which each workload may have come to run as a role, the latest first.
func (x *Index) givenRole(role fact.Subject) []*fact.Fact {
	return remember(x.given, role, func() []*fact.Fact {
		var links []*fact.Fact
		isRead := map[fact.Subject]bool{}
		for _, f := range x.Source.History(fact.Naming(role.Account, fact.Holder(role.Name))) {
			if f.Op != fact.OpRegister {
				links = append(links, f)
				continue
			}
			if services := fact.Running(f.Account, f.Resource().Region, f.Holder.Name()); !isRead[services] {
				links, isRead[services] = append(links, x.Source.History(services)...), true
			}
		}
		slices.SortFunc(links, func(a, b *fact.Fact) int { return fact.Compare(b, a) })
		return slices.DeleteFunc(links, func(f *fact.Fact) bool {
			isRepeat := isRead[f.Subject()]
			isRead[f.Subject()] = true
			return isRepeat
		})
	})
}

// Roles lists the ARNs of the roles that a workload's links led to at a time.
func (l *Lifetime) Roles(t time.Time) []string {
	var arns []string
	for _, e := range l.Edges {
		state, content := e.At(t, nil)
		if e.Grant.Type().Holds == fact.HoldsRole && state == finding.Present && content.Policy != "" {
			arns = append(arns, content.Policy)
		}
	}
	return arns
}

// RunsAs gives the link by which a workload's own code had a role at a time, or nil, and what that link held. An SDK
// tries an IRSA token before Pod Identity. An ECS service's execution role is only for ECS itself.
func (l *Lifetime) RunsAs(t time.Time) (*Edge, Content) {
	links := []*fact.EdgeType{fact.IRSA, fact.PodIdentity, fact.ExecutionRole}
	if l.Holder.Kind() == fact.ECSService {
		links = []*fact.EdgeType{fact.TaskRole}
	}
	for _, link := range links {
		for _, e := range l.Edges {
			state, content, _ := e.presumedAt(t, nil)
			if e.Grant.Type() == link && state == finding.Present && content.Policy != "" {
				return e, content
			}
		}
	}
	return nil, Content{}
}

// Holds reports whether a holder had a managed policy at a time, attached or as its boundary.
func (l *Lifetime) Holds(policy fact.Grant, t time.Time) bool {
	return l.Survives(t, 0) && slices.ContainsFunc(l.Edges, func(e *Edge) bool {
		state, content := e.At(t, nil)
		isIt := e.Grant.Key() == policy.Key() || fact.Grant(content.Policy).Key() == policy.Key()
		return isIt && state == finding.Present
	})
}

func workloadOf(link *fact.Fact, life *Lifetime, t time.Time) fact.Workload {
	if !link.Holder.IsResource() {
		return fact.Workload{Holder: link.Holder}
	}
	w := fact.Workload{Holder: link.Holder, Account: link.Account, Region: link.Resource().Region}
	if link.Holder.Kind() == fact.Function {
		w.LogGroups = []string{"/aws/lambda/" + link.Holder.Name()}
	}
	for _, f := range slices.Backward(fact.Between(life.Facts, time.Time{}, t)) {
		if f.Op == fact.OpObserve && f.Observed != nil && len(f.Observed.LogGroups) > 0 {
			w.LogGroups = f.Observed.LogGroups
			break
		}
		// A revision that names no group has none, whatever an earlier one had.
		if isRevision := f.Via != ""; len(f.LogGroups) > 0 || isRevision {
			w.LogGroups = f.LogGroups
			break
		}
	}
	return w
}

// IsReleased reports whether a function or an ECS service got new code from one time to another.
func (x *Index) IsReleased(w fact.Workload, from, to time.Time) bool {
	return len(fact.Between(x.Source.History(fact.Releases(w.Subject())), from, to)) > 0
}

// Named lists the roles and users that a holder's trust or resource policy named at a time, by their ARNs.
func (l *Lifetime) Named(t time.Time) []string {
	var arns []string
	for _, e := range l.Edges {
		if state, content := e.At(t, nil); state == finding.Present && e.Grant.Type().Effect == fact.Admits {
			arns = append(arns, content.Document.Named()...)
		}
	}
	return arns
}
