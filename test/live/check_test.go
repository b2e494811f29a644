package live

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Two stacks have attached one policy, and the second is about to give it up. Only the history shows the first.
func TestCheckReadsTheTableAndIAM(t *testing.T) {
	w := startWith(t, withoutRestore, basic)
	first, second := w.actor(member, "ci", "1", terraform), w.actor(member, "other-team", "1", terraform)
	first.createRole("app-1", false)
	first.attach("app-1", basic)
	w.wait(time.Hour)
	second.attach("app-1", basic)
	w.wait(2 * time.Minute)

	write := func(resourceType, change string) string {
		path := filepath.Join(t.TempDir(), "plan.json")
		check(t, os.WriteFile(path, []byte(`{"format_version": "1.2", "resource_changes": [{"address": "`+resourceType+
			`.this", "type": "`+resourceType+`", "change": `+change+`}]}`), 0o600))
		return "check --fail-on high --account " + member + " " + path
	}
	destroy := write("aws_iam_role_policy_attachment",
		`{"actions": ["delete"], "before": {"role": "app-1", "policy_arn": "`+basic+`"}}`)
	w.expect(1, destroy, "watched-loss", "Without history") // the settings watch the role
	w.expect(1, destroy+" --table", "cross-stack-detach", "by terraform as role/ci")

	strip := write("aws_iam_role_policy_attachments_exclusive",
		`{"actions": ["create"], "after": {"role_name": "app-1", "policy_arns": []}}`)
	w.expect(0, strip, "Not sure")
	w.expect(1, strip+" --table", "role/app-1 will lose")
	w.expect(1, strip+" --iam --profile member", "role/app-1 will lose", "IAM in "+member)
	w.expect(2, strip+" --iam --profile audit", "the credentials are for account "+audit)
}
