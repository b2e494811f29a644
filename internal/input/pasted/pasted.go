// Package pasted finds the refused call in an error as a person pastes it: in a tool's box, wrapped by a terminal, in
// backticks or inside JSON. Where a name could be read in two ways, it gives an error and never a guess.
package pasted

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

// Refusal is the first refused call in a text. Either Call is set, for Kubernetes, or the Message's action is.
type Refusal struct {
	cloudtrail.Message
	Call *fact.Call
	// IsAsked means that the Call was only asked about, and no error says that it was refused.
	IsAsked bool
	// EndsAtAction means that nothing follows the action, so the text itself cannot show that it was copied whole.
	EndsAtAction bool
	// Others counts the different refusals that follow in the same text.
	Others int
}

// HiddenAccount stands in a Refusal's ARNs for the caller's account, where a CI system or a person has masked that.
const HiddenAccount = "000000000000"

// ErrNoRefusal means that a text has none of the known wordings.
var ErrNoRefusal = errors.New("the text names no refused call")

// Read finds the first refusal in a text. Any error but ErrNoRefusal says what to do next.
func Read(text string) (Refusal, error) {
	text = unwrap(text)
	squeezed := squeeze(text)
	found, err := awsRefusals(text)
	if len(found) == 0 {
		found = slices.Concat(decodedRefusals(squeezed), consoleRefusals(text), kubeRefusals(squeezed))
	}
	if len(found) > 0 {
		return first(found), nil
	}
	if encoded.MatchString(squeezed) {
		return Refusal{}, errEncoded
	}
	if err != nil {
		return Refusal{}, err
	}
	return Refusal{}, adviceFor(squeezed)
}

func first(found []Refusal) Refusal {
	different := map[string]bool{}
	for _, r := range found {
		call := r.Action + " " + r.Resource
		if r.Call != nil {
			call = r.Call.Key()
		}
		different[r.Principal+" "+call] = true
	}
	found[0].Others = len(different) - 1
	return found[0]
}

// These patterns are for a text with no white space, in which a line break cannot hide them.
var (
	encoded     = regexp.MustCompile(`Encodedauthorizationfailuremessage`)
	notLoggedIn = regexp.MustCompile(`Youmustbeloggedintotheserver|askedfortheclienttoprovidecredentials`)
	bareDenial  = regexp.MustCompile(`AccessDenied|UnauthorizedOperation|notauthorized|AuthorizationError`)
	// decoded matches the context in what sts decode-authorization-message prints.
	decoded = regexp.MustCompile(`"principal":\{[^{}]*"arn":"([^"]+)"[^{}]*\},"action":"([\w:-]+)","resource":"([^"]*)"`)
)

var errEncoded = errors.New("this message names its caller and its action only in the encoded part. Decode that, " +
	"and ask about the result:\n  aws sts decode-authorization-message --encoded-message ENCODED | holdfast why -")

// adviceFor says what to do about an error that is a refusal and does not name its call.
func adviceFor(squeezed string) error {
	switch {
	case notLoggedIn.MatchString(squeezed):
		return errors.New("the cluster did not know the caller, and this message does not say who that was: " +
			"`holdfast scan --eks CLUSTER` finds who is locked out, and by which change")
	case bareDenial.MatchString(squeezed):
		return errors.New("this denial does not name both its caller and its action: give them, as HOLDER ACTION " +
			"[RESOURCE]. `aws sts get-caller-identity` names the caller, and `holdfast history HOLDER` lists its denials")
	default:
		return ErrNoRefusal
	}
}

func decodedRefusals(squeezed string) []Refusal {
	var found []Refusal
	for _, match := range decoded.FindAllStringSubmatch(squeezed, -1) {
		var r Refusal
		r.Principal, r.Action, r.Resource = match[1], match[2], match[3]
		if !strings.Contains(r.Action, ":") { // EC2 leaves out its own prefix
			r.Action = "ec2:" + r.Action
		}
		found = append(found, r)
	}
	return found
}

// inConsole matches what the console's "Access denied" panel shows, and what its button copies.
var inConsole = regexp.MustCompile(`User:\s*(arn:\S+)\s+(?:Service:\s*(\S+)\s+)?Action:\s*([\w:-]+)\s+` +
	`On resource\(s\):\s*(arn:\S+)?`)

func consoleRefusals(text string) []Refusal {
	var found []Refusal
	for _, match := range inConsole.FindAllStringSubmatch(text, -1) {
		var r Refusal
		r.Principal, r.Action, r.Resource = match[1], match[3], match[4]
		if !strings.Contains(r.Action, ":") && match[2] != "" {
			r.Action = match[2] + ":" + r.Action
		}
		if strings.Contains(r.Action, ":") {
			found = append(found, r)
		}
	}
	return found
}

// forbidden matches the API server's refusal, in its wording since Kubernetes 1.12 and in the one before.
var forbidden = regexp.MustCompile(`(?:"(?P<name>[^"]+)"isforbidden:)?User"(?P<user>[^"]+)"cannot` +
	`(?:(?P<verb>[a-z]+?)resource"(?P<resource>[^"]+)"inAPIgroup"(?P<group>[^"]*)"|` +
	`(?P<verb>get|list|watch|create|update|patch|deletecollection|delete)` +
	`(?P<resource>[a-z/]+?)(?:\.(?P<group>[a-z0-9.]+?))?)` +
	`(?:in(?:the)?namespace"(?P<namespace>[^"]+)"|attheclusterscope)`)

func kubeRefusals(squeezed string) []Refusal {
	var found []Refusal
	for _, match := range forbidden.FindAllStringSubmatchIndex(squeezed, -1) {
		part := func(name string) string { return string(forbidden.ExpandString(nil, "${"+name+"}", squeezed, match)) }
		r := Refusal{Call: &fact.Call{
			Verb: part("verb"), Group: part("group"), Resource: part("resource"), Namespace: part("namespace"),
			Name: part("name"),
		}}
		r.Principal = part("user")
		found = append(found, r)
	}
	return found
}
