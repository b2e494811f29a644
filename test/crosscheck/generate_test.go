//go:build crosscheck

package crosscheck

import (
	"encoding/json"
	"math/rand/v2"
	"strings"

	"holdfast/internal/core/policy"
)

// trial is one request and all that decides it. Only the simulator sees the context, as a denial's record lacks it.
type trial struct {
	Policies []json.RawMessage `json:"policies"`
	Boundary json.RawMessage   `json:"boundary,omitempty"`
	Action   string            `json:"action"`
	Resource string            `json:"resource"`
	Context  map[string]string `json:"context"`
}

// services holds real actions with resources of their type, since the simulator checks both. KMS and STS are left
// out: there a resource policy has the last word.
var services = []struct{ actions, resources []string }{
	{
		[]string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:GetObjectTagging"},
		[]string{
			"arn:aws:s3:::data/ana/a.txt",
			"arn:aws:s3:::data/bo/a.txt",
			"arn:aws:s3:::data/Ana/x:y",
			"arn:aws:s3:::logs/2026/03/a.gz",
		},
	},
	{
		[]string{"sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteQueue"},
		[]string{
			"arn:aws:sqs:eu-west-1:123456789012:ana",
			"arn:aws:sqs:us-east-1:123456789012:orders",
			"arn:aws:sqs:eu-west-1:123456789012:Orders",
		},
	},
	{
		[]string{"eks:DeleteCluster", "eks:DescribeCluster"},
		[]string{
			"arn:aws:eks:eu-west-1:123456789012:cluster/prod",
			"arn:aws:eks:eu-west-1:123456789012:cluster/prod-2",
		},
	},
	{
		[]string{"lambda:InvokeFunction", "lambda:GetFunction"},
		[]string{
			"arn:aws:lambda:eu-west-1:123456789012:function:ana",
			"arn:aws:lambda:eu-west-1:123456789012:function:report",
		},
	},
	{
		[]string{"iam:GetRole", "iam:DeleteRole"},
		[]string{"arn:aws:iam::123456789012:role/ana", "arn:aws:iam::123456789012:role/teams/ci"},
	},
	{
		[]string{"ec2:DescribeInstances", "ec2:DescribeVpcs"},
		[]string{"*"},
	},
}

var conditions = []string{
	`{"StringEquals":{"aws:RequestedRegion":"eu-west-1"}}`,
	`{"Bool":{"aws:SecureTransport":true}}`,
	`{"StringNotLike":{"aws:username":["a*","c*"]}}`,
	`{"Null":{"aws:SourceVpc":"true"},"StringEqualsIfExists":{"aws:RequestedRegion":["us-east-1"]}}`,
}

type generator struct{ *rand.Rand }

func (g generator) pick(items ...string) string { return items[g.IntN(len(items))] }
func (g generator) oneIn(n int) bool            { return g.IntN(n) == 0 }

func (g generator) trial() trial {
	service := g.IntN(len(services))
	t := trial{
		Action: g.pick(services[service].actions...), Resource: g.pick(services[service].resources...),
		Context: map[string]string{
			"aws:RequestedRegion": g.pick("eu-west-1", "us-east-1"),
			"aws:SecureTransport": g.pick("true", "false"),
			"aws:username":        g.pick("ana", "bo"),
		},
	}
	for range 1 + g.IntN(3) {
		t.Policies = append(t.Policies, g.document(service))
	}
	if g.oneIn(4) {
		t.Boundary = g.document(service)
	}
	return t
}

func (g generator) document(service int) json.RawMessage {
	var statements []string
	for range 1 + g.IntN(3) {
		about := service
		if g.oneIn(5) {
			about = g.IntN(len(services))
		}
		statements = append(statements, g.statement(about))
	}
	return json.RawMessage(`{"Version":"2012-10-17","Statement":` + g.oneOrMany(statements) + `}`)
}

// oneOrMany writes a list of JSON values, and half of the lists of one as the bare value.
func (g generator) oneOrMany(values []string) string {
	if len(values) == 1 && g.oneIn(2) {
		return values[0]
	}
	return "[" + strings.Join(values, ",") + "]"
}

func (g generator) statement(service int) string {
	field := func(name string, from []string, blur func(string) string) string {
		var values []string
		for range 1 + g.IntN(3) {
			values = append(values, `"`+blur(g.pick(from...))+`"`)
		}
		if g.oneIn(6) {
			name = "Not" + name
		}
		return `,"` + name + `":` + g.oneOrMany(values)
	}
	text := `{"Effect":"` + g.pick("Allow", "Allow", "Allow", "Allow", "Allow", "Deny") + `"` +
		field("Action", services[service].actions, g.action) + field("Resource", services[service].resources, g.resource)
	if g.oneIn(8) {
		text += `,"Condition":` + g.pick(conditions...)
	}
	return text + "}"
}

func (g generator) action(action string) string {
	service, name, _ := strings.Cut(action, ":")
	return g.pick(action, action, strings.ToLower(action), strings.ToUpper(action),
		service+":"+g.wildcard(name), service+":"+g.wildcard(name), g.pick(service+":*", "*"))
}

func (g generator) resource(resource string) string {
	parts := strings.SplitN(resource, ":", 6)
	if len(parts) < 6 {
		return g.pick("*", "arn:aws:ec2:*:*:instance/*")
	}
	switch g.IntN(9) {
	case 0:
		return "*"
	case 1:
		parts[5] = strings.ToUpper(parts[5])
	case 2:
		parts[5] = strings.Replace(parts[5], "ana", "${aws:username}", 1)
	case 3:
		parts[1] = g.pick("aws", "*")
		parts[3] = g.pick(parts[3], "*", "eu-*", "us-????-1")
		parts[4] = g.pick(parts[4], "*", "210987654321")
	case 4, 5, 6:
		parts[5] = g.wildcard(parts[5])
	}
	return strings.Join(parts, ":")
}

// wildcard puts * or ? in place of part of a text. Some results no longer match it.
func (g generator) wildcard(text string) string {
	i := g.IntN(len(text))
	j := i + g.IntN(len(text)-i)
	return g.pick("*", text[:i]+"*", "*"+text[i:], text[:i]+"*"+text[j:],
		text[:i]+"?"+text[i+1:], text[:i]+"?"+text[j:])
}

// rights parses the trial's documents as Holdfast does.
func (t *trial) rights() (policy.Rights, error) {
	var rights policy.Rights
	for _, text := range t.Policies {
		document, err := policy.Parse(string(text))
		if err != nil {
			return rights, err
		}
		rights.Policies = append(rights.Policies, policy.Named{Document: document})
	}
	if t.Boundary == nil {
		return rights, nil
	}
	document, err := policy.Parse(string(t.Boundary))
	rights.Boundary = &policy.Named{Document: document}
	return rights, err
}
