package simulate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	if w.running+w.retrying+w.waiting+len(w.inbox)+w.slack.queued > 0 || w.snapshotsUnfinished() {
		return false
	}
	return !slices.ContainsFunc(w.tasks(), func(task store.Task) bool {
		isJudgement := task.Kind == store.Evaluate && task.Fact == nil && !task.Deferred
		isTimer := isJudgement || task.Kind == store.Summary || task.Kind == store.UrgentReview
		return !isTimer || !task.Due.After(w.now)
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
		w.must(err)
		if r != nil {
			records = append(records, r)
		}
	}
	return records
}

// standing returns the stored findings that are not withdrawn, with their durations brought up to now.
func (w *world) standing() []finding.Finding {
	var findings []finding.Finding
	for _, r := range w.records() {
		if r.Finding.Status == finding.Withdrawn || len(r.Verdicts) == 0 {
			continue
		}
		f := r.At(w.settings, w.now)
		if f.Status != r.Finding.Status {
			w.fail("%s is stored as %s, and should be %s", label(f), r.Finding.Status, f.Status)
		}
		findings = append(findings, f)
	}
	return findings
}

// label names an incident without its id. Two incidents can begin with the same loss, so it names the last one too.
func label(f finding.Finding) string {
	first, last := f.Losses[0], f.Losses[len(f.Losses)-1]
	return fmt.Sprintf("%s of %s %s to %s %s at %s", f.Kind, first.Holder, first.Grant.Name(),
		last.Holder, last.Grant.Name(), finding.Stamp(f.FirstSeen))
}

// checkAgainstScan compares every field but those that only the table can know.
func (w *world) checkAgainstScan() {
	want, got := map[string]finding.Finding{}, map[string]finding.Finding{}
	for _, f := range w.scan() {
		f.ID, f.Revision = "", 0
		want[label(f)] = f
	}
	for _, f := range slices.DeleteFunc(w.standing(), isDismissed) {
		if _, twice := got[label(f)]; twice {
			w.fail("%s has two standing ids", label(f))
		}
		f.ID, f.Revision, f.Restores = "", 0, nil
		got[label(f)] = f
		if w.outlivedItsDenials(f) {
			want[label(f)], w.closedForGood[label(f)] = f, true
		}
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

// outlivedItsDenials reports whether a resolved finding's denials had expired when a snapshot showed a policy's text.
// Scan forgets no denial and may then share them out differently, and the table no longer judges that finding.
func (w *world) outlivedItsDenials(f finding.Finding) bool {
	if f.Status != finding.Resolved || f.Impact.Denied == 0 {
		return false
	}
	expiry := f.LastSeen.Add(w.settings.Retention.Denials.D())
	for _, seen := range w.stored {
		if seen.Op == fact.OpObservePolicy && seen.Account == f.Account && seen.Time.After(expiry) {
			return true
		}
	}
	return false
}

// checkEvents returns how many facts were lost on their way to the table.
func (w *world) checkEvents() (lost int) {
	sampled := fact.NewSet(slices.Collect(maps.Values(w.emitted))...)
	for id, sent := range w.emitted {
		if w.stored[id] == nil && sent.IsDenial() && !slices.Contains(sampled.Denials(sent.Subject()), sent) {
			continue // no rule would read it
		}
		var kept fact.Fact
		if w.stored[id] != nil {
			kept = *w.stored[id]
		}
		kept.Arrived, kept.Origin = time.Time{}, ""
		if !bytes.Equal(encode(&kept), encode(sent)) {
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
	slices.Sort(edges)
	if f.MoreLosses > 0 { // which losses an alert keeps depends on their state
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
		f := r.Finding
		last := heard[f.ID][f.Revision]
		// A dismissed finding's losses may go on changing, and nobody is told.
		current := last == gist(f) || isDismissed(f) && strings.HasPrefix(last, string(finding.Dismissed))
		if !current || len(heard[f.ID]) != f.Revision {
			lost++
			w.fail("%s is %q at revision %d, and its alerts were %v", label(f), gist(f), f.Revision, heard[f.ID])
		}
		attempts, err := w.store.Restores(context.Background(), r.Finding.Account, r.Finding.ID)
		w.must(err)
		if len(r.Verdicts) > 0 && min(len(attempts), alertCap) != len(r.Finding.Restores) {
			w.fail("%s tells of %d restores, and there were %d", label(r.Finding), len(r.Finding.Restores), len(attempts))
		}
	}
	return lost
}
