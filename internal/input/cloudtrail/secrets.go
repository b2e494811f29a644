package cloudtrail

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// contentStart matches the names of the fields that can repeat what a caller sent.
var contentStart = regexp.MustCompile(`(?i)requestParameters|responseElements|errorMessage`)

// WithoutSecrets makes an EventBridge event fit to keep. If it is from a service whose calls can hold secrets, as ECS's
// hold containers' environments and CloudFormation's a stack's parameters, only what Holdfast reads of it is left, so
// it gives the same facts afterwards. Any other event is returned as it is.
//
// A message that is no such event, and that names such a service, is cut off where its call's content starts.
func WithoutSecrets(message string) string {
	for _, s := range secretKeepers() {
		if strings.Contains(message, s.source) || strings.Contains(message, "aws."+serviceOf(s.source)) {
			message = withoutSecretsOf(s, message)
		}
	}
	return message
}

// secretKeeper is a service whose calls can hold secrets, with all that any of them is read by.
type secretKeeper struct {
	source string
	paths  []service.Path
}

func secretKeepers() []secretKeeper {
	keepers := []secretKeeper{{fact.CloudFormationService, []service.Path{stackPath, stackRolePath, changeSetPath}}}
	for _, s := range service.All() {
		if !s.HasSecrets {
			continue
		}
		keeper := secretKeeper{source: s.Source()}
		for _, row := range s.Calls {
			keeper.paths = append(keeper.paths,
				row.Needs, row.If.Path, row.Name, row.Parent, row.Alias, row.Policy, row.Role, row.TaskRole, row.TaskDefinition)
		}
		keepers = append(keepers, keeper)
	}
	return keepers
}

func withoutSecretsOf(s secretKeeper, message string) string {
	var envelope Envelope
	var r Record
	isEvent := json.Unmarshal([]byte(message), &envelope) == nil && json.Unmarshal(envelope.Detail, &r) == nil
	if !isEvent || r.EventSource == "" {
		return beforeContent(message) + "[the rest is left out, since it may hold secrets]"
	}
	if r.EventSource != s.source && envelope.Source != "aws."+serviceOf(s.source) {
		return message
	}
	inRequest, inAnswer := placesOf(s.paths)
	r.RequestParameters = only(gjson.ParseBytes(r.RequestParameters), append(inRequest, "omitted"))
	r.ResponseElements = only(gjson.ParseBytes(r.ResponseElements), inAnswer)
	if !IsDenialCode(r.ErrorCode) {
		r.ErrorMessage = unassumable.FindString(r.ErrorMessage) // the rest can quote a value that was rejected
	}
	envelope.Detail, _ = json.Marshal(r) // all of it has been decoded, so neither can fail
	text, _ := json.Marshal(envelope)
	return string(text)
}

// beforeContent is empty for a message in which nothing shows where the content starts.
func beforeContent(message string) string {
	if at := contentStart.FindStringIndex(message); at != nil {
		return message[:at[0]]
	}
	return ""
}

// placesOf divides the places of some paths into parameters and parts of the answer.
func placesOf(paths []service.Path) (inRequest, inAnswer []string) {
	for _, path := range paths {
		for _, place := range path.Places() {
			if rest, isInAnswer := strings.CutPrefix(place, inResponse); isInAnswer {
				inAnswer = append(inAnswer, rest)
			} else {
				inRequest = append(inRequest, place)
			}
		}
	}
	return inRequest, inAnswer
}

// only copies the scalars at some places in an object, and nothing else.
func only(object gjson.Result, places []string) json.RawMessage {
	if !object.IsObject() {
		return nil
	}
	kept := map[string]json.RawMessage{}
	for key, value := range object.ForEach {
		var further []string
		for _, place := range places {
			if first, rest, _ := strings.Cut(place, "."); strings.EqualFold(first, key.Str) {
				further = append(further, rest)
			}
		}
		switch {
		case value.IsObject() && further != nil:
			kept[key.Str] = only(value, further)
		case value.Type != gjson.JSON && slices.Contains(further, ""):
			kept[key.Str] = json.RawMessage(value.Raw)
		}
	}
	text, _ := json.Marshal(kept) // each part is from a text that has been decoded
	return text
}
