package report_test

import (
	"strings"
	"testing"

	"holdfast/internal/core/finding"
)

func TestDenialsThatNothingExplainsAreNeverABareNoFindings(t *testing.T) {
	r := scanned()
	r.Denials = []finding.UnexplainedDenials{
		{Account: "123456789012", Principal: "role/web", Action: "ssm:GetParameter", Count: 40, AtLeast: true,
			First: at("09:10:00")},
		{Account: "123456789012", Principal: "role/job", Action: "sqs:SendMessage", Count: 2, First: at("09:20:00")},
	}
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "No findings, but at least 42 denials", "role/web", "ssm:GetParameter", "role/job", "09:20:00")
	})
}

func TestARowsAdviceIsInEveryFormat(t *testing.T) {
	r := scanned()
	r.Denials = []finding.UnexplainedDenials{{
		Account: "123456789012", Principal: "role/job", Action: "sqs:SendMessage", Count: 2, First: at("09:20:00"),
		Cause: "It names another queue \x1b[2J <script>x</script>", Fix: "Allow this one",
		Command: "aws iam put-role-policy --role-name job",
	}}
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "It names another queue", "Allow this one", "aws iam put-role-policy --role-name job")
		if strings.Contains(out, "\x1b[2J") || strings.Contains(out, "<html") && strings.Contains(out, "<script>x") {
			t.Errorf("text from a log is not only text:\n%s", out)
		}
	})
}
