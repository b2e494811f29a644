package evaluate

import (
	"context"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/canary"
	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// record returns a stored finding, or nil, reading it once. It also reads the one that replaced a withdrawn finding.
func (ev *evaluation) record(id string) *reconcile.Record {
	if r, read := ev.records[id]; read {
		return r
	}
	r := store.Try(ev.source, func(ctx context.Context) (*reconcile.Record, error) { return ev.Store.Record(ctx, id) })
	ev.records[id] = r
	if r != nil && r.Finding.ReplacedBy != "" {
		ev.record(r.Finding.ReplacedBy)
	}
	return r
}

// recordsOf reads the findings in which a subject has a verdict that is not settled, or that a flap could continue.
func (ev *evaluation) recordsOf(subject *store.Partition, settled time.Time) []*reconcile.Record {
	ids := slices.Clone(subject.Joining)
	for id, end := range subject.Checkpoint.Findings {
		if end.IsZero() || end.After(settled.Add(-ev.Settings.Windows.LongestFlap())) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	var records []*reconcile.Record
	for _, id := range slices.Compact(ids) {
		if r := ev.record(id); r != nil {
			records = append(records, r)
		}
	}
	return records
}

// readIncident reads the finding that an incident or a shared change already has, as when a sweep takes one more role.
func (ev *evaluation) readIncident(key string) {
	if _, read := ev.incidents[key]; read || key == "" {
		return
	}
	id := store.Try(ev.source, func(ctx context.Context) (string, error) {
		return ev.Store.Incident(ctx, ev.account, key)
	})
	ev.incidents[key] = id
	if id != "" {
		ev.record(id)
	}
}

// reconcile merges the fresh verdicts into the stored findings.
func (ev *evaluation) reconcile() []reconcile.Change {
	input := reconcile.Input{
		Judged:   map[fact.Subject]checkpoint.Watermarks{},
		Settings: ev.Settings,
		Now:      ev.now,
		Lookup:   ev.record,
		Complete: ev.complete,
	}
	for _, subject := range ev.subjects() {
		outcome := ev.outcomes[subject]
		input.Judged[subject] = outcome.Watermarks
		input.Fresh = append(input.Fresh, outcome.Verdicts...)
	}
	for i := range input.Fresh {
		ev.readIncident(reconcile.IncidentKey(&input.Fresh[i]))
		ev.readIncident(reconcile.SharedKey(&input.Fresh[i]))
	}
	for _, r := range ev.records {
		if r != nil {
			input.Stored = append(input.Stored, r)
		}
	}
	if len(input.Fresh) > 0 || len(input.Stored) > 0 {
		input.Settings = ev.withStoredMutes()
	}
	return reconcile.Reconcile(input)
}

// complete adds to a finding what its verdicts do not say.
func (ev *evaluation) complete(f *finding.Finding) {
	canary.Disarm(f, ev.source.History)
	if ev.restorable(f) {
		f.Restores = store.Try(ev.source, func(ctx context.Context) ([]finding.Restore, error) {
			return ev.Store.Restores(ctx, ev.account, f.ID)
		})
	}
}

func (ev *evaluation) restorable(f *finding.Finding) bool {
	return ev.Settings.Restore.Mode != settings.RestoreOff && advice.Restorable(f.Kind)
}

// displaced lists the subjects that were not judged, and whose verdicts would move to another finding.
func (ev *evaluation) displaced(changes []reconcile.Change) []fact.Subject {
	var subjects []fact.Subject
	for _, change := range changes {
		had := map[fact.Subject]bool{}
		if old := ev.records[change.Record.Finding.ID]; old != nil {
			for _, v := range old.Verdicts {
				had[v.Subject] = true
			}
		}
		for _, v := range change.Record.Verdicts {
			if ev.triggers[v.Subject] == nil && !had[v.Subject] {
				subjects = append(subjects, v.Subject)
			}
		}
	}
	return subjects
}

// keysOf lists the keys under which a record is to be found: its incident's, and those of the shared changes that this
// evaluation has read. The rest were written when their verdicts joined it.
func (ev *evaluation) keysOf(record *reconcile.Record) []string {
	keys := []string{reconcile.IncidentKey(&record.Verdicts[0])}
	for i := range record.Verdicts {
		key := reconcile.SharedKey(&record.Verdicts[i])
		if _, read := ev.incidents[key]; read {
			keys = append(keys, key)
		}
	}
	return keys
}

// writeFindings adds the changed findings to the commit, and returns the alerts that are then to be sent.
func (ev *evaluation) writeFindings(commit *store.Commit, changes []reconcile.Change) []unsentAlert {
	var alerts []unsentAlert
	latest := map[string]string{} // the finding that each incident's next verdict is to join
	for _, change := range changes {
		record, f := change.Record, &change.Record.Finding
		if len(record.Verdicts) > 0 && f.Status != finding.Dismissed {
			for _, key := range ev.keysOf(record) {
				latest[key] = f.ID
			}
		}
		if !change.Write {
			continue
		}
		var restore []store.Task
		if change.Judged && f.Status == finding.Open && ev.restorable(f) {
			restore = append(restore, store.Task{Kind: store.Restore, Due: ev.now, Account: ev.account, Finding: f.ID})
		}
		task := commit.Record(record, change.Alert, restore...)
		if change.Alert {
			alerts = append(alerts, unsentAlert{task, f.Alert()})
		}
	}
	for _, incident := range slices.Sorted(maps.Keys(latest)) {
		if ev.incidents[incident] != latest[incident] {
			commit.Point(incident, latest[incident])
		}
	}
	return alerts
}
