package workloadlogs

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"

	"holdfast/internal/input/applog"
)

func TestNoFailureIsTakenForTheEndOfTheLog(t *testing.T) {
	const attempts = 2
	for name, c := range map[string]struct {
		status int
		body   string
		cause  applog.Cause
		calls  int
	}{
		"missing":   {400, `{"__type":"ResourceNotFoundException","message":"SECRET"}`, applog.Missing, 1},
		"refused":   {400, `{"__type":"AccessDeniedException","message":"SECRET"}`, applog.Refused, 1},
		"throttled": {400, `{"__type":"ThrottlingException"}`, applog.Transient, attempts},
		"down":      {503, `{"__type":"ServiceUnavailableException"}`, applog.Transient, attempts},
		"cut short": {200, `{"events":[{"message":"SECRET`, applog.Transient, 0},
		"endless":   {200, `{"events":[],"nextToken":"again"}`, applog.TooLong, MaxPages},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls++
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			cfg := aws.Config{BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
			cfg.Retryer = func() aws.Retryer {
				return retry.AddWithMaxBackoffDelay(retry.AddWithMaxAttempts(retry.NewStandard(), attempts), time.Millisecond)
			}
			client := Client{Config: func(string) aws.Config { return cfg }}
			group := applog.Group{Region: "eu-west-1", Name: "/shop"}
			got := client.Filter(t.Context(), group, time.Unix(0, 0), time.Unix(60, 0), func(time.Time, string) {})
			if got == nil || got.Cause != c.cause || strings.Contains(got.Detail, "SECRET") {
				t.Fatalf("got %+v", got)
			}
			if c.calls > 0 && calls != c.calls {
				t.Errorf("%d calls, want %d", calls, c.calls)
			}
		})
	}
}
