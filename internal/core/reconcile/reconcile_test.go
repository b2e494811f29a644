package reconcile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// installation keeps records from one reconciliation to the next. Its facts are judged afresh each time.
type installation struct {
	t        *testing.T
	settings settings.Settings
	facts    []*fact.Fact
	now      time.Time
	records  map[string]*Record
	names    map[string]string // a letter for each id, in order of appearance
}

func install(t *testing.T) *installation {
	in := &installation{t: t, settings: settings.Default(), records: map[string]*Record{}, names: map[string]string{}}
	in.settings.Watch, in.now = []string{"role/*"}, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	return in
}

var (
	byHand    = fact.Actor{Principal: "arn:aws:iam::123456789012:user/kim", Tool: fact.CLI}
	byTool    = fact.Actor{Principal: "arn:aws:iam::123456789012:role/ci", Session: "1", Tool: fact.Terraform}
	inCluster = fact.Cluster{Region: "us-east-1", Name: "prod"}
)

func (in *installation) happen(by fact.Actor, f fact.Fact) *fact.Fact {
	f.ID, f.Time, f.Account, f.Actor = fmt.Sprint("event-", len(in.facts)), in.now, "123456789012", by
	in.facts, in.now = append(in.facts, &f), in.now.Add(time.Minute)
	if by == byHand {
		in.now = in.now.Add(2 * time.Minute) // so that each is a run of its own
	}
	return &f
}

func (in *installation) change(by fact.Actor, op fact.Op, policy string) *fact.Fact {
	return in.happen(by, fact.Fact{Op: op, Holder: "role/app", Grant: fact.Grant("arn:aws:iam::aws:policy/" + policy)})
}

// keepRefusing has RBAC refuse a service account one call often enough for a finding.
func (in *installation) keepRefusing(resource string) {
	for range 12 {
		call := &fact.Call{Verb: "list", Resource: resource}
		in.happen(fact.Actor{},
			fact.Fact{Op: fact.OpDeny, Holder: "serviceaccount/apps/flux", Cluster: inCluster, Call: call})
	}
}

// alerts reconciles, and requires the alerts that follow. Verdicts that were over by settled are final.
func (in *installation) alerts(settled time.Time, want ...string) {
	in.t.Helper()
	set := fact.NewSet(in.facts...)
	input := Input{
		Stored: slices.Collect(maps.Values(in.records)), Judged: map[fact.Subject]checkpoint.Watermarks{},
		Settings: &in.settings, Now: in.now, Complete: func(*finding.Finding) {},
		Lookup: func(id string) *Record { return in.records[id] },
	}
	input.Fresh = Judge(set, &in.settings, in.now).Verdicts
	for _, subject := range set.Subjects() {
		input.Judged[subject] = checkpoint.Watermarks{Settled: settled, Next: settled}
	}
	var got []string
	for _, change := range Reconcile(input) {
		f := &change.Record.Finding
		in.records[f.ID] = change.Record
		if change.Alert {
			line := fmt.Sprintf("%s%d %s %s %d %s", in.name(f.ID), f.Revision, f.Kind, f.Status, len(f.Losses),
				in.name(f.ReplacedBy))
			got = append(got, strings.TrimSpace(line))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		in.t.Errorf("alerts (-want +got):\n%s", diff)
	}
}

func (in *installation) name(id string) string {
	if id != "" && in.names[id] == "" {
		in.names[id] = string(rune('A' + len(in.names)))
	}
	return in.names[id]
}

func (in *installation) dismissAll() {
	for _, r := range in.records {
		r.Dismiss(finding.Dismissal{Time: in.now, By: "kim", Reason: "meant"})
	}
	in.now = in.now.Add(time.Minute)
}

var never time.Time

func TestAFindingAlertsWhenItsEdgesOrItsStatusChange(t *testing.T) {
	in := install(t)
	in.change(byHand, fact.OpRemove, "S3")
	in.alerts(never, "A1 watched-loss open 1")
	in.now = in.now.Add(time.Hour)
	in.alerts(never)
	in.change(byHand, fact.OpRemove, "SQS")
	in.alerts(never, "A2 watched-loss open 2")
	in.change(byHand, fact.OpGrant, "S3")
	in.alerts(never)
	in.change(byHand, fact.OpGrant, "SQS")
	in.alerts(never, "A3 watched-loss resolved 2")
}

func TestAWithdrawalNamesWhatTookOverAndComesLast(t *testing.T) {
	in := install(t)
	in.change(byTool, fact.OpRemove, "S3")
	in.change(byTool, fact.OpGrant, "S3")
	in.alerts(never, "A1 gap resolved 1")
	in.change(byTool, fact.OpRemove, "S3")
	in.change(byTool, fact.OpGrant, "S3")
	in.alerts(never, "B1 flap open 1", "A2 gap withdrawn 1 B")
}

func TestALateFactDoesNotChangeAFindingsID(t *testing.T) {
	in := install(t)
	in.change(byHand, fact.OpRemove, "S3")
	in.alerts(never, "A1 watched-loss open 1")
	in.change(byHand, fact.OpRemove, "SQS").Time = in.now.Add(-time.Hour)
	in.alerts(never, "A2 watched-loss open 2")
}

func TestImportedLossesAreStoredAndNotAlertedUntilALiveOneJoins(t *testing.T) {
	in := install(t)
	in.change(byHand, fact.OpRemove, "S3").Origin = fact.OriginImport
	in.alerts(never)
	in.change(byHand, fact.OpRemove, "SQS")
	in.alerts(never, "A1 watched-loss open 2")
}

func TestAFinalVerdictOutlastsItsFacts(t *testing.T) {
	in := install(t)
	in.change(byHand, fact.OpRemove, "S3")
	in.change(byHand, fact.OpGrant, "S3")
	in.alerts(never, "A1 watched-loss resolved 1")
	in.facts = in.facts[1:]
	in.alerts(in.now)
	in.alerts(never, "A2 watched-loss withdrawn 1")
}

func TestRefusalsThatResumeReopenAFinalVerdict(t *testing.T) {
	in := install(t)
	in.keepRefusing("pods")
	in.alerts(never, "A1 silent-denial open 1")
	in.now = in.now.Add(72 * time.Hour)
	in.alerts(never, "A2 silent-denial resolved 1")
	settled := in.now.Add(-54 * time.Hour)
	in.keepRefusing("pods")
	in.alerts(settled, "A3 silent-denial open 1")
}

func TestADismissalCoversOnlyWhatWasSeen(t *testing.T) {
	for name, later := range map[string]func(*installation){
		"another edge": func(in *installation) { in.change(byHand, fact.OpRemove, "SQS") },
		"the same edge": func(in *installation) {
			in.change(byHand, fact.OpGrant, "S3")
			in.change(byHand, fact.OpRemove, "S3")
		},
		"an earlier loss that arrives late": func(in *installation) {
			in.change(byHand, fact.OpRemove, "SQS").Time = in.now.Add(-time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := install(t)
			in.change(byHand, fact.OpRemove, "S3")
			in.alerts(never, "A1 watched-loss open 1")
			in.dismissAll()
			in.alerts(never)
			later(in)
			in.alerts(never, "B1 watched-loss open 1")
			in.alerts(never)
		})
	}
}

func TestADismissedRefusalDoesNotCoverAnotherCall(t *testing.T) {
	in := install(t)
	in.keepRefusing("pods")
	in.alerts(never, "A1 silent-denial open 1")
	in.dismissAll()
	in.keepRefusing("pods")
	in.alerts(never)
	in.keepRefusing("services")
	in.alerts(never, "B1 silent-denial open 1")
}

func TestAFlapIsStoredAsAFewSums(t *testing.T) {
	in := install(t)
	for range 100 {
		in.change(byTool, fact.OpRemove, "S3")
		in.change(byTool, fact.OpGrant, "S3")
	}
	in.alerts(never, "A1 flap open 1")
	for _, r := range in.records {
		if f := r.At(&in.settings, in.now); len(r.Verdicts) != 1 || f.Losses[0].Removals != 100 {
			t.Errorf("%d verdicts are stored, with %d removals", len(r.Verdicts), f.Losses[0].Removals)
		}
	}
}
