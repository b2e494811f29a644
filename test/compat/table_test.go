package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/store"
)

// findingID is the open finding in the dump.
const findingID = "dd6d5efde27c"

// restore fills an installation's table from a dump.
func (in *installation) restore(t *testing.T, dump []byte) *installation {
	t.Helper()
	for line := range bytes.Lines(dump) {
		var key store.Key
		must(t, json.Unmarshal(line, &key))
		must(t, in.table.Write(t.Context(), []store.Write{{Key: key, Item: line}}))
	}
	return in
}

// dump is the table that the release with some format wrote for the incident.
func dump(t *testing.T, format int) []byte {
	t.Helper()
	return golden(t, fmt.Sprintf("table-format-%d.jsonl", format), newDump)
}

func load(t *testing.T, format int) *installation {
	t.Helper()
	return install().restore(t, dump(t, format))
}

// reading is one of the store's readers, and what it must find in the dump.
type reading struct {
	name, want string
	read       func() (string, error)
}

func reads[T any](name, want string, read func() (T, error), show func(T) string) reading {
	return reading{name, want, func() (string, error) {
		value, err := read()
		if err != nil {
			return "", err
		}
		return show(value), nil
	}}
}

func ids(facts []*fact.Fact) string {
	var all []string
	for _, f := range facts {
		all = append(all, f.ID)
	}
	return strings.Join(all, " ")
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func factReadings(t *testing.T, in *installation) []reading {
	t.Helper()
	ctx, role := t.Context(), fact.HolderSubject(account, web)
	policy := fact.DocumentSubject(account, orders)
	partition := func(s fact.Subject) func() (*store.Partition, error) {
		return func() (*store.Partition, error) { return in.Partition(ctx, s, false) }
	}
	return []reading{
		reads(
			"a holder",
			"create attach snapshot-1 detach tag; denied; web; 1 claim",
			partition(role),
			func(l *store.Partition) string {
				return fmt.Sprintf("%s; %s; %s; %d claim", ids(l.Facts),
					ids(l.Checkpoint.Denials), l.Checkpoint.Stacks["attach"].Stack, len(l.Checkpoint.Findings))
			},
		),
		reads("a policy", allow, partition(policy), func(l *store.Partition) string { return l.Facts[0].Document }),
		reads("a cluster", "[system:nodes]", partition(fact.ClusterSubject(account, prod)), func(l *store.Partition) string {
			return fmt.Sprint(l.Facts[0].Auth.Mappings[0].Groups)
		}),
		reads("RBAC", "[pods]",
			partition(fact.RBACSubject(account, prod)),
			func(l *store.Partition) string { return fmt.Sprint(l.Facts[0].RBAC.Rules[0].Resources) }),
		reads("a state in chunks", "true",
			partition(fact.HolderSubject(account, large)),
			func(l *store.Partition) string { return fmt.Sprint(l.Facts[0].Document == bulk()) }),
		reads("Denials", "denied denied-again", func() ([]*fact.Fact, error) {
			samples, err := in.Denials(ctx, role)
			return samples.Ends(), err
		}, ids),
		reads("Activity", "list detach", func() ([]*fact.Fact, error) {
			return in.Activity(ctx, account, remover, start.Add(time.Hour), dumped.Add(-time.Minute))
		}, ids),
		reads("Changes",
			"policy create attach auth detach tag",
			func() ([]*fact.Fact, error) { return in.Changes(ctx, account, start) }, ids),
		reads("PolicyHistory",
			"policy attach list detach", func() ([]*fact.Fact, error) { return in.PolicyHistory(ctx, account, orders) },
			ids),
		reads("Heard", finding.Stamp(dumped), func() (time.Time, error) { return in.Heard(ctx, account) }, finding.Stamp),
		reads(
			"Due",
			"[alert digest evaluate restore]",
			func() ([]store.Task, error) { return in.Due(ctx, dumped.Add(time.Hour), 100) },
			func(tasks []store.Task) string {
				kinds := map[store.TaskKind]bool{}
				for _, task := range tasks {
					kinds[task.Kind] = true
				}
				return fmt.Sprint(slices.Sorted(maps.Keys(kinds)))
			},
		),
	}
}

func findingReadings(t *testing.T, in *installation) []reading {
	t.Helper()
	ctx, title := t.Context(), "high cross-stack-detach, open, in "+account
	return []reading{
		{"Record", title + " detach", func() (string, error) {
			r, err := in.Record(ctx, findingID)
			if r == nil {
				return "", err
			}
			return r.Finding.Title() + " " + r.Verdicts[0].Event, err
		}},
		{"Incident", findingID, func() (string, error) { return in.Incident(ctx, account, "cross-stack-detach#run list") }},
		reads("Findings", findingID,
			func() ([]finding.Finding, error) { return in.Findings(ctx, finding.Open, 10) },
			func(all []finding.Finding) string { return all[0].ID }),
		reads("Alert", title,
			func() (*finding.Finding, error) { return in.Alert(ctx, store.Task{Finding: findingID, Revision: 1}) },
			(*finding.Finding).Title),
		reads("Attempts", "detach",
			func() ([]store.Attempt, error) { return in.Attempts(ctx, account, findingID) },
			func(all []store.Attempt) string { return all[0].Removal }),
		reads("Restores", "paused",
			func() ([]finding.Restore, error) { return in.Restores(ctx, account, findingID) },
			func(all []finding.Restore) string { return all[0].Guard }),
		reads("Budget",
			"role/web "+orders.Key(), func() (store.Budget, error) { return in.Budget(ctx, account) },
			func(b store.Budget) string { return b.Recent[0].Edge }),
		reads("Thread", route,
			func() (store.Thread, error) { return in.Slack().Thread(ctx, findingID) }, store.Thread.Route),
		reads("Channel", "4",
			func() (store.Channel, error) { return in.Slack().Channel(ctx, route) },
			func(c store.Channel) string { return fmt.Sprint(c.Causes["sweep"].Count) }),
		reads("Held", findingID,
			func() ([]store.Held, error) { return in.Slack().Held(ctx, route) },
			func(all []store.Held) string { return all[0].ID }),
	}
}

func snapshotReadings(t *testing.T, in *installation) []reading {
	t.Helper()
	ctx, role := t.Context(), fact.HolderSubject(account, web)
	return []reading{
		reads("Accounts", `["`+account+`"]`, func() ([]string, error) { return in.Accounts(ctx) }, asJSON),
		reads("Progress", "page-2",
			func() (store.Progress, error) { return in.Progress(ctx, account) },
			func(p store.Progress) string { return p.Partial.Marker }),
		reads("Sightings", "abc", func() (map[fact.Subject]store.Sighting, error) { return in.Sightings(ctx, account) },
			func(all map[fact.Subject]store.Sighting) string { return all[role].Sum }),
		reads("SnapshotBefore", "AROAWEB",
			func() (*fact.Fact, error) { return in.SnapshotBefore(ctx, role, dumped) },
			func(f *fact.Fact) string { return f.Observed.ID }),
		reads("Health", "true false",
			func() (store.Health, error) { return in.Health(ctx, account, dumped.Add(2*time.Hour)) },
			func(h store.Health) string { return fmt.Sprint(h.Stale, h.Silent) }),
	}
}

func readings(t *testing.T, in *installation) []reading {
	t.Helper()
	return append(append(factReadings(t, in), findingReadings(t, in)...), snapshotReadings(t, in)...)
}

func TestEveryReaderReadsEveryFormat(t *testing.T) {
	for format := 1; format <= store.Format; format++ {
		for _, r := range readings(t, load(t, format)) {
			if got, err := r.read(); err != nil || got != r.want {
				t.Errorf("format %d, %s: got %q and %v, want %q", format, r.name, got, err, r.want)
			}
		}
	}
}

func TestAPolicysReaderIsJudgedWhenItChangesInEveryFormat(t *testing.T) {
	for format := 1; format <= store.Format; format++ {
		in := load(t, format)
		tasks, err := in.Due(t.Context(), dumped.AddDate(1, 0, 0), 0)
		must(t, err)
		for _, task := range tasks { // some would have the reader judged anyway
			must(t, in.Done(t.Context(), task))
		}
		in.add(t, version(200, orders, 2, "s3:GetObject"))
		in.evaluate(t, minute(202))
		in.evaluate(t, minute(203))
		reader, err := in.Partition(t.Context(), fact.HolderSubject(account, web), false)
		if err != nil || reader.Checkpoint.Written.Before(minute(202)) {
			t.Errorf("format %d: it was last judged at %s: %v", format, reader.Checkpoint.Written, err)
		}
		if bytes.Contains(bytes.Join(in.table.Dump(), nil), []byte("~used-by#holder")) {
			t.Errorf("format %d: a reader is still listed as format 1 had it", format)
		}
	}
}

func TestEveryTaskInADumpIsRead(t *testing.T) {
	for format := 1; format <= store.Format; format++ {
		tasks, err := load(t, format).Due(t.Context(), dumped.AddDate(1, 0, 0), 0)
		if want := bytes.Count(dump(t, format), []byte(`"pk":"due`)); err != nil || len(tasks) != want {
			t.Errorf("format %d: read %d of %d tasks: %v", format, len(tasks), want, err)
		}
	}
}

func TestEveryReaderRefusesANewerFormat(t *testing.T) {
	want := fmt.Sprintf("has format %d, and this release reads up to %d: upgrade Holdfast", store.Format+1, store.Format)
	newer := bytes.ReplaceAll(dump(t, 1), []byte(`"format":1`), fmt.Appendf(nil, `"format":%d`, store.Format+1))
	for _, r := range readings(t, install().restore(t, newer)) {
		if _, err := r.read(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that says %q", r.name, err, want)
		}
	}
}

func TestEvaluationGoesOnFromEveryFormat(t *testing.T) {
	for format := 1; format <= store.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) { goesOn(t, load(t, format)) })
	}
}

func goesOn(t *testing.T, in *installation) {
	t.Helper()
	in.evaluate(t, dumped.Add(5*time.Minute))
	in.add(t, at(240, "mend", "AttachRolePolicy", owner, fact.Fact{Op: fact.OpGrant, Holder: web, Grant: orders}))
	in.evaluate(t, start.Add(245*time.Minute))

	var got []string
	for _, a := range in.alerts {
		got = append(got,
			fmt.Sprintf("%s %d %s, %d denied, %d restore", a.ID, a.Revision, a.Status, a.Impact.Denied, len(a.Restores)))
	}
	want := []string{ // the unsent alert, the restore's outcome, and the end
		findingID + " 1 open, 1 denied, 0 restore",
		findingID + " 2 open, 2 denied, 1 restore",
		findingID + " 3 resolved, 2 denied, 1 restore",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("alerts (-want +got):\n%s", diff)
	}
}
