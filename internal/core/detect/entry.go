package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// reviewEntries judges the groups and the access policies of a cluster's entries, by the rules for any holder's edges.
// A change that locks the principal out altogether is the lockout's.
func (j *judgement) reviewEntries(accesses []*history.Access) {
	lockouts := map[string][]*history.Lockout{}
	for _, access := range accesses {
		lockouts[strings.ToLower(access.ARN)] = access.Lockouts
	}
	for _, timeline := range j.Histories.Entries(j.subject) {
		for _, life := range timeline {
			r := j.reviewOf(life, (*history.Holdings).Own)
			own := lockouts[strings.ToLower(fact.PlainARN(life.Facts[0].HolderARN))]
			for _, l := range r.losses {
				isLockout := slices.ContainsFunc(own, func(lockout *history.Lockout) bool { return lockout.Covers(l.Time()) })
				l.harmless = l.harmless || isLockout
			}
			r.judgeChanges()
			r.judgeImpact()
		}
	}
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
		if other.kind != "" && other.Back == nil {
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
