package detect

import "holdfast/internal/core/finding"

// sharedBy names what a claimed loss may have in common with other holders' losses, so that one change is one finding
// however many holders it hurts. It is empty for the kinds that are already one for each run or cluster.
func (r *review) sharedBy(c *claim) string {
	l, change := c.loss, c.loss.Step.Fact
	switch {
	case c.kind == finding.Flap && r.domain == inRBAC:
		return change.Cluster.Region + "/" + change.Cluster.Name + " " + string(l.Role())
	case c.kind == finding.Flap && !l.throughGroup() && l.Through != "":
		return l.Step.Grant().Key()
	case c.Slow: // one pipeline replaces a grant on many holders at each run
		return change.Actor.Key() + " " + l.Grant.Key()
	case c.kind != finding.RevokedInUse && c.kind != finding.WatchedLoss:
		return ""
	case l.Through != "" || !change.InRun():
		return change.ID
	default: // one apply takes a grant from many holders in as many calls
		return r.Owners.RunID(change) + " " + l.Grant.Key()
	}
}
