package evaluate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

type unsent struct {
	mark    store.Task
	finding finding.Finding
}

func (ev *evaluation) writeFindings(commit *store.Commit, changes []reconcile.Change, pointers map[string]string) []unsent {
	var alerts []unsent
	latest := map[string]string{}
	for _, c := range changes {
		f := &c.Record.Finding
		if len(c.Record.Verdicts) > 0 {
			latest[reconcile.IncidentKey(&c.Record.Verdicts[0])] = f.ID
		}
		var also []store.Task
		if c.Judged && f.Status == finding.Open && ev.restorable(f) {
			also = append(also, store.Task{Kind: store.Restore, Due: ev.now, Account: ev.account, Finding: f.ID})
		}
		if !c.Write {
			continue
		}
		if mark := commit.Record(c.Record, c.Alert, also...); c.Alert {
			alerts = append(alerts, unsent{mark, f.Alert()})
		}
	}
	for _, incident := range slices.Sorted(maps.Keys(latest)) {
		if pointers[incident] != latest[incident] {
			commit.Point(incident, latest[incident])
		}
	}
	return alerts
}

func (ev *evaluation) restorable(f *finding.Finding) bool {
	return ev.Settings.Restore.Mode != settings.RestoreOff && (f.Kind == finding.CrossStackDetach || f.Kind == finding.SelfErase)
}

func (ev *evaluation) restores(f *finding.Finding) []finding.Restore {
	if !ev.restorable(f) {
		return f.Restores
	}
	return store.Try(ev.source, func(ctx context.Context) ([]finding.Restore, error) { return ev.Store.Restores(ctx, ev.account, f.ID) })
}

func (e *Evaluator) resend(ctx context.Context, m store.Task) error {
	alert, err := e.Store.Alert(ctx, m)
	if err != nil {
		return err
	}
	if alert == nil {
		return e.Store.Done(ctx, m)
	}
	return e.publish(ctx, m, alert)
}

// publish sends an alert and then deletes its mark. A crash between the two repeats the alert, and none loses it.
func (e *Evaluator) publish(ctx context.Context, m store.Task, alert *finding.Finding) error {
	if err := e.Publisher.Publish(ctx, alert); err != nil {
		return fmt.Errorf("publish %s: %w", alert.ID, err)
	}
	e.Meter.Add(telemetry.Findings, 1)
	e.Meter.Info("alert", "finding", alert.ID, "revision", alert.Revision, "kind", alert.Kind, "status", alert.Status, "account", alert.Account)
	return e.Store.Done(ctx, m)
}
