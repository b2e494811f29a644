// Package reconcile turns verdicts into findings, and gives them ids, revisions and a status. It is pure.
package reconcile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// incident is the verdicts of one finding, in order of time.
type incident []finding.Verdict

// IncidentKey is equal for verdicts that belong together, if they are also close enough in time.
func IncidentKey(v *finding.Verdict) string { return string(v.Kind) + "#" + v.Incident }

// incidents groups verdicts. A run is one incident. A holder's or a cluster's verdicts are one for as long as
// they overlap, and a flap's for as long as each follows the last within the window.
func incidents(verdicts []finding.Verdict, w settings.Windows) []incident {
	verdicts = slices.Clone(verdicts)
	slices.SortFunc(verdicts, func(a, b finding.Verdict) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Key(), b.Key()), cmp.Compare(a.Kind, b.Kind))
	})
	type reach struct {
		index int
		until time.Time
		open  bool
	}
	var all []incident
	current := map[string]*reach{}
	for _, v := range verdicts {
		key := v.Subject.Account + "#" + IncidentKey(&v)
		r := current[key]
		if r == nil || !r.open && v.First.After(r.until) {
			r = &reach{index: len(all)}
			current[key], all = r, append(all, nil)
		}
		all[r.index] = append(all[r.index], v)
		r.open = r.open || v.End.IsZero() || strings.HasPrefix(v.Incident, "run ")
		if r.until = finding.Later(r.until, v.End); v.Kind == finding.Flap {
			r.until = finding.Later(r.until, v.Latest.Add(w.Flap.D()))
		}
	}
	return all
}

// id is the id that the incident gets if it has none yet. Attempt counts past ids that are taken.
func (in incident) id(attempt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d", in[0].Subject.Account, in[0].Kind, in[0].Key(), attempt))
	return hex.EncodeToString(sum[:6])
}

// edges adds up the verdicts on each edge.
func (in incident) edges() []finding.Verdict {
	sums := map[string]finding.Verdict{}
	for _, v := range in {
		if earlier, seen := sums[v.Edge()]; seen {
			v = finding.Sum(earlier, v)
		}
		sums[v.Edge()] = v
	}
	var edges []finding.Verdict
	for _, edge := range slices.Sorted(maps.Keys(sums)) {
		edges = append(edges, sums[edge])
	}
	return edges
}

// finding writes the incident out as it stands at a time, with no id.
func (in incident) finding(s *settings.Settings, now time.Time) finding.Finding {
	edges := in.edges()
	lead := &edges[0]
	f := finding.Finding{
		Schema: finding.Schema, Kind: lead.Kind, Status: finding.Resolved, Account: lead.Subject.Account,
		AccountName: s.AccountName(lead.Subject.Account), FirstSeen: in[0].First,
	}
	denied, lasting := map[string]int{}, false
	for i := range edges {
		v := &edges[i]
		if v.Outranks(lead) {
			lead = v
		}
		loss := finding.Loss{Holder: v.Holder, Grant: v.Grant, State: v.State, Removals: v.Removals, SecondsWithout: v.Seconds, Timeline: v.Spans}
		if !v.Since.IsZero() {
			loss.SecondsWithout += max(0, int64(now.Sub(v.Since)/time.Second))
		}
		if v.OpenAt(now) {
			f.Status, loss.Command = finding.Open, v.Command
		}
		if v.Severity.Rank() > f.Severity.Rank() {
			f.Severity = v.Severity
		}
		for action, n := range v.Denied {
			denied[action] += n
		}
		lasting, f.Impact.AtLeast = lasting || v.End.IsZero(), f.Impact.AtLeast || v.Sampled
		f.Losses, f.LastSeen = append(f.Losses, loss), finding.Later(f.LastSeen, v.Seen)
		f.Evidence, f.MoreEvidence = append(f.Evidence, v.Evidence...), f.MoreEvidence+v.MoreEvidence
	}
	f.Evidence, f.MoreEvidence = finding.Trim(f.Evidence, f.MoreEvidence)
	for _, action := range slices.Sorted(maps.Keys(denied)) {
		f.Impact.Denied += min(denied[action], 2*fact.SampleSize)
		f.Impact.AtLeast = f.Impact.AtLeast || denied[action] > 2*fact.SampleSize
		if len(f.Impact.Actions) < maxActions {
			f.Impact.Actions = append(f.Impact.Actions, action)
		}
	}
	f.Confidence, f.Tool, f.Actor = lead.Confidence, cmp.Or(lead.Actor.Tool, fact.UnknownTool), lead.Actor.Principal
	f.Owner, f.Remover, f.Cluster = lead.Owner, lead.Remover, lead.Cluster
	f.Cause, f.Fix = prose(edges, lead)
	if f.Status == finding.Open && !lasting && f.Kind == finding.Flap {
		f.QuietSince = f.LastSeen
	}
	f.Summary = summary(&f)
	if mute, muted := s.MuteFor(&f, now); muted {
		f.Muted = mute.Reason
	}
	return f
}

const (
	maxActions = 20
	maxProse   = 24 << 10 // bytes of cause, and of fix
	maxVoices  = 5        // edges whose own advice is given
)

// prose is the lead's cause and fix and, for the kinds whose advice differs from edge to edge, the others' too.
func prose(edges []finding.Verdict, lead *finding.Verdict) (cause, fix string) {
	causes, fixes := []string{lead.Cause}, []string{lead.Fix}
	if slices.Contains([]finding.Kind{finding.ClusterLockout, finding.RevokedInUse, finding.WatchedLoss, finding.StrandedCluster}, lead.Kind) {
		for _, v := range edges {
			if !slices.Contains(causes, v.Cause) && len(causes) < maxVoices {
				causes = append(causes, v.Cause)
			}
			if !slices.Contains(fixes, v.Fix) && len(fixes) < maxVoices {
				fixes = append(fixes, v.Fix)
			}
		}
	}
	return finding.Clip(strings.Join(causes, "\n"), maxProse), finding.Clip(strings.Join(fixes, "\n"), maxProse)
}

// Findings assembles verdicts that have no past: every finding is at its first revision. The worst comes first.
func Findings(verdicts []finding.Verdict, s *settings.Settings, now time.Time) []finding.Finding {
	findings := []finding.Finding{}
	for _, in := range incidents(verdicts, s.Windows) {
		f := in.finding(s, now)
		f.ID, f.Revision = in.id(0), 1
		findings = append(findings, f)
	}
	slices.SortFunc(findings, finding.Worst)
	return findings
}
