package cases_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/finding"
	"holdfast/test/cases"
)

func TestALaterSnapshotGivesTheExpectedFindings(t *testing.T) {
	found, err := cases.WithSnapshots()
	if err != nil || len(found) == 0 {
		t.Fatalf("loaded %d cases: %v", len(found), err)
	}
	for _, c := range found {
		t.Run(c.Name, func(t *testing.T) {
			t.Chdir(filepath.Dir(c.Input))
			var stdout, stderr bytes.Buffer
			args := append([]string{"scan", "--format", "json", c.Input}, c.Snapshot...)
			cli.Run(t.Context(), args, strings.NewReader(""), &stdout, &stderr, time.Now)
			var report finding.Report
			if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
				t.Fatalf("%v: %s", err, &stderr)
			}
			for _, problem := range c.Differences(report.Findings, false) {
				t.Error(problem)
			}
		})
	}
}
