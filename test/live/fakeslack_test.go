package live

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/internal/pipeline/function/env"
)

// Slack's limits. The lengths are in characters.
const (
	slackBlocks  = 50
	slackHeader  = 150
	slackSection = 3000
	slackMessage = 11_000
)

// fakeSlack speaks chat.postMessage, chat.update and incoming webhooks, and enforces Slack's limits.
type fakeSlack struct {
	*world
	secret string

	mu       sync.Mutex
	messages []post
	edits    int
	lastPost time.Time
	// script holds answers to give before working again: "429", "429 long", "500", or an error code for ok: false.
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

// withSlack starts the fake, and stores the default secret for it: a token, or with "webhook", its URL.
func (w *world) withSlack(secret string) *fakeSlack {
	s := &fakeSlack{world: w, secret: secret}
	web := httptest.NewServer(s)
	w.t.Cleanup(web.Close)
	w.Env = append(w.Env, env.SlackAPI+"="+web.URL+"/api")
	if secret == "webhook" {
		s.secret = web.URL + "/services/T0/B0/very-secret"
	}
	s.storeSecret(w.Settings.Slack.Secret)
	return s
}

func (s *fakeSlack) storeSecret(name string) {
	secrets := secretsmanager.NewFromConfig(s.Config(audit, s.Region))
	must(secrets.CreateSecret(s.t.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &s.secret}))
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
	_ = json.Unmarshal(must(io.ReadAll(r.Body)), &p) // what does not parse has no text, which is a fault
	isWebhook := strings.HasSuffix(s.secret, r.URL.Path)
	if refusal := s.refusal(r, p, isWebhook); refusal != "" {
		writeRefusal(w, r, refusal, isWebhook)
		return
	}
	s.lastPost = time.Now()
	if r.URL.Path == "/api/chat.update" {
		edited := slices.IndexFunc(s.messages, func(m post) bool { return m.TS == p.TS && p.Channel == "C1" })
		s.messages[edited] = p
		s.edits++
	} else {
		p.TS = fmt.Sprintf("1700000000.%06d", len(s.messages))
		s.messages = append(s.messages, p)
	}
	if isWebhook {
		_, _ = io.WriteString(w, "ok")
	} else {
		_, _ = fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":%q}`, p.TS)
	}
}

// refusal is why a request is not taken, in the words of the script, or empty. A faulty message also fails the test.
func (s *fakeSlack) refusal(r *http.Request, p post, isWebhook bool) string {
	switch fault := p.fault(); {
	case fault != "":
		s.t.Errorf("Slack refused a message (%s): %s", fault, p)
		return fault
	case !isWebhook && r.Header.Get("Authorization") != "Bearer "+s.secret:
		return "invalid_auth"
	case len(s.script) > 0:
		next := s.script[0]
		s.script = s.script[1:]
		return next
	case time.Since(s.lastPost) < time.Second/2:
		return "429"
	default:
		return ""
	}
}

func writeRefusal(w http.ResponseWriter, r *http.Request, refusal string, isWebhook bool) {
	retryAfter := map[string]string{"429": "1", "429 long": "600"}[refusal]
	switch {
	case retryAfter != "":
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
	case refusal == "500":
		http.Error(w, "no route for "+r.URL.Path, http.StatusInternalServerError)
	case isWebhook:
		http.Error(w, refusal, http.StatusBadRequest)
	default:
		_, _ = fmt.Fprintf(w, `{"ok":false,"error":%q}`, refusal)
	}
}

// ownLink matches a link to the console or to a repository.
var ownLink = regexp.MustCompile(`<https://(console\.aws\.amazon\.com|github\.com|gitlab\.com)/[^<>|\s]+\|[^<>|]+>`)

// fault is what is wrong with the message itself, or empty.
func (p post) fault() string {
	if len(p.Blocks) > slackBlocks || p.Text == "" {
		return "invalid_blocks"
	}
	limits := map[string]int{"header": slackHeader, "section": slackSection}
	for _, b := range p.Blocks {
		if length := utf8.RuneCountInString(b.Text.Text); length == 0 || length > limits[b.Type] {
			return "invalid_blocks"
		}
	}
	if utf8.RuneCountInString(p.String()) > slackMessage {
		return "msg_blocks_too_long"
	}
	if strings.ContainsAny(ownLink.ReplaceAllString(p.String(), ""), "<>") {
		return "a mention or a link that is not escaped"
	}
	return ""
}
