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

	"holdfast/internal/aws/topic"
	"holdfast/internal/cli/report"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
)

func newReport(t *testing.T) []byte {
	t.Helper()
	facts := fact.NewSet(incident()...)
	provider := fact.Actor{
		Principal: "arn:aws:iam::123456789012:role/crossplane",
		Session:   "provider",
		Tool:      fact.Crossplane,
	}
	for i := range 4 {
		change := fact.Fact{
			Op:     []fact.Op{fact.OpRemove, fact.OpGrant}[i%2],
			Holder: "role/node",
			Grant:  "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy",
		}
		facts.Add(at(10+i, fmt.Sprint("flap-", i), []string{"DetachRolePolicy", "AttachRolePolicy"}[i%2], provider, change))
	}
	facts.Add(
		at(30, "by-hand", "DetachRolePolicy", fact.Actor{Principal: "arn:aws:iam::123456789012:user/kim", Tool: fact.CLI},
			fact.Fact{Op: fact.OpRemove, Holder: "role/batch", Grant: orders}),
	)
	r := finding.Report{
		Schema:      finding.Schema,
		Read:        finding.Read{Files: 2, Records: 12, Duplicates: 1, Skipped: 1, Unreadable: 1},
		EvaluatedAt: dumped,
		Coverage: finding.Coverage{
			Accounts: []string{account},
			Regions:  []string{"us-east-1"},
			Clusters: []string{"prod"},
			From:     start,
			To:       dumped,
		},
		Notes:    []string{"a note"},
		Problems: []string{"a problem"},
	}
	r.Findings, r.Unexplained = reconcile.All(facts, &install().settings, dumped)
	var out bytes.Buffer
	must(t, report.Write(&out, "json", &r, report.Options{}))
	return out.Bytes()
}

// newAlert is the message of the alert that follows a restore.
func newAlert(t *testing.T) []byte {
	t.Helper()
	in := load(t, 1)
	in.evaluate(t, dumped.Add(5*time.Minute))
	message := *topic.Input(&in.alerts[len(in.alerts)-1]).Message
	var out bytes.Buffer
	must(t, json.Indent(&out, []byte(message+"\n"), "", "  "))
	return out.Bytes()
}

// leaves flattens JSON into its values by path. Objects and lists leave their opening bracket, and lists their length.
func leaves(t *testing.T, path string, raw json.RawMessage, into map[string]string) map[string]string {
	t.Helper()
	raw = bytes.TrimSpace(raw)
	switch raw[0] {
	case '{':
		var fields map[string]json.RawMessage
		must(t, json.Unmarshal(raw, &fields))
		into[path] = "{"
		for name, value := range fields {
			leaves(t, path+"."+name, value, into)
		}
	case '[':
		var items []json.RawMessage
		must(t, json.Unmarshal(raw, &items))
		into[path] = fmt.Sprintf("[%d]", len(items))
		for i, item := range items {
			leaves(t, fmt.Sprintf("%s[%d]", path, i), item, into)
		}
	default:
		into[path] = string(raw)
	}
	return into
}

// isProse reports whether a field is for people, so that its wording may improve.
func isProse(path string) bool {
	return slices.Contains([]string{"summary", "cause", "fix", "command", "removed_by", "restored_by"},
		path[strings.LastIndex(path, ".")+1:])
}

// breaches lists the golden fields that some JSON lacks or has changed. It may have more.
func breaches(t *testing.T, golden, current []byte) []string {
	t.Helper()
	var found []string
	want, got := leaves(t, "", golden, map[string]string{}), leaves(t, "", current, map[string]string{})
	for _, path := range slices.Sorted(maps.Keys(want)) {
		reworded := isProse(path) && strings.HasPrefix(got[path], `"`) && got[path] != `""`
		if got[path] != want[path] && !reworded {
			found = append(found, fmt.Sprintf("%s was %s, and is now %q", path, want[path], got[path]))
		}
	}
	return found
}

func keepsContract[T any](t *testing.T, name string, produce func(*testing.T) []byte) {
	t.Helper()
	want := golden(t, name, produce)
	for _, breach := range breaches(t, want, produce(t)) {
		t.Error("as produced: " + breach)
	}
	var value T
	must(t, json.Unmarshal(want, &value))
	for _, breach := range breaches(t, want, []byte(asJSON(value))) {
		t.Error("as read: " + breach)
	}
}

func TestTheReportKeepsSchema1(t *testing.T) {
	keepsContract[finding.Report](t, "report-schema-1.json", newReport)
}

func TestTheAlertKeepsSchema1(t *testing.T) {
	keepsContract[finding.Finding](t, "alert-schema-1.json", newAlert)
}

func TestOnlyAdditionsAndRewordingAreAllowed(t *testing.T) {
	const before = `{"fix":"Do this.","losses":[{"removals":1}]}`
	for after, allowed := range map[string]bool{
		`{"fix":"Do that.","losses":[{"removals":1,"new":true}]}`: true,
		`{"fix":["Do this."],"losses":[{"removals":1}]}`:          false,
		`{"fix":"Do this.","losses":[{"removals":"1"}]}`:          false,
		`{"fix":"Do this.","losses":[{"count":1}]}`:               false,
		`{"fix":"Do this.","losses":[{"removals":1},{}]}`:         false,
	} {
		if found := breaches(t, []byte(before), []byte(after)); (len(found) == 0) != allowed {
			t.Errorf("%s: got %v, want allowed to be %t", after, found, allowed)
		}
	}
}
