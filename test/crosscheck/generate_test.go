//go:build crosscheck

package crosscheck

import (
	"cmp"
	"math/rand/v2"
	"strings"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/test/crosscheck/simulator"
)

// This file makes up requests. policies_test.go makes up the policies that decide them.

const (
	home, away = "123456789012", "210987654321"
	// issuer is one of the two whose claims the simulator keeps in a request's context.
	issuer = "cognito-identity.amazonaws.com"
)

// service holds real actions with resources of their type, since the simulator checks both. In a resource, # stands for
// its account.
type service struct {
	actions, resources []string
	// hasPolicy means that its resources can have policies, and needsPolicy that each does.
	hasPolicy, needsPolicy bool
	// hasRCPs means that an RCP may list its actions.
	hasRCPs bool
}

var services = []service{
	{
		actions: []string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:GetObjectTagging"},
		resources: []string{
			"arn:aws:s3:::data/ana/a.txt", "arn:aws:s3:::data/bo/a.txt", "arn:aws:s3:::data/Ana/x:y",
			"arn:aws:s3:::logs/2026/03/a.gz",
		},
		hasPolicy: true, hasRCPs: true,
	},
	{
		actions: []string{"sqs:SendMessage", "sqs:ReceiveMessage", "sqs:DeleteQueue"},
		resources: []string{
			"arn:aws:sqs:eu-west-1:#:ana", "arn:aws:sqs:us-east-1:#:orders", "arn:aws:sqs:eu-west-1:#:Orders",
		},
		hasPolicy: true, hasRCPs: true,
	},
	{
		actions:   []string{"lambda:InvokeFunction", "lambda:GetFunction"},
		resources: []string{"arn:aws:lambda:eu-west-1:#:function:ana", "arn:aws:lambda:eu-west-1:#:function:report"},
		hasPolicy: true,
	},
	{
		actions: []string{"secretsmanager:GetSecretValue", "secretsmanager:DescribeSecret"},
		resources: []string{
			"arn:aws:secretsmanager:eu-west-1:#:secret:ana/db-AbCd12", "arn:aws:secretsmanager:us-east-1:#:secret:api-Zz99Yy",
		},
		hasPolicy: true, hasRCPs: true,
	},
	{
		actions: []string{"kms:Decrypt", "kms:GenerateDataKey", "kms:DescribeKey"},
		resources: []string{
			"arn:aws:kms:eu-west-1:#:key/1234abcd-12ab-34cd-56ef-1234567890ab",
			"arn:aws:kms:us-east-1:#:key/0987dcba-09fe-87dc-65ba-ab0987654321",
		},
		hasPolicy: true, needsPolicy: true, hasRCPs: true,
	},
	{
		actions:   []string{"sts:AssumeRole", "sts:TagSession", assumeWithToken},
		resources: []string{"arn:aws:iam::#:role/deploy", "arn:aws:iam::#:role/teams/ana"},
		hasPolicy: true, needsPolicy: true, hasRCPs: true,
	},
	{
		actions:   []string{"eks:DeleteCluster", "eks:DescribeCluster"},
		resources: []string{"arn:aws:eks:eu-west-1:#:cluster/prod", "arn:aws:eks:eu-west-1:#:cluster/prod-2"},
	},
	{
		actions:   []string{"iam:GetRole", "iam:DeleteRole"},
		resources: []string{"arn:aws:iam::#:role/ana", "arn:aws:iam::#:role/teams/ci"},
	},
	{actions: []string{"ec2:DescribeInstances", "ec2:DescribeVpcs"}, resources: []string{"*"}},
}

const assumeWithToken = "sts:AssumeRoleWithWebIdentity"

// generator makes one trial, which is about one service.
type generator struct {
	*rand.Rand
	service service
	t       *trial
}

func (g generator) pick(items ...string) string { return items[g.IntN(len(items))] }
func (g generator) oneIn(n int) bool            { return g.IntN(n) == 0 }

func newTrial(random *rand.Rand) *trial {
	g := generator{random, services[random.IntN(len(services))], &trial{Trial: simulator.Trial{Owner: home}}}
	t := g.t
	t.Action = g.pick(g.service.actions...)
	if g.service.hasPolicy && g.oneIn(3) {
		t.Owner = away
	}
	t.Resource = g.ownResource(g.service)
	t.caller = g.caller()
	t.Principal = cmp.Or(t.caller.Provider, t.caller.Service, t.caller.arn)
	if t.caller.session != "" {
		t.Principal = sessionARN(home, "app", t.caller.session)
	}
	g.addContext()
	g.addPolicies()
	return t
}

func (g generator) ownResource(s service) string {
	return strings.Replace(g.pick(s.resources...), "#", g.t.Owner, 1)
}

func iamARN(account, resource string) string { return "arn:aws:iam::" + account + ":" + resource }

func sessionARN(account, role, session string) string {
	return "arn:aws:sts::" + account + ":assumed-role/" + role + "/" + session
}

func (g generator) caller() caller {
	switch {
	case g.t.Action == assumeWithToken:
		return caller{Requester: fact.Requester{
			Provider: issuer, Audience: "eu-west-1:pool", Subject: g.pick("eu-west-1:ana", "us-east-1:bo"),
		}}
	case g.service.hasPolicy && g.oneIn(10):
		return caller{Requester: fact.Requester{Service: g.pick("sns.amazonaws.com", "events.amazonaws.com")}}
	}
	c := caller{account: home, tags: map[string]string{"team": g.pick("ana", "data")}}
	if g.oneIn(3) {
		c.arn = iamARN(home, g.pick("user/ana", "user/staff/bo"))
	} else {
		c.arn, c.session = iamARN(home, g.pick("role/app", "role/teams/app")), g.pick("one", "two")
	}
	c.ARN = fact.PlainARN(c.arn)
	return c
}

// addContext gives the request the keys that AWS would.
func (g generator) addContext() {
	t, c := g.t, g.t.caller
	t.Context, t.given = map[string][]string{}, access.Context{}
	// Holdfast has to work these out from the request and the graph.
	derived := func(key, value string) {
		if value != "" {
			t.Context[key] = []string{value}
		}
	}
	// It is told these, as by a record or by `why --context`. With no values, the key is absent.
	given := func(key, values string) {
		t.given[strings.ToLower(key)] = strings.Fields(values)
		if values != "" {
			t.Context[key] = strings.Fields(values)
		}
	}
	derived("aws:PrincipalArn", c.arn)
	derived("aws:PrincipalAccount", c.account)
	derived("aws:PrincipalOrgID", organizations[c.account])
	derived("aws:PrincipalTag/team", c.tags["team"])
	derived("aws:PrincipalServiceName", c.Service)
	derived("aws:ResourceAccount", t.Owner)
	derived("aws:ResourceOrgID", organizations[t.Owner])
	derived(issuer+":sub", c.Subject)
	derived(issuer+":aud", c.Audience)
	if holder, _ := fact.HolderOfARN(c.arn); holder.Kind() == fact.User {
		derived("aws:username", holder.Name())
	}
	if c.Provider == "" { // only a signed request has this key
		derived("aws:PrincipalIsAWSService", map[bool]string{true: "true", false: "false"}[c.Service != ""])
	}
	if arn, _ := fact.ParseARN(t.Resource); arn.Region != "" {
		derived("aws:RequestedRegion", arn.Region)
	} else {
		given("aws:RequestedRegion", g.pick("eu-west-1", "us-east-1"))
	}
	given("aws:SecureTransport", g.pick("true", "true", "false"))
	given("aws:SourceIp", g.pick("192.0.2.7", "198.51.100.20", "2001:db8::1", ""))
	given("aws:SourceVpce", g.pick("vpce-1a2b3c4d", "vpce-9f8e7d6c", "", ""))
	given("aws:MultiFactorAuthPresent", g.pick("true", "false", ""))
	given("aws:MultiFactorAuthAge", g.pick("60", "3600", "7200", ""))
	given("aws:CurrentTime", g.pick("2026-03-02T09:00:00Z", "2026-07-01T00:00:00Z"))
	given("aws:CalledVia", g.pick("athena.amazonaws.com", "athena.amazonaws.com dynamodb.amazonaws.com", "", ""))
	given("aws:SourceArn", g.pick("arn:aws:sns:eu-west-1:"+home+":alerts", "arn:aws:sns:us-east-1:"+away+":a:b", ""))
	given("aws:PrincipalTag/stage", "")
}
