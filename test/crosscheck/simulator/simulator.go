// Package simulator puts requests to an independent evaluator of IAM's policies, npm's @cloud-copilot/iam-simulate.
package simulator

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"holdfast/test/emulator/moto"
)

//go:embed simulate.cjs
var script string

// The simulator's answers. Any other is its objection to a trial.
const (
	Allowed          = "Allowed"
	ImplicitlyDenied = "ImplicitlyDenied"
	ExplicitlyDenied = "ExplicitlyDenied"
)

// Trial is one request and all that decides it. Its JSON is what simulate.cjs reads.
type Trial struct {
	// Principal is a user's or a session's ARN, or the name of a service or of a token's issuer.
	Principal string `json:"principal"`
	Action    string `json:"action"`
	Resource  string `json:"resource"`
	// Owner is the resource's account.
	Owner string `json:"owner"`
	// Context has every key that the request has.
	Context map[string][]string `json:"context"`

	Policies       []json.RawMessage `json:"policies,omitempty"`
	Boundary       json.RawMessage   `json:"boundary,omitempty"`
	ResourcePolicy json.RawMessage   `json:"resourcePolicy,omitempty"`
	// SCPs are those over the caller's account, and RCPs those over the resource's, each by level.
	SCPs [][]json.RawMessage `json:"scps,omitempty"`
	RCPs [][]json.RawMessage `json:"rcps,omitempty"`
}

// Ask returns the answer to each trial, which is a Trial or embeds one.
func Ask[T any](t *testing.T, trials []T) []string {
	t.Helper()
	if len(trials) == 0 {
		return nil
	}
	node, err := moto.Tool(t.Context(), "node")
	if err != nil {
		t.Fatal(err)
	}
	modules, err := moto.Tool(t.Context(), "iam-simulate")
	if err != nil {
		t.Fatal(err)
	}
	var input bytes.Buffer
	for _, trial := range trials {
		if err := json.NewEncoder(&input).Encode(trial); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), node, "--eval", script)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "NODE_PATH="+modules), &input, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("iam-simulate: %v", err)
	}
	answers := strings.Split(strings.TrimSpace(string(out)), "\n")
	if len(answers) != len(trials) {
		t.Fatalf("iam-simulate gave %d answers to %d trials", len(answers), len(trials))
	}
	return answers
}
