package pulumi

import (
	"cmp"
	"slices"

	"holdfast/internal/core/plan"
)

// resource is the steps on one object, put together.
type resource struct {
	urn, provider string
	action        plan.Action
	// old and next are nil where the action has none. Stored is old as it was until a refresh changed it.
	old, next, stored *state
	deposed, imported bool
	// changed names the properties that differ, and replacedBy those that force a replacement.
	changed, replacedBy []string
	// problem says why the steps could not be understood.
	problem string
}

// resources puts the steps together by URN, and reports whether the preview was made with --refresh.
func (p *preview) resources() (all []*resource, refreshed bool) {
	byURN := map[string][]*step{}
	var urns []string
	for _, s := range p.Steps {
		if s.Op == "delete" && s.Old != nil && s.Old.Delete { // an earlier replacement left this one to be deleted
			all = append(all, &resource{urn: s.URN, provider: s.Provider, action: plan.Delete, old: s.Old, deposed: true})
			continue
		}
		if byURN[s.URN] == nil {
			urns = append(urns, s.URN)
		}
		byURN[s.URN] = append(byURN[s.URN], s)
	}
	// The summary counts only planned steps. Once those that follow a refresh have used up its count, an update or a
	// delete that stands alone is the refresh's.
	unexplained := map[string]int{"update": p.ChangeSummary["update"], "delete": p.ChangeSummary["delete"] - len(all)}
	for _, steps := range byURN {
		if startsWithRefresh(steps) {
			refreshed = true
			unexplained[steps[len(steps)-1].Op]--
		}
	}
	for _, urn := range urns {
		steps := byURN[urn]
		onlyDrift := refreshed && canBeDrift(steps[0]) && unexplained[steps[0].Op] <= 0
		if r := join(steps, startsWithRefresh(steps) || onlyDrift); r != nil {
			all = append(all, r)
		}
	}
	skipDeletes(all)
	return all, refreshed
}

// startsWithRefresh reports whether the first of a resource's steps is a refresh. One that found a difference is
// written as an update or a delete, and shows for what it is only by the planned step that comes after it.
func startsWithRefresh(steps []*step) bool {
	return steps[0].Op == "refresh" || canBeDrift(steps[0]) && len(steps) > 1
}

func canBeDrift(s *step) bool { return s.Op == "update" || s.Op == "delete" }

// join returns nil for a resource that the stack only reads, or that a refresh found to be gone.
func join(steps []*step, hasRefresh bool) *resource {
	r := &resource{urn: steps[0].URN, provider: steps[len(steps)-1].Provider}
	refresh := steps[0]
	if hasRefresh {
		steps = steps[1:]
		switch {
		case len(steps) == 0 && refresh.Op == "delete":
			return nil
		case len(steps) == 0: // the preview leaves it out, as --target does
			now := cmp.Or(refresh.New, refresh.Old)
			steps = []*step{{Op: "same", Old: now, New: now}}
		}
		if refresh.Op == "update" {
			r.stored = refresh.Old
		}
	}
	var ops []string
	for _, s := range steps {
		r.old, r.next = cmp.Or(r.old, s.Old), cmp.Or(s.New, r.next)
		r.changed, r.replacedBy = append(r.changed, s.DiffReasons...), append(r.replacedBy, s.ReplaceReasons...)
		ops = append(ops, s.Op)
	}
	if !r.decide(ops) {
		return nil
	}
	r.fitStates()
	return r
}

// knownOps are the operations that decide tells apart, or that make no call.
var knownOps = []string{
	"same", "create", "update", "delete", "replace", "create-replacement", "delete-replaced", "read", "read-replacement",
	"refresh", "discard", "discard-replaced", "remove-pending-replace", "import", "import-replacement", "diff",
}

// decide sets the action, and reports whether the stack manages the resource. No field says in which order a
// replacement goes: only the order of its steps does.
func (r *resource) decide(ops []string) bool {
	has := func(op string) bool { return slices.Contains(ops, op) }
	creation, deletion := slices.Index(ops, "create-replacement"), slices.Index(ops, "delete-replaced")
	switch {
	case slices.ContainsFunc(ops, func(op string) bool { return !slices.Contains(knownOps, op) }):
		r.action, r.problem = plan.Keep, "has a step of a kind that is not known"
	case creation >= 0:
		r.action = replacement(r.old, deletion >= 0 && deletion < creation)
	case has("import-replacement"):
		r.action = plan.CreateThenDelete
	case has("replace") && !has("read-replacement") && deletion < 0:
		r.action, r.problem = plan.Keep, "is replaced, and the steps of that are not in the preview"
	case deletion >= 0 || has("delete"):
		r.action = plan.Delete
	case has("create"):
		r.action, r.old = plan.Create, nil
	case has("update"):
		r.action, r.imported = plan.Update, has("import")
	case has("import"):
		r.action, r.imported, r.old = plan.Keep, true, r.next
	case has("same"):
		r.action = plan.Keep
	default:
		return false
	}
	return true
}

func replacement(old *state, deletesFirst bool) plan.Action {
	switch {
	case old != nil && (old.PendingReplacement || old.RetainOnDelete || old.External):
		return plan.Create
	case deletesFirst:
		return plan.DeleteThenCreate
	default:
		return plan.CreateThenDelete
	}
}

// fitStates leaves the resource exactly the states that its action has. One that lacks a state cannot be judged.
func (r *resource) fitStates() {
	if r.action == plan.Keep {
		r.old, r.next = cmp.Or(r.old, r.next), cmp.Or(r.next, r.old)
	}
	if r.action == plan.Delete {
		r.next = nil
	}
	lacksOld, lacksNext := r.old == nil && r.action != plan.Create, r.next == nil && r.action != plan.Delete
	if lacksOld || lacksNext {
		r.action, r.old, r.next = plan.Keep, nil, nil
		r.problem = "has no state in the preview"
	}
}

// skipDeletes marks the deletes for which Pulumi makes no call.
func skipDeletes(all []*resource) {
	deleted := map[string]bool{}
	for _, r := range all {
		deleted[r.urn] = deleted[r.urn] || r.action.Deletes()
	}
	for _, r := range all {
		if r.action == plan.Delete && (r.old.RetainOnDelete || r.old.External || deleted[r.old.DeletedWith]) {
			r.action = plan.Forget
		}
	}
}
