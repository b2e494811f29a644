package restore

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

func allGuards() []guard { return slices.Concat(removalGuards, historyGuards, liveGuards) }

// soundEvidence satisfies every guard.
func soundEvidence() *evidence {
	s := settings.Default()
	s.Restore.DeployRoles = []string{"role/ci-*"}
	s.Restore.Policies = []string{string(orders)}
	role := func(edges ...fact.ObservedEdge) fact.Observation {
		trust := fact.ObservedEdge{Grant: fact.Trust, Document: trusting("lambda.amazonaws.com")}
		tags := map[string]string{s.Restore.Tag: settings.OptIn}
		return fact.Observation{ID: "AROA1", Tags: tags, Edges: append(edges, trust)}
	}
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	removal := &fact.Fact{Time: now.Add(-time.Hour), Op: fact.OpRemove, Origin: fact.OriginEvent, Actor: newCI}
	return &evidence{
		settings:       &s,
		now:            now,
		account:        account,
		holder:         api,
		grant:          orders,
		kind:           finding.CrossStackDetach,
		status:         finding.Open,
		verdict:        &finding.Verdict{Kind: finding.CrossStackDetach},
		removal:        removal,
		ownership:      ownership{namedStacks: true},
		factsSince:     []*fact.Fact{removal},
		snapshot:       new(role(fact.ObservedEdge{Grant: orders})),
		snapshotPolicy: allowing("sqs:SendMessage"),
		live:           &inventory.Live{Observation: role()},
		livePolicy:     " " + allowing("sqs:SendMessage"),
	}
}

func spend(e *evidence, edge string, ago time.Duration, times int) {
	for range times {
		e.budget.Recent = append(e.budget.Recent, store.Spent{Time: e.now.Add(-ago), Edge: edge})
	}
}

// faults each spoil sound evidence in one way. A key starts with the one guard that must then refuse.
var faults = map[string]func(*evidence){
	"kind, a flap":               func(e *evidence) { e.kind = finding.Flap },
	"kind, dismissed":            func(e *evidence) { e.status = finding.Dismissed },
	"muted":                      func(e *evidence) { e.muted = true },
	"not-an-attachment, a user":  func(e *evidence) { e.holder = "user/orders-api" },
	"not-an-attachment, ours":    func(e *evidence) { e.holder = "role/holdfast-read" },
	"not-an-attachment, a trim":  func(e *evidence) { e.verdict.Basis = &finding.Basis{Narrowing: &finding.Narrowing{}} },
	"forged":                     func(e *evidence) { e.removal.Origin = fact.OriginImport },
	"remover":                    func(e *evidence) { e.factsSince, e.removal.Actor = nil, terraform("x", "x") },
	"confidence, only possible":  func(e *evidence) { e.verdict.Confidence = finding.Possible },
	"confidence, only two roles": func(e *evidence) { e.ownership = ownership{} },
	"stopped":                    func(e *evidence) { spend(e, fact.EdgeKey(e.holder, e.grant), 23*time.Hour, 1) },
	"too-old":                    func(e *evidence) { e.removal.Time = e.now.Add(-25 * time.Hour) },
	"changed-since":              func(e *evidence) { e.factsSince = []*fact.Fact{{Actor: terraform("x", "x")}} },
	"changed-since, inferred":    func(e *evidence) { e.inferredSince = true },
	"allow-list":                 func(e *evidence) { e.settings.Restore.Policies = nil },
	"no-snapshot":                func(e *evidence) { e.snapshot.Edges = e.snapshot.Edges[1:] },
	"opt-in, then":               func(e *evidence) { e.snapshot.Tags = nil },
	"opt-in, now":                func(e *evidence) { e.live.Tags[e.settings.Restore.Tag] = "false" },
	"cap":                        func(e *evidence) { spend(e, "another", time.Minute, 10) },
	"role-id":                    func(e *evidence) { e.live.ID = "AROA2" },
	"trust-changed":              func(e *evidence) { e.live.Edges[0].Document = trusting("ec2.amazonaws.com") },
	"policy-changed":             func(e *evidence) { e.livePolicy = allowing("*") },
	"present": func(e *evidence) {
		e.live.Edges = append(e.live.Edges, fact.ObservedEdge{Grant: orders})
	},
	"paused":             func(e *evidence) { e.paused = true },
	"paused, unreadable": func(e *evidence) { e.switchUnreadable = true },
}

func refusingGuards(guards []guard, e *evidence) []string {
	var names []string
	for _, r := range refusals(guards, e) {
		names = append(names, r.guard)
	}
	return names
}

func TestEachFaultIsRefusedByItsOwnGuardAndNoOther(t *testing.T) {
	if refused := refusals(allGuards(), soundEvidence()); len(refused) > 0 {
		t.Fatalf("sound evidence is refused: %v", refused)
	}
	tested := map[string]bool{}
	for name, spoil := range faults {
		want, _, _ := strings.Cut(name, ",")
		tested[want] = true
		e := soundEvidence()
		spoil(e)
		if got := refusingGuards(allGuards(), e); !slices.Equal(got, []string{want}) {
			t.Errorf("%s is refused by %q", name, got)
		}
	}
	for _, g := range allGuards() {
		if !tested[g.name] {
			t.Errorf("no fault is for the guard %s", g.name)
		}
	}
}

// gaps each take away something that could not be found.
var gaps = []func(*evidence){
	func(e *evidence) { e.verdict = nil },
	func(e *evidence) { e.removal = nil },
	func(e *evidence) { e.snapshot = nil },
	func(e *evidence) { e.snapshotPolicy = "" },
	func(e *evidence) { e.live = nil },
	func(e *evidence) { e.livePolicy = "" },
}

func TestGuardsGiveTheSameAnswersInAnyOrderAndChangeNothing(t *testing.T) {
	faultNames := slices.Sorted(maps.Keys(faults))
	rapid.Check(t, func(t *rapid.T) {
		chosenFaults := rapid.SliceOfNDistinct(rapid.SampledFrom(faultNames), 0, 4, rapid.ID).Draw(t, "faults")
		chosenGaps := rapid.SliceOfN(rapid.IntRange(0, len(gaps)-1), 0, 3).Draw(t, "gaps")
		build := func() *evidence {
			e := soundEvidence()
			for _, name := range chosenFaults {
				faults[name](e)
			}
			for _, i := range chosenGaps {
				gaps[i](e)
			}
			return e
		}
		sorted := func(refused []refusal) []refusal {
			slices.SortFunc(refused, func(a, b refusal) int { return strings.Compare(a.guard+a.reason, b.guard+b.reason) })
			return refused
		}

		e := build()
		got := sorted(refusals(rapid.Permutation(allGuards()).Draw(t, "order"), e))
		want := sorted(refusals(allGuards(), build()))
		if !slices.Equal(got, want) {
			t.Fatalf("shuffled, the refusals are %v, and in order %v", got, want)
		}
		if len(chosenFaults)+len(chosenGaps) > 0 && len(got) == 0 {
			t.Fatal("nothing refused")
		}
		if !reflect.DeepEqual(e, build()) {
			t.Fatal("a guard changed the evidence")
		}
	})
}

func TestTheManualExplainsEveryGuard(t *testing.T) {
	page, err := os.ReadFile("../../../docs/restore.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range allGuards() {
		if !strings.Contains(string(page), "| `"+g.name+"` |") {
			t.Errorf("docs/restore.md has no row for %s", g.name)
		}
	}
}
