package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
)

const flapLog = "../../events/crossplane-flap.json"

// runWith runs a command line with some text on standard input.
func runWith(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	status = Run(t.Context(), args, strings.NewReader(stdin), &out, &errs, time.Now)
	return status, out.String(), errs.String()
}

// fullDisk takes some bytes, and then fails.
type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	n := min(len(p), d.room)
	d.room -= n
	if n < len(p) {
		return n, errors.New("no space left on device")
	}
	return n, nil
}

func TestOutputThatCannotBeWrittenIsAnError(t *testing.T) {
	const role = "role/platform-karpenter-x7k2p"
	for _, line := range []string{
		"scan " + flapLog,
		"scan --fail-on low " + flapLog,
		"scan --format json " + flapLog,
		"scan --format html " + flapLog,
		"scan --format markdown " + flapLog,
		"history " + role + " --from " + flapLog,
		"why " + role + " s3:GetObject --from " + flapLog,
		"--version",
		"--help",
		"help scan",
		"completion bash",
	} {
		var stderr bytes.Buffer
		status := Run(t.Context(), strings.Fields(line), nil, &fullDisk{room: 5}, &stderr, time.Now)
		if status != 2 || !strings.Contains(stderr.String(), "the output is incomplete: no space left") {
			t.Errorf("%s: exit status %d, and %q", line, status, stderr.String())
		}
	}
}

func TestARecordFromTheFutureChangesNoAnswerAndIsReported(t *testing.T) {
	const (
		role    = "platform-karpenter-x7k2p"
		outlier = `{"eventID":"x","eventTime":"2400-01-01T00:00:00Z","eventSource":"iam.amazonaws.com",` +
			`"eventName":"DeleteRole","requestParameters":{"roleName":"` + role + `"},"recipientAccountId":"123456789012"}`
		warning = "Left out 1 record dated in the future"
	)
	for _, line := range []string{"history " + role, "why " + role + " s3:GetObject"} {
		args := append(strings.Fields(line), "--from", flapLog)
		_, want, _ := runWith(t, "", args...)
		status, got, stderr := runWith(t, outlier, append(args, "--from", "-")...)
		if status != 0 || got != want || !strings.Contains(stderr, warning) {
			t.Errorf("%s: exit status %d, %q, and\n%s", line, status, stderr, got)
		}
	}

	status, text, _ := runWith(t, outlier, "scan", "--format", "json", flapLog, "-")
	var report finding.Report
	if err := json.Unmarshal([]byte(text), &report); err != nil || status != 0 {
		t.Fatalf("exit status %d, and %v", status, err)
	}
	if len(report.Findings) != 1 || report.Findings[0].Status != finding.Open || !strings.Contains(text, warning) {
		t.Errorf("got %s", text)
	}
}

func TestASnapshotFromTheFutureIsRefused(t *testing.T) {
	status, _, stderr := runWith(t, "", "scan", flapLog, "--snapshot", "iam.json", "--snapshot-time", "2400-01-01")
	if status != 2 || !strings.Contains(stderr, "--snapshot-time: 2400-01-01 00:00:00Z is in the future") {
		t.Errorf("exit status %d, and %q", status, stderr)
	}
}

func TestDangerousSettingsAreAWarning(t *testing.T) {
	path := filepath.Join(t.TempDir(), "holdfast.yaml")
	text := "restore: {policies: ['arn:aws:iam::aws:policy/AdministratorAccess']}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	status, _, stderr := runWith(t, "", "scan", "--settings", path, flapLog)
	if status != 0 || !strings.Contains(stderr, "restore.policies lists arn:aws:iam::aws:policy/AdministratorAccess") {
		t.Errorf("exit status %d, and %q", status, stderr)
	}
}
