// Package imports holds the module to its layers.
package imports

import (
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// module maps each of the module's packages to all that it depends on, tests aside.
type module map[string][]string

func load(t *testing.T) module {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "holdfast/...")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	m := module{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		m[fields[0]] = fields[1:]
	}
	return m
}

// within reports whether a package is one of some folders, or under one.
func within(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return pkg == folder || strings.HasPrefix(pkg, folder+"/")
	})
}

func under(folder, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, path.Join("holdfast", folder, name))
	}
	return paths
}

// rule bans some folders from what the packages in others depend on. A folder may always depend on itself.
type rule struct {
	folders, banned []string
	reason          string
}

func (m module) check(t *testing.T, folder string, r rule) {
	t.Helper()
	checked := 0
	for pkg, deps := range m {
		if !within(pkg, folder) {
			continue
		}
		checked++
		for _, dep := range deps {
			if within(dep, r.banned...) && !within(dep, folder) {
				t.Errorf("%s depends on %s: %s", pkg, dep, r.reason)
			}
		}
	}
	if checked == 0 {
		t.Errorf("there is no package in %s", folder)
	}
}

func TestLayers(t *testing.T) {
	sdk := []string{"github.com/aws"}
	cdk := []string{"github.com/aws/aws-cdk-go", "github.com/aws/jsii-runtime-go", "github.com/aws/constructs-go"}
	useCases := slices.Concat(
		under("internal/pipeline", "ingest dismiss dispatch evaluate snapshot restore relay notify backfill summary"),
		under("internal/cli", "doctor"))
	forPeople := under("internal", "cli input/logfile input/scan input/settingsfile")
	m := load(t)
	for _, r := range []rule{
		{under("internal", "core"), append(sdk, "holdfast"), "detection must be a pure function of facts"},
		{
			under("internal", "input"), slices.Concat(sdk, under("internal", "pipeline store aws cli")),
			"the CLI and the functions share the parsers",
		},
		{useCases, slices.Concat(sdk, useCases), "a use case declares its own interfaces, and stands alone"},
		{under("internal/core", "detect history owner"), under("internal/core", "checkpoint"), "rules see only facts"},
		{
			under("internal/pipeline", "notify"), under("internal/pipeline", "slack pagerduty"),
			"routing serves any destination",
		},
		{[]string{"holdfast/functions"}, append(forPeople, "github.com/spf13"), "a function must start fast"},
		{under(".", "cmd functions internal"), []string{"holdfast/test"}, "the emulator is for tests"},
		{under(".", "cmd functions internal test tools"), cdk, "CDK needs Node.js, and is enormous"},
	} {
		for _, folder := range r.folders {
			m.check(t, folder, r)
		}
	}
}
