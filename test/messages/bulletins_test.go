package messages

import (
	"context"
	"encoding/json"
	"io"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"holdfast/internal/aws/topic"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/slack"
	"holdfast/internal/pipeline/summary"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
	"holdfast/test/receivers"
)

// deployment is the real handlers on a table in memory. It stands in for their queues and topics too.
type deployment struct {
	t         *testing.T
	now       time.Time
	settings  *settings.Settings
	table     *store.Store
	evaluator *evaluate.Evaluator
	reporter  *summary.Reporter
	notifier  *notify.Notifier
	slack     receivers.Slack
	emails    []string
}

func newDeployment(t *testing.T) *deployment {
	t.Helper()
	s := new(settings.Default())
	s.Slack.Secret, s.Accounts = "holdfast/slack", []settings.Account{{ID: "123456789012", Name: "shop"}}
	d := &deployment{t: t, settings: s, table: store.New(&memory.Table{}, s)}
	web := httptest.NewServer(&d.slack)
	t.Cleanup(web.Close)
	meter := telemetry.New(io.Discard, "test")
	d.evaluator = &evaluate.Evaluator{Store: d.table, Publisher: d, Stacks: d, Settings: s, Meter: meter, Clock: time.Now}
	d.reporter = &summary.Reporter{Store: d.table, Mailer: d, Settings: s, Meter: meter, Clock: time.Now}
	d.notifier = &notify.Notifier{
		Store: d.table.Slack(), Bulletins: d.table, Routing: &s.Slack, Meter: meter,
		Destination: &slack.Destination{
			HTTP: web.Client(), ReadSecret: secret(web.URL + "/hook"), Sleep: func(time.Duration) {},
		},
	}
	return d
}

func (d *deployment) Publish(context.Context, *finding.Finding) error { return nil }

func (d *deployment) StackOf(context.Context, string, string) (string, error) { return "", nil }

func (d *deployment) Mail(_ context.Context, id, kind, subject, text string) error {
	email := topic.MailInput(id, kind, subject, text)
	d.emails = append(d.emails, "Subject: "+*email.Subject+"\n\n"+*email.Message)
	return nil
}

// Send does a job at once.
func (d *deployment) Send(ctx context.Context, _, body string) error {
	var job store.Job
	check(d.t, json.Unmarshal([]byte(body), &job))
	switch {
	case job.Account == store.SlackLane:
		return d.notifier.Handle(ctx, d.now, body)
	case summary.Takes(job):
		return d.reporter.Handle(ctx, d.now, job)
	default:
		return d.evaluator.Handle(ctx, d.now, job)
	}
}

// ingest stores a case's facts as if they had just arrived.
func (d *deployment) ingest(name string) {
	result, err := scan.Paths(d.t.Context(), filepath.Join("../../testdata/cases", name, "input"))
	check(d.t, err)
	for _, subject := range result.Facts.Subjects() {
		for _, f := range slices.Concat(result.Facts.Own(subject), result.Facts.Denials(subject)) {
			f.Origin, f.Arrived = fact.OriginEvent, d.now
			if f.IsDenial() {
				_, err = d.table.AddDenials(d.t.Context(), []*fact.Fact{f})
			} else {
				_, err = d.table.AddChange(d.t.Context(), f)
			}
			check(d.t, err)
		}
	}
}

// bulletinOf gives a deployment some cases an hour before a day's summary, and runs it for two hours. It returns the
// first post and the first email.
func bulletinOf(t *testing.T, day string, names ...string) (post, email string) {
	t.Helper()
	d := newDeployment(t)
	midnight, err := time.Parse(time.DateOnly, day)
	check(t, err)
	d.now = d.settings.Summary.Next(midnight).Add(-time.Hour)
	for _, name := range names {
		d.ingest(name)
	}
	dispatcher := &dispatch.Dispatcher{
		Store: d.table, Queues: map[store.TaskKind]dispatch.Queue{store.Evaluate: d},
		Meter: d.reporter.Meter, Summary: d.settings.Summary,
	}
	for range 2 * time.Hour / store.Tick {
		d.now = d.now.Add(store.Tick)
		check(t, dispatcher.Tick(t.Context(), d.now))
	}
	if len(d.emails) == 0 || len(d.slack.Posts()) != len(d.emails) {
		t.Fatalf("%d emails and %d posts", len(d.emails), len(d.slack.Posts()))
	}
	return d.slack.Posts()[0].String(), d.emails[0]
}

func TestTheDailySummary(t *testing.T) {
	post, email := bulletinOf(t, "2026-03-08", "deploys/own-stack-drops-the-table",
		"attachments/destroy-strips-other-stack", "incidents/quiet-guardrail-stops-a-person")
	keep(t, filepath.Join("testdata", "daily-summary", "slack.txt"), post)
	keep(t, filepath.Join("testdata", "daily-summary", "email.txt"), email)
}

func TestAnUrgentChange(t *testing.T) {
	post, email := bulletinOf(t, "2026-03-21", "deploys/terraform-reverts-log-delivery")
	keep(t, filepath.Join("testdata", "urgent-change", "slack.txt"), post)
	keep(t, filepath.Join("testdata", "urgent-change", "email.txt"), email)
}
