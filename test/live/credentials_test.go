package live

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
)

const sessionToken = "MadeUpSessionToken"

// signInEvent is the event with which a job of github.com/example/shop began the actor's session.
func (a *actor) signInEvent() string {
	record := a.asSession().SignIn(a.Now, "repo:example/shop:ref:refs/heads/main", sessionToken)
	return string(must(json.Marshal(emulator.Envelope(record))))
}

// holdsNoToken checks some messages, and all that the functions have sent or logged.
func (w *world) holdsNoToken(messages []emulator.Message) {
	w.t.Helper()
	texts := []string{w.log.String()}
	for _, m := range messages {
		texts = append(texts, m.Body, m.Attributes["reason"])
	}
	for _, call := range w.Calls() {
		texts = append(texts, string(call.Body))
	}
	for _, text := range texts {
		if strings.Contains(text, sessionToken) {
			w.t.Errorf("a session token is in %.2000s", text)
		}
	}
}

func TestSignInsBecomeDeadLettersWithoutTheirTokensAndStillNameTheirProject(t *testing.T) {
	w := start(t, single())
	w.Env = []string{"AWS_MAX_ATTEMPTS=1"}
	w.Inject(func(c *emulator.Call) *emulator.Fault {
		if strings.Contains(c.Caller, "ingest") && c.Service == "dynamodb" {
			return &emulator.Fault{Code: "InternalServerError", Status: http.StatusInternalServerError}
		}
		return nil
	})
	job := w.actor(audit, "ci", "GitHubActions", terraform)
	event := job.signInEvent()
	check(t, w.Send(w.Queue(settings.ChangesQueue), event))
	check(t, w.Send(w.Queue(settings.ChangesQueue), strings.TrimSuffix(event, "}")))
	w.wait(time.Hour)
	w.Inject(nil)

	letters := must(w.Take(w.Queue(settings.DeadLetters)))
	if len(letters) != 2 {
		t.Fatalf("the dead letters are %v", letters)
	}
	w.holdsNoToken(letters)

	for _, m := range letters {
		check(t, w.Send(w.Queue(settings.DeadLetters), m.Body))
	}
	w.expect(0, "redrive --profile maintainer", "Sent back 2 dead letters")
	job.record("AttachRolePolicy", edge("app", basic))
	w.expect(0, "history role/app", "from github.com/example/shop")
}

// EventBridge and SQS write dead letters too, and write them whole.
func TestRedriveNeitherCopiesNorPrintsAToken(t *testing.T) {
	w := start(t, single())
	own, foreign := w.actor(audit, "ci", "1", terraform), w.actor(member, "ci", "1", terraform)
	check(t, w.Send(w.Queue(settings.DeadLetters), own.signInEvent()))
	check(t, w.Send(w.Queue(settings.ForwardDeadLetters), own.signInEvent()))
	check(t, w.Send(w.Queue(settings.ForwardDeadLetters), foreign.signInEvent()))

	out := w.expect(2, "redrive --profile maintainer", "Sent back 2 dead letters", "is not from that account")
	sentBack := must(w.Take(w.Queue(settings.ChangesQueue)))
	if len(sentBack) != 2 || strings.Contains(out, sessionToken) {
		t.Errorf("%d messages were sent back, and redrive said:\n%s", len(sentBack), out)
	}
	w.holdsNoToken(sentBack)
}
