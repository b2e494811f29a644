//go:build truth

// Package truth holds the predictions of `holdfast check` to what real OpenTofu then does to the emulator, holds
// the net change in the log of an apply to an independent evaluator, and runs the deployed functions on the calls that
// OpenTofu makes.
package truth

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/plan"
	"holdfast/test/emulator/moto"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first plan's seed")
	plans     = flag.Int("plans", 5, "how many plans to apply")
	rounds    = flag.Int("rounds", 3, "how many times each kind of change is in a plan")
	keep      = flag.String("keep", "", "a folder in which to keep each plan's code and files")
)

// What became of an edge. The last is one that was removed and is back.
const (
	kept        = "kept"
	removed     = "removed"
	narrowed    = "narrowed"
	interrupted = "interrupted"
)

// agrees lists, for each prediction, what may really happen. No prediction allows no loss and no interruption.
var agrees = map[plan.Fate][]string{
	"":               {kept},
	plan.Removed:     {removed},
	plan.Narrowed:    {narrowed},
	plan.Interrupted: {interrupted},
	plan.AtRisk:      {removed, narrowed, interrupted, kept},
	plan.Unknown:     {removed, narrowed, interrupted, kept},
}

func TestPredictionsComeTrue(t *testing.T) {
	tofu, err := moto.Tool(t.Context(), "tofu")
	if err != nil {
		t.Fatal(err)
	}
	server, err := moto.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()

	tally := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*plans); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { applyOne(t, server, tofu, seed, tally) })
	}
	t.Logf("%d changes in %d plans", *plans**rounds*len(changes), *plans)
	for _, row := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%5d %s", tally[row], row)
	}
}

func applyOne(t *testing.T, server *moto.Server, tofu string, seed uint64, tally map[string]int) {
	if err := server.Reset(t.Context()); err != nil {
		t.Fatal(err)
	}
	account, calls := newAccount(t, server), newRecorder(t, server)
	s := &stack{t: t, dir: t.TempDir(), tofu: tofu, endpointAt: calls.URL}
	if *keep != "" {
		s.dir = filepath.Join(*keep, fmt.Sprint("seed", seed))
		account.must(nil, os.RemoveAll(s.dir))
	}
	for i := range *rounds * len(changes) {
		s.scenes = append(s.scenes, newScene(seed, i, changes[i%len(changes)]))
		account.prepare(s.scenes[i])
	}
	s.write(false)
	s.initialize()
	s.apply()
	s.depose()
	for _, sc := range s.scenes {
		for _, call := range sc.outside {
			call(account)
		}
	}

	s.write(true)
	before := account.look()
	whole, snapshot := s.plan(), s.save("iam.json", before.snapshot)
	report := check(t, whole, "--snapshot", snapshot)
	calls.take()
	s.apply("tfplan")
	after := account.look()
	compare(s, report, outcomes(before, after, calls.take()), tally)
	for _, sc := range s.scenes {
		s.judge(sc, check(t, s.partOf(whole, sc), "--snapshot", snapshot), sc.lostAccess(before, after), tally)
	}
}

func check(t *testing.T, args ...string) *plan.Report {
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), append([]string{"check", "--format", "json"}, args...), nil, &stdout, &stderr, time.Now)
	var report plan.Report
	if status != 0 || json.Unmarshal(stdout.Bytes(), &report) != nil {
		t.Fatalf("check exited with %d: %s", status, &stderr)
	}
	return &report
}

// outcomes says what became of each edge that was there before, on the holders that are there afterwards.
func outcomes(before, after picture, wasRemoved map[edge]bool) map[edge]string {
	actual := map[edge]string{}
	for e, names := range before.edges {
		left, stays := after.edges[e]
		switch {
		case !after.holders[e.holder]:
		case !stays:
			actual[e] = removed
		case slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(left, name) }):
			actual[e] = narrowed
		case wasRemoved[e]:
			actual[e] = interrupted
		default:
			actual[e] = kept
		}
	}
	return actual
}

func compare(s *stack, report *plan.Report, actual map[edge]string, tally map[string]int) {
	for _, u := range report.Unchecked {
		s.t.Errorf("%s %s", u.Resource, u.Reason)
	}
	// The effects are those of an apply that goes through, and the verdict says that such a scene's may not.
	sceneOf := func(e edge) *scene {
		return s.scenes[slices.IndexFunc(s.scenes, func(sc *scene) bool { return sc.has(e.holder) })]
	}
	predicted := map[edge]plan.Fate{}
	for _, effect := range report.Effects {
		e := edge{string(effect.Holder), string(effect.Grant)}
		predicted[e] = effect.Fate
		if actual[e] == "" && !sceneOf(e).mayStop {
			s.t.Errorf("%v is predicted to be %s, and is no edge of a holder that stays", e, effect.Fate)
		}
	}
	for e, outcome := range actual {
		sc := sceneOf(e)
		if sc.mayStop {
			continue
		}
		tally[fmt.Sprintf("edges predicted %-13q were %s", predicted[e], outcome)]++
		if slices.Contains(agrees[predicted[e]], outcome) {
			continue
		}
		s.t.Errorf("%s: %v was %s, and predicted %q\n--- before\n%s--- after\n%s",
			sc.change, e, outcome, predicted[e], sc.code(false), sc.code(true))
	}
}
