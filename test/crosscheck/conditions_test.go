//go:build crosscheck

package crosscheck

import (
	"encoding/json"
	"strings"
)

// The operators, by the type of key that they are for.
const (
	onStrings = "StringEquals StringNotEquals StringEqualsIgnoreCase StringNotEqualsIgnoreCase StringLike StringNotLike"
	onARNs    = "ArnEquals ArnNotEquals ArnLike ArnNotLike StringLike StringNotEquals"
	onNumbers = "NumericEquals NumericNotEquals NumericLessThan NumericLessThanEquals NumericGreaterThan " +
		"NumericGreaterThanEquals"
	onDates = "DateEquals DateNotEquals DateLessThan DateLessThanEquals DateGreaterThan DateGreaterThanEquals"
)

// key is a condition key, with the operators and the values that a policy may test it with.
type key struct {
	name, operators, values string
	isMultivalued           bool
}

var keys = []key{
	{name: "aws:RequestedRegion", operators: onStrings, values: "eu-west-1 us-east-1 EU-WEST-1 eu-*"},
	{name: "aws:username", operators: onStrings, values: "ana bo a* ANA ${aws:PrincipalTag/team}"},
	{name: "aws:PrincipalTag/team", operators: onStrings, values: "ana data d?ta Data ${aws:username}"},
	{name: "aws:PrincipalTag/stage", operators: onStrings, values: "prod *"},
	{name: "aws:PrincipalAccount", operators: onStrings, values: home + " " + away + " ${aws:ResourceAccount}"},
	{name: "aws:ResourceAccount", operators: onStrings, values: home + " " + away + " ${aws:PrincipalAccount}"},
	{name: "aws:PrincipalOrgID", operators: onStrings, values: "o-aaaaaaaaaa o-bbbbbbbbbb ${aws:ResourceOrgID}"},
	{name: "aws:ResourceOrgID", operators: onStrings, values: "o-aaaaaaaaaa o-bbbbbbbbbb"},
	{name: "aws:PrincipalServiceName", operators: onStrings, values: "sns.amazonaws.com *.amazonaws.com"},
	{name: "aws:SourceVpce", operators: onStrings, values: "vpce-1a2b3c4d vpce-9f8e7d6c vpce-*"},
	{
		name: "aws:PrincipalArn", operators: onARNs,
		values: "arn:aws:iam::" + home + ":role/app arn:aws:iam::*:role/teams/* arn:aws:iam::*:user/* arn:aws:iam::*:*/app",
	},
	{
		name: "aws:SourceArn", operators: onARNs,
		values: "arn:aws:sns:eu-west-1:" + home + ":alerts arn:aws:sns:*:" + away + ":* arn:aws:sns:*:*:b arn:*:*:*:*:a*",
	},
	{name: "aws:SecureTransport", operators: "Bool", values: "true false"},
	{name: "aws:PrincipalIsAWSService", operators: "Bool", values: "true false"},
	{name: "aws:MultiFactorAuthPresent", operators: "Bool", values: "true false"},
	{name: "aws:MultiFactorAuthAge", operators: onNumbers, values: "60 3600 5000"},
	{name: "aws:CurrentTime", operators: onDates, values: "2026-03-02T09:00:00Z 2026-05-01T00:00:00Z 2026-07-01"},
	{
		name: "aws:SourceIp", operators: "IpAddress NotIpAddress",
		values: "192.0.2.0/24 198.51.100.20/32 192.0.2.7 2001:db8::/32 0.0.0.0/0",
	},
	{
		name: "aws:CalledVia", operators: onStrings, isMultivalued: true,
		values: "athena.amazonaws.com dynamodb.amazonaws.com *.amazonaws.com",
	},
}

// claims are the keys of a token.
var claims = []key{
	{name: issuer + ":sub", operators: onStrings, values: "eu-west-1:ana eu-west-1:* *:b?"},
	{name: issuer + ":aud", operators: onStrings, values: "eu-west-1:pool other"},
}

// condition writes a Condition of one or two tests for one statement in some number, and otherwise nothing.
func (g generator) condition(oneIn int) string {
	if !g.oneIn(oneIn) {
		return ""
	}
	tests := map[string]map[string]json.RawMessage{}
	for range 1 + g.IntN(2) {
		from := keys
		if g.t.caller.Provider != "" && g.oneIn(2) {
			from = claims
		}
		k := from[g.IntN(len(from))]
		operator, values := g.test(k)
		if tests[operator] == nil {
			tests[operator] = map[string]json.RawMessage{}
		}
		tests[operator][g.pick(k.name, k.name, strings.ToLower(k.name))] = json.RawMessage(values)
	}
	text, _ := json.Marshal(tests)
	return `,"Condition":` + string(text)
}

func (g generator) test(k key) (operator, values string) {
	if g.oneIn(10) {
		return "Null", g.pick(`"true"`, `"false"`, "true")
	}
	operator = g.pick(strings.Fields(k.operators)...)
	if k.isMultivalued {
		operator = g.pick("ForAnyValue:", "ForAllValues:") + operator
	}
	if g.oneIn(5) {
		operator += "IfExists"
	}
	return operator, g.values(func() string { return g.pick(strings.Fields(k.values)...) })
}
