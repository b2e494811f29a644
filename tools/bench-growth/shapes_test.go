//go:build unix

package main

import (
	"path/filepath"
	"testing"

	"holdfast/internal/input/scan"
)

// A shape whose records a scan passed over would look fast and prove nothing.
func TestEveryRecordOfEveryShapeIsAFact(t *testing.T) {
	for _, s := range shapes {
		path := filepath.Join(t.TempDir(), "log.jsonl")
		records, err := writeLog(path, s, 20)
		if err != nil {
			t.Fatal(err)
		}
		result, err := scan.Paths(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		facts := 0
		for _, subject := range result.Facts.Subjects() {
			facts += len(result.Facts.History(subject)) + len(result.Facts.Denials(subject))
		}
		if facts != records || len(result.Problems)+len(result.Warnings) > 0 {
			t.Errorf("%s: %d records gave %d facts, with %q and %q", s.name, records, facts, result.Problems, result.Warnings)
		}
	}
}
