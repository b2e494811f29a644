//go:build truth

package truth

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/test/emulator/moto"
)

// recorder stands between OpenTofu and the emulator, and notes each edge that a call removes. It passes on one call at
// a time, since moto's IAM has no locks.
type recorder struct {
	*httptest.Server
	mu      sync.Mutex
	removed map[edge]bool
	// unread counts, for each holder, the grants that the provider has not read back yet.
	unread map[string]int
}

func newRecorder(t *testing.T, server *moto.Server) *recorder {
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	r, proxy := &recorder{removed: map[edge]bool{}, unread: map[string]int{}}, httputil.NewSingleHostReverseProxy(target)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a body that is cut short fails in moto
		request.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body)) // a call that is no form removes no edge
		r.awaitReadBack(form)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.note(form)
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

func holderIn(form url.Values) string {
	return form.Get("RoleName") + form.Get("UserName") + form.Get("GroupName")
}

// awaitReadBack holds a removal back while a grant on its holder has not been read back. The order of the writes stays
// as it is. A provider that does not find what it has just granted retries for two minutes, and then stops the apply.
func (r *recorder) awaitReadBack(form url.Values) {
	if !removal.MatchString(form.Get("Action")) {
		return
	}
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		r.mu.Lock()
		unread := r.unread[holderIn(form)]
		r.mu.Unlock()
		if unread == 0 {
			return
		}
	}
}

var (
	grant    = regexp.MustCompile(`^(Attach|Put)(Role|User|Group)Policy$`)
	removal  = regexp.MustCompile(`^(Detach|Delete)(Role|User|Group)Policy$`)
	readBack = regexp.MustCompile(`^(ListAttached\w+Policies|Get(Role|User|Group)Policy)$`)
)

func (r *recorder) note(form url.Values) {
	switch action, name := form.Get("Action"), holderIn(form); {
	case grant.MatchString(action):
		r.unread[name]++
	case readBack.MatchString(action):
		r.unread[name] = max(0, r.unread[name]-1)
	}
	for _, kind := range []string{"Role", "User", "Group"} {
		holder := fmt.Sprintf("%s/%s", strings.ToLower(kind), form.Get(kind+"Name"))
		switch form.Get("Action") {
		case "Detach" + kind + "Policy":
			r.removed[edge{holder, form.Get("PolicyArn")}] = true
		case "Delete" + kind + "Policy":
			r.removed[edge{holder, "inline/" + form.Get("PolicyName")}] = true
		case "Remove" + kind + "FromGroup":
			r.removed[edge{holder, "group/" + form.Get("GroupName")}] = true
		}
	}
}

// take returns the removals so far, and forgets them.
func (r *recorder) take() map[edge]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	removed := r.removed
	r.removed, r.unread = map[edge]bool{}, map[string]int{}
	return removed
}
