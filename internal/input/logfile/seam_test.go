package logfile

import (
	"strings"
	"testing"
)

func TestASeamIsFoundWhereAPlainSearchFindsIt(t *testing.T) {
	const text = `{"Version":{"a":1},"eventVersion":2},{"kind":{}},{"eventVersion":3}` + "\n{},\n  {}\r\n{"
	for _, whole := range []string{`},{"eventVersion"`, `},{"kind"`, `},{"Other"`, "}\n{", "},\n  {", "}\r\n{", ""} {
		var s seam
		s.learn([]byte(whole))
		if got, want := s.indexIn([]byte(text)), strings.Index(text, whole); got != want {
			t.Errorf("%q is at %d, want %d", whole, got, want)
		}
	}
}
