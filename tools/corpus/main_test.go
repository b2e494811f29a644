package main

import (
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/scan"
)

func TestTheCorpusIsASoundTrailWithItsFlaps(t *testing.T) {
	dir := t.TempDir()
	if err := write(dir, minRecords+500, 1); err != nil {
		t.Fatal(err)
	}
	result, err := scan.Paths(t.Context(), dir)
	if err != nil || result.Read.Records != minRecords+500 || result.Read.Duplicates+len(result.Problems) > 0 {
		t.Fatalf("got %+v and %v", result, err)
	}
	flaps := 0
	for _, subject := range result.Facts.Subjects() {
		history := result.Facts.History(subject)
		if len(history) > 6 {
			t.Errorf("%s has %d changes, so an ordinary call is one that Holdfast follows", subject, len(history))
		}
		if len(history) == 6 && history[0].Op == fact.OpRemove && history[5].Op == fact.OpGrant {
			flaps++
		}
	}
	if flaps != flapping {
		t.Errorf("%d roles flap", flaps)
	}
}
