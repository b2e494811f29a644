package history

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// objects is the history of a cluster's roles and bindings. It is built once, and indexed so that each service account
// finds its own part without looking at the rest.
type objects struct {
	edges map[fact.Grant]*Edge
	// bySubject lists the bindings that have ever named each user or group. One may be there several times.
	bySubject map[string][]*Edge
	// byLikeness has the same bindings by each part of a service account's name. It is built when it is first needed.
	byLikeness map[likeness][]*Edge
	// byRole holds the bindings that have ever referred to each role.
	byRole map[fact.Grant]map[*Edge]bool
	// unseenDeletes lists, by namespace, the deletes of bindings whose subjects are not known. Cluster-wide bindings
	// have the empty namespace.
	unseenDeletes map[string][]*Step

	// existing holds the objects that are not known to be gone, by the grant of their collection.
	existing map[fact.Grant]map[*Edge]bool
	// emptied marks the collections that have been deleted whole, and so have no object that the log has not shown.
	emptied map[fact.Grant]bool
}

func newObjects(facts []*fact.Fact) *objects {
	o := &objects{
		edges:         map[fact.Grant]*Edge{},
		bySubject:     map[string][]*Edge{},
		byRole:        map[fact.Grant]map[*Edge]bool{},
		unseenDeletes: map[string][]*Step{},
		existing:      map[fact.Grant]map[*Edge]bool{},
		emptied:       map[fact.Grant]bool{},
	}
	for _, f := range facts {
		switch {
		case f.Origin == fact.OriginSnapshot:
			o.see(f)
		case f.RBAC.IsCollection():
			o.deleteCollection(f)
		case f.RBAC.Deleted:
			o.remove(o.edge(f.Grant), f, finding.Absent)
		default:
			o.write(f)
		}
	}
	return o
}

func (o *objects) edge(g fact.Grant) *Edge {
	return remember(o.edges, g, func() *Edge { return newEdge(g) })
}

// collectionOf returns the grant that a deletecollection of an object's kind and namespace has.
func collectionOf(object fact.Grant) fact.Grant {
	return object[:len(object)-len(object.Name())] + "*"
}

func (o *objects) markExisting(e *Edge) {
	collection := remember(o.existing, collectionOf(e.Grant), func() map[*Edge]bool { return map[*Edge]bool{} })
	collection[e] = true
}

func (o *objects) write(f *fact.Fact) {
	e := o.edge(f.Grant)
	o.markExisting(e)
	if f.RBAC.Created {
		e.startAfresh()
	}
	if f.RBAC.Unknown {
		e.grant(f, Content{})
		return
	}
	e.grant(f, Content{RBAC: f.RBAC})
	o.index(e, f.RBAC)
}

// index files an object's edge under the role and the subjects that it names.
func (o *objects) index(e *Edge, object *fact.RBAC) {
	if role := fact.Grant(object.Role); role != "" {
		if o.byRole[role] == nil {
			o.byRole[role] = map[*Edge]bool{}
		}
		o.byRole[role][e] = true
	}
	for _, subject := range object.Subjects {
		o.bySubject[subject] = append(o.bySubject[subject], e)
	}
	// A role that is older than the log is known only from its bindings, and a deletecollection can take it too.
	if role := fact.Grant(object.Role); role != "" && o.edges[role] == nil && !o.emptied[collectionOf(role)] {
		o.markExisting(o.edge(role))
	}
}

// remove records the deletion of an object. After is Unknown if the call may not have selected it.
func (o *objects) remove(e *Edge, f *fact.Fact, after finding.State) {
	step := e.add(f, Removed, after, Content{})
	if after == finding.Absent {
		delete(o.existing[collectionOf(e.Grant)], e)
	}
	if f.RBAC.IsBinding() && step.Was.RBAC == nil {
		namespace := NamespaceOf(e.Grant)
		o.unseenDeletes[namespace] = append(o.unseenDeletes[namespace], step)
	}
}

// deleteCollection removes each object that a deletecollection selects. Unless the response listed them, it may also
// have taken bindings that are older than the log. One step on the collection's own grant stands for all of those.
func (o *objects) deleteCollection(f *fact.Fact) {
	call := f.RBAC
	if len(call.Selection.Names) > 0 {
		for _, name := range call.Selection.Names {
			o.remove(o.edge(call.Sibling(name)), f, finding.Absent)
		}
		return
	}
	collection := call.Grant()
	selector := newSelector(call)
	for e := range o.existing[collection] {
		after := selector.stateAfter(e.Grant.Name(), e.content.RBAC)
		alreadyInDoubt := after == finding.Unknown && e.state == finding.Unknown && len(e.Steps) > 0
		if after != finding.Present && !alreadyInDoubt {
			o.remove(e, f, after)
		}
	}
	if call.IsBinding() && !o.emptied[collection] {
		o.remove(o.edge(collection), f, finding.Absent)
	}
	if call.Selection.IsAll() && !call.Unknown {
		o.emptied[collection] = true
	}
}
