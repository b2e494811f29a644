package noise

import (
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
)

// use logs a call that a workload makes, and that succeeds.
func (s *stack) use(w *workload, action string) {
	if !strings.Contains(action, "*") {
		w.used = append(w.used, action)
		s.as(w, "allowed: a workload's call").call(action, nil)
	}
}

// shipCode deploys a workload's new code. That of a pod or an instance leaves no record.
func (s *stack) shipCode(w *workload) {
	if w.platform == onLambda {
		s.call("lambda:UpdateFunctionCode20150331v2", object{"functionName": w.name})
	}
	if w.platform == onECS {
		s.releaseImage(w)
	}
}

// useFeature adds a new action to a workload, which then uses it for some hours. It ends at the start of a later run.
func (s *stack) useFeature(w *workload) {
	w.actions = append(w.actions, s.another(someActions, slices.Concat(w.actions, w.used), ""))
	s.putActions(w)
	s.wait(10*time.Minute, 3*time.Hour)
	s.use(w, w.actions[len(w.actions)-1])
	s.nextRun(2*time.Hour, 12*time.Hour)
}

func (s *stack) dropFeature(w *workload) {
	w.actions = w.actions[:len(w.actions)-1]
	s.putActions(w)
}

// retireFeature takes away an action that is in use, with the code that used it. The code may come by another pipeline.
func (s *stack) retireFeature(w *workload) {
	s.useFeature(w)
	first, second := s.dropFeature, s.shipCode
	if s.chance(0.5) {
		first, second = second, first
	}
	first(w)
	if s.chance(0.5) {
		s.wait(0, 30*time.Minute)
	}
	second(w)
}

func TestTheSameRemovalWithNoNewCodeIsReported(t *testing.T) {
	for _, p := range []platform{onLambda, onECS} {
		o := newOrganization(1)
		s := o.newStack()
		s.begin("set up")
		w := s.newWorkload(p)
		w.attached = nil
		s.create(w)
		s.useFeature(w)
		s.dropFeature(w)
		s.nextRun(2*time.Hour, 2*time.Hour)
		s.call("iam:ListRoles", nil)
		if found := scan(t, o).Findings; len(found) != 1 || found[0].Severity != finding.Medium {
			t.Errorf("on platform %d the findings are %+v, want a medium one", p, found)
		}
	}
}
