package cloudtrail

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// DenialCodes lists the error codes with which services refuse a call for want of permission.
func DenialCodes() []string {
	return []string{"AccessDenied", "AccessDeniedException", "AuthorizationError", "Client.UnauthorizedOperation", "UnauthorizedOperation"}
}

// IsDenialCode reports whether an error code is one of DenialCodes.
func IsDenialCode(code string) bool { return code != "" && slices.Contains(DenialCodes(), code) }

// serviceIdentities are the identity types that are not a holder in the account. Log delivery is denied in bulk.
func serviceIdentities() []string { return []string{"AWSService", "AWSAccount"} }

// Message is what the text of a denial says. Any part can be empty.
type Message struct {
	Principal string
	fact.Denial
}

var (
	refusal = regexp.MustCompile(`^:? ([\w-]+:\w+)(?: on resource:? (?:"([^"]*)"|(\S+)))?`)
	blame   = regexp.MustCompile(`^[\w -]+? allows`)
)

// ParseMessage reads an AccessDenied message, as a record holds it or as a person pastes it.
func ParseMessage(text string) Message {
	var m Message
	text = strings.Join(strings.Fields(strings.ReplaceAll(text, `\"`, `"`)), " ")
	// The phrases are found first, since searching a whole message with a pattern is many times slower.
	const verdict = "is not authorized to perform"
	for rest, found := text, true; found && m.Action == ""; {
		var before string
		if before, rest, found = strings.Cut(rest, verdict); found {
			m.readRefusal(before, rest)
		}
	}
	switch _, policy, _ := strings.Cut(text, "because no "); {
	case strings.Contains(text, "explicit deny"):
		m.Reason = fact.ReasonExplicit
	case !blame.MatchString(policy):
	case strings.HasPrefix(policy, "identity-based"):
		m.Reason = fact.ReasonIdentity
	case strings.HasPrefix(policy, "permissions boundary"):
		m.Reason = fact.ReasonBoundary
	default:
		m.Reason = fact.ReasonOutside
	}
	return m
}

// readRefusal reads the text on each side of "is not authorized to perform".
func (m *Message) readRefusal(before, after string) {
	parts := refusal.FindStringSubmatch(after)
	if parts == nil {
		return
	}
	m.Action = parts[1]
	// IAM itself says "role web", which is no ARN.
	if resource := cmp.Or(parts[2], strings.TrimRight(parts[3], `.,;"')`)); resource == "*" || strings.HasPrefix(resource, "arn:") {
		m.Resource = resource
	}
	if at := strings.LastIndex(before, "User: arn:"); at >= 0 {
		if caller, rest, _ := strings.Cut(before[at+len("User: "):], " "); rest == "" {
			m.Principal = caller
		}
	}
}

// denial reads a refused call by a role or user of the record's own account.
func (r *Record) denial() *fact.Fact {
	if !IsDenialCode(r.ErrorCode) || slices.Contains(serviceIdentities(), r.UserIdentity.Type) || r.isDryRun() {
		return nil
	}
	text := r.ErrorMessage
	if text == "" {
		text = r.response().Message
	}
	m := ParseMessage(text)
	caller := cmp.Or(r.UserIdentity.ARN, r.UserIdentity.SessionContext.SessionIssuer.ARN, m.Principal)
	holder, isHolder := fact.HolderOfARN(caller)
	if arn, _ := fact.ParseARN(caller); !isHolder || arn.Account != r.Account() {
		return nil
	}
	f := &fact.Fact{Op: fact.OpDeny, Holder: holder, Denial: &fact.Denial{
		Action: strings.Clone(cmp.Or(m.Action, r.action())), Resource: strings.Clone(m.Resource), Reason: m.Reason,
	}}
	if r.EventSource == SourceEKS && r.EventName == "DeleteCluster" {
		p, _ := r.parameters()
		_, named, _ := strings.Cut(m.Resource, ":cluster/")
		if name := cmp.Or(p.Name, p.ClusterName, named); name != "" {
			f.Cluster = fact.Cluster{Region: r.AWSRegion, Name: name}
			f.Denial.Resource = cmp.Or(f.Denial.Resource, f.Cluster.ARN(r.Account()))
		}
	}
	return f
}

func (r *Record) isDryRun() bool {
	var p struct{ DryRun bool }
	return strings.Contains(string(r.RequestParameters), "ryRun") && json.Unmarshal(r.RequestParameters, &p) == nil && p.DryRun
}

// apiVersion matches the suffix in names such as CreateFunction20150331v2.
var apiVersion = regexp.MustCompile(`20\d\d_?\d\d_?\d\d(v\d)?$`)

// action guesses the IAM action from the call, for a message that does not give it.
func (r *Record) action() string {
	service := strings.TrimSuffix(r.EventSource, ".amazonaws.com")
	service = cmp.Or(map[string]string{"monitoring": "cloudwatch", "tagging": "tag", "email": "ses"}[service], service)
	return service + ":" + apiVersion.ReplaceAllString(r.EventName, "")
}
