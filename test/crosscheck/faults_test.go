//go:build crosscheck

package crosscheck

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
)

// fault is a place where iam-simulate departs from the IAM User Guide. A difference is put down to one only if the
// simulator comes round to Holdfast's answer once the policies say the same thing in a way that avoids it.
type fault struct {
	name    string
	respell func(t *trial, text string) string
}

var faults = []fault{
	{
		// "Variables and tags": such a variable equals nothing, so an inverted operator matches, and an ARN that has it
		// matches no resource. The simulator takes the whole statement not to apply.
		name: "a variable with no value, under NotResource or an inverted operator",
		respell: func(t *trial, text string) string {
			return variable.ReplaceAllStringFunc(text, func(v string) string {
				if t.valueOf(v) == "" {
					return "no-such-value"
				}
				return v
			})
		},
	},
	{
		// The same page's own example is arn:aws:sqs:us-east-2:*:${aws:username}-queue. The simulator splits the queue's
		// name at the colon inside the variable.
		name: "a variable that starts a queue's name",
		respell: func(t *trial, text string) string {
			return queueByVariable.ReplaceAllStringFunc(text, func(arn string) string {
				v := variable.FindString(arn)
				return strings.Replace(arn, v, cmp.Or(t.valueOf(v), v), 1)
			})
		},
	},
	{
		// "Condition operators": a range is in CIDR's standard form. The simulator finds no address in this one.
		name: "the range 0.0.0.0/0",
		respell: func(_ *trial, text string) string {
			const halves = `"0.0.0.0/1","128.0.0.0/1"`
			text = strings.ReplaceAll(text, `:"0.0.0.0/0"`, ":["+halves+"]")
			return strings.ReplaceAll(text, `"0.0.0.0/0"`, halves)
		},
	},
	{
		// The same page: an address with no prefix has /32. The simulator fails NotIpAddress on it for an IPv6 caller.
		name: "a bare IPv4 address under NotIpAddress",
		respell: func(_ *trial, text string) string {
			return strings.ReplaceAll(text, `"192.0.2.7"`, `"192.0.2.7/32"`)
		},
	},
}

var (
	variable        = regexp.MustCompile(`\$\{([^},]+)(?:, '([^']*)')?\}`)
	queueByVariable = regexp.MustCompile(`:sqs:[^:"]*:[^:"]*:` + variable.String())
)

// valueOf gives a variable's value in the trial's context, or its default, or "".
func (t *trial) valueOf(text string) string {
	parts := variable.FindStringSubmatch(text)
	if values := t.Context[parts[1]]; len(values) > 0 {
		return values[0]
	}
	return parts[2]
}

// avoiding returns the trial with its policies respelled so as to avoid some faults.
func (t *trial) avoiding(faults ...fault) *trial {
	one := func(text json.RawMessage) json.RawMessage {
		for _, f := range faults {
			if text != nil {
				text = json.RawMessage(f.respell(t, string(text)))
			}
		}
		return text
	}
	list := func(texts []json.RawMessage) []json.RawMessage { return each(texts, one) }
	other := *t
	other.Policies, other.Boundary, other.ResourcePolicy = list(t.Policies), one(t.Boundary), one(t.ResourcePolicy)
	other.SCPs, other.RCPs = each(t.SCPs, list), each(t.RCPs, list)
	return &other
}

func each[T any](items []T, change func(T) T) []T {
	var changed []T
	for _, item := range items {
		changed = append(changed, change(item))
	}
	return changed
}
