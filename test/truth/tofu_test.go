//go:build truth

package truth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/test/emulator/moto"
)

const requirements = `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
`

const provider = `provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  endpoints {
    iam = "URL"
    sns = "URL"
    sqs = "URL"
    sts = "URL"
  }
}
`

var nameTaken = regexp.MustCompile(`Error: creating IAM Role .*EntityAlreadyExists`)

// stack is a folder of code for OpenTofu, whose provider reaches only the emulator.
type stack struct {
	t                     *testing.T
	dir, tofu, endpointAt string
	scenes                []*scene
}

func (s *stack) run(args ...string) []byte {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), s.tofu, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	cmd.Env = append(moto.Env(s.endpointAt), "HOME="+s.dir, "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1", "TF_INPUT=0")
	out, err := cmd.Output()
	// A role that is created under a name which is taken fails alone, and the other scenes are applied.
	failures, refusals := strings.Count(stderr.String(), "Error: "), len(nameTaken.FindAllString(stderr.String(), -1))
	if err != nil && (refusals == 0 || failures > refusals) {
		s.t.Fatalf("tofu %s: %v\n%s", args[0], err, &stderr)
	}
	return out
}

func (s *stack) save(name string, data []byte) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		s.t.Fatal(err)
	}
	return path
}

// write writes the code of the first apply, or of the second.
func (s *stack) write(isAfter bool) {
	root := []string{requirements, strings.ReplaceAll(provider, "URL", s.endpointAt)}
	for _, sc := range s.scenes {
		if sc.module == "" {
			root = append(root, sc.code(isAfter))
			continue
		}
		root = append(root, fmt.Sprintf("module %q {\nsource = \"./%s\"\n%s\n}\n", sc.id, sc.id, sc.moduleArguments))
		s.save(sc.id+"/main.tf", []byte(requirements+sc.code(isAfter)))
	}
	s.save("main.tf", []byte(strings.Join(root, "")))
}

// initialize installs the provider from beside the program, so that no registry is asked.
func (s *stack) initialize() {
	s.run("init", "-no-color", "-plugin-dir", filepath.Join(filepath.Dir(s.tofu), "..", "plugins"))
}

func (s *stack) apply(args ...string) {
	s.run(append([]string{"apply", "-no-color", "-auto-approve", "-parallelism=30"}, args...)...)
}

// plan writes tfplan, and returns the path of its JSON.
func (s *stack) plan() string {
	args := []string{"plan", "-no-color", "-parallelism=30", "-out=tfplan"}
	for _, sc := range s.scenes {
		for _, address := range sc.replace {
			args = append(args, "-replace="+sc.module+sc.fill(address))
		}
	}
	s.run(args...)
	return s.save("plan.json", s.run("show", "-json", "tfplan"))
}

// depose leaves the state as a create-first replacement does when it stops before its delete.
func (s *stack) depose() {
	var names []string
	for _, sc := range s.scenes {
		for _, name := range sc.depose {
			names = append(names, sc.fill(name))
		}
	}
	data, err := os.ReadFile(filepath.Join(s.dir, "terraform.tfstate"))
	var state map[string]any
	if err != nil || json.Unmarshal(data, &state) != nil {
		s.t.Fatalf("the state cannot be read: %v", err)
	}
	for _, item := range state["resources"].([]any) {
		resource := item.(map[string]any)
		if slices.Contains(names, resource["name"].(string)) {
			instances := resource["instances"].([]any)
			old := maps.Clone(instances[0].(map[string]any))
			old["deposed"] = "00000001"
			resource["instances"] = append(instances, old)
		}
	}
	data, _ = json.Marshal(state) // it has just been JSON
	s.save("terraform.tfstate", data)
}
