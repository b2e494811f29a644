// Package reconcile rounds verdicts into findings, and gives them ids, revisions and a status. It is pure.
package reconcile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// maxActions is the most denied actions that a finding lists.
const maxActions = 20

// Findings assembles verdicts that have no past: every finding is at its first revision. The worst comes first.
// It reorders the verdicts, since a scan has too many to copy.
func Findings(verdicts []finding.Verdict, s *settings.Settings, now time.Time) []finding.Finding {
	all := groupInPlace(verdicts, s.Windows)
	findings := make([]finding.Finding, len(all))
	for i, in := range all {
		findings[i] = in.finding(s, now)
		findings[i].ID, findings[i].Revision = in.id(0), 1
	}
	slices.SortFunc(findings, finding.Worst)
	return findings
}

// incident is the verdicts of one finding, in order of time.
type incident []finding.Verdict

// IncidentKey is equal for verdicts that belong together, if they are also close enough in time.
func IncidentKey(v *finding.Verdict) string { return string(v.Kind) + "#" + v.Incident.String() }

// incidents groups verdicts, the earliest incident first. A run is one incident. A holder's or a cluster's verdicts are
// one for as long as they overlap, and a flap's for as long as each follows the last within the window.
func incidents(verdicts []finding.Verdict, w settings.Windows) []incident {
	return groupInPlace(slices.Clone(verdicts), w)
}

// groupInPlace sorts verdicts so that each incident is one stretch of them.
func groupInPlace(verdicts []finding.Verdict, w settings.Windows) []incident {
	slices.SortFunc(verdicts, func(a, b finding.Verdict) int {
		if order := compareIncidents(&a, &b); order != 0 {
			return order
		}
		return compareTimes(&a, &b)
	})
	var all []incident
	for len(verdicts) > 0 {
		n := incidentLength(verdicts, w)
		all = append(all, verdicts[:n:n])
		verdicts = verdicts[n:]
	}
	slices.SortStableFunc(all, func(a, b incident) int { return compareTimes(&a[0], &b[0]) })
	return joinShared(all, w)
}

func compareIncidents(a, b *finding.Verdict) int {
	return cmp.Or(cmp.Compare(a.Subject.Account, b.Subject.Account), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Incident.Scope, b.Incident.Scope), cmp.Compare(a.Incident.Name, b.Incident.Name))
}

func compareTimes(a, b *finding.Verdict) int {
	if order := a.First.Compare(b.First); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Key(), b.Key()), cmp.Compare(a.Kind, b.Kind))
}

// incidentLength counts the verdicts, at the start of a sorted list, that make one incident.
func incidentLength(sorted []finding.Verdict, w settings.Windows) int {
	var until time.Time
	endless := sorted[0].IsRun()
	for i := range sorted {
		v := &sorted[i]
		lapsed := i > 0 && !endless && v.First.After(until)
		if lapsed || compareIncidents(v, &sorted[0]) != 0 {
			return i
		}
		endless = endless || v.End.IsZero()
		until = finding.Later(until, v.End)
		if v.Kind == finding.Flap {
			until = finding.Later(until, v.Latest.Add(w.Flap.D()))
			until = finding.Later(until, nextRound(sorted[i:], w))
		}
	}
	return len(sorted)
}

// nextRound is when the first of some sorted verdicts of flaps is followed by another on its edge, soon enough to be
// the same fight. It is zero if there is none.
func nextRound(sorted []finding.Verdict, w settings.Windows) time.Time {
	round := &sorted[0]
	for i := 1; i < len(sorted); i++ {
		next := &sorted[i]
		if compareIncidents(next, round) != 0 || next.First.Sub(round.Latest) > w.LongestFlap() {
			break
		}
		if next.Grant.Key() == round.Grant.Key() {
			return next.First
		}
	}
	return time.Time{}
}

// id is the id that the incident gets if it has none yet. Attempt counts past ids that are taken.
func (in incident) id(attempt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %s %s %d", in[0].Subject.Account, in[0].Kind, in[0].Key(), attempt))
	return hex.EncodeToString(sum[:6])
}

// byEdge lists the verdicts on each edge, the edges in order of their keys.
func (in incident) byEdge() [][]*finding.Verdict {
	onEdge := map[string][]*finding.Verdict{}
	for i := range in {
		edge := in[i].Edge()
		onEdge[edge] = append(onEdge[edge], &in[i])
	}
	edges := make([][]*finding.Verdict, 0, len(onEdge))
	for _, edge := range slices.Sorted(maps.Keys(onEdge)) {
		edges = append(edges, onEdge[edge])
	}
	return edges
}

// finding writes the incident out as it stands at a time, with no id.
func (in incident) finding(s *settings.Settings, now time.Time) finding.Finding {
	account := in[0].Subject.Account
	f := finding.Finding{
		Schema: finding.Schema, Kind: in[0].Kind, Status: finding.Resolved,
		Account: account, AccountName: s.AccountName(account), FirstSeen: in[0].First,
	}
	edges := in.withoutStandIns().byEdge()
	f.Losses = make([]finding.Loss, 0, len(edges))
	sums := make([]*finding.Verdict, len(edges))
	for i, verdicts := range edges {
		sums[i] = sumOf(verdicts)
		addEdge(&f, sums[i], verdicts, now)
	}
	f.Evidence, f.MoreEvidence = finding.Trim(f.Evidence, f.MoreEvidence)
	f.Impact = impactOf(sums)
	explain(&f, sums)

	// A flap stays open for a while after its last round, in case there is another.
	lasts := slices.ContainsFunc(sums, func(v *finding.Verdict) bool { return v.End.IsZero() })
	if f.Kind == finding.Flap && f.Status == finding.Open && !lasts {
		f.QuietSince = f.LastSeen
	}
	f.Summary = advice.Summary(&f)
	if mute, muted := s.MuteFor(&f, now); muted {
		f.Muted = mute.Reason
	}
	return f
}

func sumOf(verdicts []*finding.Verdict) *finding.Verdict {
	if len(verdicts) == 1 {
		return verdicts[0]
	}
	sum := finding.Total(verdicts)
	return &sum
}

// addEdge adds to a finding the verdicts on one edge, given with their sum.
func addEdge(f *finding.Finding, sum *finding.Verdict, verdicts []*finding.Verdict, now time.Time) {
	loss := finding.Loss{
		Holder: sum.Holder, Grant: sum.Grant, State: sum.State,
		Removals: sum.Removals, SecondsWithout: sum.Seconds, Timeline: sum.Spans,
	}
	if !sum.Since.IsZero() {
		loss.SecondsWithout += max(0, int64(now.Sub(sum.Since)/time.Second))
	}
	if sum.OpenAt(now) {
		f.Status = finding.Open
		open := slices.DeleteFunc(slices.Clone(verdicts), func(v *finding.Verdict) bool { return !v.OpenAt(now) })
		loss.Command, loss.Steps = advice.Mend(open)
	}
	f.Losses = append(f.Losses, loss)
	f.Severity = finding.Higher(f.Severity, sum.Severity)
	f.LastSeen = finding.Later(f.LastSeen, sum.Seen)
	f.Evidence = append(f.Evidence, sum.Evidence...)
	f.MoreEvidence += sum.MoreEvidence
}

// impactOf counts the denials of all the edges. No action counts for more than a full sample, so that the number is
// the same however the denials were divided between evaluations.
func impactOf(sums []*finding.Verdict) finding.Impact {
	const fullSample = 2 * fact.SampleSize
	var impact finding.Impact
	denied := map[string]int{}
	for _, v := range sums {
		impact.AtLeast = impact.AtLeast || v.Sampled
		for action, n := range v.Denied {
			denied[action] += n
		}
	}
	for _, action := range slices.Sorted(maps.Keys(denied)) {
		impact.Denied += min(denied[action], fullSample)
		impact.AtLeast = impact.AtLeast || denied[action] > fullSample
		if len(impact.Actions) < maxActions {
			impact.Actions = append(impact.Actions, action)
		}
	}
	return impact
}

// explain gives a finding the actor, the cause and the fix of the edge that best speaks for it.
func explain(f *finding.Finding, sums []*finding.Verdict) {
	lead := sums[0]
	for _, v := range sums[1:] {
		if v.Outranks(lead) {
			lead = v
		}
	}
	f.Confidence, f.Cluster = lead.Confidence, lead.Cluster
	f.Tool, f.Actor = cmp.Or(lead.Actor.Tool, fact.UnknownTool), lead.Actor.Principal
	f.Owner, f.Remover = lead.Owner, lead.Remover
	f.Origin = lead.Origin()
	cause, fix := advice.Explain(lead, sums)
	f.SetCause(cause)
	f.SetFix(fix)
}
