package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"holdfast/internal/core/plan"
	"holdfast/test/cases"
)

// runCheck runs `holdfast check`, and returns all that it prints.
func runCheck(t *testing.T, wantStatus int, stdin string, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	status := Run(t.Context(), append([]string{"check"}, args...), strings.NewReader(stdin), &out, &out, time.Now)
	if status != wantStatus {
		t.Fatalf("check %q: exit status %d, want %d:\n%s", args, status, wantStatus, &out)
	}
	return out.String()
}

func checkReport(t *testing.T, stdin string, args ...string) *plan.Report {
	t.Helper()
	var report plan.Report
	if err := json.Unmarshal([]byte(runCheck(t, 0, stdin, append(args, "--format", "json")...)), &report); err != nil {
		t.Fatal(err)
	}
	return &report
}

// ourFail matches the word that Atlantis takes for the verdict of a policy check, unless it starts an action's name.
var ourFail = regexp.MustCompile(`(?i)[^:]fail`)

func TestCheckMeetsThePlanCases(t *testing.T) {
	all, err := cases.Plans()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range all {
		t.Run(c.Name, func(t *testing.T) {
			t.Chdir(c.Input)
			for _, problem := range c.ReportDifferences(checkReport(t, "", c.Args...)) {
				t.Error(problem)
			}
			for _, problem := range c.TextDifferences(runCheck(t, 0, "", c.Args...)) {
				t.Error(problem)
			}
			for _, format := range []string{"text", "markdown"} {
				out := runCheck(t, 0, "", append(c.Args, "--format", format)...)
				if ourFail.MatchString(out) || strings.Contains(out, "%!") {
					t.Errorf("as %s:\n%s", format, out)
				}
			}
		})
	}
}

// renames is a plan in which each of some roles has an attachment renamed. Mask marks its values as sensitive.
func renames(mask string, roles ...string) string {
	var changes []string
	for _, role := range roles {
		name, _ := json.Marshal(role)
		values := `{"role":` + string(name) + `,"policy_arn":"arn:aws:iam::aws:policy/ReadOnlyAccess"}`
		for _, side := range [][3]string{{"old", "delete", "before"}, {"new", "create", "after"}} {
			address, _ := json.Marshal(fmt.Sprintf("aws_iam_role_policy_attachment.%s[%s]", side[0], name))
			changes = append(changes, fmt.Sprintf(`{"address":%s,"type":"aws_iam_role_policy_attachment",`+
				`"change":{"actions":[%q],%q:%s,"%[3]s_sensitive":%[5]s}}`, address, side[1], side[2], values, mask))
		}
	}
	return `{"format_version":"1.2","resource_changes":[` + strings.Join(changes, ",") + `]}`
}

func TestAFindingIsAcceptedByAnIDThatOutlastsThePlan(t *testing.T) {
	id := checkReport(t, renames("{}", "a", "b"), "-").Findings[0].ID
	runCheck(t, 1, renames("{}", "a", "b"), "-", "--fail-on", "high")
	out := runCheck(t, 0, renames("{}", "b", "a"), "-", "--fail-on", "low", "--accept", id)
	if !strings.HasPrefix(out, "Takes access away: role/a may lose") || !strings.Contains(out, "is accepted") {
		t.Error(out)
	}

	file := filepath.Join(t.TempDir(), "accepted")
	if err := os.WriteFile(file, []byte("\ufeff# meant\r\n"+id+" # the rename\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	runCheck(t, 0, renames("{}", "a", "b"), "-", "--fail-on", "low", "--accept-file", file)
	out = runCheck(t, 1, renames("{}", "a", "b", "c"), "-", "--fail-on", "low", "--accept-file", file)
	if !strings.Contains(out, "No finding has the accepted id "+id) {
		t.Errorf("a plan that takes more must not be accepted:\n%s", out)
	}
}

func TestACommentFitsHoweverLargeThePlan(t *testing.T) {
	roles := make([]string, 1500)
	for i := range roles {
		roles[i] = fmt.Sprintf("%s-%d", strings.Repeat("long", 14), i)
	}
	out := runCheck(t, 0, renames("{}", roles...), "-", "--format", "markdown", "--name", "prod --> <b>")
	if len(out) > 65536 || !strings.HasPrefix(out, "<!-- holdfast-check: prod_b_ -->\n") {
		t.Errorf("%d bytes, which start with %.60q", len(out), out)
	}
	if strings.Count(out, "```")%2 != 0 || !strings.Contains(out, "1500 effects") || !strings.Contains(out, "moved {") {
		t.Errorf("a block is cut, or something is missing:\n%s", out)
	}
}

func TestTextFromAPlanStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\n```\n<script>@team [a](http://e) ${y} </details> | `z`"
	plan := renames("{}", hostile)
	for _, format := range []string{"text", "json"} {
		if out := runCheck(t, 0, plan, "-", "--format", format); strings.Contains(out, "\x1b") {
			t.Errorf("%s has an escape:\n%s", format, out)
		}
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	var page bytes.Buffer
	if err := markdown.Convert([]byte(runCheck(t, 0, plan, "-", "--format", "markdown")), &page); err != nil {
		t.Fatal(err)
	}
	shown := page.String()
	hasMarkup := strings.Contains(shown, "<script") || strings.Contains(shown, "<a ")
	if hasMarkup || strings.Count(shown, "<details>") != strings.Count(shown, "</details>") {
		t.Error(shown)
	}
}

func TestNoSensitiveValueIsPrinted(t *testing.T) {
	// Each planted value is marked in one place, and also stands unmarked in the role's refreshed state or the snapshot.
	const planted = "testdata/sensitive"
	secrets := []string{"hush", "HUSH", "999988887777"}
	for _, format := range []string{"text", "json", "markdown"} {
		out := runCheck(t, 0, "", planted+"/plan.json", "--snapshot", planted+"/iam.json", "--watch", "*", "--format", format)
		for _, secret := range secrets {
			if strings.Contains(out, secret) {
				t.Errorf("%s shows %q:\n%s", format, secret, out)
			}
		}
	}
	if r := checkReport(t, "", planted+"/plan.json", "--snapshot", planted+"/iam.json"); len(r.Effects) != 7 {
		t.Errorf("the sensitive changes must still be judged: %+v", r.Effects)
	}
	if out := runCheck(t, 0, renames(`{"role":true}`, `hush"'s`), "-"); strings.Contains(out, "hush") {
		t.Error(out)
	}
}
