package kubeaudit_test

import (
	"strings"
	"testing"

	"holdfast/internal/input/kubeaudit"
)

func TestAListWhoseAliasesMultiplyIsNotRead(t *testing.T) {
	list := func(aliases int) string {
		return "- rolearn: arn:aws:iam::123456789012:role/node\n  username: &long " + strings.Repeat("x", 20000) +
			"\n  groups: [" + strings.Repeat("*long, ", aliases) + "]\n"
	}
	if auth := kubeaudit.ParseAuthMap(list(2), ""); len(auth.Mappings) != 1 {
		t.Errorf("within the limit: %q", auth.Broken)
	}
	if auth := kubeaudit.ParseAuthMap(list(500), ""); !strings.Contains(auth.Broken, "the limit of 4 MiB") {
		t.Errorf("past the limit: %d mappings, and %q", len(auth.Mappings), auth.Broken)
	}
}
