package predict

import (
	"slices"

	"holdfast/internal/core/plan"
)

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

// phase is the same step of every resource in a batch.
type phase struct {
	*batch
	deleting bool
}

// question asks whether one phase waits for another.
type question struct {
	order
	later, earlier phase
}

func (o order) precedes(a, b step) bool {
	if a == b || a.stack != b.stack {
		return false
	}
	if a.deleting != b.deleting {
		write, deletion := a, b
		if a.deleting {
			write, deletion = b, a
		}
		if isLast, isKnown := deletion.isAfter(write); isKnown {
			return isLast == b.deleting
		}
	}
	if a.batch.block == b.batch.block {
		return false
	}
	// Dependencies from the state and from the code can together form a cycle, which says nothing.
	first, second := phase{a.batch, a.deleting}, phase{b.batch, b.deleting}
	return o.waitsFor(second, first) && !o.waitsFor(first, second)
}

// isAfter reports whether a delete comes after a write, and whether that is known without the dependencies.
func (s step) isAfter(write step) (isLast, isKnown bool) {
	switch {
	case s.Address == write.Address: // a replacement, or an object that one left behind
		return s.batch.deletesLast(), true
	case write.follows == s.resource:
		return false, true
	default:
		return true, s.stack.DeletesLast && s.batch.deletesLast()
	}
}

func (b *batch) deletesLast() bool {
	return b.action == plan.CreateThenDelete || b.action == plan.Delete && (b.deposed || b.stack.DeletesLast)
}

func (o order) deletesFirst(b *batch) bool {
	return b.action == plan.DeleteThenCreate || b.action == plan.Delete && !b.deletesLast() && o.trustDeletes
}

// waitsFor reports whether one phase waits for another, at any remove.
func (o order) waitsFor(later, earlier phase) bool {
	q := question{o, later, earlier}
	waits, isKnown := later.stack.ordered[q]
	if !isKnown {
		waits = o.search(later, earlier)
		later.stack.ordered[q] = waits
	}
	return waits
}

func (o order) search(from, target phase) bool {
	seen := map[phase]bool{from: true}
	for queue := []phase{from}; len(queue) > 0; queue = queue[1:] {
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

// before lists the phases that one waits for directly. The write of an unchanged resource does nothing, and passes
// the order on.
func (o order) before(p phase) []phase {
	if p.deleting {
		return p.beforeDelete()
	}
	var phases []phase
	if p.action == plan.DeleteThenCreate {
		phases = append(phases, phase{p.batch, true})
	}
	for _, deleted := range p.follows {
		phases = append(phases, phase{deleted, true})
	}
	for _, dependency := range p.dependencies() {
		phases = append(phases, phase{dependency, false})
		if p.action == plan.Update && o.deletesFirst(dependency) {
			phases = append(phases, phase{dependency, true})
		}
	}
	if !p.action.Writes() {
		return phases
	}
	for _, dependent := range p.stack.dependents[p.block] {
		if o.deletesFirst(dependent) {
			phases = append(phases, phase{dependent, true})
		}
	}
	return phases
}

func (b *batch) beforeDelete() []phase {
	var phases []phase
	dependents := b.stack.dependents[b.block]
	for _, dependent := range dependents {
		if dependent.action.Deletes() {
			phases = append(phases, phase{dependent, true})
		}
	}
	if !b.deletesLast() {
		return phases
	}
	for _, other := range slices.Concat(b.dependencies(), dependents, []*batch{b}) {
		if other.action.Writes() {
			phases = append(phases, phase{other, false})
		}
	}
	return phases
}

func (b *batch) dependencies() []*batch {
	var all []*batch
	for _, block := range b.dependsOn {
		all = append(all, b.stack.batches[block]...)
	}
	return all
}
