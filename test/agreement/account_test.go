package agreement

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"holdfast/internal/core/policy"
)

const (
	home, away = "123456789012", "444455556666"
	region     = "eu-west-1"
	iam        = "arn:aws:iam::" + home + ":"

	appARN     = iam + "role/app"
	partnerARN = "arn:aws:iam::" + away + ":role/partner"
	deployARN  = iam + "role/deploy"
	bucketARN  = "arn:aws:s3:::data"
	queueARN   = "arn:aws:sqs:" + region + ":" + home + ":jobs"
	queueURL   = "https://sqs." + region + ".amazonaws.com/" + home + "/jobs"
	keyID      = "1234abcd-12ab-34cd-56ef-1234567890ab"
	keyARN     = "arn:aws:kms:" + region + ":" + home + ":key/" + keyID
)

// account maps each setting to its value, which is empty for something that is not there.
type account map[setting]string

// setting is one thing that a change can alter.
type setting struct{ kind, name string }

// The kinds of setting. The first four are role/app's, and the trust policy is role/deploy's. An attachment's and the
// boundary's value is a managed policy's name, and any other's is a text.
const (
	managed, attachment, inline, boundary = "managed policy", "attachment", "inline policy", "boundary"
	trust, bucket, queue, key             = "trust policy", "bucket policy", "queue policy", "key policy"
)

// settings is in an order in which they can be written.
var settings = []setting{
	{managed, "one"}, {managed, "two"}, {managed, "wide"}, {managed, "narrow"},
	{attachment, "one"}, {attachment, "two"}, {inline, "a"}, {inline, "b"}, {kind: boundary},
	{kind: trust}, {kind: bucket}, {kind: queue}, {kind: key},
}

// generator draws from so few patterns that they often overlap.
type generator struct{ *rand.Rand }

func (g generator) pick(items ...string) string { return items[g.IntN(len(items))] }
func (g generator) oneIn(n int) bool            { return g.IntN(n) == 0 }

func (g generator) account() account {
	a := account{}
	for _, s := range settings {
		a[s] = g.value(s)
	}
	return a
}

// change alters one to three settings. A text is written anew, or gains or loses one statement.
func (g generator) change(before account) account {
	after := maps.Clone(before)
	for range 1 + g.IntN(3) {
		s := settings[g.IntN(len(settings))]
		old := policy.Read(after[s])
		switch {
		case old == nil || g.oneIn(3):
			after[s] = g.value(s)
		case len(old.Statements) > 1 && g.oneIn(2):
			i := g.IntN(len(old.Statements))
			after[s] = textOf(slices.Delete(slices.Clone(old.Statements), i, i+1))
		default:
			after[s] = textOf(old.With([]policy.Statement{g.statement(s, 2)}))
		}
	}
	return after
}

func (g generator) value(s setting) string {
	mayBeAbsent := s.kind == inline || s.kind == bucket || s.kind == queue
	switch {
	case s.kind == attachment:
		return g.pick(s.name, s.name, "")
	case s.kind == boundary:
		return g.pick("wide", "narrow", "", "")
	case mayBeAbsent && g.oneIn(3):
		return ""
	}
	var statements []policy.Statement
	if s.name == "wide" {
		statements = append(statements, policy.Allow([]string{"*"}, []string{"*"}))
	}
	for range 1 + g.IntN(3) {
		statements = append(statements, g.statement(s, 10))
	}
	return textOf(statements)
}

func textOf(statements []policy.Statement) string {
	return encode(object{"Version": "2012-10-17", "Statement": statements})
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// patterns has the actions and the resources that a statement about each kind of resource may list.
var patterns = map[string]struct{ actions, resources string }{
	bucket: {
		"s3:GetObject s3:PutObject s3:Get* s3:*Object s3:*",
		bucketARN + "/* " + bucketARN + "/in/* " + bucketARN + "/*.txt " + bucketARN + "/in/a.txt",
	},
	queue: {"sqs:SendMessage sqs:ReceiveMessage sqs:*Message sqs:*", queueARN + " arn:aws:sqs:*:" + home + ":j*"},
	key:   {"kms:Decrypt kms:GenerateDataKey kms:*", "* " + keyARN},
	trust: {"sts:AssumeRole sts:*", deployARN + " " + iam + "role/*"},
}

// statement makes one for a setting. One in some number is a Deny.
func (g generator) statement(of setting, denyOneIn int) policy.Statement {
	from, isResources := patterns[of.kind]
	if !isResources {
		from = patterns[g.pick(bucket, bucket, queue, key, trust)]
		from.actions, from.resources = from.actions+" *", from.resources+" *"
	}
	some := func(list string) policy.List {
		return slices.Compact(policy.List{g.pick(strings.Fields(list)...), g.pick(strings.Fields(list)...)})
	}
	s := policy.Allow(some(from.actions), some(from.resources))
	if g.oneIn(denyOneIn) {
		s.Effect = "Deny"
	}
	if g.oneIn(10) {
		s.Action, s.NotAction = nil, s.Action
	}
	if g.oneIn(10) {
		s.Resource, s.NotResource = nil, s.Resource
	}
	if of.kind == trust {
		s.Resource, s.NotResource = nil, nil
	}
	if isResources {
		s.Principal = policy.Principal{"AWS": some(strings.Join([]string{appARN, partnerARN, home, away, "*"}, " "))}
	}
	if g.oneIn(6) {
		s.Condition = g.condition()
	}
	return s
}

// condition tests the caller, which all three can work out, or its address, which none is told.
func (g generator) condition() policy.Condition {
	switch g.IntN(3) {
	case 0:
		return policy.Condition{g.pick("ArnEquals", "ArnNotEquals"): {"aws:PrincipalArn": {g.pick(appARN, partnerARN)}}}
	case 1:
		return policy.Condition{"StringEquals": {"aws:PrincipalAccount": {g.pick(home, away)}}}
	default:
		return policy.Condition{g.pick("IpAddress", "NotIpAddress"): {"aws:SourceIp": {"192.0.2.0/24"}}}
	}
}
