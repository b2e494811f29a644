//go:build crosscheck

// Package crosscheck holds access.Decide to an independent evaluator, npm's @cloud-copilot/iam-simulate.
package crosscheck

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/access"
	"holdfast/test/emulator/moto"
)

var (
	seed   = flag.Uint64("seed", 1, "the generator's seed")
	trials = flag.Int("trials", 10_000, "how many requests to make")
)

// words are iam-simulate's for each decision.
var words = map[access.Decision]string{
	access.Allowed: "Allowed", access.NotAllowed: "ImplicitlyDenied", access.Denied: "ExplicitlyDenied",
}

func TestDecideAgreesWithIAMSimulate(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	all := make([]*trial, *trials)
	for i := range all {
		all[i] = newTrial(random)
	}
	counts := map[access.Decision]int{}
	byFeature := map[string]map[access.Decision]int{}
	differences := 0
	for i, theirs := range simulate(t, all) {
		ours := all[i].decide()
		counts[ours.Decision]++
		for _, feature := range all[i].features() {
			if byFeature[feature] == nil {
				byFeature[feature] = map[access.Decision]int{}
			}
			byFeature[feature][ours.Decision]++
		}
		if ours.Decision != access.Unknown && words[ours.Decision] != theirs {
			differences++
			text, _ := json.Marshal(all[i])
			t.Errorf("trial %d: Holdfast says %s, iam-simulate says %s\n%s", i, ours.Decision, theirs, text)
		}
	}
	t.Log(counts, differences)
	for _, feature := range slices.Sorted(maps.Keys(byFeature)) {
		t.Log(feature, byFeature[feature])
	}
}

// simulate returns iam-simulate's answer to each trial.
func simulate(t *testing.T, all []*trial) []string {
	t.Helper()
	node, err := moto.Tool(t.Context(), "node")
	if err != nil {
		t.Fatal(err)
	}
	modules, err := moto.Tool(t.Context(), "iam-simulate")
	if err != nil {
		t.Fatal(err)
	}
	var input bytes.Buffer
	for i := range all {
		if err := json.NewEncoder(&input).Encode(all[i]); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), node, "simulate.cjs")
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "NODE_PATH="+modules), &input, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("iam-simulate: %v", err)
	}
	answers := strings.Split(strings.TrimSpace(string(out)), "\n")
	if len(answers) != len(all) {
		t.Fatalf("iam-simulate gave %d answers to %d trials", len(answers), len(all))
	}
	return answers
}
