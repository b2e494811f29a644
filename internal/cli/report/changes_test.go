package report_test

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

func TestEveryFormatTellsAChangeAndNeverOpensWithABareNoFindings(t *testing.T) {
	r := withChanges(scanned(), dropped(1, "checkout"))
	forPeople(t, r, func(t *testing.T, out string) {
		has(t, out, "role/checkout", "dynamodb:PutItem", "table/orders", "aws:viaawsservice", "aws:sourceip", "role/deploy",
			"user/ana", "function/checkout-api", "aws iam put-role-policy --role-name checkout", "AmazonSESFullAccess")
		_, afterFirst, _ := strings.Cut(out, "No findings")
		saysSo := strings.HasPrefix(afterFirst, ", but 1 change took access away")
		if !saysSo || strings.Contains(afterFirst[:40], "checkout") {
			t.Errorf("the report opens with %.80q", out)
		}
	})
	firstLine, _, _ := strings.Cut(render(t, "text", r, report.Options{Detail: report.Brief}), "\n")
	has(t, firstLine, "No findings, but 1 change")
}

func TestChangesComeAfterTheFindings(t *testing.T) {
	forPeople(t, withChanges(scanned(flap()), dropped(1, "checkout")), func(t *testing.T, out string) {
		has(t, out, "1 finding (high, open); 1 change took access away")
		if strings.Index(out, "PutRolePolicy") < strings.LastIndex(out, "DetachRolePolicy") {
			t.Error("the change comes before the end of the finding")
		}
	})
}

func TestOnlyAScanHasChangesInJSON(t *testing.T) {
	has(t, render(t, "json", withChanges(scanned(), []finding.RunChange{}...), report.Options{}), `"changes": []`)
	lacks(t, render(t, "json", &finding.Report{}, report.Options{}), "changes")
}

func TestChangesThatAreLeftOutAreCounted(t *testing.T) {
	r := many(200)
	for i := range 400 {
		c := dropped(i, "checkout")
		c.Account = fmt.Sprintf("1111222%05d", i%100)
		if i >= 300 {
			c.Lost = []finding.Access{{Holder: "role/preview", Deleted: true}}
		}
		r.Changes = append(r.Changes, c)
	}
	const deletions = "100 deleted a principal that nothing is seen to use"
	brief := render(t, "text", r, report.Options{Width: 100})
	has(t, brief, "Not shown: 185 findings", "Change-009", "390 more changes, in 100 accounts", "290 took from a workload",
		deletions, "--role-name checkout")
	lacks(t, brief, "Change-010")
	if lines := strings.Count(brief, "\n"); lines > 120 {
		t.Errorf("a terminal gets %d lines:\n%s", lines, brief)
	}
	ticket := render(t, "markdown", r, report.Options{})
	has(t, ticket, "Change-049", "350 more changes", deletions, "the 390 other changes in full")
	lacks(t, ticket, "Change-050")
	for format, options := range map[string]report.Options{"text": {Width: 100, Detail: report.Full}, "html": {}} {
		if n := strings.Count(render(t, format, r, options), "put it back in the terraform code"); n != 400 {
			t.Errorf("%s has %d changes of 400 in full", format, n)
		}
	}
}

func TestLossesThatAreLeftOutAreCounted(t *testing.T) {
	var roles []string
	for i := range 50 {
		roles = append(roles, fmt.Sprintf("app-%02d", i))
	}
	r := withChanges(scanned(), dropped(1, roles...))
	for _, format := range []string{"text", "markdown"} {
		out := render(t, format, r, report.Options{})
		has(t, out, "--role-name app-09", "and 40 more, lost by", "role/app-19", "and 30 more", "(10 of 50 commands)")
		lacks(t, out, "--role-name app-10")
	}
	if n := strings.Count(render(t, "html", r, report.Options{}), "aws iam put-role-policy"); n != 50 {
		t.Errorf("the page has %d commands of 50", n)
	}
}
