package terraform

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// planFile is the part of a plan's JSON that is read.
type planFile struct {
	FormatVersion     string                                     `json:"format_version"`
	Errored           bool                                       `json:"errored"`
	Variables         map[string]struct{ Value json.RawMessage } `json:"variables"`
	ResourceChanges   []resourceChange                           `json:"resource_changes"`
	ResourceDrift     []resourceChange                           `json:"resource_drift"`
	ActionInvocations []struct{}                                 `json:"action_invocations"`
	DeferredChanges   []struct {
		ResourceChange resourceChange `json:"resource_change"`
	} `json:"deferred_changes"`
	PriorState struct {
		Values struct {
			RootModule stateModule `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`
	Configuration struct {
		ProviderConfig map[string]providerCode `json:"provider_config"`
		RootModule     moduleCode              `json:"root_module"`
	} `json:"configuration"`

	// These only tell a plan from the files that are mistaken for one.
	PlannedValues *struct{} `json:"planned_values"`
	Lineage       string    `json:"lineage"`
}

const dataMode = "data"

// sniffed is how much of a file that is not JSON is looked through for what it may be.
const sniffed = 1 << 16

type resourceChange struct {
	Address      string `json:"address"`
	Mode         string `json:"mode"`
	Type         string `json:"type"`
	ProviderName string `json:"provider_name"`
	Deposed      string `json:"deposed"`
	ActionReason string `json:"action_reason"`
	Change       change `json:"change"`
}

type change struct {
	Actions         []string            `json:"actions"`
	Before          json.RawMessage     `json:"before"`
	After           json.RawMessage     `json:"after"`
	AfterUnknown    json.RawMessage     `json:"after_unknown"`
	BeforeSensitive json.RawMessage     `json:"before_sensitive"`
	AfterSensitive  json.RawMessage     `json:"after_sensitive"`
	ReplacePaths    [][]json.RawMessage `json:"replace_paths"`
	Importing       *struct{}           `json:"importing"`
}

type stateModule struct {
	Resources    []stateResource `json:"resources"`
	ChildModules []stateModule   `json:"child_modules"`
}

type stateResource struct {
	Address         string          `json:"address"`
	Mode            string          `json:"mode"`
	Type            string          `json:"type"`
	DeposedKey      string          `json:"deposed_key"`
	DependsOn       []string        `json:"depends_on"`
	Values          json.RawMessage `json:"values"`
	SensitiveValues json.RawMessage `json:"sensitive_values"`
}

func (m *stateModule) all() []*stateResource {
	var all []*stateResource
	for i := range m.Resources {
		all = append(all, &m.Resources[i])
	}
	for i := range m.ChildModules {
		all = append(all, m.ChildModules[i].all()...)
	}
	return all
}

func (s *stateResource) asUnchanged() *resourceChange {
	return &resourceChange{Address: s.Address, Mode: s.Mode, Type: s.Type, Change: change{
		Actions: []string{"no-op"}, Before: s.Values, BeforeSensitive: s.SensitiveValues,
	}}
}

// ErrNotAPlan marks JSON that is nothing of Terraform's. Each other error says what the file is, and what to give.
var ErrNotAPlan = errors.New("not a Terraform plan")

// ErrState marks a state file, or the JSON that show makes of one.
var ErrState = errors.New("this is a state, and not a plan: " + howToShow)

const howToShow = "run `terraform plan -out=tfplan`, then `terraform show -json tfplan > plan.json`"

var (
	// streamedLine starts the output of plan -json, which is a log of messages.
	streamedLine = regexp.MustCompile(`^\s*\{\s*"@level"`)
	// wrapperLine is what the wrapper of setup-terraform puts before the output.
	wrapperLine = regexp.MustCompile(`^\s*\[command\]`)
	humanPlan   = regexp.MustCompile(`(Terraform|OpenTofu) (will perform|used the selected)|No changes\.`)
)

// whatIsIt explains a file that Terraform wrote and that is not JSON, or not one value. It is nil for any other.
func whatIsIt(data []byte) error {
	start := data[:min(len(data), sniffed)]
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return errors.New("this is a binary plan file: convert it with `terraform show -json FILE > plan.json`, " +
			"or `tofu show -json FILE > plan.json`")
	case streamedLine.Match(start):
		return errors.New("this is the streaming output of `plan -json`, which holds no values: " + howToShow)
	case wrapperLine.Match(start):
		return errors.New("the wrapper of setup-terraform has written into this file: use its version 3, or set " +
			"terraform_wrapper: false")
	case !bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) && humanPlan.Match(start):
		return errors.New("this is a plan as it is shown to people: " + howToShow)
	default:
		return nil
	}
}

func decode(data []byte) (*planFile, error) {
	if err := whatIsIt(data); err != nil {
		return nil, err
	}
	var file planFile
	err := json.Unmarshal(data, &file)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		if !bytes.Contains(data[:min(len(data), sniffed)], []byte(`"format_version"`)) {
			return nil, ErrNotAPlan
		}
		if syntax.Offset >= int64(len(data)) {
			return nil, fmt.Errorf("the JSON is cut short after %d bytes", len(data))
		}
		return nil, fmt.Errorf("the JSON is malformed at byte %d", syntax.Offset)
	}
	if err := file.check(); err != nil {
		return nil, err
	}
	if wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); isWrongType {
		return nil, fmt.Errorf("the plan has a value of the wrong type at byte %d", wrong.Offset)
	}
	return &file, err
}

// check refuses JSON that is no whole plan.
func (f *planFile) check() error {
	isPlan := f.PlannedValues != nil || f.ResourceChanges != nil || f.Errored
	isEmptyState := f.FormatVersion != "" && !isPlan
	switch major, _, _ := strings.Cut(f.FormatVersion, "."); {
	case f.Lineage != "", isEmptyState && f.Configuration.RootModule.isEmpty():
		return ErrState
	case f.FormatVersion == "" || !isPlan:
		return ErrNotAPlan
	case major != "0" && major != "1":
		return errors.New("the plan's format_version is newer than 1.x, which is what this release reads")
	case f.Errored:
		return errors.New("the plan errored, so it is incomplete: fix what `terraform plan` reported")
	}
	return nil
}
