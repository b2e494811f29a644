package detect

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// reviewEntries judges the groups and the access policies of a cluster's entries, by the rules for any holder's edges.
// It is given the reviews of the lockouts, by their principals' ARNs in lower case.
func (j *judgement) reviewEntries(lockouts map[string]*review) {
	for _, timeline := range j.Histories.Entries(j.subject) {
		for _, life := range timeline {
			r := j.reviewOf(life, (*history.Holdings).Own)
			own := lockouts[strings.ToLower(fact.PlainARN(life.Facts[0].HolderARN))]
			for _, l := range r.losses {
				r.adopt(r.leaveToLockout(l, own))
			}
			r.judgeChanges()
			r.judgeImpact()
			r.listByName()
		}
	}
}

// leaveToLockout dismisses a change that locked the principal out altogether, by a review that may be nil. A lockout
// that is no finding was taken to be meant, since its own stack made it. That does not hold if the run erased its own
// work.
func (r *review) leaveToLockout(l *loss, lockouts *review) *claim {
	if lockouts == nil {
		return nil
	}
	i := slices.IndexFunc(lockouts.losses, func(lockout *loss) bool { return lockout.Covers(l.Time()) })
	if i < 0 {
		return nil
	}
	lockout := lockouts.losses[i]
	wasTakenAsMeant := !lockouts.isFinding(lockout) && !lockout.beforeDeletion && !r.isBrief(lockout)
	if wasTakenAsMeant && r.isOpen(l) && l.isOwnRemoval() {
		return cmp.Or(r.erasedEdge(l), dismiss(l))
	}
	return dismiss(l)
}

// entryPart works out the one call that gives an entry back a lost group, or a lost part of a policy's scope. The call
// sets a whole list, so it has what the entry still has and all else that it has lost.
func (r *review) entryPart(l *loss) *finding.EntryPart {
	list := string(l.Grant[:len(l.Grant)-len(l.Grant.Name())])
	if l.Grant.Type() == fact.EntryGroup {
		list = fact.EntryGroup.Spelling // a group's name may have a slash
	}
	var items []string
	add := func(g fact.Grant) {
		if item, inList := strings.CutPrefix(string(g), list); inList {
			items = append(items, item)
		}
	}
	for _, e := range l.life.Edges {
		if last := e.Last(); last != nil && last.After == finding.Present {
			add(e.Grant)
		}
	}
	for _, other := range r.losses {
		if r.isFinding(other) && other.Back == nil {
			add(other.Grant)
		}
	}
	slices.Sort(items)
	items = slices.Compact(items)

	call := l.Step.Fact
	part := &finding.EntryPart{Cluster: call.Cluster, ARN: call.HolderARN}
	if l.Grant.Type() == fact.EntryGroup {
		part.Groups = items
		return part
	}
	name := fact.Grant(strings.TrimSuffix(list, "/")).Name()
	arn := fact.ARN{Partition: fact.Partition(call.Cluster.Region), Service: "eks", Account: "aws"}
	arn.Resource = "cluster-access-policy/" + name
	part.Policy = &finding.AccessPolicy{ARN: arn.String(), Scope: "namespace", Namespaces: items}
	if slices.Contains(items, "*") {
		part.Policy.Scope, part.Policy.Namespaces = "cluster", nil
	}
	return part
}
