package action

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

const (
	token = "dummy-token"
	bot   = "github-actions[bot]"
)

type user struct {
	Login string `json:"login"`
}

type comment struct {
	ID   int    `json:"id"`
	User user   `json:"user"`
	Body string `json:"body"`
}

// github stands in, on loopback, for the three calls on the comments of pull request 7. A comment's id is its index.
type github struct {
	*httptest.Server
	mu       sync.Mutex
	comments []comment
}

func newGitHub(t *testing.T) *github {
	g := &github{}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/pottery/glaze/issues/7/comments", g.list)
	routes.HandleFunc("POST /repos/pottery/glaze/issues/7/comments", func(_ http.ResponseWriter, r *http.Request) {
		g.add(bot, bodyOf(t, r))
	})
	routes.HandleFunc("PATCH /repos/pottery/glaze/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		g.comments[id].Body = bodyOf(t, r)
	})
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func bodyOf(t *testing.T, r *http.Request) string {
	var sent comment
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		t.Error(err)
	}
	return sent.Body
}

func (g *github) add(login, body string) {
	g.comments = append(g.comments, comment{len(g.comments), user{login}, body})
}

func (g *github) list(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	from, to := min(size*(page-1), len(g.comments)), min(size*page, len(g.comments))
	_ = json.NewEncoder(w).Encode(append([]comment{}, g.comments[from:to]...)) // the script fails on a short answer
}

// own lists the bodies of the comments that the action has made.
func (g *github) own() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var bodies []string
	for _, c := range g.comments {
		if c.User.Login == bot {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}
