package cli

import (
	"strings"
	"testing"
	"time"
)

func TestHistoryListsWhatSomeoneDid(t *testing.T) {
	const logs = "../../testdata/cases/alerts/two-repositories-one-role/input"
	for args, want := range map[string]struct {
		status, changes int
		text            string
	}{
		"--by role/ci-deploy": {0, 4, "GitHubActions from github.com/example/security"},
		"--by arn:aws:sts::123456789012:assumed-role/ci-deploy/GitHubActions": {0, 4, "CreateRole role/bastion"},
		"--by arn:aws:iam::123456789012:role/teams/ci-deploy":                 {0, 4, "CreateRole role/bastion"},
		"--by https://github.com/example/security":                            {0, 1, "AttachRolePolicy"},
		"--by example/platform --since 2026-03-04":                            {0, 1, "DetachRolePolicy"},
		"role/bastion":          {0, 4, "from github.com/example/platform"},
		"--by role/bastion":     {2, 0, "nothing by role/bastion"},
		"role/bastion --by ana": {2, 0, "only one of them"},
	} {
		var out strings.Builder
		words := append([]string{"history", "--from", logs}, strings.Fields(args)...)
		status := Run(t.Context(), words, strings.NewReader(""), &out, &out, time.Now)
		changes := strings.Count(out.String(), ", by terraform")
		if status != want.status || changes != want.changes || !strings.Contains(out.String(), want.text) {
			t.Errorf("%s: status %d, want %+v:\n%s", args, status, want, &out)
		}
	}
}
