//go:build truth

package truth

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"holdfast/test/emulator/moto"
)

// statement is one statement of a policy of any kind.
type statement struct {
	Effect      string
	Principal   map[string][]string            `json:",omitempty"`
	Action      []string                       `json:",omitempty"`
	NotAction   []string                       `json:",omitempty"`
	Resource    []string                       `json:",omitempty"`
	NotResource []string                       `json:",omitempty"`
	Condition   map[string]map[string][]string `json:",omitempty"`
}

// text is a policy. An edit changes it in place.
type text struct{ Statement []statement }

func textOf(statements ...statement) *text { return &text{statements} }

func (t *text) document() json.RawMessage {
	return encode(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", t.Statement})
}

func (t *text) code() string { return "jsonencode(" + string(t.document()) + ")" }

// member is a role, a user or a group. It has managed policies and groups by their names.
type member struct {
	kind, name, path string
	inline           map[string]*text
	attached, groups []string
	boundary         string
	trust            *text
}

func (m *member) arn() string { return iamPrefix + m.kind + "/" + m.name }

// team is some principals with their policies, and a topic or a queue. Its names all end with its id, so that many
// teams share an apply without touching each other.
type team struct {
	*rand.Rand
	id       string
	members  []*member
	policies map[string]*text
	// service is sns or sqs, and channel is the policy of the team's topic or queue.
	service string
	channel *text
	// edits names what was done to it between the two applies.
	edits []string
}

const (
	iamPrefix      = "arn:aws:iam::" + moto.Account + ":"
	partnerAccount = "210987654321"
	events         = "events.amazonaws.com"
	office, away   = "10.0.0.1", "192.0.2.1"
)

func (t *team) partner() string    { return "arn:aws:iam::" + partnerAccount + ":role/partner" + t.id }
func (t *team) channelARN() string { return regionalARN(t.service, "c"+t.id) }
func (t *team) bucket() string     { return "arn:aws:s3:::b" + t.id }
func (t *team) table(n int) string { return regionalARN("dynamodb", fmt.Sprint("table/t", n, t.id)) }

func regionalARN(service, resource string) string {
	return "arn:aws:" + service + ":" + moto.Region + ":" + moto.Account + ":" + resource
}

// The actions that policies name, and that requests are made for.
var actionsOf = map[string][]string{
	"s3":       {"s3:GetObject", "s3:GetObjectTagging", "s3:PutObject", "s3:DeleteObject"},
	"dynamodb": {"dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query"},
	"sns":      {"sns:Publish", "sns:Subscribe", "sns:GetTopicAttributes"},
	"sqs":      {"sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteMessage"},
	"sts":      {"sts:AssumeRole"},
}

func oneOf[T any](t *team, choices ...T) T { return choices[t.IntN(len(choices))] }

// someOf picks at least one.
func someOf[T any](t *team, choices ...T) []T {
	var picked []T
	for _, i := range t.Perm(len(choices))[:1+t.IntN(len(choices))] {
		picked = append(picked, choices[i])
	}
	return picked
}

// newTeam has two roles that share a policy, and a user in a group. Another role may assume the first.
func newTeam(seed uint64, index int) *team {
	t := &team{Rand: rand.New(rand.NewPCG(seed, uint64(index))), id: fmt.Sprintf("s%dn%dx", seed, index)}
	t.service = oneOf(t, "sns", "sns", "sqs")
	shared := "shared" + t.id
	t.policies = map[string]*text{shared: t.allowing(1 + t.IntN(2))}
	first, second, user, group := t.add("role", "a"), t.add("role", "b"), t.add("user", "u"), t.add("group", "g")
	for _, m := range t.members {
		m.inline["main"] = t.allowing(1 + t.IntN(3))
	}
	first.attached, second.attached, user.groups = []string{shared}, []string{shared}, []string{group.name}
	if t.IntN(2) == 0 {
		group.attached = []string{shared}
	}
	// Only its own partner may assume a role, so one team's new role is never another's under a new name.
	first.trust = textOf(t.admitting("sts", t.partner()), t.admitting("sts", t.outsiders(second, user)...))
	second.trust = textOf(t.admitting("sts", t.partner()))
	t.channel = textOf(t.admitting(t.service, t.partner()), t.admitting(t.service, t.outsiders(first, second, user)...))
	if t.IntN(5) == 0 {
		addDeny(t)
	}
	if t.IntN(5) == 0 {
		setBoundary(t)
	}
	return t
}

func (t *team) add(kind, name string) *member {
	m := &member{kind: kind, name: name + t.id, path: "/", inline: map[string]*text{}}
	t.members = append(t.members, m)
	return m
}

// outsiders picks whom a trust or resource policy lets in.
func (t *team) outsiders(members ...*member) []string {
	all := []string{events, iamPrefix + "root", "arn:aws:iam::" + partnerAccount + ":root"}
	for _, m := range members {
		all = append(all, m.arn())
	}
	return slices.Compact([]string{oneOf(t, all...), oneOf(t, all[3:]...)})
}

func (t *team) admitting(service string, principals ...string) statement {
	s := statement{Effect: "Allow", Principal: map[string][]string{}, Action: someOf(t, actionsOf[service]...)}
	for _, principal := range principals {
		kind := "AWS"
		if principal == events {
			kind = "Service"
		}
		s.Principal[kind] = append(s.Principal[kind], principal)
	}
	if service != "sts" {
		s.Resource = []string{t.channelARN()}
	}
	return s
}

func (t *team) allowing(statements int) *text {
	p := &text{}
	for range statements {
		p.Statement = append(p.Statement, t.statement("Allow"))
	}
	return p
}

func (t *team) statement(effect string) statement {
	service := oneOf(t, "s3", "s3", "dynamodb", "dynamodb", t.service, t.service, "sts")
	s := statement{Effect: effect, Action: someOf(t, actionsOf[service]...)}
	switch service {
	case "s3":
		s.Resource = someOf(t, t.bucket()+"/in/*", t.bucket()+oneOf(t, "/out/*", "/*"))
		if t.IntN(5) == 0 {
			s.Action = []string{"s3:Get*"}
		}
	case "dynamodb":
		s.Resource = someOf(t, t.table(1), t.table(2))
	case "sts":
		s.Resource = []string{iamPrefix + "role/a" + t.id}
	default:
		s.Resource = []string{t.channelARN()}
	}
	switch t.IntN(14) {
	case 0, 1:
		s.Action = []string{service + ":*"}
	case 2:
		s.Resource = []string{"*"}
	case 3:
		s.Condition = t.condition()
	case 4:
		if service == "s3" {
			s.Resource, s.NotResource = nil, s.Resource
		}
	case 5:
		if service == "dynamodb" {
			s.Action, s.NotAction = nil, s.Action
		}
	}
	return s
}

func (t *team) condition() map[string]map[string][]string {
	if t.IntN(2) == 0 {
		return map[string]map[string][]string{oneOf(t, "IpAddress", "NotIpAddress"): {"aws:SourceIp": {office + "/32"}}}
	}
	return map[string]map[string][]string{oneOf(t, "StringEquals", "StringNotEquals"): {"aws:SourceVpce": {"vpce-1"}}}
}

// code is the team's configuration as it now stands. Its topic or queue is made outside the stack.
func (t *team) code() string {
	var code strings.Builder
	resource := func(kind, label string, lines ...string) {
		fmt.Fprintf(&code, "resource %q %q {\n%s\n}\n", kind, label, strings.Join(lines, "\n"))
	}
	for _, name := range slices.Sorted(maps.Keys(t.policies)) {
		resource("aws_iam_policy", name, "name = "+quote(name), "policy = "+t.policies[name].code())
	}
	for _, m := range t.members {
		kind := "aws_iam_" + m.kind
		holder := m.kind + " = " + kind + "." + m.name + ".name"
		resource(kind, m.name, append(m.arguments(), t.after(m.trust, m))...)
		for _, name := range slices.Sorted(maps.Keys(m.inline)) {
			resource(kind+"_policy", m.name+"_"+name, holder, "name = "+quote(name), "policy = "+m.inline[name].code())
		}
		for _, name := range m.attached {
			resource(kind+"_policy_attachment", m.name+"_"+name, holder, "policy_arn = aws_iam_policy."+name+".arn")
		}
		for _, name := range m.groups {
			resource("aws_iam_user_group_membership", m.name+"_"+name, holder, "groups = [aws_iam_group."+name+".name]")
		}
	}
	switch {
	case t.channel == nil:
	case t.service == "sns":
		resource("aws_sns_topic_policy", "c"+t.id, "arn = "+quote(t.channelARN()), "policy = "+t.channel.code(),
			t.after(t.channel, nil))
	default:
		resource("aws_sqs_queue_policy", "c"+t.id, "queue_url = "+quote(t.queueURL()), "policy = "+t.channel.code(),
			t.after(t.channel, nil))
	}
	return code.String()
}

// after has a policy, which may be nil, written after the principals that it names are created. AWS rejects it before
// that, and the emulator does not.
func (t *team) after(p *text, own *member) string {
	var named []string
	for _, m := range t.members {
		if p != nil && m != own && strings.Contains(p.code(), quote(m.arn())) {
			named = append(named, "aws_iam_"+m.kind+"."+m.name)
		}
	}
	return "depends_on = [" + strings.Join(named, ", ") + "]"
}

// queueURL only names the queue. The provider sends every call to its endpoint.
func (t *team) queueURL() string { return "http://127.0.0.1/" + moto.Account + "/c" + t.id }

func (m *member) arguments() []string {
	lines := []string{"name = " + quote(m.name), "path = " + quote(m.path)}
	if m.kind == "role" {
		lines = append(lines, "assume_role_policy = "+m.trust.code(), "force_detach_policies = true")
	}
	if m.boundary != "" {
		lines = append(lines, "permissions_boundary = aws_iam_policy."+m.boundary+".arn")
	}
	return lines
}
