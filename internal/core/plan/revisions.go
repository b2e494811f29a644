package plan

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// FollowTaskDefinitions gives each ECS service the roles of the task definition that it runs, as edges of its own. A
// reader calls it once it has described every resource.
//
// A task definition that no service of the plan moves to keeps its edges, under its family's name, since something else
// will run it. A tool replaces one to add a revision, and that ends nothing, so it is taken for an update of the
// family.
func (p *Plan) FollowTaskDefinitions() {
	families := map[family]*Resource{}
	var definitions, services []*Resource
	for _, r := range p.Resources {
		switch holderOf(r).Kind() {
		case fact.TaskDefinition:
			definitions = append(definitions, r)
			addFamilies(families, r)
		case fact.ECSService:
			services = append(services, r)
		}
	}
	followed := map[*Resource]bool{}
	for _, r := range services {
		followed[p.follow(r, families)] = true
	}
	for _, r := range definitions {
		if followed[r] {
			r.Before, r.After = nil, nil
		} else {
			asFamily(r)
		}
	}
}

// family names a task definition on one side of the apply.
type family struct {
	account, region, name string
	isAfter               bool
}

func holderOf(r *Resource) fact.Holder { return cmp.Or(r.After, r.Before, &State{}).Holder }

func addFamilies(families map[family]*Resource, r *Resource) {
	if r.Before != nil && !r.Deposed {
		families[family{r.Account, r.Region, r.Before.Holder.Name(), false}] = r
	}
	if r.After != nil {
		families[family{r.Account, r.Region, r.After.Holder.Name(), true}] = r
	}
}

// follow gives one service its edges, and returns the definition that it has them from after the apply, or nil.
//
// A pipeline may have registered the revision that a service has been running. That one is taken to have the roles
// that the plan shows for its family.
func (p *Plan) follow(r *Resource, families map[family]*Resource) *Resource {
	var old, next *Resource
	if r.Before != nil {
		name, _ := service.Revision(r.Before.Runs)
		old = families[family{r.Account, r.Region, name, false}]
	}
	if old != nil {
		r.Before.Edges = edgesFor(r.Before.Holder, old.Before)
	}
	if r.After == nil {
		return nil
	}
	name, revision := service.Revision(r.After.Runs)
	if same := families[family{r.Account, r.Region, name, true}]; same != nil && same.After.hasRevision(revision) {
		next = same
	}
	moves := r.Before != nil && r.Before.Runs != r.After.Runs
	if moves && (old == nil || next == nil) {
		reason := "moves to or from a task definition that the plan does not show, which may have other roles"
		p.Unchecked = append(p.Unchecked, Unchecked{Resource: r.Address, Reason: reason})
	}
	switch {
	case next != nil:
		r.After.Edges = edgesFor(r.After.Holder, next.After)
		if r.Action == Keep && next.Action.Writes() { // it names the family, whose latest revision is now another
			r.Action = Update
		}
	case old != nil:
		r.After.Edges = edgesFor(r.After.Holder, old.Before)
	}
	return next
}

// hasRevision reports whether a task definition is the revision that a service names. With none, that is the latest.
func (s *State) hasRevision(revision string) bool {
	_, own := service.Revision(s.ARN)
	return revision == "" || revision == own
}

func edgesFor(holder fact.Holder, definition *State) []Edge {
	var edges []Edge
	for _, e := range definition.Edges {
		e.Holder = holder
		edges = append(edges, e)
	}
	return edges
}

// asFamily leaves a task definition only its edges. Tasks go on running from a revision that has been deregistered.
func asFamily(r *Resource) {
	if r.Action.Replaces() && r.Before != nil && r.After != nil && r.Before.Holder == r.After.Holder {
		r.Action, r.Why = Update, ""
	}
	for _, s := range []*State{r.Before, r.After} {
		if s != nil {
			s.Holder, s.LeftBehind = "", true
		}
	}
}
