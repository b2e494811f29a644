package simulate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

// idle reports whether the pipeline has judged every fact that it holds, and has no work due.
func (w *world) idle() bool {
	if w.running+w.retrying+len(w.inbox) > 0 || w.snapshotsUnfinished() {
		return false
	}
	return !slices.ContainsFunc(w.tasks(), func(task store.Task) bool {
		timer := task.Kind == store.Evaluate && task.Fact == nil
		return !timer || !task.Due.After(w.now)
	})
}

func (w *world) snapshotsUnfinished() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.accounts)), func(a *account) bool { return a.unfinished })
}

// settle runs until the pipeline is idle.
func (w *world) settle() {
	for deadline := w.now.Add(2 * time.Hour); !w.idle(); w.runUntil(w.now.Add(store.Tick)) {
		if w.now.After(deadline) {
			w.fail("the pipeline is never idle: %s", encode(w.tasks()[:min(1, len(w.tasks()))]))
			return
		}
	}
}

func (w *world) records() []*reconcile.Record {
	var records []*reconcile.Record
	for _, id := range slices.Sorted(maps.Keys(w.findingIDs)) {
		r, err := store.New(&w.memory, w.settings).Record(context.Background(), id)
		if w.must(err); r != nil {
			records = append(records, r)
		}
	}
	return records
}

// standing returns the stored findings that are not withdrawn, with their durations brought up to now.
func (w *world) standing() []finding.Finding {
	var findings []finding.Finding
	for _, r := range w.records() {
		if f := r.At(w.settings, w.now); r.Finding.Status != finding.Withdrawn {
			if findings = append(findings, f); f.Status != r.Finding.Status {
				w.fail("%s is stored as %s, and should be %s", label(f), r.Finding.Status, f.Status)
			}
		}
	}
	return findings
}

// label names an incident without its id.
func label(f finding.Finding) string {
	return fmt.Sprintf("%s of %s %s at %s", f.Kind, f.Losses[0].Holder, f.Losses[0].Grant.Name(), finding.Stamp(f.FirstSeen))
}

// checkAgainstScan compares every field but those that only the table can know.
func (w *world) checkAgainstScan() {
	scanned, _ := reconcile.All(w.facts, w.settings, w.now)
	want, got := map[string]finding.Finding{}, map[string]finding.Finding{}
	for _, f := range scanned {
		f.ID, f.Revision = "", 0
		want[label(f)] = f
	}
	for _, f := range w.standing() {
		if _, twice := got[label(f)]; twice {
			w.fail("%s has two standing ids", label(f))
		}
		f.ID, f.Revision, f.Restores = "", 0, nil
		got[label(f)] = f
		if _, scanned := want[label(f)]; !scanned {
			w.fail("the table has %s, and scan does not", label(f))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if f, stored := got[name]; !stored {
			w.fail("scan has %s, and the table does not", name)
		} else if !bytes.Equal(encode(want[name]), encode(f)) {
			w.fail("%s differs (-scan +table):\n%s", name, cmp.Diff(want[name], f, cmpopts.EquateEmpty()))
		}
	}
}

// checkEvents returns how many facts were lost on their way to the table.
func (w *world) checkEvents() (lost int) {
	for id, sent := range w.emitted {
		var kept fact.Fact
		if w.stored[id] != nil {
			kept = *w.stored[id]
		}
		if kept.Arrived, kept.Origin = (time.Time{}), ""; !bytes.Equal(encode(&kept), encode(sent)) {
			lost++
			w.fail("%s %s was lost or changed", sent.Event, sent.ID)
		}
	}
	if counted := int(w.meter.Flush(w.now)[telemetry.Events]); counted > len(w.emitted) {
		w.fail("ingest counted %d new facts, and there were %d", counted, len(w.emitted))
	}
	return lost
}

// alertCap is the most losses, and the most restores, that an alert or a stored finding lists.
const alertCap = 50

// gist is what an alert must be sent for.
func gist(f finding.Finding) string {
	var edges []string
	for _, l := range f.Losses {
		edges = append(edges, l.Holder.Key()+" "+l.Grant.Key())
	}
	if slices.Sort(edges); f.MoreLosses > 0 { // which losses an alert keeps depends on their state
		edges = []string{fmt.Sprint(len(edges) + f.MoreLosses)}
	}
	return fmt.Sprint(f.Status, " ", f.Severity, " ", edges, " ", len(f.Restores), " restores")
}

// checkAlerts returns how many findings' last state was never sent, or revisions were skipped.
func (w *world) checkAlerts() (lost int) {
	heard := map[string]map[int]string{}
	for _, a := range w.alerts {
		if heard[a.ID] == nil {
			heard[a.ID] = map[int]string{}
		}
		if said, repeat := heard[a.ID][a.Revision]; repeat && (said != gist(a.Finding) || w.calm() && w.repeats == 0) {
			w.fail("revision %d of %s was sent as %q and again as %q", a.Revision, label(a.Finding), said, gist(a.Finding))
		}
		heard[a.ID][a.Revision] = gist(a.Finding)
	}
	for _, r := range w.records() {
		if f := r.Finding; heard[f.ID][f.Revision] != gist(f) || len(heard[f.ID]) != f.Revision {
			lost++
			w.fail("%s is %q at revision %d, and its alerts were %v", label(f), gist(f), f.Revision, heard[f.ID])
		}
		attempts, err := w.store.Restores(context.Background(), r.Finding.Account, r.Finding.ID)
		if w.must(err); len(r.Verdicts) > 0 && min(len(attempts), alertCap) != len(r.Finding.Restores) {
			w.fail("%s tells of %d restores, and there were %d", label(r.Finding), len(r.Finding.Restores), len(attempts))
		}
	}
	return lost
}

func (p *planted) in(f finding.Finding) (finding.Loss, bool) {
	i := slices.IndexFunc(f.Losses, func(l finding.Loss) bool { return l.Holder == p.holder && l.Grant == p.grant })
	if i < 0 || f.Kind != p.kind {
		return finding.Loss{}, false
	}
	return f.Losses[i], true
}

// checkTruth holds the findings to the model, and returns how many failures were missed and how many findings are false.
func (w *world) checkTruth() (missed, wrong int) {
	findings := w.standing()
	for _, s := range w.stories {
		for _, p := range s.planted {
			var losses []finding.Loss
			for _, f := range findings {
				if l, found := p.in(f); found {
					losses = append(losses, l)
				}
			}
			if len(losses) != 1 {
				missed++
				w.fail("the %s of %s is in %d findings", p.kind, p.holder, len(losses))
			} else if p.whole {
				s.checkLoss(losses[0])
			}
		}
		for _, f := range findings {
			if !s.unjudged && slices.ContainsFunc(f.Losses, func(l finding.Loss) bool {
				return s.owns(l.Holder) && !slices.ContainsFunc(s.planted, func(p *planted) bool { return p.kind == f.Kind && p.holder == l.Holder && p.grant == l.Grant })
			}) {
				wrong++
				w.fail("%s is false: %s", label(f), f.Cause)
			}
		}
	}
	return missed, wrong
}

func (s *story) checkLoss(l finding.Loss) {
	truth, state := *s.absences[edge{l.Holder.Name(), l.Grant}], finding.Present
	if !truth.since.IsZero() {
		truth.seconds, state = truth.seconds+int64(s.w.now.Sub(truth.since).Seconds()), finding.Absent
	}
	if l.State != state || l.Removals != truth.removals || l.SecondsWithout != truth.seconds {
		s.w.fail("%s is reported %s after %d removals and %d s, and the model says %s, %d and %d s",
			l.Holder, l.State, l.Removals, l.SecondsWithout, state, truth.removals, truth.seconds)
	}
}

// checkPromptness holds only where nothing fails and every event arrives within the settle time: then ordinary work
// sends no alert at all, and a failure's alert leaves within two minutes of its last event's arrival.
func (w *world) checkPromptness() (slowest time.Duration) {
	for _, s := range w.stories {
		for _, a := range w.alerts {
			if !s.unjudged && len(s.planted) == 0 && s.owns(a.Losses[0].Holder) {
				w.fail("ordinary work sent an alert: %s", label(a.Finding))
			}
		}
		for _, p := range s.planted {
			var arrived time.Time
			for _, id := range p.events {
				if f := w.stored[id]; f != nil {
					arrived = finding.Later(arrived, f.Arrived)
				}
			}
			i := slices.IndexFunc(w.alerts, func(a alert) bool { _, found := p.in(a.Finding); return found })
			if i < 0 {
				w.fail("the %s of %s had no alert", p.kind, p.holder)
			} else if slowest = max(slowest, w.alerts[i].sent.Sub(arrived)); w.alerts[i].sent.Sub(arrived) > 2*time.Minute {
				w.fail("the alert for the %s of %s took %s", p.kind, p.holder, w.alerts[i].sent.Sub(arrived))
			}
		}
	}
	return slowest
}
