package access

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

// told words some obstacles as "LAYER, but THING in POLICY, add STATEMENT", and marks those that a mend would clear.
func told(obstacles []Obstacle, isMendable bool) string {
	var all []string
	for _, o := range obstacles {
		text := strings.Fields(string(o.Layer))[0]
		if o.Decision == Denied {
			text += " denies"
		}
		if o.IsUnexplained {
			text += " unexplained"
		}
		if o.Miss != nil {
			text += fmt.Sprintf(", but %s in %s", o.Miss.But, o.Miss.Policy)
		}
		if isMendable {
			text += ", add " + strings.ReplaceAll(strings.TrimPrefix(o.Allow.String(), `{"Effect":"Allow",`), `"`, "")
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

func TestTheNearestMissAmongTheCallersPolicies(t *testing.T) {
	const (
		table     = "arn:aws:dynamodb:eu-west-1:" + account + ":table/"
		index     = table + "orders/index/by-day"
		elsewhere = `'StringEquals':{'aws:RequestedRegion':'us-east-1'}`
		here      = `'StringEquals':{'aws:RequestedRegion':'eu-west-1'}`
		send      = "Action:[sqs:SendMessage],Resource:[" + queue + "]"
	)
	for name, c := range map[string]struct {
		action, resource string
		statements       []string
		want             string
	}{
		"a suffix is nearer than a name": {
			"dynamodb:Query", index, []string{allow("dynamodb:*", table+"order/index/by-day"), allow("*", table+"orders")},
			"but Resource in p1, add Action:[dynamodb:Query],Resource:[" + index + "]}",
		},
		"the nearest name": {
			"sqs:SendMessage", queue, []string{allow("sqs:*", queue+"-dead-letters"), allow("sqs:*", queue+"2")},
			"but Resource in p1, add " + send + "}",
		},
		"other actions": {
			"sqs:SendMessage", queue, []string{allow("sqs:List*", "*"), allow("sqs:ReceiveMessage", queue)},
			"but Action in p1, add " + send + "}",
		},
		"two things are no miss": {
			"sqs:SendMessage", queue, []string{when(elsewhere, allow("sqs:*", queue+"2")), allow("s3:*", "*")},
			"add " + send + "}",
		},
		"a guard is not got round": {
			"sqs:SendMessage", queue, []string{allow("sqs:*", queue+"2"), when(elsewhere, allow("sqs:*", "*"))},
			"but aws:RequestedRegion in p1",
		},
		"a condition is kept": {
			"sqs:SendMessage", queue, []string{when(here, allow("sqs:*", queue+"2"))},
			"but Resource in p0, add " + send + ",Condition:{StringEquals:{aws:RequestedRegion:[eu-west-1]}}}",
		},
		"and one that is undecided fails the check": {
			"sqs:SendMessage", queue, []string{fromOffice(allow("sqs:*", queue+"2"))}, "but Resource in p0",
		},
		"a bucket for its objects": {
			"s3:GetObject", object, []string{allow("s3:*", "arn:aws:s3:::data")},
			"but Resource in p0, add Action:[s3:GetObject],Resource:[arn:aws:s3:::data/*]}",
		},
		"a prefix is not widened": {
			"s3:GetObject", object, []string{allow("s3:*", "arn:aws:s3:::data/public/*")},
			"but Resource in p0, add Action:[s3:GetObject],Resource:[" + object + "]}",
		},
		"a name from a log is no pattern": {
			"sqs:SendMessage", queue + "*", []string{allow("sqs:*", queue+"2")}, "but Resource in p0",
		},
	} {
		g := Links{Caller: Identity{Policies: link(t, c.statements...)}}
		got := told(Obstacles(g, Request{Principal: app, Action: c.action, Resource: c.resource}, nil))
		if want := "identity-based, " + c.want; got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestATokenIsTrustedOnlyBesideItsNeighbour(t *testing.T) {
	const missed = "resource-based, but token.example.com:sub in p0"
	for _, c := range []struct {
		trusted, subject string
		isMendable       bool
	}{
		{"system:serviceaccount:shop:web", "system:serviceaccount:shop:api", true},
		{"repo:ours/app:ref:refs/heads/main", "repo:ours/app:environment:prod", true},
		{"repo:ours/app:*", "repo:theirs/app:ref:refs/heads/main", false},
		{"repo:ours/app:main", "repo:ours/*", false},
	} {
		trust := `{'Effect':'Allow','Action':'sts:AssumeRoleWithWebIdentity','Principal':{'Federated':'` + github + `'}}`
		trust = when(`'StringLike':{'token.example.com:sub':'`+c.trusted+`'}`, trust)
		token := fact.Requester{Provider: "token.example.com", Subject: c.subject}
		request := Request{Principal: token, Action: "sts:AssumeRoleWithWebIdentity", Resource: otherRole}
		want := missed
		if c.isMendable {
			want += ", add Principal:{Federated:[" + github + "]},Action:[sts:AssumeRoleWithWebIdentity]," +
				"Condition:{StringEquals:{token.example.com:sub:[" + c.subject + "]}}}"
		}
		if got := told(Obstacles(Links{Target: Resource{Policy: link(t, trust)}}, request, nil)); got != want {
			t.Errorf("%s:\n got %s\nwant %s", c.subject, got, want)
		}
	}
}

func TestEachLinkThatRefusesIsAnObstacle(t *testing.T) {
	const (
		theirs  = "arn:aws:sqs:eu-west-1:" + partner + ":jobs"
		send    = "Action:[sqs:SendMessage],Resource:["
		namesIt = "add Principal:{AWS:[" + appRole + "]},"
	)
	all, none := link(t, allow("*", "*")), Whole()
	forOther := Resource{Policy: link(t, to(otherRole, allow("sqs:*", "*")))}
	implicit := &fact.Denial{Reason: fact.ReasonIdentity}
	scp := &fact.Denial{Reason: fact.ReasonExplicit, Layer: fact.SCPLayer}
	maybeDenied := map[string]Organization{
		account: {SCPs: []Link{link(t, allow("*", "*"), fromOffice(deny("*", "*")))}, Complete: true},
	}
	for name, c := range map[string]struct {
		links    Links
		resource string
		refusal  *fact.Denial
		want     string
	}{
		"an allowed call": {Links{Caller: Identity{Policies: all}}, queue, nil, ""},
		"both sides across accounts": {
			Links{Caller: Identity{Policies: none}, Target: forOther}, theirs, nil,
			"identity-based, add " + send + theirs + "]}; " +
				"resource-based, but Principal in p0, " + namesIt + send + theirs + "]}",
		},
		"one side within an account": {
			Links{Caller: Identity{Policies: none}, Target: forOther}, queue, nil, "identity-based, add " + send + queue + "]}",
		},
		"a boundary": {
			Links{Caller: Identity{Policies: all, Boundary: link(t, allow("s3:*", "*"))}}, queue, nil,
			"permissions, add " + send + queue + "]}",
		},
		"no Allow mends a Deny": {
			Links{Caller: Identity{Policies: none}, Target: Resource{Policy: link(t, to("*", deny("*", "*")))}}, queue, nil,
			"identity-based; resource-based denies",
		},
		"a Deny that may apply fails the check": {
			Links{Caller: Identity{Policies: none}, Organizations: maybeDenied}, queue, nil, "identity-based",
		},
		"unless the error rules it out": {
			Links{Caller: Identity{Policies: none}, Organizations: maybeDenied}, queue, implicit,
			"identity-based, add " + send + queue + "]}",
		},
		"the error settles a Deny": {
			Links{Caller: Identity{Policies: all}, Organizations: maybeDenied}, queue, scp, "service denies",
		},
		"and a condition": {
			Links{Caller: Identity{Policies: link(t, fromOffice(allow("*", "*")))}}, queue, implicit,
			"identity-based, but aws:SourceIp in p0",
		},
		"and outranks the texts": {Links{Caller: Identity{Policies: all}}, queue, scp, "service denies unexplained"},
	} {
		request := Request{Principal: app, Action: "sqs:SendMessage", Resource: c.resource}
		if got := told(Obstacles(c.links, request, c.refusal)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}
