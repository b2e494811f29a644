package live

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/internal/pipeline/function/env"
)

// fakeSlack speaks chat.postMessage, chat.update and incoming webhooks, and enforces Slack's limits.
type fakeSlack struct {
	*world
	secret string

	mu       sync.Mutex
	messages []post
	edits    int
	last     time.Time
	// script holds answers to give before working again: "429", "429 long", "500", or an error for ok: false.
	script []string
}

type post struct {
	Channel, Text, TS string
	ThreadTS          string `json:"thread_ts"`
	Blocks            []struct {
		Type string
		Text struct{ Type, Text string }
	}
}

func (p post) String() string {
	texts := []string{p.Text}
	for _, b := range p.Blocks {
		texts = append(texts, b.Text.Text)
	}
	return strings.Join(texts, "\n")
}

// withSlack starts the fake, and stores a secret for it: a token, or with "webhook", its URL.
func (w *world) withSlack(secret string) *fakeSlack {
	s := &fakeSlack{world: w, secret: secret}
	web := httptest.NewServer(s)
	w.t.Cleanup(web.Close)
	if w.Env = append(w.Env, env.SlackAPI+"="+web.URL+"/api"); secret == "webhook" {
		s.secret = web.URL + "/services/T0/B0/very-secret"
	}
	must(secretsmanager.NewFromConfig(w.Config(audit, w.Region)).CreateSecret(w.t.Context(), &secretsmanager.CreateSecretInput{Name: &w.Settings.Slack.Secret, SecretString: &s.secret}))
	return s
}

func (s *fakeSlack) fail(answers ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = answers
}

func (s *fakeSlack) posted() []post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

func (s *fakeSlack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var p post
	_ = json.Unmarshal(must(io.ReadAll(r.Body)), &p)
	webhook := strings.HasSuffix(s.secret, r.URL.Path)
	answer := p.fault()
	switch {
	case answer != "":
		s.t.Errorf("Slack refused a message (%s): %s", answer, p)
	case !webhook && r.Header.Get("Authorization") != "Bearer "+s.secret:
		answer = "invalid_auth"
	case len(s.script) > 0:
		answer, s.script = s.script[0], s.script[1:]
	case time.Since(s.last) < time.Second/2:
		answer = "429"
	}
	switch answer {
	case "":
	case "429", "429 long":
		w.Header().Set("Retry-After", map[string]string{"429": "1", "429 long": "600"}[answer])
		w.WriteHeader(http.StatusTooManyRequests)
		return
	case "500":
		http.Error(w, "no route for "+r.URL.Path, http.StatusInternalServerError)
		return
	default:
		_, _ = fmt.Fprintf(w, `{"ok":false,"error":%q}`, answer)
		return
	}
	if s.last = time.Now(); r.URL.Path == "/api/chat.update" {
		s.messages[slices.IndexFunc(s.messages, func(m post) bool { return m.TS == p.TS && p.Channel == "C1" })] = p
		s.edits++
	} else {
		p.TS = fmt.Sprintf("1700000000.%06d", len(s.messages))
		s.messages = append(s.messages, p)
	}
	if webhook {
		_, _ = io.WriteString(w, "ok")
	} else {
		_, _ = fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":%q}`, p.TS)
	}
}

func (p post) fault() string {
	if len(p.Blocks) > 50 || p.Text == "" {
		return "invalid_blocks"
	}
	for _, b := range p.Blocks {
		if n := utf8.RuneCountInString(b.Text.Text); n == 0 || n > map[string]int{"header": 150, "section": 3000}[b.Type] {
			return "invalid_blocks"
		}
	}
	if strings.ContainsAny(p.String(), "<>") {
		return "a mention or a link that is not escaped"
	}
	return ""
}
