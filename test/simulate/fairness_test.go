package simulate

import (
	"fmt"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// importFacts stores old attachments as `holdfast import` does, a hundred to each role.
func (s *story) importFacts(t *testing.T, count int) {
	t.Helper()
	table := store.New(&s.w.memory, s.w.settings)
	by := fact.Actor{Principal: s.arn("deploy-ci"), Session: "old", Tool: fact.Terraform}
	for i := range count {
		_, err := table.AddFact(t.Context(), &fact.Fact{
			ID:      fmt.Sprint("imported-", i),
			Account: s.id,
			Origin:  fact.OriginImport,
			Arrived: s.w.now,
			Time:    s.w.now.Add(-365 * day).Add(time.Duration(i) * 5 * time.Minute),
			Event:   "AttachRolePolicy",
			Op:      fact.OpGrant,
			Actor:   by,
			Holder:  holderNamed(s.name(fmt.Sprint(i / 100))),
			Grant:   s3Policy,
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	s.w.wake()
}

func TestAnImportDoesNotDelayALiveAlert(t *testing.T) {
	const imported = 100_000
	importer := quiet(t)
	w := importer.w
	importer.importFacts(t, imported)
	for _, s := range []*story{w.addAccount().story("other", epoch), importer} {
		name := s.name("watched")
		s.existing(name, s3Policy)
		s.wait(10*time.Second, 10*time.Second)
		s.detach(s.person(), name, s3Policy)
		s.lost(finding.WatchedLoss, name, s3Policy)
	}
	w.runUntil(epoch.Add(10*time.Second + 2*time.Minute))

	slowest, waiting := w.checkPromptness(), len(w.tasks())
	t.Logf("a detach in another account, and one in the same, alerted within %s, with %d of %d imported facts waiting",
		slowest, waiting, imported)
	if waiting < imported*9/10 || waiting >= imported {
		t.Errorf("%d tasks are waiting, want the import to be under way", waiting)
	}
}

func TestAnImportIsFinished(t *testing.T) {
	s := quiet(t)
	s.importFacts(t, 2500)
	s.play()
	if waiting := len(s.w.tasks()); waiting > 0 {
		t.Errorf("%d tasks are left", waiting)
	}
}
