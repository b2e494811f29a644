//go:build truth

package truth

import (
	"bytes"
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
	granted map[edge]time.Time
}

func newRecorder(t *testing.T, server *moto.Server) *recorder {
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	r := &recorder{removed: map[edge]bool{}, granted: map[edge]time.Time{}}
	proxy := httputil.NewSingleHostReverseProxy(target)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // a body that is cut short fails in moto
		request.Body = io.NopCloser(bytes.NewReader(body))
		form, _ := url.ParseQuery(string(body)) // a call that is no form removes no edge
		r.mu.Lock()
		defer r.mu.Unlock()
		if e, removes := edgeOf(form); removes {
			r.awaitReadBack(e)
			r.removed[e] = true
		} else {
			r.granted[e] = time.Now()
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

// readBackTime is long enough for the provider to read back what it has granted.
const readBackTime = 6 * time.Second

// edgeCall matches the calls that grant or remove an edge, and gives the verb and the holder's kind.
var edgeCall = regexp.MustCompile(`^(Attach|Put|Add|Detach|Delete|Remove)(Role|User|Group)(Policy|ToGroup|FromGroup)$`)

// edgeOf gives the edge that a call is on, and whether the call removes it. The edge is zero for any other call.
func edgeOf(form url.Values) (e edge, removes bool) {
	match := edgeCall.FindStringSubmatch(form.Get("Action"))
	if match == nil {
		return edge{}, false
	}
	verb, kind := match[1], match[2]
	e.holder = strings.ToLower(kind) + "/" + form.Get(kind+"Name")
	switch verb {
	case "Attach", "Detach":
		e.grant = form.Get("PolicyArn")
	case "Put", "Delete":
		e.grant = "inline/" + form.Get("PolicyName")
	default:
		e.grant = "group/" + form.Get("GroupName")
	}
	return e, verb == "Detach" || verb == "Delete" || verb == "Remove"
}

// awaitReadBack holds back the removal of an edge that has just been granted, which leaves their order as it is. A
// provider that does not find what it has just granted retries for two minutes, and then stops the apply. The
// lock must be held, and is let go meanwhile.
func (r *recorder) awaitReadBack(e edge) {
	for {
		wait := time.Until(r.granted[e].Add(readBackTime))
		if wait <= 0 {
			return
		}
		r.mu.Unlock()
		time.Sleep(wait)
		r.mu.Lock()
	}
}

// take returns the removals so far, and forgets them.
func (r *recorder) take() map[edge]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	removed := r.removed
	r.removed = map[edge]bool{}
	return removed
}
