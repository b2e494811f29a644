package simulate

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/slack"
)

// slackChannel is one Slack channel behind a bot token, and the queue of the function that posts to it.
type slackChannel struct {
	queued   int  // alerts on their way to the function
	posting  bool // the queue has one group, so one invocation runs at a time
	messages int
	// sending is what the call in progress says of some findings, and shown what the channel last said of each.
	sending, shown map[string]finding.Status
}

const slackSecret = "holdfast/slack"

// addSlack routes every finding to one channel.
func (w *world) addSlack() {
	w.settings.Slack.Secret, w.settings.Slack.Channel = slackSecret, "#alerts"
	w.settings.Slack.Routes = []settings.Route{{Severity: finding.Low}}
	w.slack.shown = map[string]finding.Status{}
}

func (w *world) hasSlack() bool { return w.settings.Slack.Secret != "" }

// subscribeSlack carries an alert from the topic to the Slack function: late, twice and out of order.
func (w *world) subscribeSlack(f *finding.Finding) {
	if !w.hasSlack() {
		return
	}
	body := string(encode(f))
	w.slack.queued += w.carry(true, func() {
		w.slack.queued--
		w.post(body)
	})
}

// post runs the Slack function on one message. If it fails or is busy, the queue delivers the message again.
func (w *world) post(body string) {
	done := false
	if !w.slack.posting {
		w.slack.posting = true
		notifier := &notify.Notifier{
			Store: w.store.Slack(), Routing: &w.settings.Slack, DeadLetters: deadLetters{w}, Meter: w.meter,
			Bulletins: w.store,
			Destination: watchedSlack{w, &slack.Destination{
				HTTP: &http.Client{Transport: slackAPI{w}}, API: "http://127.0.0.1/api",
				ReadSecret: w.readSecret, Sleep: func(time.Duration) {},
			}},
		}
		var err error
		lived := w.invoke("slack", func(ctx context.Context) { err = notifier.Handle(ctx, w.now, body) })
		w.expect(err)
		w.slack.posting, done = false, lived && err == nil
	}
	if !done {
		w.slack.queued++
		w.after(20*time.Second, func() {
			w.slack.queued--
			w.post(body)
		})
	}
}

func (w *world) readSecret(ctx context.Context, name string) (string, error) {
	w.authorize(ctx, need{action: "secretsmanager:GetSecretValue", resource: "secret:" + name + "-AbCdEf"})
	return "xoxb-testing", w.call(ctx, "secret", name, func() error { return nil })
}

// watchedSlack is the real destination. It notes what each call is about, so that the API need not parse messages.
type watchedSlack struct {
	*world
	real *slack.Destination
}

func (s watchedSlack) Show(
	ctx context.Context, to settings.Address, earlier notify.Receipt, f *finding.Finding,
) (notify.Receipt, error) {
	s.slack.sending = map[string]finding.Status{f.ID: f.Status}
	return s.real.Show(ctx, to, earlier, f)
}

func (s watchedSlack) ShowDigest(ctx context.Context, to settings.Address, digest notify.Digest) error {
	s.slack.sending = map[string]finding.Status{}
	for _, held := range digest.Findings {
		s.slack.sending[held.ID] = held.State
	}
	return s.real.ShowDigest(ctx, to, digest)
}

// slackAPI answers Slack's Web API in memory, with the world's faults.
type slackAPI struct{ *world }

func (s slackAPI) RoundTrip(r *http.Request) (*http.Response, error) {
	sending := s.slack.sending
	s.checkLimits(r.Body)
	err := s.call(r.Context(), "slack", r.URL.Path, func() error {
		s.slack.messages++
		maps.Copy(s.slack.shown, sending)
		return nil
	})
	if err != nil {
		return nil, err
	}
	answer := fmt.Sprintf(`{"ok":true,"channel":"C1","ts":"%d.0"}`, s.slack.messages)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(answer))}, nil
}

// checkLimits holds a message to what Slack takes.
func (s slackAPI) checkLimits(body io.Reader) {
	var message struct {
		Blocks []struct{ Text struct{ Text string } }
	}
	s.must(json.NewDecoder(body).Decode(&message))
	total, longest := 0, 0
	for _, block := range message.Blocks {
		length := utf8.RuneCountInString(block.Text.Text)
		total, longest = total+length, max(longest, length)
	}
	if len(message.Blocks) > 50 || longest > 3000 || total > 11_000 {
		s.fail("Slack refuses %d blocks of up to %d characters, %d in all", len(message.Blocks), longest, total)
	}
}

// checkSlack returns how many findings the channel last showed in another status than they have. A finding that was
// withdrawn or dismissed before the channel heard of it need not be shown.
func (w *world) checkSlack() (wrong int) {
	for _, r := range w.records() {
		f, shown := r.Finding, w.slack.shown[r.Finding.ID]
		needless := shown == "" && (f.Status == finding.Withdrawn || isDismissed(f))
		if shown != f.Status && !needless {
			wrong++
			w.fail("%s is %s, and Slack shows %q", label(f), f.Status, shown)
		}
	}
	return wrong
}
