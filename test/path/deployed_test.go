package path

import (
	"context"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// deployment is the real evaluator on a table in memory. It keeps every alert.
type deployment struct {
	t         *testing.T
	store     *store.Store
	evaluator *evaluate.Evaluator
	alerts    []finding.Finding
}

func (d *deployment) Publish(_ context.Context, alert *finding.Finding) error {
	d.alerts = append(d.alerts, *alert)
	return nil
}

func (*deployment) StackOf(context.Context, string, string) (string, error) { return "", nil }

func (d *deployment) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// deploy delivers the story's facts as they happen, and runs on until some time has passed since the last.
func (s *story) deploy(more time.Duration) *deployment {
	d := &deployment{t: s.t, store: store.New(&memory.Table{}, &s.settings)}
	d.evaluator = &evaluate.Evaluator{
		Store: d.store, Publisher: d, Stacks: d, Settings: &s.settings, Meter: telemetry.New(io.Discard, "test"),
		Clock: func() time.Time { return s.opened },
	}
	for _, logged := range s.facts {
		f := *logged
		f.Arrived = f.Time
		d.workUntil(f.Time)
		var err error
		if f.IsDenial() {
			_, err = d.store.AddDenials(s.t.Context(), []*fact.Fact{&f})
		} else {
			_, err = d.store.AddChange(s.t.Context(), &f)
		}
		d.must(err)
	}
	d.workUntil(s.now.Add(more))
	return d
}

// workUntil does each task that is due by a time, at the time when it is due.
func (d *deployment) workUntil(end time.Time) {
	for {
		due, err := d.store.Due(d.t.Context(), end, 0)
		d.must(err)
		if len(due) == 0 {
			return
		}
		first := slices.MinFunc(due, func(a, b store.Task) int { return a.Due.Compare(b.Due) })
		job := store.Job{Account: first.Account, Queued: first.Due, Tasks: []store.Task{first}}
		d.must(d.evaluator.Handle(d.t.Context(), first.Due, job))
	}
}

// standing returns the last alert of each finding that has not been withdrawn.
func (d *deployment) standing() []finding.Finding {
	latest := map[string]finding.Finding{}
	for _, alert := range d.alerts {
		latest[alert.ID] = alert
	}
	maps.DeleteFunc(latest, func(_ string, f finding.Finding) bool { return f.Status == finding.Withdrawn })
	return slices.SortedFunc(maps.Values(latest), finding.Worst)
}

func TestAReplacementIsNotReportedWhileItsRunMayGoOn(t *testing.T) {
	tell(t, map[string]func(*story){
		"though its next call comes after the settle time": func(s *story) {
			s.createRole("app").put("app", "work", allow("ssm:*")).after(day).drop("app", "work").deleteRole("app")
			s.createRole("app").after(100*time.Second).put("app", "work", allow("ssm:*"))
			if alerts := s.deploy(hour).alerts; len(alerts) > 0 {
				s.t.Errorf("got the alert %s", alerts[0].Summary)
			}
		},
	})
}

func TestAChangeThatArrivesLateInAnotherAccountIsStillALead(t *testing.T) {
	tell(t, map[string]func(*story){
		"for denials that have been judged": func(s *story) {
			s.by(terraform.abroad()).call("organizations:DetachPolicy", "policyId", "p-1", "targetId", "ou-1")
			late := *s.facts[0]
			s.facts = nil
			d := s.denyRead(app, 3, noSCP).deploy(10 * minute)
			late.Arrived = s.now.Add(10 * minute)
			_, err := d.store.AddChange(s.t.Context(), &late)
			d.must(err)
			d.workUntil(late.Arrived.Add(2 * minute))
			if got := outline(d.standing()); !slices.Equal(got, []string{"new-denials medium open: role/app scp/p-1"}) {
				s.t.Errorf("got %q", got)
			}
		},
	})
}
