package predict

import (
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
)

// need is a call that one step makes.
type need struct {
	plan.Need
	step step
}

// weighNeeds gives each change the calls of its own deployment that it forbids.
func (r *review) weighNeeds() {
	losers := map[*holder]bool{}
	for _, c := range r.changes {
		for _, h := range r.usersOf(c) {
			losers[h] = losers[h] || c.fate.Loses()
		}
	}
	comparisons := map[*holder]comparison{}
	for _, n := range r.needs() {
		caller := n.Caller
		if caller == "" {
			caller = r.deployerOf(n.step.stack)
		}
		h := r.holders[holderKey{place{account: n.step.place.account}, caller.Key()}]
		if !losers[h] {
			continue
		}
		if _, compared := comparisons[h]; !compared {
			comparisons[h] = r.compare(h)
		}
		r.weighNeed(comparisons[h], n)
	}
}

func (r *review) weighNeed(c comparison, n need) {
	found, isRefused := c.refuses(access.Request{Action: n.Action, Resource: n.Resource})
	if !isRefused {
		return
	}
	usual, cause := order{trustDeletes: true}, found.change.call.step
	if cause == n.step || usual.precedes(n.step, cause) {
		return
	}
	certain := usual.precedes(cause, n.step)
	if !certain && found.confidence == finding.Confirmed {
		found.confidence = finding.Likely
	}
	b := r.breakage(found)
	b.needs = append(b.needs, plan.Unmet{Need: n.Need, By: n.step.Resource, Certain: certain})
}

// needs lists the calls that the plans make: those that the readers give, and those on IAM, which the states show.
func (w *world) needs() []need {
	var all []need
	hasDeployer := false
	w.eachResource(func(r *resource) {
		for _, n := range r.Needs {
			all = append(all, need{n, step{r, n.ToDelete}})
		}
		if w.deployerOf(r.stack) != "" {
			hasDeployer = true
			all = append(all, w.needsOfObject(r)...)
		}
	})
	if !hasDeployer {
		return all
	}
	for _, l := range w.links {
		for _, c := range l.parts[0].calls {
			if action, target := w.iamCall(l, c); action != "" {
				all = append(all, need{plan.Need{Action: action, Resource: target, ToDelete: c.deleting}, c.step})
			}
		}
	}
	return all
}

// needsOfObject lists the calls that create and delete a resource that is an IAM holder or a managed policy.
func (w *world) needsOfObject(r *resource) []need {
	var all []need
	add := func(verb string, s *plan.State, deleting bool) {
		n := plan.Need{ToDelete: deleting}
		switch {
		case s == nil:
			return
		case s.Policy != nil && r.action == plan.Update:
			n.Action, n.Resource = "iam:CreatePolicyVersion", string(s.Policy.ARN)
		case s.Policy != nil:
			n.Action, n.Resource = "iam:"+verb+"Policy", string(s.Policy.ARN)
		case s.Holder != "" && r.action != plan.Update && w.holder(r.place, s.Holder).isIAM():
			n.Action, n.Resource = "iam:"+verb+titled(s.Holder), w.holder(r.place, s.Holder).arnOrGuess()
		default:
			return
		}
		all = append(all, need{n, step{r, deleting}})
	}
	if r.action.Writes() {
		add("Create", r.after, false)
	}
	if r.action.Deletes() {
		add("Delete", r.Before, true)
	}
	return all
}

// iamActions has the actions that write and remove each type of edge. KIND stands for Role, User or Group.
var iamActions = map[*fact.EdgeType]struct{ write, remove string }{
	fact.Attachment:          {"iam:AttachKINDPolicy", "iam:DetachKINDPolicy"},
	fact.InlinePolicy:        {"iam:PutKINDPolicy", "iam:DeleteKINDPolicy"},
	fact.Membership:          {"iam:AddUserToGroup", "iam:RemoveUserFromGroup"},
	fact.TrustPolicy:         {"iam:UpdateAssumeRolePolicy", ""},
	fact.PermissionsBoundary: {"iam:PutKINDPermissionsBoundary", "iam:DeleteKINDPermissionsBoundary"},
}

// iamCall gives the action and the resource of a call on an edge. Both are empty for one that is not IAM's, or that
// is a part of creating or deleting the holder.
func (w *world) iamCall(l *link, c call) (action, target string) {
	h := l.holder
	withHolder := l.grant.Type().Single && (c.resource == h.created || c.resource == h.deleted)
	if withHolder || c.removal == plan.Remade {
		return "", ""
	}
	actions := iamActions[l.grant.Type()]
	action = actions.write
	if c.removes() {
		action = actions.remove
	}
	if l.grant.IsGroup() {
		h = w.holder(h.place, fact.Holder(l.grant))
	}
	return strings.Replace(action, "KIND", titled(l.holder.name), 1), h.arnOrGuess()
}

// titled is a holder's kind as IAM's actions spell it.
func titled(h fact.Holder) string {
	return map[string]string{fact.Role: "Role", fact.User: "User", fact.Group: "Group"}[h.Kind()]
}

// finishedWork gives a test for the calls that a deployer once made on something that it now deletes. It will not make
// them again, and what it needs for the delete is weighed apart.
func (w *world) finishedWork() func(plan.Use) bool {
	deleted := map[string]bool{}
	w.eachResource(func(r *resource) {
		deployer := w.deployerOf(r.stack)
		if deployer == "" || !r.action.Deletes() {
			return
		}
		for _, n := range r.Needs {
			deleted[deployer.Key()+" "+n.Resource] = true
		}
		for _, n := range w.needsOfObject(r) {
			if n.ToDelete {
				deleted[deployer.Key()+" "+fact.PlainARN(n.Resource)] = true
			}
		}
	})
	return func(u plan.Use) bool { return deleted[u.Holder.Key()+" "+fact.PlainARN(u.Resource)] }
}
