package unread

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/input/attribute"
)

var (
	// accessName matches the arguments that say who may do what, whatever form their values have.
	accessName = regexp.MustCompile(`^(policy|policies|acl|access_control|grants?|principal(_arn|_id)?)$|` +
		`(^|_)(access|resource|key|session|inline|managed|guardrail)_polic(y|ies)$|` +
		`(^|_)(policy_(document|text|arns?)|permissions?(_boundary)?|principals|public_access_block(_configuration)?)$`)

	// policyName matches the others that may hold a policy. Most of them hold a setting instead: one word, as a
	// listener's ssl_policy does, or a block, as a target's retry_policy does.
	policyName = regexp.MustCompile(`_polic(y|ies)(_body)?$`)
	oneWord    = regexp.MustCompile(`^[\w.-]*$`)

	// userKeyed are the arguments whose keys are the user's own, and so say nothing of what their values are.
	userKeyed = []string{"tags", "tags_all", "labels", "annotations", "environment_variables", "variables"}
)

// HoldsPolicy reports whether an argument is a policy, or has one in it at any depth.
func HoldsPolicy(name string, value attribute.Value) bool {
	var found policies
	found.search(name, value)
	return len(found.texts) > 0 || found.isUnknown
}

// changesPolicy reports whether the policies in an argument differ between two of its values.
func changesPolicy(name string, before, after attribute.Value) bool {
	var was, next policies
	was.search(name, before)
	next.search(name, after)
	slices.Sort(was.texts)
	slices.Sort(next.texts)
	return was.isUnknown || next.isUnknown || !slices.Equal(was.texts, next.texts)
}

// policies is what a search of one argument finds.
type policies struct {
	// texts has each policy's name and its canonical spelling.
	texts []string
	// isUnknown means that some policy is secret, or is known only after the apply.
	isUnknown bool
}

func (p *policies) search(name string, value attribute.Value) {
	words := Words(name)
	if slices.Contains(userKeyed, words) {
		return
	}
	if isPolicy(words, value) {
		if text := p.spell(value); text != "" {
			p.texts = append(p.texts, words+"="+text)
		}
		return
	}
	for _, item := range value.List {
		p.search(name, item)
	}
	for key, field := range value.Fields {
		p.search(key, field)
	}
}

// isPolicy knows a policy by its content or by its name. The name is needed for a text that is not known yet, a list
// of ARNs, and a policy in a language other than IAM's.
func isPolicy(words string, value attribute.Value) bool {
	switch {
	case isDocument(value):
		return true
	case !accessName.MatchString(words) && !policyName.MatchString(words), aboutOtherThings.MatchString(words):
		return false
	default:
		return accessName.MatchString(words) || value.Unknown || !oneWord.MatchString(value.Text)
	}
}

// isDocument reports whether a value is written in IAM's policy language: as an object, or anywhere in a JSON text.
func isDocument(value attribute.Value) bool {
	if strings.Contains(value.Text, `"Statement"`) && strings.Contains(value.Text, `"Effect"`) {
		return json.Valid([]byte(value.Text))
	}
	// Pulumi's reader puts every key in lower case.
	return value.Fields["Statement"].Get("Effect").Text != "" || value.Fields["statement"].Get("effect").Text != ""
}

// spell writes a value so that two spellings of one policy give one text. A JSON text stands for what it holds, a list
// has no order, a list of one is that one, and whatever is empty is left out.
func (p *policies) spell(value attribute.Value) string {
	p.isUnknown = p.isUnknown || value.Unknown
	var decoded any
	if strings.ContainsAny(value.Text, "{[") && json.Unmarshal([]byte(value.Text), &decoded) == nil {
		value = attribute.Of(decoded)
	}
	if value.Text != "" {
		return strconv.Quote(value.Text)
	}
	var parts []string
	for _, item := range value.List {
		parts = append(parts, p.spell(item))
	}
	for key, field := range value.Fields {
		if text := p.spell(field); text != "" {
			parts = append(parts, fmt.Sprintf("%q:%s", key, text))
		}
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	slices.Sort(parts)
	if len(parts) == 0 || len(parts) == 1 && value.List != nil {
		return strings.Join(parts, "")
	}
	return "(" + strings.Join(parts, ",") + ")"
}
