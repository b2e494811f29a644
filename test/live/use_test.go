package live

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/test/emulator"
)

// Three functions use their table. IAM refuses one role's report, and another function gets new code with the apply.
func TestARightTakenFromANightlyJobAlertsBeforeTheNight(t *testing.T) {
	s := newShop(t, true)
	s.functions("nightly", "released", "unread")
	used := map[string]time.Time{"dynamodb": s.Now.Add(-time.Minute), "sqs": s.Now.Add(-time.Minute)}
	s.LastAccessed.Roles = map[string]map[string]time.Time{
		roleInShop("nightly"): used, roleInShop("released"): used, roleInShop("unread"): used,
	}
	for _, name := range []string{"nightly", "released", "unread"} {
		s.write("/aws/lambda/"+name, s.Now, "INFO started")
	}
	throttled := false
	s.Inject(func(c *emulator.Call) *emulator.Fault {
		switch {
		case c.Action != "GenerateServiceLastAccessedDetails":
			return nil
		case strings.Contains(string(c.Body), "unread"):
			return &emulator.Fault{Code: "AccessDenied", Status: http.StatusForbidden}
		case !throttled:
			throttled = true
			return &emulator.Fault{Code: "Throttling", Status: http.StatusBadRequest}
		default:
			return nil
		}
	})
	// These roles are only in the trail, so a snapshot would find them gone. The record of use is asked for by itself.
	request := fmt.Sprintf(`{"account":%q,"uses":true}`, member)
	must(s.Invoke("snapshot", fmt.Appendf(nil, `{"Records":[{"messageId":"1","body":%q}]}`, request)))
	s.wait(2 * time.Minute)
	s.expect(0, "show role/nightly", "it is the role of function/nightly", "Services used\n  dynamodb")
	s.expect(0, "show role/unread", "it was used at", "which services it used")

	s.apply("nightly", "released", "unread")
	s.call("lambda", "UpdateFunctionCode20150331v2", `{"functionName":"released"}`)
	s.wait(65 * time.Minute)
	f := s.only()
	if f.Kind != finding.RevokedInUse || f.Severity != finding.Medium || !strings.Contains(f.Cause, "function/nightly") {
		t.Errorf("got %+v", f)
	}
}
