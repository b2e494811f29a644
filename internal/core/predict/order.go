package predict

import "holdfast/internal/core/plan"

// step is one half of a resource's action: its create or update, or the delete of its old object.
type step struct {
	*resource
	deleting bool
}

// order answers whether one step is sure to be over before another starts. It follows Terraform's graph:
//
//   - A write waits for the writes of what it depends on, and a delete for the deletes of what depends on it.
//   - Between a delete and a write of which either depends on the other, the delete is first. Where the delete belongs
//     to a create-first replacement, it is last.
//
// A tool that deletes last has that last rule for every delete.
type order struct {
	// trustDeletes takes a plain delete to come first, as it usually does. Terraform puts it last if the object was
	// created under create_before_destroy, even one inherited from a dependent, and no plan shows that.
	trustDeletes bool
}

func (o order) precedes(a, b step) bool {
	if a == b || a.stack != b.stack {
		return false
	}
	if a.resource == b.resource {
		return a.deleting != a.deletesLast()
	}
	if a.stack.DeletesLast && a.deleting != b.deleting {
		if b.deleting && b.deletesLast() {
			return true
		}
		if a.deleting && a.deletesLast() {
			return false
		}
	}
	// Dependencies from the state and from the code can together form a cycle, which says nothing.
	return o.waitsFor(b, a) && !o.waitsFor(a, b)
}

func (r *resource) deletesLast() bool {
	return r.action == plan.CreateThenDelete || r.action == plan.Delete && (r.Deposed || r.stack.DeletesLast)
}

func (o order) deletesFirst(r *resource) bool {
	return r.action == plan.DeleteThenCreate || r.action == plan.Delete && !r.deletesLast() && o.trustDeletes
}

// waitsFor searches the steps that one waits for, at any remove, for another.
func (o order) waitsFor(from, target step) bool {
	seen := map[step]bool{from: true}
	for queue := []step{from}; len(queue) > 0; queue = queue[1:] {
		for _, earlier := range o.before(queue[0]) {
			if earlier == target {
				return true
			}
			if !seen[earlier] {
				seen[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
	return false
}

// before lists the steps that one waits for directly. The write of an unchanged resource does nothing, and passes
// the order on.
func (o order) before(s step) []step {
	if s.deleting {
		return s.beforeDelete()
	}
	var steps []step
	if s.action == plan.DeleteThenCreate {
		steps = append(steps, step{s.resource, true})
	}
	if s.follows != nil {
		steps = append(steps, step{s.follows, true})
	}
	for _, dependency := range s.dependencies() {
		steps = append(steps, step{dependency, false})
		if s.action == plan.Update && o.deletesFirst(dependency) {
			steps = append(steps, step{dependency, true})
		}
	}
	if !s.action.Writes() {
		return steps
	}
	for _, dependent := range s.stack.dependents[s.block()] {
		if o.deletesFirst(dependent) {
			steps = append(steps, step{dependent, true})
		}
	}
	return steps
}

func (r *resource) beforeDelete() []step {
	var steps []step
	dependents := r.stack.dependents[r.block()]
	for _, dependent := range dependents {
		if dependent.action.Deletes() {
			steps = append(steps, step{dependent, true})
		}
	}
	if !r.deletesLast() {
		return steps
	}
	for _, other := range append(r.dependencies(), dependents...) {
		if other.action.Writes() {
			steps = append(steps, step{other, false})
		}
	}
	for _, current := range r.stack.blocks[r.block()] {
		if current.Address == r.Address && current.action.Writes() {
			steps = append(steps, step{current, false})
		}
	}
	return steps
}

func (r *resource) dependencies() []*resource {
	var all []*resource
	for _, block := range r.DependsOn {
		all = append(all, r.stack.blocks[block]...)
	}
	return all
}
