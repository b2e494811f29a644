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
	f.Add(text(allow("s3:*", "*")), text(allow("s3:Get?bject", "arn:aws:s3:::data/*")), "s3:GetObject", object)
	f.Add(text(allow("s3:Get*", object)), text(`{'Effect':'Allow','NotAction':'iam:*','NotResource':['arn:aws:s3:::logs/*']}`), "s3:GetObject", object)
	f.Add(text(allow("*", "*"), overTLS(deny("s3:*", "arn:aws:s3:::${aws:username}"))), "%7B%22Statement%22%3A%5B%5D%7D", "sqs:SendMessage", "*")
	f.Fuzz(func(t *testing.T, old, current, action, resource string) {
		if utf8.ValidString(action + " " + resource) {
			pattern := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(action))
			if re, err := regexp.Compile(`(?s)^` + pattern + `$`); err == nil && re.MatchString(resource) != Match(action, resource) {
				t.Errorf("Match(%q, %q) differs from the regular expression", action, resource)
			}
		}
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
		if after != nil && decide(before) == Allowed && slices.Contains([]Decision{NotAllowed, ExplicitDeny}, decide(after)) && !Compare(before, after).Any() {
			t.Errorf("%q on %q was lost, and Compare finds nothing", action, resource)
		}
	})
}
