package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
)

// reply is one of a server's answers.
type reply struct {
	status           int
	body, retryAfter string
}

func refusing(code string) reply {
	return reply{status: http.StatusOK, body: fmt.Sprintf(`{"ok":false,"error":%q}`, code)}
}

// exchange is what came of one call of Show.
type exchange struct {
	calls   []string // "post", "edit" or "reply"
	last    request
	receipt notify.Receipt
	err     error
}

const webhookPath = "/services/very-secret"

// showTo shows an alert to a server that gives some replies and then succeeds. The secret is a token or webhookPath.
func showTo(t *testing.T, secret string, earlier notify.Receipt, replies ...reply) *exchange {
	t.Helper()
	e := &exchange{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.last = request{}
		if err := json.NewDecoder(r.Body).Decode(&e.last); err != nil {
			t.Error(err)
		}
		e.calls = append(e.calls, nameOf(e.last))
		answer := reply{status: http.StatusOK, body: `{"ok":true,"channel":"C1","ts":"new"}`}
		if len(e.calls) <= len(replies) {
			answer = replies[len(e.calls)-1]
		}
		w.Header().Set("Retry-After", answer.retryAfter)
		w.WriteHeader(answer.status)
		_, _ = w.Write([]byte(answer.body))
	}))
	defer server.Close()
	if secret == webhookPath {
		secret = server.URL + webhookPath
	}
	destination := &Destination{
		HTTP: server.Client(), API: server.URL, Sleep: func(time.Duration) {},
		ReadSecret: func(context.Context, string) (string, error) { return secret, nil },
	}
	alert := &finding.Finding{ID: "abc", Summary: "It was lost.", Fix: "Apply again."}
	e.receipt, e.err = destination.Show(t.Context(), settings.Address{Secret: "s", Channel: "#c"}, earlier, alert)
	return e
}

func nameOf(r request) string {
	switch {
	case r.TS != "":
		return "edit"
	case r.ThreadTS != "":
		return "reply"
	default:
		return "post"
	}
}

func TestAMessageIsEditedWhereItCanBe(t *testing.T) {
	old := notify.Receipt{Place: "C1", Message: "old"}
	for name, c := range map[string]struct {
		got         *exchange
		calls, kept string
	}{
		"the first":        {showTo(t, "xoxb-1", notify.Receipt{}), "post", "new"},
		"a later one":      {showTo(t, "xoxb-1", old), "edit reply", "old"},
		"a deleted one":    {showTo(t, "xoxb-1", old, refusing("message_not_found")), "edit post", "new"},
		"another bot's":    {showTo(t, "xoxb-1", old, refusing("cant_update_message")), "edit post", "new"},
		"now by a webhook": {showTo(t, webhookPath, old, reply{status: http.StatusOK, body: "ok"}), "post", ""},
	} {
		if c.got.err != nil || !slices.Equal(c.got.calls, strings.Fields(c.calls)) || c.got.receipt.Message != c.kept {
			t.Errorf("%s: calls %v, receipt %v, error %v", name, c.got.calls, c.got.receipt, c.got.err)
		}
	}
}

func TestAMessageRefusedForItsSizeIsSentInBrief(t *testing.T) {
	for secret, refusal := range map[string]reply{
		"xoxb-1":    refusing("msg_blocks_too_long"),
		webhookPath: {status: http.StatusBadRequest, body: "invalid_blocks"},
	} {
		e := showTo(t, secret, notify.Receipt{}, refusal)
		text := shown(e.last.message)
		if e.err != nil || strings.Contains(text, "Apply again.") || !strings.Contains(text, "holdfast findings abc") {
			t.Errorf("%s: error %v after posting:\n%s", secret, e.err, text)
		}
	}
}

func TestFailuresAreClassifiedAndHoldNoSecret(t *testing.T) {
	down := reply{status: http.StatusBadGateway, body: "no route for " + webhookPath}
	for _, c := range []struct {
		secret string
		reply  reply
		calls  int
		want   notify.Failure
	}{
		{"xoxb-1", refusing("not_in_channel"), 1, notify.Failure{Reason: "slack: not_in_channel", Permanent: true}},
		{"xoxb-1", refusing("fatal_error"), 3, notify.Failure{Reason: "slack: fatal_error", RetryAfter: time.Second}},
		{webhookPath, down, 3, notify.Failure{Reason: "slack: HTTP 502: no route for [secret]", RetryAfter: time.Second}},
		{
			"xoxb-1", reply{status: http.StatusTooManyRequests, retryAfter: "600"}, 1,
			notify.Failure{Reason: "slack: rate limited", RetryAfter: 10 * time.Minute},
		},
	} {
		e := showTo(t, c.secret, notify.Receipt{}, c.reply, c.reply, c.reply)
		failure, classified := errors.AsType[*notify.Failure](e.err)
		if !classified || *failure != c.want || len(e.calls) != c.calls {
			t.Errorf("got %#v after %d calls, want %#v after %d", failure, len(e.calls), c.want, c.calls)
		}
	}
}
