package access

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

func words(permissions []Permission) []string {
	var all []string
	for _, p := range permissions {
		all = append(all, strings.TrimSpace(p.Action+" "+p.Resource+" "+p.Given))
	}
	return all
}

func TestDiff(t *testing.T) {
	except := func(list string) string { return `{'Effect':'Allow','NotAction':[` + list + `],'Resource':'*'}` }
	get, put := allow("s3:GetObject", object), allow("s3:PutObject", object)
	for name, c := range map[string]struct {
		before, after, boundary []string
		lost, gained            []string
	}{
		"a statement moves": {before: []string{get, put}, after: []string{put, get}},
		"one goes":          {before: []string{get, put}, after: []string{get}, lost: []string{"s3:PutObject " + object}},
		"a wildcard covers it": {
			before: []string{get}, after: []string{allow("s3:Get*", object)}, gained: []string{"s3:Get* " + object},
		},
		"a Deny cuts a wildcard": {
			before: []string{allow("s3:*", "*")}, after: []string{allow("s3:*", "*"), deny("*:Put*", object)},
			lost: []string{"s3:put* " + object},
		},
		"a Deny cuts nothing": {before: []string{get}, after: []string{get, deny("iam:*", "*")}},
		"NotAction grows": {
			before: []string{except(`'iam:*'`)}, after: []string{except(`'iam:*','sqs:*'`)}, lost: []string{"sqs:* *"},
		},
		"a boundary is set": {
			before: []string{get, put}, after: []string{get, put}, boundary: []string{allow("s3:Get*", "*")},
			lost: []string{"s3:PutObject " + object},
		},
		"a condition is added": {
			before: []string{get}, after: []string{fromOffice(get)}, lost: []string{"s3:GetObject " + object},
		},
		"a condition becomes a Deny of its opposite": {
			before: []string{fromOffice(get)},
			after:  []string{get, when(`'NotIpAddress':{'aws:SourceIp':'192.0.2.0/24'}`, deny("*", "*"))},
		},
	} {
		before := Links{Caller: Identity{Policies: link(t, c.before...), Boundary: link(t)}}
		after := Links{Caller: Identity{Policies: link(t, c.after...), Boundary: link(t, c.boundary...)}}
		got := Diff(before, after, app)
		if !slices.Equal(words(got.Lost), c.lost) || !slices.Equal(words(got.Gained), c.gained) {
			t.Errorf("%s: loses %q and gains %q, want %q and %q", name, words(got.Lost), words(got.Gained), c.lost, c.gained)
		}
	}
}

func TestAResourcesPolicyIsLostByWhomItNamed(t *testing.T) {
	send := allow("sqs:SendMessage", queue)
	target, _ := fact.ResourceOfARN(queue)
	before := Links{Target: Resource{Policy: link(t, to(partner, send), to(appRole, send))}}
	after := Links{Target: Resource{Policy: link(t, to(appRole, send))}}
	var losers []string
	for _, principal := range MayLose(before.Target, after.Target) {
		if len(Lost(before, after, principal, target)) > 0 {
			losers = append(losers, principal.ARN)
		}
	}
	if want := []string{"arn:aws:iam::" + partner + ":role/*"}; !slices.Equal(losers, want) {
		t.Errorf("got %q, want %q", losers, want)
	}
}

// randomStatement draws from so few patterns that they often overlap.
func randomStatement(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	s := fmt.Sprintf(`{'Effect':'%s','%s':'%s','%s':'%s'}`,
		pick("Allow", "Allow", "Allow", "Deny"),
		pick("Action", "Action", "Action", "NotAction"), pick("*", "s3:*", "s3:Get*", "s3:*Object", "s3:PutObject", "sqs:*"),
		pick("Resource", "Resource", "Resource", "NotResource"),
		pick("*", "arn:aws:s3:::data/*", "arn:aws:s3:::*/a.txt", "arn:aws:s3:::logs/*", object, queue))
	return pick(s, s, s, fromOffice(s))
}

// sample has requests that those patterns tell apart, from inside the office and from outside it.
func sample() []Request {
	var requests []Request
	for _, address := range []string{"192.0.2.1", "198.51.100.1"} {
		add := func(action, resource string) {
			context := Context{"aws:sourceip": {address}}
			requests = append(requests, Request{Principal: app, Action: action, Resource: resource, Context: context})
		}
		add("sqs:SendMessage", queue)
		for _, action := range []string{"s3:GetObject", "s3:PutObject", "s3:GetObjectAcl", "s3:AbortMultipartUpload"} {
			for _, name := range []string{"data/a.txt", "data/b", "logs/a.txt", "logs/b", "other/a.txt", "other/b"} {
				add(action, "arn:aws:s3:::"+name)
			}
		}
	}
	return requests
}

func TestNoRequestIsLostOutsideTheDiff(t *testing.T) {
	requests := sample()
	losses := 0
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		statements := make([]string, 8)
		for i := range statements {
			statements[i] = randomStatement(random)
		}
		oldBoundary, newBoundary := statements[6:6+random.IntN(2)], statements[6:6+random.IntN(3)]
		before := Links{Caller: Identity{Policies: link(t, statements[:4]...), Boundary: link(t, oldBoundary...)}}
		after := Links{Caller: Identity{Policies: link(t, statements[1:5]...), Boundary: link(t, newBoundary...)}}
		lost := Diff(before, after, app).Lost
		for _, r := range requests {
			if Decide(before, r).Decision != Allowed || Decide(after, r).Decision == Allowed {
				continue
			}
			losses++
			if !slices.ContainsFunc(lost, func(p Permission) bool { return p.Covers(r) }) {
				t.Fatalf("seed %d: %+v is lost, and not in %q\n%s", seed, r, words(lost), strings.Join(statements, "\n"))
			}
		}
		if same := Diff(before, before, app); len(same.Lost)+len(same.Gained) > 0 {
			t.Fatalf("seed %d: a graph differs from itself: %+v", seed, same)
		}
	}
	if losses < 1000 {
		t.Errorf("only %d requests were lost, so the test shows little", losses)
	}
}

func TestAWildActionIsTriedAgainstTheResourcesPolicy(t *testing.T) {
	target, _ := fact.ResourceOfARN(queue)
	caller := Identity{Policies: link(t), Boundary: link(t)}
	before := Links{Caller: caller, Target: Resource{Policy: link(t, to(appRole, allow("*", queue)))}}
	after := Links{Caller: caller, Target: Resource{Policy: link(t)}}
	purge := Request{Principal: app, Action: "sqs:PurgeQueue", Resource: queue}
	lost := Lost(before, after, app, target)
	if !slices.ContainsFunc(lost, func(p Permission) bool { return p.Covers(purge) }) {
		t.Errorf("loses %q", words(lost))
	}
}

func TestAPrincipalWhoseOnlyKnownPolicyGoesIsNoStranger(t *testing.T) {
	const theirs = "arn:aws:iam::" + partner + ":role/reader"
	own := link(t, allow("sts:AssumeRole", theirs))
	own.Complete = false
	trust := Resource{Policy: link(t, to(account, allow("sts:AssumeRole", "*")))}
	got := Diff(Links{Caller: Identity{Policies: own}, Target: trust}, Links{Target: trust}, app)
	if want := []string{"sts:AssumeRole " + theirs}; !slices.Equal(words(got.Lost), want) || len(got.Gained) > 0 {
		t.Errorf("loses %q and gains %q", words(got.Lost), words(got.Gained))
	}
}

func TestPastALimitAllOfAnActionMayBeLost(t *testing.T) {
	var resources []string
	for i := range maxResources + 1 {
		resources = append(resources, fmt.Sprint("arn:aws:s3:::data/", i))
	}
	many := `{'Effect':'Allow','Action':'s3:GetObject','Resource':['` + strings.Join(resources, "','") + `']}`
	lost := Lost(Links{Caller: Identity{Policies: link(t, many)}}, Links{Caller: Identity{Policies: link(t)}}, app)
	if !slices.Equal(words(lost), []string{"s3:GetObject *"}) || !lost[0].Untried {
		t.Errorf("loses %+v", lost)
	}
}

func TestAnyCallFindsWhatIsLeftOfAService(t *testing.T) {
	for name, c := range map[string]struct {
		policies, boundary []string
		want               bool
	}{
		"one action":           {policies: []string{allow("sqs:SendMessage", queue)}, want: true},
		"under a condition":    {policies: []string{fromOffice(allow("*", "*"))}, want: true},
		"another service":      {policies: []string{allow("s3:*", "*")}},
		"all denied":           {policies: []string{allow("sqs:Send*", "*"), deny("sqs:*", "*")}},
		"outside the boundary": {policies: []string{allow("*", "*")}, boundary: []string{allow("s3:*", "*")}},
	} {
		g := Links{Caller: Identity{Policies: link(t, c.policies...), Boundary: link(t, c.boundary...)}}
		if r, got := AnyCall(g, app, "sqs"); got != c.want || got && Decide(g, r).Decision.Refuses() {
			t.Errorf("%s: %t, by %+v", name, got, r)
		}
	}
}
