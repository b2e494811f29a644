package cloudtrail

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// Message is what the text of a denial says. Any part can be empty.
type Message struct {
	Principal string
	fact.Denial
}

// ParseMessage reads an AccessDenied message, as a record holds it or as a person pastes it.
func ParseMessage(text string) Message { return parseMessage(text, "", "") }

// parseMessage is ParseMessage with what the record adds: the caller's ARN and the region, either of which may be
// empty. They complete a resource that the message gives only by name.
func parseMessage(text, caller, region string) Message {
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, `\"`, `"`)), " ")
	m := Message{Denial: blameIn(text)}
	// The phrase is found first, since searching a whole message with a pattern is many times slower. It may occur
	// more than once, and only one place goes on to name an action.
	for {
		before, after, found := strings.Cut(text, "is not authorized to perform")
		if !found {
			return m
		}
		if match := refusedAction.FindStringSubmatch(after); match != nil {
			m.Principal, m.Action = principalBefore(before), match[1]
			m.readResource(after[len(match[0]):], cmp.Or(caller, m.Principal), region)
			return m
		}
		text = after
	}
}

var (
	refusedAction = regexp.MustCompile(`^:? ([\w-]+:\w+)`)
	// refusedResource matches a quoted resource, or a bare one that may follow IAM's word for its type.
	refusedResource = regexp.MustCompile(`^ on resource:? (?:"([^"]*)"|` +
		`(?:(role|user|group|policy|instance profile|server certificate) )?(\S+))`)
	iamName       = regexp.MustCompile(`^[\w+=,.@-]+$`)
	secretName    = regexp.MustCompile(`^[\w/+=.@!-]+$`)
	denyingPolicy = regexp.MustCompile(`^ in (?:an?|the) ([\w -]+)(?:: (arn:\S+))?`)
	blamedPolicy  = regexp.MustCompile(`^[\w -]+? allows`)
)

// blameIn reads which kind of policy a message blames, and for what.
func blameIn(text string) fact.Denial {
	if _, blamed, isExplicit := strings.Cut(text, "explicit deny"); isExplicit {
		d := fact.Denial{Reason: fact.ReasonExplicit}
		if match := denyingPolicy.FindStringSubmatch(blamed); match != nil {
			d.Layer, d.Policy = layerOf(match[1]), strings.TrimRight(match[2], `.,;"')`)
		}
		return d
	}
	_, blamed, _ := strings.Cut(text, "because no ")
	if !blamedPolicy.MatchString(blamed) {
		return fact.Denial{}
	}
	switch layer := layerOf(blamed); layer {
	case fact.IdentityLayer:
		return fact.Denial{Reason: fact.ReasonIdentity}
	case fact.BoundaryLayer:
		return fact.Denial{Reason: fact.ReasonBoundary}
	default:
		return fact.Denial{Reason: fact.ReasonOutside, Layer: layer}
	}
}

// layerOf reads the type of policy that a text starts with.
func layerOf(text string) fact.Layer {
	starts := func(words string) bool { return strings.HasPrefix(text, words) }
	switch {
	case starts("identity-based"):
		return fact.IdentityLayer
	case starts("permissions boundary"):
		return fact.BoundaryLayer
	case starts("resource-based"), starts("role trust"):
		return fact.ResourceLayer
	case starts("service control"):
		return fact.SCPLayer
	case starts("resource control"):
		return fact.RCPLayer
	default:
		return fact.OtherLayer
	}
}

// principalBefore returns the ARN from a text that ends with "User: ARN ", or else nothing.
func principalBefore(text string) string {
	at := strings.LastIndex(text, "User: arn:")
	if at < 0 {
		return ""
	}
	if arn, rest, _ := strings.Cut(text[at+len("User: "):], " "); rest == "" {
		return arn
	}
	return ""
}

// readResource reads the text after the action. Most services give an ARN there. IAM says "role NAME", and Secrets
// Manager repeats the name that it was asked for; either can only be in the caller's own account.
func (m *Message) readResource(text, caller, region string) {
	match := refusedResource.FindStringSubmatch(text)
	if match == nil {
		return
	}
	iamType := match[2]
	resource := cmp.Or(match[1], strings.TrimRight(match[3], `.,;"')`))
	if strings.HasPrefix(resource, "arn:") || resource == "*" && iamType == "" {
		m.Resource = resource
		return
	}
	service, _, _ := strings.Cut(m.Action, ":")
	m.Resource = arnOfName(service, iamType, resource, caller, region)
	m.ByName = m.Resource != ""
}

// notNames are words that follow IAM's word for a type and are no name: "role path /team/" is a listing, and the
// others start the reason in a message that has lost its name.
var notNames = []string{"path", "because", "with"}

// arnOfName builds the ARN of an IAM resource or a secret in the caller's account. It is empty for anything else.
func arnOfName(service, iamType, name, caller, region string) string {
	home, callerKnown := fact.ParseARN(caller)
	if !callerKnown || slices.Contains(notNames, name) {
		return ""
	}
	arn := fact.ARN{Partition: home.Partition, Service: service, Account: home.Account}
	switch {
	case service == "iam" && iamType != "" && iamName.MatchString(name):
		arn.Resource = strings.ReplaceAll(iamType, " ", "-") + "/" + name
	case service == "secretsmanager" && iamType == "" && region != "" && secretName.MatchString(name):
		arn.Region, arn.Resource = region, "secret:"+name
	default:
		return ""
	}
	return arn.String()
}
