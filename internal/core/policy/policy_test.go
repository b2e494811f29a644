package policy

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// text writes a document from statements that use ' for ".
func text(statements ...string) string {
	return `{"Version":"2012-10-17","Statement":[` + strings.ReplaceAll(strings.Join(statements, ","), "'", `"`) + `]}`
}

func parse(t *testing.T, statements ...string) *Document {
	t.Helper()
	d, err := Parse(text(statements...))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func allow(action, resource string) string {
	return fmt.Sprintf(`{'Effect':'Allow','Action':'%s','Resource':'%s'}`, action, resource)
}

func deny(action, resource string) string {
	return strings.Replace(allow(action, resource), "Allow", "Deny", 1)
}

func overTLS(statement string) string {
	return strings.TrimSuffix(statement, "}") + `,'Condition':{'Bool':{'aws:SecureTransport':true}}}`
}

const object = "arn:aws:s3:::data/ana/a.txt"

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true}, {"*", "", true}, {"?", "", false}, {"a*b*c", "abxbc", true}, {"a*b", "abc", false},
		{"a?c", "aéc", true}, {"a??c", "aéc", false}, {"*??", "é", false}, {"a.c", "abc", false}, {"A", "a", false},
	} {
		if got := Match(c.pattern, c.text); got != c.want {
			t.Errorf("Match(%q, %q) = %t", c.pattern, c.text, got)
		}
	}
}

func TestParseRefusesWhatIsNoPolicy(t *testing.T) {
	for _, bad := range []string{
		"", "{", "null", "[]", "{}", `{"Statement":null}`, `{"omitted":true}`,
		text(`{'Effect':'allow','Action':'*'}`),
		text(`{'Effect':'Allow'}`),
		text(`{'Effect':'Allow','Action':'a','NotAction':'b'}`),
		text(`{'Effect':'Allow','Action':[['a']]}`),
		text(`{'Effect':'Allow','Action':[null]}`),
	} {
		if _, err := Parse(bad); err == nil || Read(bad) != nil {
			t.Errorf("%s was read", bad)
		}
	}
}

func TestParseDecodesPercentsAndKeepsPlusSigns(t *testing.T) {
	d := Read(url.PathEscape(text(allow("s3:GetObject", "arn:aws:s3:::a+b/c d"))))
	if d == nil || d.Statements[0].Resource[0] != "arn:aws:s3:::a+b/c d" {
		t.Errorf("got %+v", d)
	}
}

func TestSameGoesByMeaning(t *testing.T) {
	both := `{'Sid':'A','Effect':'Allow','Action':['s3:PutObject','s3:GetObject'],'Resource':['*']}`
	trust := func(principal string) string {
		return `{'Effect':'Allow','Action':'sts:AssumeRole','Principal':{'AWS':'` + principal + `'}}`
	}
	for name, c := range map[string]struct {
		a, b []string
		want bool
	}{
		"split and in another case": {
			[]string{both}, []string{allow("S3:GETOBJECT", "*"), allow("s3:PutObject", "*")}, true,
		},
		"a redundant statement": {
			[]string{allow("s3:*", "*")}, []string{allow("s3:*", "*"), overTLS(allow("s3:GetObject", object))}, true,
		},
		"an account and its root": {
			[]string{trust("123456789012")}, []string{trust("arn:aws:iam::123456789012:root")}, true,
		},
		"another principal": {[]string{trust("123456789012")}, []string{trust("210987654321")}, false},
		"a condition":       {[]string{both}, []string{overTLS(both)}, false},
		"the effect":        {[]string{allow("*", "*")}, []string{deny("*", "*")}, false},
		"a resource's case": {[]string{allow("*", "arn:aws:s3:::a")}, []string{allow("*", "arn:aws:s3:::A")}, false},
	} {
		if got := Same(parse(t, c.a...), parse(t, c.b...)); got != c.want {
			t.Errorf("%s: Same is %t", name, got)
		}
	}
	if Same(nil, nil) {
		t.Error("two unknown documents are the same")
	}
}

func TestCompare(t *testing.T) {
	except := func(list string) string { return `{'Effect':'Allow','NotAction':[` + list + `],'Resource':'*'}` }
	for name, c := range map[string]struct {
		before, after []string
		want          Lost
	}{
		"widened": {
			[]string{allow("s3:GetObject", object)}, []string{allow("s3:Get*", "arn:aws:s3:::data/*")}, Lost{},
		},
		"a resource moved": {
			[]string{allow("s3:*", object)}, []string{allow("s3:*", "arn:aws:s3:::b")},
			Lost{[]string{"s3:*"}, []string{object}, nil},
		},
		"a new deny": {
			[]string{allow("*", "*")}, []string{allow("*", "*"), deny("iam:*", "*")},
			Lost{[]string{"iam:*"}, []string{"*"}, nil},
		},
		"a deny lifted":    {[]string{allow("*", "*"), deny("iam:*", "*")}, []string{allow("*", "*")}, Lost{}},
		"fewer exceptions": {[]string{except(`'iam:*','s3:*'`)}, []string{except(`'iam:*'`)}, Lost{}},
		"more exceptions": {
			[]string{except(`'iam:*'`)}, []string{except(`'iam:*','s3:*'`)},
			Lost{[]string{"all but iam:*"}, []string{"*"}, nil},
		},
	} {
		got := Compare(parse(t, c.before...), parse(t, c.after...))
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
