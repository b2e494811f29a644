package detect_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/reconcile"
)

// recalls judges a holder, and again two days later from its verdicts, the facts that they pin and folded histories,
// as the deployed pipeline does. The runs behind the verdicts are gone by then, and the findings must not change.
func (s *story) recalls(h fact.Holder, want ...string) {
	s.t.Helper()
	subject, whole, now := fact.HolderSubject(account, h), fact.NewSet(s.facts...), s.now.Add(2*day)
	standing := detect.New(whole, &s.settings, now).Judge(subject, detect.Memory{}).Verdicts
	pinned := map[string]bool{}
	for _, v := range standing {
		for _, f := range v.Facts {
			if f != nil {
				pinned[f.ID] = true
			}
		}
	}
	kept := whole.Denials(subject)
	for _, other := range whole.Subjects() {
		kept = slices.Concat(kept, history.Fold(whole.History(other), 2, pinned))
	}
	memory := detect.Memory{Frozen: s.now.Add(hour), Standing: standing}
	again := detect.New(withoutRuns{fact.NewSet(kept...)}, &s.settings, now).Judge(subject, memory).Verdicts
	write := func(verdicts []finding.Verdict) []finding.Finding {
		return reconcile.Findings(verdicts, &s.settings, now)
	}
	if got := outline(write(standing)); !slices.Equal(got, want) {
		s.t.Fatalf("findings:\n got %q\nwant %q", got, want)
	}
	if diff := cmp.Diff(write(standing), write(again)); diff != "" {
		s.t.Errorf("findings (-afresh +from memory):\n%s", diff)
	}
}

// withoutRuns is a source whose record of what each actor did has expired.
type withoutRuns struct{ *fact.Set }

func (withoutRuns) Activity(string, fact.Actor, time.Time, time.Time) []*fact.Fact { return nil }

func TestVerdictsOutliveTheFactsAroundThem(t *testing.T) {
	tell(t, map[string]func(*story){
		"a listing": func(s *story) { s.list(cni).detach(app, cni).recalls(app, crossLikely) },
		"a self-erase": func(s *story) {
			s.attach(app, cni).detach(app, cni).recalls(app, "self-erase open high confirmed: role/app CNI")
		},
		"a rejected replacement": func(s *story) { s.drop().reject().recalls(app, "gap open high confirmed: role/app work") },
		"a narrowing":            func(s *story) { working(s).put(app, allow(read)).deny(app, send).recalls(app, revoked) },
		"a group's loss": func(s *story) {
			s.attach("user/bo", "group/dev").list(cni).detach("group/dev", cni).deny("user/bo", send).
				recalls("user/bo", "cross-stack-detach open high likely: user/bo CNI")
		},
		"a watched loss": func(s *story) {
			working(s.watch("role/app")).put(app, allow(read)).recalls(app, "watched-loss open high confirmed: role/app work")
		},
	})
}
