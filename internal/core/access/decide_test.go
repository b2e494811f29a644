package access

import (
	"slices"
	"testing"

	"holdfast/internal/core/fact"
)

func TestIdentityPoliciesAndTheBoundary(t *testing.T) {
	everything := allow("*", "*")
	const (
		notAction   = `{'Effect':'Allow','NotAction':['iam:*','s3:*'],'Resource':'*'}`
		notResource = `{'Effect':'Allow','Action':'*','NotResource':'arn:aws:s3:::logs/*'}`
		accessPoint = "arn:aws:s3:r:1:accesspoint/x"
	)
	denyOne := deny("s3:GetObjec?", "arn:aws:s3:::*/a.txt")
	for name, c := range map[string]struct {
		policies []string
		boundary string
		resource string
		want     Decision
	}{
		"no policy":                  {nil, "", object, NotAllowed},
		"actions ignore case":        {[]string{allow("S3:get*", object)}, "", object, Allowed},
		"resources do not":           {[]string{allow("s3:*", "arn:aws:s3:::DATA/*")}, "", object, NotAllowed},
		"another policy denies":      {[]string{everything, denyOne}, "", object, Denied},
		"NotAction leaves it out":    {[]string{notAction}, "", object, NotAllowed},
		"NotResource takes it in":    {[]string{notResource}, "", object, Allowed},
		"an ARN that stops early":    {[]string{allow("*", "arn:aws:s3:*")}, "", object, Allowed},
		"a wildcard in the type":     {[]string{allow("*", "arn:aws:s3:r:1:access*/x")}, "", accessPoint, Unknown},
		"outside the boundary":       {[]string{everything}, allow("sqs:*", "*"), object, NotAllowed},
		"a boundary gives nothing":   {nil, everything, object, NotAllowed},
		"inside the boundary":        {[]string{everything}, allow("s3:*", "*"), object, Allowed},
		"a conditional allow":        {[]string{fromOffice(everything)}, "", object, Unknown},
		"beside a plain one":         {[]string{fromOffice(everything), everything}, "", object, Allowed},
		"a conditional deny":         {[]string{everything, fromOffice(deny("*", "*"))}, "", object, Unknown},
		"a variable that may fit":    {[]string{allow("*", "arn:aws:s3:::data/${aws:userid}")}, "", object, Unknown},
		"a variable that cannot":     {[]string{allow("*", "arn:aws:s3:::logs/${aws:userid}/*")}, "", object, NotAllowed},
		"no resource is named":       {[]string{allow("*", object)}, "", "", Unknown},
		"none is named, and * holds": {[]string{everything}, "", "", Allowed},
	} {
		caller := Identity{Policies: link(t, c.policies...), Boundary: link(t)}
		if c.boundary != "" {
			caller.Boundary = link(t, c.boundary)
		}
		request := Request{Principal: app, Action: "s3:GetObject", Resource: c.resource}
		if got := Decide(Links{Caller: caller}, request).Decision; got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestWhomATrustPolicyLetsIn(t *testing.T) {
	role := app
	token := fact.Requester{Provider: github, Subject: "repo:a/b:main", Audience: "sts"}
	const issuer = `{"Federated":"` + github + `"}`
	for _, c := range []struct {
		principal, condition string
		caller               fact.Requester
		want                 Decision
	}{
		{`"*"`, "", role, Allowed},
		{`{"AWS":"123456789012"}`, "", role, Allowed},
		{`{"AWS":"arn:aws:iam::444455556666:root"}`, "", role, NotAllowed},
		{`{"AWS":"arn:aws:iam::123456789012:role/team/APP"}`, "", role, Allowed},
		{`{"AWS":"arn:aws:sts::123456789012:assumed-role/app/one"}`, "", role, Unknown},
		{`{"AWS":"AROAEXAMPLE"}`, "", role, NotAllowed},
		{`{"Service":"ec2.amazonaws.com"}`, "", role, NotAllowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/a*"}`, role, Allowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/b*"}`, role, NotAllowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/team/*"}`, role, Unknown},
		{`"*"`, `"StringEquals":{"sts:ExternalId":"x"}`, role, Unknown},
		{issuer, "", role, NotAllowed},
		{issuer, `"StringLike":{"token.example.com:sub":"repo:a/*"}`, token, Allowed},
		{issuer, `"StringEquals":{"token.example.com:sub":"repo:a/*"}`, token, NotAllowed},
		{issuer, `"StringNotLike":{"token.example.com:sub":"repo:a/*"}`, token, NotAllowed},
		{issuer, `"ForAnyValue:StringEquals":{"token.example.com:aud":["x","sts"]}`, token, Allowed},
		{issuer, `"StringEquals":{"token.example.com:aud":"x"}`, token, NotAllowed},
		{`{"Federated":"accounts.example.org"}`, "", token, NotAllowed},
	} {
		trust := `{"Effect":"Allow","Action":"sts:*","Principal":` + c.principal + `,"Condition":{` + c.condition + `}}`
		g := Links{Caller: Identity{Policies: link(t, allow("*", "*"))}, Target: Resource{Policy: link(t, trust)}}
		got := Decide(g, Request{Principal: c.caller, Action: "sts:AssumeRole", Resource: otherRole})
		if got.Decision != c.want {
			t.Errorf("%s if {%s} for %s: got %s, want %s", c.principal, c.condition, c.caller.Name(), got.Decision, c.want)
		}
	}
}

func TestAResourceThatIsKnownByName(t *testing.T) {
	const (
		iam     = "arn:aws:iam::123456789012:"
		secrets = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:"
		role    = iam + "role/web"
		secret  = secrets + "prod/db"
	)
	for _, c := range []struct {
		pattern, resource string
		want              Decision
	}{
		{role, role, Allowed},
		{iam + "role/w*", role, Allowed},
		{iam + "role/service-role/web", role, Allowed},
		{iam + "role/*/web", role, Allowed},
		{iam + "role/team/*", role, Unknown},
		{iam + "role/team/api", role, NotAllowed},
		{iam + "user/web", role, NotAllowed},
		{secret + "-AbCd12", secret, Allowed},
		{secret + "-??????", secret, Allowed},
		{secrets + "prod/*", secret, Allowed},
		{secrets + "prod/api-AbCd12", secret, NotAllowed},
		{secret, secret, NotAllowed},
	} {
		g := Links{Caller: Identity{Policies: link(t, allow("*", c.pattern))}}
		request := Request{Principal: app, Action: "a:B", Resource: c.resource, ByName: true}
		if got := Decide(g, request).Decision; got != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.pattern, c.resource, got, c.want)
		}
	}
}

func TestTheCallersPoliciesAndTheResourcesTogether(t *testing.T) {
	const theirQueue = "arn:aws:sqs:eu-west-1:" + partner + ":jobs"
	all := allow("*", "*")
	own, none, unread := link(t, all), link(t), Link{}
	byName, byAccount := link(t, to(appRole, all)), link(t, to(account, all))
	for name, c := range map[string]struct {
		action, resource string
		own, target      Link
		want             Decision
	}{
		"its own policy is enough":          {"sqs:SendMessage", queue, own, none, Allowed},
		"though the queue's is not read":    {"sqs:SendMessage", queue, own, unread, Allowed},
		"so is the queue's, by name":        {"sqs:SendMessage", queue, none, byName, Allowed},
		"but not by account":                {"sqs:SendMessage", queue, none, byAccount, NotAllowed},
		"the queue's Deny wins":             {"sqs:SendMessage", queue, own, link(t, to("*", deny("*", "*"))), Denied},
		"another account's must allow":      {"sqs:SendMessage", theirQueue, own, none, NotAllowed},
		"and so must its own":               {"sqs:SendMessage", theirQueue, none, byName, NotAllowed},
		"both do":                           {"sqs:SendMessage", theirQueue, own, byAccount, Allowed},
		"another account's is not read":     {"sqs:SendMessage", theirQueue, own, unread, Unknown},
		"a key's policy must allow":         {"kms:Decrypt", key, own, none, NotAllowed},
		"it may hand over to the account":   {"kms:Decrypt", key, own, byAccount, Allowed},
		"a key's policy is not read":        {"kms:Decrypt", key, own, unread, Unknown},
		"a trust policy that names it":      {"sts:AssumeRole", otherRole, none, byName, Allowed},
		"nobody edits AWS's policies":       {"iam:DeletePolicy", "arn:aws:iam::aws:policy/X", own, none, NotAllowed},
		"anybody may ask who it is":         {"sts:GetCallerIdentity", "", link(t, deny("*", "*")), none, Allowed},
		"its own policies are not all read": {"sqs:SendMessage", queue, unread, none, Unknown},
	} {
		g := Links{Caller: Identity{Policies: c.own}, Target: Resource{Policy: c.target}}
		if got := Decide(g, Request{Principal: app, Action: c.action, Resource: c.resource}); got.Decision != c.want {
			t.Errorf("%s: %s, want %s", name, got.Decision, c.want)
		}
	}
}

func TestSCPsBindTheCallersAccountAndRCPsTheResources(t *testing.T) {
	all := allow("*", "*")
	scps := func(levels ...Link) Organization { return Organization{SCPs: levels, Complete: true} }
	rcps := Organization{RCPs: []Link{link(t, to("*", deny("sqs:*", "*")))}, Complete: true}
	onlyS3 := scps(link(t, all), link(t, allow("s3:*", "*")))
	management := scps(link(t, deny("*", "*")))
	management.IsManagement = true
	for name, c := range map[string]struct {
		callers, owners Organization
		want            Decision
		by              fact.Layer
	}{
		"nothing was read":            {want: Allowed, by: fact.IdentityLayer},
		"one level lacks an Allow":    {callers: onlyS3, want: NotAllowed, by: fact.SCPLayer},
		"an SCP denies":               {callers: scps(link(t, all, deny("sqs:*", "*"))), want: Denied, by: fact.SCPLayer},
		"the owner's SCP has no say":  {owners: scps(link(t, deny("*", "*"))), want: Allowed, by: fact.IdentityLayer},
		"the management account":      {callers: management, want: Allowed, by: fact.IdentityLayer},
		"the owner's RCP denies":      {owners: rcps, want: Denied, by: fact.RCPLayer},
		"the caller's RCP has no say": {callers: rcps, want: Allowed, by: fact.IdentityLayer},
	} {
		g := Links{
			Caller: Identity{Policies: link(t, all)}, Target: Resource{Policy: link(t, to(account, all))},
			Organizations: map[string]Organization{account: c.callers, partner: c.owners},
		}
		theirs := "arn:aws:sqs:eu-west-1:" + partner + ":q"
		got := Decide(g, Request{Principal: app, Action: "sqs:SendMessage", Resource: theirs})
		if got.Decision != c.want || got.Layer != c.by {
			t.Errorf("%s: %s by the %s, want %s by the %s", name, got.Decision, got.Layer, c.want, c.by)
		}
	}
}

func TestAKeyIsKnownAbsentOrNotKnown(t *testing.T) {
	const office = `'IpAddress':{'aws:SourceIp':'192.0.2.0/24'}`
	for _, c := range []struct {
		condition string
		context   Context
		want      Decision
	}{
		{office, nil, Unknown},
		{office, Context{"aws:sourceip": {"192.0.2.9"}}, Allowed},
		{office, Context{"aws:sourceip": {"198.51.100.1"}}, NotAllowed},
		{office, Context{"aws:sourceip": nil}, NotAllowed},
		{`'IpAddressIfExists':{'aws:SourceIp':'192.0.2.0/24'}`, Context{"aws:sourceip": nil}, Allowed},
		{`'ForAnyValue:StringEqualsIfExists':{'aws:TagKeys':'a'}`, Context{"aws:tagkeys": nil}, NotAllowed},
		{`'Null':{'aws:SourceIp':'true'}`, nil, Unknown},
		{`'Bool':{'aws:SecureTransport':'true'}`, nil, Allowed},
		{`'StringEquals':{'aws:RequestedRegion':'eu-west-1'}`, nil, Allowed},
		{`'StringEquals':{'aws:RequestedRegion':'us-east-1'}`, nil, NotAllowed},
		{`'StringEquals':{'aws:PrincipalAccount':'` + account + `'}`, nil, Allowed},
	} {
		g := Links{Caller: Identity{Policies: link(t, when(c.condition, allow("*", "*")))}}
		got := Decide(g, Request{Principal: app, Action: "sqs:SendMessage", Resource: queue, Context: c.context})
		if got.Decision != c.want {
			t.Errorf("{%s} given %v: %s, want %s", c.condition, c.context, got.Decision, c.want)
		}
	}
}

func TestAnAnswerNamesItsStatementAndWhatWasNotRead(t *testing.T) {
	policies := link(t, allow("sqs:*", "*"), allow("s3:*", "*"))
	policies.Policies = append(policies.Policies, Policy{Name: "unseen"})
	g := Links{Caller: Identity{Policies: policies}}
	got := Decide(g, Request{Principal: app, Action: "s3:GetObject", Resource: object})
	if got.Policy != "p1" || got.Statement != &policies.Policies[1].Document.Statements[0] {
		t.Errorf("got %+v", got.Outcome)
	}
	if unread := got.On(fact.IdentityLayer).Unread; !slices.Equal(unread, []string{"unseen"}) {
		t.Errorf("not read: %q", unread)
	}
}

func TestAPolicyDoesNotNameARoleThatWasMadeAgain(t *testing.T) {
	trust := Resource{Policy: link(t, to(appRole, allow("sts:AssumeRole", "*"))), Replaced: []string{appRole}}
	g := Links{Caller: Identity{Policies: link(t, allow("*", "*"))}, Target: trust}
	got := Decide(g, Request{Principal: app, Action: "sts:AssumeRole", Resource: otherRole})
	if got.Decision != NotAllowed {
		t.Errorf("got %s", got.Decision)
	}
}
