package restore

import (
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// logRefusal stores a refusal as the search function does, and checks that it becomes the finding's impact.
func (w *world) logRefusal() {
	w.t.Helper()
	_, err := w.AddDenials(w.t.Context(), []*fact.Fact{{
		ID: "logged", Time: w.now, Arrived: w.now, Origin: fact.OriginSearch, Account: account, Op: fact.OpDeny,
		Holder: api, Actor: fact.Actor{Principal: "arn:aws:iam::" + account + ":" + string(api)},
		Denial: &fact.Denial{Action: "sqs:SendMessage", Reason: fact.ReasonIdentity, Logged: true},
	}})
	w.check(err)
	w.check(w.wait(15 * time.Minute))
	record, err := w.Record(w.t.Context(), w.alerts[len(w.alerts)-1].ID)
	w.check(err)
	if v := record.Verdicts[0]; v.Denied["sqs:SendMessage"] != 1 {
		w.t.Fatalf("the refusal is not in %+v", v)
	}
}

func TestALoggedRefusalNeverLeadsToARestore(t *testing.T) {
	for name, story := range map[string]func(*world){
		"it makes a finding of a stack's own removal": func(w *world) {
			w.attach(oldCI, api)
			w.snapshot()
			w.detach(oldCI, api)
		},
		"it adds impact to a removal that may be deliberate": func(w *world) {
			w.attach(oldCI, api)
			w.snapshot()
			w.detach(newCI, api)
		},
		"it has a finding judged again that every guard would now pass": func(w *world) {
			w.settings.Restore.Mode = settings.RestoreOff
			w.strip()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			story(w)
			w.check(w.wait(10 * time.Minute))
			w.settings.Restore.Mode = settings.RestoreAuto
			w.logRefusal()
			if w.iam.grants > 0 {
				t.Error("the policy was attached")
			}
		})
	}
}
