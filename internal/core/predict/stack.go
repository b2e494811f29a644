package predict

import (
	"cmp"
	"slices"

	"holdfast/internal/core/owner"
	"holdfast/internal/core/plan"
)

// stack is one plan.
type stack struct {
	*plan.Plan
	account   string
	resources []*resource
	// batches lists the batches of each block, and dependents the changing batches that depend on it.
	batches, dependents map[string][]*batch
	// ordered remembers the answers of order.waitsFor.
	ordered map[question]bool
	// name is what nameOf found, once it has been asked.
	name *owner.Name
}

// resource is a plan's resource in its place.
type resource struct {
	*plan.Resource
	stack *stack
	batch *batch
	place place
	// action is Keep where the planned one will fail, and after is then the state before.
	action plan.Action
	after  *plan.State
	// follows is the delete that has to come before this create can succeed, since both use one name.
	follows *resource
}

// batch is the instances of one block that have one action. They are all ordered alike against other blocks, so the
// order of a thousand instances costs no more than that of one.
type batch struct {
	stack     *stack
	block     string
	action    plan.Action
	deposed   bool
	dependsOn []string
	// follows has the batches of the resources that its own follow.
	follows []*batch
}

func newStack(p *plan.Plan, account string) *stack {
	s := &stack{
		Plan: p, account: account,
		batches: map[string][]*batch{}, dependents: map[string][]*batch{}, ordered: map[question]bool{},
	}
	for _, described := range p.Resources {
		s.resources = append(s.resources, &resource{
			Resource: described, stack: s, batch: s.batchOf(described), action: described.Action, after: described.After,
			place: place{account: cmp.Or(described.Account, account), region: described.Region},
		})
	}
	return s
}

// batchOf finds a resource's batch, or starts it.
func (s *stack) batchOf(r *plan.Resource) *batch {
	block := cmp.Or(r.Block, r.Address)
	for _, b := range s.batches[block] {
		if b.action == r.Action && b.deposed == r.Deposed && slices.Equal(b.dependsOn, r.DependsOn) {
			return b
		}
	}
	b := &batch{stack: s, block: block, action: r.Action, deposed: r.Deposed, dependsOn: r.DependsOn}
	s.batches[block] = append(s.batches[block], b)
	if r.Action.Writes() || r.Action.Deletes() {
		for _, dependency := range r.DependsOn {
			s.dependents[dependency] = append(s.dependents[dependency], b)
		}
	}
	return b
}

// follow records that a create needs a name that another resource's delete frees.
func (r *resource) follow(deleted *resource) {
	if r == deleted || r.stack != deleted.stack {
		return
	}
	r.follows = deleted
	if !slices.Contains(r.batch.follows, deleted.batch) {
		r.batch.follows = append(r.batch.follows, deleted.batch)
	}
}
