package policy

import (
	"slices"
	"testing"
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
