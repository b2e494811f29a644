// Package cases loads the acceptance cases under testdata/cases and compares findings with what each expects.
// The scan and the deployed pipeline are both held to them.
package cases

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Case is one folder of logs and what must come of it: exact findings, or an outcome.
type Case struct {
	Name  string   // GROUP/CASE
	Input string   // the folder of logs, as an absolute path
	Watch []string // the settings' watch list for this case
	// Run holds the arguments of a command to run in Input. The outcome is then about what that prints.
	Run []string
	// Snapshot holds the flags that give scan a snapshot, whose file is beside Input.
	Snapshot []string
	// Told means that a change or an unexplained denial will do in place of the finding. A deployment sends no alert for
	// those, so only a scan is held to such a case.
	Told bool
	// ScanOnly marks a case that rests on what is not sent to a deployment: calls that succeeded, or a workload's log.
	ScanOnly bool
	// Secret may be nowhere in the report.
	Secret string

	expected []expectation
	outcome  *outcome
}

// expectation is one finding of an expect.json. A field that is left out takes any usual value.
type expectation struct {
	Kind       finding.Kind `json:"kind"`
	Status     choice       `json:"status"`
	Severity   choice       `json:"severity"`
	Confidence choice       `json:"confidence"`
	Account    choice       `json:"account"`
	Tool       choice       `json:"tool"`
	Losses     []loss       `json:"losses"`
	Mentions   []string     `json:"mentions"`
}

type loss struct {
	Holder         fact.Holder   `json:"holder"`
	Grant          fact.Grant    `json:"grant"`
	State          finding.State `json:"state"`
	Removals       *int          `json:"removals"`
	SecondsWithout *int64        `json:"seconds_without"`
}

// choice is one accepted value, or a list of them.
type choice []string

func (c *choice) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("[")) {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(c))
}

// All loads the cases that are about findings, in order of name. The working directory must be inside the module.
func All() ([]Case, error) {
	all, err := loadEvery()
	isAboutMore := func(c Case) bool { return c.Run != nil || c.Snapshot != nil || c.Told || c.ScanOnly }
	return slices.DeleteFunc(all, isAboutMore), err
}

// OfChanges loads the cases that are about what a scan lists beside its findings.
func OfChanges() ([]Case, error) {
	all, err := loadEvery()
	isAboutChanges := func(c Case) bool { return c.Told || c.ScanOnly || c.outcome != nil && c.outcome.NothingLost }
	return slices.DeleteFunc(all, func(c Case) bool { return !isAboutChanges(c) }), err
}

// ScanFlags gives the flags with which scan has the case's watch list.
func (c Case) ScanFlags() []string {
	var flags []string
	for _, pattern := range c.Watch {
		flags = append(flags, "--watch", pattern)
	}
	return flags
}

// WithSnapshots loads the cases that need a snapshot as well as their logs.
func WithSnapshots() ([]Case, error) {
	all, err := loadEvery()
	return slices.DeleteFunc(all, func(c Case) bool { return c.Snapshot == nil }), err
}

// Commands loads the cases that run a command.
func Commands() ([]Case, error) {
	all, err := loadEvery()
	return slices.DeleteFunc(all, func(c Case) bool { return c.Run == nil }), err
}

func loadEvery() ([]Case, error) {
	root, err := moduleRoot()
	if err != nil {
		return nil, err
	}
	files, err := filepath.Glob(filepath.Join(root, "testdata", "cases", "*", "*", "expect.json"))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no cases under %s", root)
	}
	all := make([]Case, len(files))
	for i, file := range files {
		all[i], err = load(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return all, nil
}

func load(file string) (Case, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Case{}, err
	}
	var expect struct {
		About    string        `json:"about"`
		Origin   string        `json:"origin"`
		Watch    []string      `json:"watch"`
		Findings []expectation `json:"findings"`
		Answer   string        `json:"answer"`
		Outcome  *outcome      `json:"outcome"`
		Scan     []string      `json:"scan"`
		Run      []string      `json:"run"`
		Told     bool          `json:"told"`
		Secret   string        `json:"secret"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields() // a misspelt key would check nothing
	if err := decoder.Decode(&expect); err != nil {
		return Case{}, err
	}
	dir := filepath.Dir(file)
	c := Case{
		Name: filepath.Base(filepath.Dir(dir)) + "/" + filepath.Base(dir), Input: filepath.Join(dir, "input"),
		Watch: expect.Watch, Run: expect.Run, Told: expect.Told, expected: expect.Findings, outcome: expect.Outcome,
	}
	c.Secret, c.ScanOnly = expect.Secret, expect.Secret != "" || slices.Equal(expect.Scan, []string{"--full"})
	if c.ScanOnly {
		return c, nil
	}
	// A flag of scan becomes the setting that it stands for, so that the deployment can be held to the case too.
	for flag := range slices.Chunk(expect.Scan, 2) {
		if strings.HasPrefix(flag[0], "--snapshot") {
			c.Snapshot = append(c.Snapshot, flag...)
			continue
		}
		if len(flag) != 2 || flag[0] != "--watch" {
			return Case{}, fmt.Errorf("no setting stands for the flags %q", flag)
		}
		c.Watch = append(c.Watch, flag[1])
	}
	return c, nil
}

func moduleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("no go.mod above the working directory")
		}
		dir = filepath.Dir(dir)
	}
}
