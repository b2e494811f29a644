package policy

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDocuments checks that no text panics, that meaning survives being written out in another order, and that
// Compare misses no loss that Evaluate can show.
func FuzzDocuments(f *testing.F) {
	const negated = `{'Effect':'Allow','NotAction':'iam:*','NotResource':['arn:aws:s3:::logs/*']}`
	conditional := text(allow("*", "*"), overTLS(deny("s3:*", "arn:aws:s3:::${aws:username}")))
	f.Add(text(allow("s3:*", "*")), text(allow("s3:Get?bject", "arn:aws:s3:::data/*")), "s3:GetObject", object)
	f.Add(text(allow("s3:Get*", object)), text(negated), "s3:GetObject", object)
	f.Add(conditional, "%7B%22Statement%22%3A%5B%5D%7D", "sqs:SendMessage", "*")
	f.Fuzz(func(t *testing.T, old, current, action, resource string) {
		checkMatch(t, action, resource)
		before, after := Read(old), Read(current)
		if before == nil {
			return
		}
		var statements []string
		for _, s := range slices.Backward(before.Statements) {
			statements = append(statements, s.String())
		}
		if again := Read(`{"Statement":[` + strings.Join(statements, ",") + `]}`); !Same(before, again) {
			t.Errorf("the meaning changed in writing out %q", statements)
		}
		decide := func(d *Document) Decision {
			return Rights{Policies: []Named{{Document: d}}}.Evaluate(Request{Action: action, Resource: resource}).Decision
		}
		lost := after != nil && decide(before) == Allowed && (decide(after) == NotAllowed || decide(after) == ExplicitDeny)
		if lost && !Compare(before, after).Any() {
			t.Errorf("%q on %q was lost, and Compare finds nothing", action, resource)
		}
	})
}

// checkMatch holds Match to a regular expression that means the same.
func checkMatch(t *testing.T, pattern, text string) {
	if !utf8.ValidString(pattern + " " + text) {
		return
	}
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	re, err := regexp.Compile(`(?s)^` + expression + `$`)
	if err == nil && re.MatchString(text) != Match(pattern, text) {
		t.Errorf("Match(%q, %q) differs from the regular expression", pattern, text)
	}
}
