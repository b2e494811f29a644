package reconcile_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
)

const lasting = -1

func hour(n int) time.Time { return time.Date(2026, 3, 2, n, 0, 0, 0, time.UTC) }

// loss is a verdict on a role's inline policy, from one hour to another. All belong to one run, or to one holder.
func loss(kind finding.Kind, role string, from, to int) finding.Verdict {
	holder, id := fact.NewHolder(fact.Role, role), fmt.Sprint(role, "-", from)
	v := finding.Verdict{
		Subject: fact.HolderSubject("123456789012", holder), Kind: kind, Holder: holder, Grant: "inline/work",
		Incident: finding.Incident{Scope: advice.ScopeOf(kind), Name: "one"},
		Event:    id, First: hour(from), Latest: hour(from), Seen: hour(from), Removals: 1,
		Evidence: []finding.Evidence{{Time: hour(from), EventID: id}},
	}
	v.Severity, v.Confidence = finding.Medium, finding.Likely
	if to == lasting {
		v.State, v.Since = finding.Absent, hour(from)
		v.Mend = &finding.Mend{Undo: &finding.Undo{Holder: holder, Grant: fact.Boundary}}
	} else {
		v.State, v.End, v.Seconds = finding.Present, hour(to), int64(to-from)*3600
	}
	return v
}

func assemble(verdicts ...finding.Verdict) []finding.Finding {
	s := settings.Default()
	return reconcile.Findings(verdicts, &s, hour(100))
}

func TestWhichVerdictsMakeOneFinding(t *testing.T) {
	const watched, flap, gap = finding.WatchedLoss, finding.Flap, finding.Gap
	elsewhere := loss(gap, "b", 1, 2)
	elsewhere.Subject.Account = "210987654321"
	onOtherEdge := loss(flap, "a", 28, 29)
	onOtherEdge.Grant = "inline/other"
	for name, c := range map[string]struct {
		a, b finding.Verdict
		want int
	}{
		"a run, however long":        {loss(gap, "a", 1, 2), loss(gap, "b", 90, 91), 1},
		"a holder's that overlap":    {loss(watched, "a", 1, 5), loss(watched, "a", 5, 6), 1},
		"a holder's that do not":     {loss(watched, "a", 1, 4), loss(watched, "a", 5, 6), 2},
		"after one that lasts":       {loss(watched, "a", 1, lasting), loss(watched, "a", 90, 91), 1},
		"a flap's within the window": {loss(flap, "a", 1, 2), loss(flap, "a", 27, 28), 1},
		"a flap's past it":           {loss(flap, "a", 1, 2), onOtherEdge, 2},
		"a flap's on the same edge":  {loss(flap, "a", 1, 2), loss(flap, "a", 721, 722), 1},
		"a flap's a month later":     {loss(flap, "a", 1, 2), loss(flap, "a", 722, 723), 2},
		"two kinds":                  {loss(flap, "a", 1, 5), loss(watched, "a", 2, 3), 2},
		"two accounts":               {loss(gap, "a", 1, 2), elsewhere, 2},
	} {
		forward, backward := assemble(c.a, c.b), assemble(c.b, c.a)
		if len(forward) != c.want || len(backward) != c.want || forward[0].ID != backward[0].ID {
			t.Errorf("%s: %d findings, and %d in the other order, want %d with equal ids",
				name, len(forward), len(backward), c.want)
		}
	}
}

func TestAFindingAddsUpItsEdges(t *testing.T) {
	surest := loss(finding.Gap, "b", 2, 3)
	surest.Confidence, surest.Owner = finding.Confirmed, "web"
	surest.Denied = map[string]int{"s3:GetObject": 30}
	worst := loss(finding.Gap, "a", 98, lasting)
	worst.Severity, worst.Denied = finding.High, map[string]int{"s3:GetObject": 30, "s3:PutObject": 1}

	f := assemble(loss(finding.Gap, "a", 1, 2), surest, worst)[0]
	const want = "Calls to s3:GetObject and s3:PutObject are denied: role/a and role/b lost inline/work during a " +
		"change by automation, for 3 h so far (at least 41 calls denied)."
	if f.Summary != want || f.Title() != "high gap, open, in 123456789012" || f.Owner != "web" || len(f.Evidence) != 3 {
		t.Errorf("got %+v", f)
	}
	if a, b := f.Losses[0], f.Losses[1]; a.Removals != 2 || a.Command == "" || b.Command != "" {
		t.Errorf("the losses are %+v", f.Losses)
	}
}

func TestOnlyTheFirstFewEdgesAreExplained(t *testing.T) {
	var verdicts []finding.Verdict
	for i := range 50 {
		v := loss(finding.WatchedLoss, fmt.Sprint("r", i), 1, lasting)
		change := &finding.Change{Effect: finding.Removed, Holder: v.Holder, Grant: v.Grant}
		v.Basis = &finding.Basis{Holder: v.Holder, Grant: v.Grant, Change: change}
		verdicts = append(verdicts, v)
	}
	f := assemble(verdicts...)[0]
	if len(f.CauseSteps) != 5 || slices.ContainsFunc(f.Losses, func(l finding.Loss) bool { return l.Command == "" }) {
		t.Errorf("%d edges are explained, or one has no command: %s", len(f.CauseSteps), f.Cause)
	}
}
