// Package imports holds the module to its layers.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func internal(names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, "holdfast/internal/"+name)
	}
	return paths
}

func TestLayers(t *testing.T) {
	var (
		pure     = internal("fact finding settings policy history owner detect advice reconcile explain")
		parsing  = internal("cloudtrail kubeaudit logfile inventory settingsfile")
		useCases = internal("ingest dispatch evaluate snapshot restore relay notify scan backfill doctor")
		sdk      = []string{"github.com/aws/"}
		cdk      = []string{"github.com/aws/aws-cdk-go", "github.com/aws/jsii-runtime-go", "github.com/aws/constructs-go"}
	)
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "holdfast/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	deps := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		deps[strings.Fields(line)[0]] = strings.Fields(line)[1:]
	}
	var functions, outsideInfra []string
	for path := range deps {
		if strings.HasPrefix(path, "holdfast/functions/") {
			functions = append(functions, path)
		}
		if !strings.HasPrefix(path, "holdfast/infra") {
			outsideInfra = append(outsideInfra, path)
		}
	}
	for _, rule := range []struct {
		packages, banned []string
		reason           string
	}{
		{pure, slices.Concat(sdk, parsing, useCases, internal("store")), "detection must be a pure function of facts"},
		{parsing, slices.Concat(sdk, useCases, internal("store")), "the CLI and the functions share the parsers"},
		{useCases, slices.Concat(sdk, useCases), "a use case declares its own interfaces, and stands alone"},
		{functions, slices.Concat(internal("cli report logfile scan settingsfile emulator"), []string{"github.com/spf13/"}), "a function must stay small and start fast"},
		{outsideInfra, cdk, "CDK needs Node.js, and is enormous"},
	} {
		for _, path := range rule.packages {
			if deps[path] == nil {
				t.Errorf("there is no package %s", path)
			}
			for _, dep := range deps[path] {
				if slices.ContainsFunc(rule.banned, func(b string) bool { return dep == b || strings.HasPrefix(dep, strings.TrimSuffix(b, "/")+"/") }) && !strings.HasPrefix(dep, path+"/") {
					t.Errorf("%s depends on %s: %s", path, dep, rule.reason)
				}
			}
		}
	}
}
