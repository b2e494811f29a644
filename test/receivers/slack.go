package receivers

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Post is one call of Slack's Web API or of a webhook.
type Post struct {
	// Credential is the bot token, or the last part of the webhook's URL.
	Credential string `json:"-"`
	IsEdit     bool   `json:"-"`
	Channel    string
	ThreadTS   string `json:"thread_ts"`
	Blocks     []struct{ Text struct{ Text string } }
}

var slackLink = regexp.MustCompile(`<([^<>|]+)\|([^<>]+)>( · )?`)

// String gives each block a paragraph, and each link a line.
func (p Post) String() string {
	var blocks []string
	for _, b := range p.Blocks {
		text := slackLink.ReplaceAllString(b.Text.Text, "$2: $1\n")
		blocks = append(blocks, html.UnescapeString(strings.TrimSuffix(text, "\n")))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

// Slack takes every post: to the Web API under /api, and to a webhook under any other path. The zero value is ready.
type Slack struct {
	mu    sync.Mutex
	posts []Post
}

// Posts lists what was sent, in order.
func (s *Slack) Posts() []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var p Post
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	token, isBot := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	p.Credential, p.IsEdit = token, r.URL.Path == "/api/chat.update"
	if !isBot {
		p.Credential = path.Base(r.URL.Path)
	}
	s.posts = append(s.posts, p)
	// Slack answers with the channel's id. Its name does as well here, and tells a reader where an edit goes.
	_, _ = fmt.Fprintf(w, `{"ok":true,"channel":%q,"ts":"%d.0"}`, p.Channel, len(s.posts))
}
