package access

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

func having(t *testing.T, statements ...string) Links {
	t.Helper()
	return Links{Caller: Identity{Policies: link(t, statements...), Boundary: link(t)}}
}

func shareScopedTerm(principal fact.Requester, lost []Permission, text Link) bool {
	terms := ScopedTermsOf(text.Policies[0].Document)
	isShared := func(term string) bool { return slices.Contains(terms, term) }
	return slices.ContainsFunc(ScopedTerms(principal, lost), isShared)
}

func TestATextThatGivesAPermissionBackSharesAScopedTermWithIt(t *testing.T) {
	returns := 0
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		gone, kept, added := randomStatement(random), randomStatement(random), randomStatement(random)
		for _, p := range Lost(having(t, gone, kept), having(t, kept), app) {
			one := []Permission{p}
			if len(StillLost(having(t, kept, added), app, one)) > 0 {
				continue
			}
			returns++
			if !shareScopedTerm(app, one, link(t, added)) {
				t.Fatalf("seed %d: %s gives back %q, and shares no term with it", seed, added, words(one))
			}
		}
	}
	if returns < 100 {
		t.Errorf("only %d permissions came back, so the test shows little", returns)
	}
}

func TestScopedTermsTellResourcesApart(t *testing.T) {
	lost := Lost(having(t, allow("s3:GetObject", object)), having(t), app)
	for resource, want := range map[string]bool{
		object: true, "arn:aws:s3:::data/*": true, "arn:aws:s3:::d*": true, "arn:aws:s3:::data/${aws:username}": true,
		"arn:aws:s3:::data/b.txt": false, "arn:aws:s3:::logs/*": false,
	} {
		if got := shareScopedTerm(app, lost, link(t, allow("s3:*", resource))); got != want {
			t.Errorf("%s shares a term: %t, want %t", resource, got, want)
		}
	}
}

func TestScopedTermsTellSubjectsApart(t *testing.T) {
	trust := func(operator, subject string) Link {
		statement := `{'Effect':'Allow','Action':'sts:AssumeRoleWithWebIdentity','Principal':{'Federated':'` + github + `'}}`
		return link(t, when(`'`+operator+`':{'token.example.com:sub':'`+subject+`'}`, statement))
	}
	bearer := fact.Requester{Provider: github}
	role, _ := targetOf(appRole)
	before := Links{Target: Resource{Policy: trust("StringEquals", "shop")}}
	lost := LostOn(role, before, Links{Target: Resource{Policy: link(t)}}, bearer)
	if !shareScopedTerm(bearer, lost, trust("StringEquals", "shop")) {
		t.Error("the same subject shares no term")
	}
	if !shareScopedTerm(bearer, lost, trust("StringLike", "sh*")) {
		t.Error("a pattern shares no term")
	}
	if shareScopedTerm(bearer, lost, trust("StringEquals", "blog")) {
		t.Error("another subject shares a term")
	}
}

func TestALossWithinAReachHasAllThatItsStatementsNeed(t *testing.T) {
	for seed := range uint64(1500) {
		random := rand.New(rand.NewPCG(seed, 0))
		statements := make([]string, 5)
		for i := range statements {
			statements[i] = randomStatement(random)
		}
		before, after := having(t, statements[:3]...), having(t, statements[2:4]...)
		allows := Allows(link(t, statements[4]).Policies[0].Document.Statements)
		needed := func(lost []Permission) []policy.Statement {
			if len(lost) == 0 {
				return nil
			}
			return Needed(allows, lost)
		}
		all, within := Lost(before, after, app), LostWithin(ReachOf(allows), before, after, app)
		if len(needed(all)) != len(needed(within)) {
			t.Fatalf("seed %d: %q, and within reach %q\n%s", seed, words(all), words(within), strings.Join(statements, "\n"))
		}
	}
}
