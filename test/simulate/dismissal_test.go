package simulate

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/pipeline/dismiss"
)

func isDismissed(f finding.Finding) bool { return f.Status == finding.Dismissed }

// lossOf names the loss that a verdict is about.
func lossOf(v finding.Verdict) string { return string(v.Kind) + " " + v.Key() }

// dismiss has a person dismiss whatever is open on a holder. If its events are late, there is nothing yet.
func (s *story) dismiss(name string) {
	s.then(func() {
		for _, r := range s.w.records() {
			if r.Finding.Status != finding.Open || r.Finding.Losses[0].Holder != holderNamed(name) {
				continue
			}
			for _, v := range r.Verdicts {
				s.w.dismissed[r.Finding.ID] = append(s.w.dismissed[r.Finding.ID], lossOf(v))
			}
			by := finding.Dismissal{Time: s.w.now, By: "kim", Reason: "meant"}
			s.w.must(dismiss.Finding(context.Background(), s.w.store, r.Finding.ID, by))
			s.w.wake()
		}
	})
}

// scan is what `holdfast scan` would find in the stored facts, less the losses that a person has dismissed. It fails
// the test if a dismissed finding has taken in a loss that the person did not see.
func (w *world) scan() []finding.Finding {
	covered := map[string]bool{}
	for _, r := range w.records() {
		for _, v := range r.Verdicts {
			covered[lossOf(v)] = isDismissed(r.Finding)
			if isDismissed(r.Finding) && !slices.Contains(w.dismissed[r.Finding.ID], lossOf(v)) {
				w.fail("the dismissed %s hides the later %s", label(r.Finding), lossOf(v))
			}
		}
	}
	verdicts := reconcile.Judge(w.facts, w.settings, w.now).Verdicts
	verdicts = slices.DeleteFunc(verdicts, func(v finding.Verdict) bool { return covered[lossOf(v)] })
	return reconcile.Findings(verdicts, w.settings, w.now)
}

// mustNotBeHidden marks the last planted failure, which began at a time, as one that follows a dismissal.
func (s *story) mustNotBeHidden(began time.Time) {
	p := s.planted[len(s.planted)-1]
	p.afterDismissal, p.notBefore = true, began
}

func watchedAgainAfterDismissal(s *story) {
	name := s.name("watched")
	s.existing(name, s3Policy, sqsPolicy)
	s.detach(s.person(), name, s3Policy)
	s.lost(finding.WatchedLoss, name, s3Policy)
	s.later()
	s.dismiss(name)
	s.later()
	began := s.cursor
	s.detach(s.person(), name, sqsPolicy)
	s.lost(finding.WatchedLoss, name, sqsPolicy)
	s.mustNotBeHidden(began)
}

// The same policy is narrowed twice, so the two losses are on one edge.
func revokedAgainAfterDismissal(s *story) {
	name, by := s.name("app"), s.sharedRun(terraform)
	s.create(by, name)
	s.put(by, name, inline, s3Action, sqsAction, ecrAction)
	s.later()
	s.put(s.sharedRun(terraform), name, inline, s3Action, ecrAction)
	s.use(name, sqsAction)
	s.later()
	s.dismiss(name)
	s.later()
	began := s.cursor
	s.put(s.sharedRun(terraform), name, inline, s3Action)
	s.use(name, ecrAction)
	s.broke(finding.RevokedInUse, name, inline, ecrAction)
	s.mustNotBeHidden(began)
}

func TestALossAfterADismissalIsANewFinding(t *testing.T) {
	for name, tell := range map[string]func(*story){
		"watched": watchedAgainAfterDismissal, "revoked": revokedAgainAfterDismissal,
	} {
		t.Run(name, func(t *testing.T) {
			s := quiet(t)
			s.w.late = 10 * day
			tell(s)
			s.play()
			s.w.checkAgainstScan()
			s.w.checkTruth()
			var got []string
			for _, a := range s.w.alerts {
				got = append(got, fmt.Sprint(a.Status, " ", a.ID == s.w.alerts[0].ID))
			}
			if diff := cmp.Diff([]string{"open true", "dismissed true", "open false"}, got); diff != "" {
				t.Errorf("each alert's status, and whether it is of the first finding (-want +got):\n%s", diff)
			}
		})
	}
}

func TestABoundaryWhoseTextAlternatesAlerts(t *testing.T) {
	s := quiet(t)
	boundaryAlternates(s)
	s.play()
	if f := s.onlyFinding(t); f.Kind != finding.Flap || len(s.w.alerts) == 0 {
		t.Errorf("got a %s, and %d alerts", f.Kind, len(s.w.alerts))
	}
}
