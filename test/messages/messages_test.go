// Package messages holds what each kind of finding looks like to a person, in every place that shows one.
package messages

import (
	"context"
	"flag"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/aws/topic"
	"holdfast/internal/cli/report"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/pagerduty"
	"holdfast/internal/pipeline/slack"
	"holdfast/test/cases"
	"holdfast/test/receivers"
)

var update = flag.Bool("update", false, "rewrite the golden files, and the message in docs/alerts.md")

// examples names the acceptance case that shows each kind.
var examples = map[finding.Kind]string{
	finding.Flap:             "attachments/role-list-fights-attachment",
	finding.CrossStackDetach: "attachments/destroy-strips-other-stack",
	finding.SelfErase:        "attachments/replacement-erases-itself",
	finding.Gap:              "documents/replacement-rejected",
	finding.ClusterLockout:   "clusters/aws-auth-overwrite-drops-nodes",
	finding.StrandedCluster:  "documents/cdk-cluster-rename",
	finding.RevokedInUse:     "documents/policy-version-drops-action",
	finding.SilentDenial:     "clusters/flux-prune-denied",
	finding.WatchedLoss:      "corrections/policy-with-five-versions",
	finding.Replacement:      "incidents/role-replaced-without-attachments",
	finding.NewDenials:       "incidents/scp-full-access-detached",
}

// documented is the kind whose Slack message is in the manual.
const documented = finding.RevokedInUse

// form is one place that shows a finding.
type form struct {
	name   string
	render func(t *testing.T, f finding.Finding) string
}

var forms = []form{{"slack", inSlack}, {"email", inEmail}, {"pagerduty", inPagerDuty}, {"terminal", inTerminal}}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// exampleOf scans a kind's case, and returns the worst finding of that kind.
func exampleOf(t *testing.T, kind finding.Kind) finding.Finding {
	t.Helper()
	all, err := cases.All()
	check(t, err)
	i := slices.IndexFunc(all, func(c cases.Case) bool { return c.Name == examples[kind] })
	if i < 0 {
		t.Fatalf("the kind %s has no example: name a case in examples, and run this test with -update", kind)
	}
	result, err := scan.Paths(t.Context(), all[i].Input)
	check(t, err)
	s := settings.Default()
	s.Watch = all[i].Watch
	findings, _ := reconcile.All(result.Facts, &s, result.Coverage.To.Add(s.Windows.Settle.D()))
	i = slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Kind == kind })
	if i < 0 {
		t.Fatalf("%s gives no %s", examples[kind], kind)
	}
	return findings[i]
}

func secret(value string) func(context.Context, string) (string, error) {
	return func(context.Context, string) (string, error) { return value, nil }
}

func inSlack(t *testing.T, f finding.Finding) string {
	var receiver receivers.Slack
	web := httptest.NewServer(&receiver)
	defer web.Close()
	d := &slack.Destination{HTTP: web.Client(), ReadSecret: secret(web.URL + "/hook"), Sleep: func(time.Duration) {}}
	_, err := d.Show(t.Context(), settings.Address{}, notify.Receipt{}, new(f.Alert()))
	check(t, err)
	return receiver.Posts()[0].String()
}

// inPagerDuty is the trigger, which a finding has only while it is open.
func inPagerDuty(t *testing.T, f finding.Finding) string {
	var receiver receivers.PagerDuty
	web := httptest.NewServer(&receiver)
	defer web.Close()
	d := &pagerduty.Destination{
		HTTP: web.Client(), API: web.URL + "/v2/enqueue", ReadSecret: secret(strings.Repeat("0", 32)),
	}
	_, err := d.Show(t.Context(), settings.Address{}, notify.Receipt{}, new(f.Alert()))
	check(t, err)
	return receiver.Accepted()[0].String()
}

func inEmail(_ *testing.T, f finding.Finding) string {
	email := topic.TextInput(new(f.Alert()))
	return "Subject: " + *email.Subject + "\n\n" + *email.Message
}

func inTerminal(t *testing.T, f finding.Finding) string {
	var out strings.Builder
	r := &finding.Report{Findings: []finding.Finding{f}, EvaluatedAt: f.LastSeen.Add(time.Minute)}
	check(t, report.Write(&out, "text", r, report.Options{Width: 100}))
	return out.String()
}

// keep compares a file with the text that it should have.
func keep(t *testing.T, path, text string) {
	t.Helper()
	if *update {
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o644))
	}
	golden, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(golden), text); diff != "" {
		t.Errorf("%s differs; `go test ./test/messages -update` rewrites it (-want +got):\n%s", path, diff)
	}
}

func TestEveryKindHasItsMessages(t *testing.T) {
	for _, kind := range advice.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			f := exampleOf(t, kind)
			for _, form := range forms {
				keep(t, filepath.Join("testdata", string(kind), form.name+".txt"), form.render(t, f))
			}
		})
	}
}

// glance is how many characters may come before the first thing to do.
const glance = 400

func TestWhatBrokeWhoDidItAndWhatToDoComeAtAGlance(t *testing.T) {
	flatten := func(text string) string {
		return strings.Join(strings.Fields(strings.ReplaceAll(text, "━", "")), " ")
	}
	for _, kind := range advice.Kinds() {
		f := exampleOf(t, kind)
		n := notice.Of(&f, len(f.Losses))
		// Where a loss has ended there is nothing to mend, and the fix comes first.
		firstStep := n.Sections()[0].Steps[0]
		isThingToDo := func(s finding.Step) bool { return s.IsBlock() || strings.HasPrefix(s.Text, "First,") }
		if i := slices.IndexFunc(n.Command.Steps, isThingToDo); i >= 0 {
			firstStep = n.Command.Steps[i]
		}
		_, emailBody, _ := strings.Cut(inEmail(t, f), "\n\n")
		for name, text := range map[string]string{"slack": inSlack(t, f), "email": emailBody, "terminal": inTerminal(t, f)} {
			before, _, found := strings.Cut(flatten(text), flatten(firstStep.Text))
			broken, who := strings.Index(before, flatten(n.Broken)), strings.Index(before, flatten(n.Who))
			length := utf8.RuneCountInString(before)
			if !found || broken < 0 || who < broken || length > glance {
				t.Errorf("%s in %s has these %d characters before what to do: %s", kind, name, length, before)
			}
		}
	}
}

func TestTheManualShowsARealMessage(t *testing.T) {
	const path, opening, closing = "../../docs/alerts.md", "````text\n", "````\n"
	page, err := os.ReadFile(path)
	check(t, err)
	before, rest, _ := strings.Cut(string(page), opening)
	_, after, found := strings.Cut(rest, closing)
	if !found {
		t.Fatalf("%s has no block that opens with %s", path, opening)
	}
	keep(t, path, before+opening+inSlack(t, exampleOf(t, documented))+closing+after)
}
