package fact

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryEdgeTypeIsComplete(t *testing.T) {
	for _, row := range EdgeTypes() {
		if row.Spelling == "" || row.Phrase == "" || row.Effect == 0 || row.Holds == 0 {
			t.Errorf("%+v needs a Spelling, a Phrase, an Effect and a Holds", row)
		}
		if row.Spelling != strings.ToLower(row.Spelling) {
			t.Errorf("%q must be in lower case, as a grant's key is", row.Spelling)
		}
		if !row.Single && !strings.Contains(row.Phrase, "{") {
			t.Errorf("%q has many grants, and its phrase %q does not tell them apart", row.Spelling, row.Phrase)
		}
		hasContent := slices.Contains([]Holds{HoldsText, HoldsPolicyARN, HoldsRole}, row.Holds)
		if len(row.CreatedWith) > 0 && (!row.Single || !hasContent) {
			t.Errorf("%q is made by a create, which has no name for it and only a text or an ARN", row.Spelling)
		}
		if row.Effect == Limits && !hasContent {
			t.Errorf("%q limits rights, and has no policy to limit them by", row.Spelling)
		}
	}
}

func TestNoGrantHasTwoTypes(t *testing.T) {
	for _, row := range EdgeTypes() {
		grant := row.Grant("arn:aws:iam::aws:policy/x")
		for _, other := range EdgeTypes() {
			if got, want := other.spells(grant), other == row; got != want {
				t.Errorf("whether %q spells %s: got %t", other.Spelling, grant, got)
			}
		}
	}
}

func TestHowASentenceNamesAGrant(t *testing.T) {
	for grant, want := range map[Grant]string{
		"arn:aws:iam::aws:policy/service-role/Basic": "Basic",
		Inline("{name}"):              "inline/{name}",
		Trust:                         "its trust policy",
		Boundary:                      "its permissions boundary",
		Cluster{Name: "prod"}.Grant(): "access to cluster/prod",
		"rolebinding/web/app":         "rolebinding/web/app",
		"from-a-later-release/x":      "from-a-later-release/x",
	} {
		if got := grant.Short(); got != want {
			t.Errorf("%s: got %q, want %q", grant, got, want)
		}
	}
}

func TestAGrantOfNoKnownTypeDecidesNothing(t *testing.T) {
	if row := Grant("trusted-by/x").Type(); row.DecidesCalls() || row.InSnapshots {
		t.Errorf("got %+v", row)
	}
}
