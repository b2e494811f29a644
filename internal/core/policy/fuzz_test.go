package policy

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzDocuments checks that no text panics, and that meaning survives being written out in another order.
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
		if Same(before, after) && Compare(before, after).Any() {
			t.Error("a text that means the same loses something")
		}
		var statements []string
		for _, s := range slices.Backward(before.Statements) {
			statements = append(statements, s.String())
		}
		if again := Read(`{"Statement":[` + strings.Join(statements, ",") + `]}`); !Same(before, again) {
			t.Errorf("the meaning changed in writing out %q", statements)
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
