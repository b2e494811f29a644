package dismiss

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

// overtaken is a store on which an evaluation starts just after each of the first few dismissals does.
type overtaken struct {
	*store.Store
	times int
}

func (s *overtaken) Begin(ctx context.Context, account string, now time.Time) (*store.Commit, error) {
	commit, err := s.Store.Begin(ctx, account, now)
	if err == nil && s.times > 0 {
		s.times--
		_, err = s.Store.Begin(ctx, account, now)
	}
	return commit, err
}

func TestFinding(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		id        string
		status    finding.Status
		overtaken int
		want      string
	}{
		"an open finding":          {"abc", finding.Open, 0, ""},
		"overtaken a few times":    {"abc", finding.Open, attempts - 1, ""},
		"overtaken every time":     {"abc", finding.Open, attempts, "try again"},
		"a finding that is closed": {"abc", finding.Resolved, 0, "is resolved"},
		"an unknown id":            {"xyz", finding.Open, 0, "there is no finding xyz"},
	} {
		t.Run(name, func(t *testing.T) {
			table := store.New(&memory.Table{}, new(settings.Default()))
			commit, _ := table.Begin(t.Context(), "a", now)
			stored := finding.Finding{ID: "abc", Account: "a", Revision: 1, Status: c.status}
			commit.Record(&reconcile.Record{Finding: stored, Alerted: "open"}, false)
			if err := commit.Apply(t.Context()); err != nil {
				t.Fatal(err)
			}

			err := Finding(t.Context(), &overtaken{table, c.overtaken}, c.id, finding.Dismissal{Time: now})
			if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			record, _ := table.Record(t.Context(), "abc")
			alerts, _ := table.Due(t.Context(), now.Add(time.Hour), 0)
			dismissed := record.Finding.Status == finding.Dismissed
			if dismissed != (err == nil) || dismissed != (len(alerts) == 1) {
				t.Errorf("the finding is %s, with %d alerts to send", record.Finding.Status, len(alerts))
			}
		})
	}
}
