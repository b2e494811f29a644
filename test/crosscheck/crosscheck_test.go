//go:build crosscheck

// Package crosscheck holds the policy evaluator to an independent one, npm's @cloud-copilot/iam-simulate.
package crosscheck

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"holdfast/internal/core/policy"
	"holdfast/test/emulator/moto"
)

const trials, leastDecided = 5000, 2000

func TestEvaluatorAgreesWithIAMSimulate(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 1))}
	all := make([]trial, trials)
	for i := range all {
		all[i] = g.trial()
	}
	words := map[policy.Decision]string{
		policy.Allowed: "Allowed", policy.NotAllowed: "ImplicitlyDenied", policy.ExplicitDeny: "ExplicitlyDenied",
	}
	counts := map[policy.Decision]int{}
	disagreements, byHiddenDeny := 0, 0
	for i, theirs := range simulate(t, all) {
		rights, err := all[i].rights()
		if err != nil {
			t.Fatal(err)
		}
		ours := rights.Evaluate(policy.Request{Action: all[i].Action, Resource: all[i].Resource}).Decision
		counts[ours]++
		switch {
		case ours == policy.Undecided || words[ours] == theirs:
		case ours == policy.NotAllowed && theirs == words[policy.ExplicitDeny] && all[i].mayBeDenied(rights):
			byHiddenDeny++
		default:
			disagreements++
			if disagreements <= 5 {
				text, _ := json.Marshal(all[i])
				t.Errorf("trial %d: Holdfast says %s, iam-simulate says %s\n%s", i, ours, theirs, text)
			}
		}
	}
	unknown := counts[policy.Undecided]
	t.Logf("%d trials: %d decided (%d allowed, %d not allowed, %d explicitly denied)",
		trials, trials-unknown, counts[policy.Allowed], counts[policy.NotAllowed], counts[policy.ExplicitDeny])
	t.Logf("%d disagreements, %d unknown (%.1f%%)", disagreements, unknown, 100*float64(unknown)/trials)
	t.Logf("%d of those not allowed also met a Deny that Holdfast cannot decide: both refuse them", byHiddenDeny)
	if trials-unknown < leastDecided {
		t.Errorf("want at least %d decided", leastDecided)
	}
}

// mayBeDenied reports whether the trial has a Deny that Holdfast cannot decide: with everything allowed and the
// boundary made one more policy, only such a Deny leaves the answer unknown.
func (t *trial) mayBeDenied(rights policy.Rights) bool {
	everything := policy.Read(`{"Statement":{"Effect":"Allow","Action":"*","Resource":"*"}}`)
	open := policy.Rights{Policies: append([]policy.Named{{Document: everything}}, rights.Policies...)}
	if rights.Boundary != nil {
		open.Policies = append(open.Policies, *rights.Boundary)
	}
	return open.Evaluate(policy.Request{Action: t.Action, Resource: t.Resource}).Decision == policy.Undecided
}

// simulate returns iam-simulate's answer to each trial.
func simulate(t *testing.T, all []trial) []string {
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
		if err := json.NewEncoder(&input).Encode(&all[i]); err != nil {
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
