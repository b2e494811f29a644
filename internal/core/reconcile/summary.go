package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// summary says in one sentence who lost what, and for how long.
func summary(f *finding.Finding) string {
	var holders, grants []string
	var removals int
	var longest int64
	for _, l := range f.Losses {
		if !slices.Contains(holders, string(l.Holder)) {
			holders = append(holders, string(l.Holder))
		}
		if !slices.Contains(grants, l.Grant.Short()) {
			grants = append(grants, l.Grant.Short())
		}
		removals, longest = max(removals, l.Removals), max(longest, l.SecondsWithout)
	}
	who, what, tool := finding.List(holders, 3), finding.List(grants, 3), string(f.Tool)
	if f.Tool == fact.UnknownTool || f.Tool == fact.SDK {
		tool = "automation"
	}
	boundary := len(grants) == 1 && f.Losses[0].Grant == fact.Boundary
	if boundary {
		what = "rights to a permissions boundary"
	} else if !slices.ContainsFunc(f.Losses, func(l finding.Loss) bool { return l.State != finding.Present || l.Command == "" }) && f.Kind != finding.Flap {
		what = "part of " + what // the edge is there, and the loss lasts
	}
	inUse := " while using it"
	if boundary || len(grants) > 1 {
		inUse = " while using them"
	}
	text := map[finding.Kind]string{
		finding.Flap:             fmt.Sprintf("%s keeps losing %s: %s", who, what, finding.Count(removals, "time")),
		finding.CrossStackDetach: fmt.Sprintf("%s lost %s to another stack's %s run", who, what, tool),
		finding.SelfErase:        fmt.Sprintf("%s lost %s when %s erased its own grant", who, what, tool),
		finding.ClusterLockout:   fmt.Sprintf("%s lost %s", who, what),
		finding.StrandedCluster:  fmt.Sprintf("%s was not allowed to delete the cluster %s", who, f.Cluster.Name),
		finding.RevokedInUse:     who + " lost " + what + inUse,
		finding.SilentDenial:     fmt.Sprintf("%s keeps being refused by RBAC in the cluster %s", who, f.Cluster.Name),
		finding.Gap:              fmt.Sprintf("%s lost %s during a change by %s", who, what, tool),
		finding.WatchedLoss:      who + ", which is watched, lost " + what,
	}[f.Kind]
	if f.Status == finding.Resolved {
		text = strings.Replace(text, " keeps ", " kept ", 1)
	}
	if f.Confidence == finding.Possible {
		text = strings.Replace(text, " lost ", " may have lost ", 1)
	}
	switch length := finding.Duration(time.Duration(longest) * time.Second); {
	case longest == 0 || f.Kind == finding.StrandedCluster:
	case f.Kind == finding.Flap:
		text += ", for " + length + " in all"
	case f.Status == finding.Open:
		text += ", for " + length + " so far"
	default:
		text += ", for " + length
	}
	if f.Impact.Denied > 0 {
		text += " (" + f.Impact.String() + ")"
	}
	if !f.QuietSince.IsZero() {
		text += "; quiet since " + finding.Stamp(f.QuietSince)
	}
	return text + "."
}
