package simulate

import (
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// stripped has one deploy role attach a policy and another take it off.
func (s *story) stripped() string {
	name, owner := s.name("app"), s.run("owner", terraform)
	s.create(owner, name)
	s.attach(owner, name, s3Policy)
	s.wait(2*time.Hour, 2*time.Hour)
	s.detach(s.run("other", terraform), name, s3Policy)
	return name
}

func (s *story) wantAlerts(t *testing.T, statuses ...finding.Status) {
	t.Helper()
	if len(s.w.alerts) != len(statuses) {
		t.Fatalf("%d alerts were sent, want %v", len(s.w.alerts), statuses)
	}
	for i, a := range s.w.alerts {
		if a.Status != statuses[i] || a.ID != s.w.alerts[0].ID {
			t.Errorf("alert %d says that %s is %s, want %s %s", i+1, a.ID, a.Status, s.w.alerts[0].ID, statuses[i])
		}
	}
}

func (s *story) outliveTheHistory(t *testing.T) {
	t.Helper()
	s.skip(s.w.settings.Retention.History.D() + 10*day)
	s.w.memory.Expire(s.w.now)
	if left, err := s.w.store.Changes(t.Context(), s.id, epoch); err != nil || len(left) > 0 {
		t.Fatalf("%d changes have not expired: %v", len(left), err)
	}
}

func TestAnOwnerIsKnownAfterItsFactsExpire(t *testing.T) {
	s := quiet(t)
	name, by := s.name("shared"), s.sharedRun(terraform)
	s.existing(name)
	s.create(by, s.name("web"), "stack", "web") // only this, in the same run, names the granter's stack
	s.attach(by, name, s3Policy)
	s.outliveTheHistory(t)
	s.detach(s.sharedRun(terraform).named("data"), name, s3Policy)
	s.play()
	if f := s.onlyFinding(t); f.Kind != finding.CrossStackDetach || f.Confidence != finding.Confirmed || f.Owner != "web" {
		t.Errorf("got a %s %s with the owner %q", f.Confidence, f.Kind, f.Owner)
	}
}

func TestAnOpenFindingOutlivesItsFacts(t *testing.T) {
	s := quiet(t)
	name := s.stripped()
	s.use(name, s3Action)
	s.outliveTheHistory(t)
	s.attach(s.person(), name, sqsPolicy)
	s.play()
	s.checkLoss(s.onlyFinding(t).Losses[0])
	s.wantAlerts(t, finding.Open)
	s.attach(s.person(), name, s3Policy)
	s.play()
	s.checkLoss(s.onlyFinding(t).Losses[0])
	s.wantAlerts(t, finding.Open, finding.Resolved)
}

func TestImportedFactsSendNoAlertForThePast(t *testing.T) {
	past := quiet(t)
	name := past.stripped()
	past.use(name, s3Action)
	past.play()

	s := quiet(t)
	s.skip(10 * day)
	for range 2 {
		for _, old := range past.w.emitted {
			f := *old
			var err error
			f.Origin, f.Arrived = fact.OriginImport, s.w.now
			if f.IsDenial() {
				_, err = s.w.store.AddDenials(t.Context(), []*fact.Fact{&f})
			} else {
				_, err = s.w.store.AddFact(t.Context(), &f)
			}
			s.w.must(err)
		}
		s.w.wake()
		s.play()
	}
	if f := s.onlyFinding(t); f.Status != finding.Open || f.Impact.Denied != 1 || f.Losses[0].Removals != 1 {
		t.Errorf("the imported finding is %s: %s", f.Status, f.Summary)
	}
	s.wantAlerts(t)
}

func TestAMutedFindingAlertsWhenTheMuteExpires(t *testing.T) {
	s := quiet(t)
	expires := epoch.Add(5 * day)
	s.w.settings.Mutes = []settings.Mute{
		{Kind: finding.CrossStackDetach, Reason: "migration", Expires: settings.Date{Time: expires}},
	}
	s.stripped()
	s.skip(4 * day)
	if f := s.onlyFinding(t); f.Muted != "migration" {
		t.Errorf("the stored finding's mute is %q", f.Muted)
	}
	s.wantAlerts(t)
	s.skip(day)
	s.wantAlerts(t, finding.Open)
	if s.w.alerts[0].sent.Sub(expires) > time.Minute || s.onlyFinding(t).Muted != "" {
		t.Errorf("the mute ended at %s, and the alert left at %s", expires, s.w.alerts[0].sent)
	}
}

func TestADismissedFindingIsNeverAlertedAgain(t *testing.T) {
	s := quiet(t)
	name := s.stripped()
	s.play()
	s.dismiss(name)
	s.use(name, s3Action)
	s.skip(4 * day)
	s.attach(s.person(), name, s3Policy)
	s.skip(4 * day)
	s.wantAlerts(t, finding.Open, finding.Dismissed)
	if records := s.w.records(); len(records) != 1 || records[0].Finding.Status != finding.Dismissed {
		t.Errorf("%d findings are stored, and the first is %s", len(records), records[0].Finding.Status)
	}
}

func TestAFailedLookupDoesNotHoldUpTheAlert(t *testing.T) {
	for _, unreachable := range []bool{false, true} {
		s := quiet(t)
		s.w.noStacks = unreachable
		name, owner := s.name("app"), s.run("cdk", cloudFormation)
		owner.stack = "network"
		s.create(owner, name)
		s.attach(owner, name, s3Policy)
		s.skip(2 * time.Hour)
		s.detach(s.run("other", terraform), name, s3Policy)
		s.lost(finding.CrossStackDetach, name, s3Policy)
		s.play()
		s.wantAlerts(t, finding.Open)
		s.w.checkPromptness()
		if (s.w.alerts[0].Owner == "") != unreachable {
			t.Errorf("with CloudFormation unreachable %t, the owner is %q", unreachable, s.w.alerts[0].Owner)
		}
	}
}
