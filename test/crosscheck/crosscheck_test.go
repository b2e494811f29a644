//go:build crosscheck

// Package crosscheck holds access.Decide to an independent evaluator, npm's @cloud-copilot/iam-simulate.
package crosscheck

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/access"
	"holdfast/test/crosscheck/simulator"
)

var (
	seed   = flag.Uint64("seed", 1, "the generator's seed")
	trials = flag.Int("trials", 10_000, "how many requests to make")
)

// words are iam-simulate's for each decision.
var words = map[access.Decision]string{
	access.Allowed: simulator.Allowed, access.NotAllowed: simulator.ImplicitlyDenied,
	access.Denied: simulator.ExplicitlyDenied,
}

// leastOfEach is how many requests with each feature must get each decision, in 10,000, for the check to cover it.
const leastOfEach = 50

func TestDecideAgreesWithIAMSimulate(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	all := make([]*trial, *trials)
	for i := range all {
		all[i] = newTrial(random)
	}
	counts := map[access.Decision]int{}
	var differing []*trial
	bothRefuse := 0
	for i, theirs := range simulator.Ask(t, all) {
		ours := all[i].decide()
		counts[ours.Decision]++
		switch {
		case strings.HasPrefix(theirs, "{"):
			t.Fatalf("iam-simulate rejects a trial: %s\n%s", theirs, all[i])
		case ours.Decision == access.Unknown, words[ours.Decision] == theirs:
		case mayBeDenied(ours, theirs):
			bothRefuse++
		default:
			differing = append(differing, all[i])
		}
	}
	decided := len(all) - counts[access.Unknown]
	t.Logf("seed %d: %d requests, %d decided (%.1f%%): %d allowed, %d not allowed, %d explicitly denied",
		*seed, len(all), decided, 100*float64(decided)/float64(len(all)),
		counts[access.Allowed], counts[access.NotAllowed], counts[access.Denied])
	t.Logf("%d of those not allowed also meet a Deny that Holdfast cannot decide: both refuse them", bothRefuse)
	if decided*100 < len(all)*95 {
		t.Error("want at least 95% decided")
	}
	explain(t, differing)
	checkCoverage(t, all)
}

// mayBeDenied reports whether both refuse a request, and only the simulator is sure that a Deny applies as well.
func mayBeDenied(ours access.Answer, theirs string) bool {
	hasDeny := slices.ContainsFunc(ours.Path, func(s access.Say) bool { return len(s.Denies) > 0 })
	return ours.Decision == access.NotAllowed && hasDeny && theirs == words[access.Denied]
}

// explain asks the simulator again about each trial on which it differs: avoiding each of its faults, and then all.
func explain(t *testing.T, differing []*trial) {
	t.Helper()
	var respelled []*trial
	var names []string
	for _, f := range faults {
		names = append(names, f.name)
	}
	names = append(names, "several of these")
	for _, trial := range differing {
		for _, f := range faults {
			respelled = append(respelled, trial.avoiding(f))
		}
		respelled = append(respelled, trial.avoiding(faults...))
	}
	answers := simulator.Ask(t, respelled)
	counts := make([]int, len(names))
	unexplained := 0
	for i, trial := range differing {
		ours, theirs := trial.decide(), answers[i*len(names):][:len(names)]
		agrees := func(answer string) bool { return answer == words[ours.Decision] || mayBeDenied(ours, answer) }
		if last := theirs[len(faults)]; !agrees(last) {
			unexplained++
			t.Errorf("Holdfast says %s, and iam-simulate %s\n%s", ours.Decision, last, trial)
			continue
		}
		counts[slices.IndexFunc(theirs, agrees)]++
	}
	t.Logf("%d decided differently, and %d more where iam-simulate has a known fault:",
		unexplained, len(differing)-unexplained)
	for i, name := range names {
		t.Logf("%5d %s", counts[i], name)
	}
}

// checkCoverage fails if the generator seldom reaches some decision with some feature.
func checkCoverage(t *testing.T, all []*trial) {
	t.Helper()
	counts := map[string]map[access.Decision]int{}
	for _, trial := range all {
		for feature, has := range trial.features() {
			if counts[feature] == nil {
				counts[feature] = map[access.Decision]int{}
			}
			if has {
				counts[feature][trial.decide().Decision]++
			}
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(counts)) {
		n := counts[feature]
		t.Logf("with %s: %d allowed, %d not allowed, %d explicitly denied, %d unknown",
			feature, n[access.Allowed], n[access.NotAllowed], n[access.Denied], n[access.Unknown])
		if min(n[access.Allowed], n[access.NotAllowed], n[access.Denied])*10_000 < leastOfEach*len(all) {
			t.Errorf("too few requests with %s get each decision", feature)
		}
	}
}
