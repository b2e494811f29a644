package policy

import (
	"slices"
	"testing"

	"holdfast/internal/core/fact"
)

const (
	appRole = "arn:aws:iam::123456789012:role/app"
	github  = "arn:aws:iam::123456789012:oidc-provider/token.example.com"
)

// admitting is a trust policy with one statement for a principal, and perhaps a condition.
func admitting(t *testing.T, principal, condition string) *Document {
	t.Helper()
	d, err := Parse(`{"Statement":{"Effect":"Allow","Action":"sts:*","Principal":` + principal +
		`,"Condition":{` + condition + `}}}`)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAdmit(t *testing.T) {
	role := fact.Visitor{ARN: appRole}
	token := fact.Visitor{Provider: github, Subject: "repo:a/b:main", Audience: "sts"}
	const issuer = `{"Federated":"` + github + `"}`
	for _, c := range []struct {
		principal, condition string
		visitor              fact.Visitor
		want                 Decision
	}{
		{`"*"`, "", role, Allowed},
		{`{"AWS":"123456789012"}`, "", role, Allowed},
		{`{"AWS":"arn:aws:iam::444455556666:root"}`, "", role, NotAllowed},
		{`{"AWS":"arn:aws:iam::123456789012:role/team/APP"}`, "", role, Allowed},
		{`{"AWS":"arn:aws:sts::123456789012:assumed-role/app/one"}`, "", role, Undecided},
		{`{"AWS":"AROAEXAMPLE"}`, "", role, NotAllowed},
		{`{"Service":"ec2.amazonaws.com"}`, "", role, NotAllowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/a*"}`, role, Allowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/b*"}`, role, NotAllowed},
		{`"*"`, `"ArnLike":{"aws:PrincipalArn":"arn:aws:iam::*:role/team/*"}`, role, Undecided},
		{`"*"`, `"StringEquals":{"sts:ExternalId":"x"}`, role, Undecided},
		{issuer, "", role, NotAllowed},
		{issuer, `"StringLike":{"token.example.com:sub":"repo:a/*"}`, token, Allowed},
		{issuer, `"StringEquals":{"token.example.com:sub":"repo:a/*"}`, token, NotAllowed},
		{issuer, `"StringNotLike":{"token.example.com:sub":"repo:a/*"}`, token, NotAllowed},
		{issuer, `"ForAnyValue:StringEquals":{"token.example.com:aud":["x","sts"]}`, token, Allowed},
		{issuer, `"StringEquals":{"token.example.com:aud":"x"}`, token, NotAllowed},
		{`{"Federated":"accounts.example.org"}`, "", token, NotAllowed},
	} {
		texts := []Named{{Document: admitting(t, c.principal, c.condition)}}
		got := Admit(texts, Visit{Request: Request{Action: "sts:AssumeRole"}, Visitor: c.visitor})
		if got.Decision != c.want {
			t.Errorf("%s if {%s} for %s: got %s, want %s", c.principal, c.condition, c.visitor.Name(), got.Decision, c.want)
		}
	}
}

func TestAnAccountIsNoNameWhereTheCallersOwnPoliciesAreBlamed(t *testing.T) {
	visit := Visit{Request: Request{Action: "sts:AssumeRole"}, Visitor: fact.Visitor{ARN: appRole}, ByNameOnly: true}
	if got := Admit([]Named{{Document: admitting(t, `{"AWS":"123456789012"}`, "")}}, visit); got.Decision != NotAllowed {
		t.Errorf("got %s", got.Decision)
	}
}

func TestAConditionThatOnlyWidensLosesNothing(t *testing.T) {
	const issuer = `{"Federated":"p"}`
	const one, two = `"StringEquals":{"p:sub":"a"}`, `"StringEquals":{"p:sub":["a","b"]}`
	for _, c := range []struct {
		before, after string
		lost          []string
	}{
		{one, two, nil},
		{two, `"StringLike":{"p:sub":"*"}`, nil},
		{`"StringEquals":{"p:sub":"a","p:aud":"x"}`, one, nil},
		{`"StringNotEquals":{"p:sub":["a","b"]}`, `"StringNotEquals":{"p:sub":"a"}`, nil},
		{two, one, []string{"Federated p (b)"}},
		{`"StringLike":{"p:sub":"a*"}`, `"StringEquals":{"p:sub":"a*"}`, []string{"Federated p (a*)"}},
		{one, `"StringEquals":{"p:sub":"a","p:aud":"x"}`, []string{"Federated p (a)"}},
		{"", one, []string{"Federated p"}},
	} {
		before, after := admitting(t, issuer, c.before), admitting(t, issuer, c.after)
		got := Compare(before, after).Principals
		if !slices.Equal(got, c.lost) || len(Dropped(before, after)) != len(c.lost) {
			t.Errorf("{%s} to {%s} loses %q, want %q", c.before, c.after, got, c.lost)
		}
	}
}

func TestWithKeepsSidsDistinct(t *testing.T) {
	d := &Document{Statements: []Statement{{Sid: "A"}}}
	got := d.With([]Statement{{Sid: "A"}, {Sid: "B"}})
	if sids := []string{got[0].Sid, got[1].Sid, got[2].Sid}; !slices.Equal(sids, []string{"A", "", "B"}) {
		t.Errorf("got %q", sids)
	}
}
