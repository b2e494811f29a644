package cfn

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// refuseCollisions finds each resource that is created under a name which another of the stack's still has, as when a
// named role gets a new logical id. CloudFormation creates before it deletes, so the update fails and is rolled back,
// and the old resource loses nothing.
func (c *comparison) refuseCollisions() {
	deployed := map[string]*plan.Resource{}
	for _, r := range c.plan.Resources {
		for _, name := range uniqueNames(r.Before) {
			deployed[name] = r
		}
	}
	for _, r := range c.plan.Resources {
		if r.Action != plan.Create && r.Action != plan.CreateThenDelete {
			continue
		}
		for _, name := range uniqueNames(r.After) {
			other := deployed[name]
			if other == nil || other == r {
				continue
			}
			c.uncheck(r.Address, "is created under the name that "+other.Address+" still has, so the update will fail "+
				"and be rolled back: keep the logical id, or move it with a stack refactor")
			leaveAlone(r)
			if other.Action == plan.Delete {
				leaveAlone(other)
			}
			break
		}
	}
}

func leaveAlone(r *plan.Resource) { r.Action, r.After, r.Needs = plan.Keep, r.Before, nil }

// uniqueNames lists what a state has that no second resource can be created with.
func uniqueNames(s *plan.State) []string {
	switch {
	case s == nil:
		return nil
	case s.Holder != "":
		return []string{s.Holder.Key()}
	case s.Policy != nil:
		return []string{s.Policy.ARN.Key()}
	case s.Unique && len(s.Edges) > 0:
		first := s.Edges[0]
		return []string{fact.EdgeKey(first.Holder, first.Grant) + " " + first.Account + " " + first.Cluster}
	default:
		return nil
	}
}
