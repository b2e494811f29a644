// Package pulumi reads the output of `pulumi preview --json` as a plan.
//
// Pulumi's aws provider is made from Terraform's, so this package only puts the steps on each resource together and
// respells them. Package awsprovider says what they do to access.
//
// Where Pulumi differs:
//
//   - Deletes come last, so a resource with a new logical name and no alias erases itself. retainOnDelete,
//     deletedWith and external resources make no delete call.
//   - A role is exclusive only if its inputs have managedPolicyArns or inlinePolicies. What a PolicyAttachment has in
//     its outputs and not in its inputs is another stack's.
//   - Without --refresh, a preview does not show what others have granted since the last update. With it, what the
//     refresh found is not taken for a planned call.
//   - A preview never shows a secret. A secret text that changes is unknown, and a secret name or list is not
//     checked.
//   - Kubernetes resources are taken to be in the stack's EKS cluster, if it has exactly one.
package pulumi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// Command makes a preview that can be checked.
const Command = "pulumi preview --json --show-sames --show-replacement-steps"

// preview leaves out the stack's configuration and the diagnostics' messages, which can hold secrets.
type preview struct {
	Steps         []*step        `json:"steps"`
	ChangeSummary map[string]int `json:"changeSummary"`
	Diagnostics   []struct {
		Severity string `json:"severity"`
	} `json:"diagnostics"`

	// The marks of Pulumi's other outputs.
	Deployment *struct{} `json:"deployment"`
	Checkpoint *struct{} `json:"checkpoint"`
	Sequence   *int      `json:"sequence"`
}

type step struct {
	Op             string   `json:"op"`
	URN            string   `json:"urn"`
	Provider       string   `json:"provider"`
	Old            *state   `json:"oldState"`
	New            *state   `json:"newState"`
	DiffReasons    []string `json:"diffReasons"`
	ReplaceReasons []string `json:"replaceReasons"`
}

// state keeps its inputs and outputs undecoded, since most resources have nothing to do with access.
type state struct {
	Inputs               json.RawMessage     `json:"inputs"`
	Outputs              json.RawMessage     `json:"outputs"`
	Dependencies         []string            `json:"dependencies"`
	PropertyDependencies map[string][]string `json:"propertyDependencies"`
	Custom               bool                `json:"custom"`
	Delete               bool                `json:"delete"`
	External             bool                `json:"external"`
	PendingReplacement   bool                `json:"pendingReplacement"`
	RetainOnDelete       bool                `json:"retainOnDelete"`
	DeletedWith          string              `json:"deletedWith"`
}

// ErrState marks a stack's export, or a backend's own file.
var ErrState = errors.New("it is a Pulumi stack's state, which shows no change: give the output of `" + Command + "`")

// forPeople starts a preview that was made without --json.
var forPeople = regexp.MustCompile(`(?m)^Previewing (update|destroy)`)

// IsOutput reports whether a file is something that Pulumi wrote, even if it is no preview or is cut short.
func IsOutput(data []byte) bool {
	has := func(mark string) bool { return bytes.Contains(data, []byte(mark)) }
	marks := []string{`"urn:pulumi:`, `"changeSummary"`, `"preludeEvent"`, `"secrets_providers"`, `"diagnostics"`}
	return slices.ContainsFunc(marks, has) && !has(`"Resources"`) || forPeople.Match(data)
}

func parse(data []byte) (*preview, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return nil, errors.New("it is not JSON from its start: save the standard output of `" + Command + "`")
	}
	var p preview
	decoder := json.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&p); err != nil {
		return nil, fmt.Errorf("it is not the JSON of `%s`: %w", Command, err)
	}
	_, afterFirst := decoder.Token()
	switch {
	case p.Deployment != nil || p.Checkpoint != nil:
		return nil, ErrState
	case p.Sequence != nil:
		return nil, errors.New("it is a stream of Pulumi's engine events: give the output of `" + Command +
			"`, with PULUMI_ENABLE_STREAMING_JSON_PREVIEW unset")
	case !errors.Is(afterFirst, io.EOF):
		return nil, errors.New("something follows the preview's JSON: save standard output alone, one preview to a file")
	}
	for _, d := range p.Diagnostics {
		if d.Severity == "error" {
			return nil, errors.New("the preview failed, so its steps are not all there: run `pulumi preview` to see why")
		}
	}
	if err := p.checkSteps(); err != nil {
		return nil, err
	}
	return &p, p.checkFlags()
}

func (p *preview) checkSteps() error {
	if p.Steps == nil && p.ChangeSummary == nil {
		return errors.New("it has no steps: give the output of `" + Command + "`")
	}
	for i, s := range p.Steps {
		if s == nil || s.Op == "" || strings.Count(s.URN, "::") < 3 {
			return fmt.Errorf("step %d has no op or no URN: give the output of `%s`", i+1, Command)
		}
	}
	return nil
}

// checkFlags compares the steps with the summary, which counts the hidden ones too. The stack itself is always shown.
func (p *preview) checkFlags() error {
	shown := map[string]int{}
	showsSames := false
	for _, s := range p.Steps {
		shown[s.Op]++
		showsSames = showsSames || s.Op == "same" && typeOf(s.URN) != "pulumi:pulumi:Stack"
	}
	var missing []string
	if !showsSames && p.ChangeSummary["same"] > shown["same"] {
		missing = append(missing, "the unchanged resources, which may still declare what another step removes")
	}
	halves := shown["create-replacement"] + shown["import-replacement"] + shown["read-replacement"]
	if shown["replace"] > 0 && halves == 0 {
		missing = append(missing, "the steps of its replacements, whose order decides what is lost")
	}
	changes := p.ChangeSummary["create"] + p.ChangeSummary["update"] + p.ChangeSummary["delete"]
	if len(p.Steps) == 0 && changes+p.ChangeSummary["replace"] > 0 {
		missing = append(missing, "its steps")
	}
	if len(missing) > 0 {
		return fmt.Errorf("the preview leaves out %s: run `%s`", strings.Join(missing, ", and "), Command)
	}
	return nil
}

// typeOf reads a URN, which is urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME.
func typeOf(urn string) string {
	types := strings.SplitN(urn, "::", 4)[2]
	return types[strings.LastIndexByte(types, '$')+1:]
}

func nameOf(urn string) string { return strings.SplitN(urn, "::", 4)[3] }
