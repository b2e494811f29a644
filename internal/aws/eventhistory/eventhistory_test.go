package eventhistory

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/time/rate"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/scan"
	"holdfast/test/emulator/moto"
)

var now = time.Date(2026, 3, 9, 0, 0, 0, 0, time.UTC)

type event struct {
	region, service, name, members string
	age                            time.Duration
}

func (e event) record(id int) string {
	return fmt.Sprintf(`{"eventID":"%d","eventTime":%q,"awsRegion":%q,"eventSource":"%s.amazonaws.com","eventName":%q,`+
		`"userIdentity":{"arn":"arn:aws:iam::123456789012:user/ana"},%s}`,
		id, now.Add(-e.age).Format(time.RFC3339), e.region, e.service, e.name, e.members)
}

// history answers LookupEvents, and throttles every third call.
type history struct {
	events  []event
	refused string // a region that denies the call

	mu    sync.Mutex
	calls []time.Time
}

func (h *history) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, time.Now())
	region := strings.Split(r.Header.Get("Authorization"), "/")[2]
	var in struct {
		StartTime, EndTime float64
		LookupAttributes   []struct{ AttributeValue string }
		MaxResults         int
		NextToken          string
	}
	switch err := json.NewDecoder(r.Body).Decode(&in); {
	case err != nil || region == h.refused:
		http.Error(w, `{"__type":"AccessDeniedException","message":"not authorized"}`, http.StatusBadRequest)
		return
	case len(h.calls)%3 == 0:
		http.Error(w, `{"__type":"ThrottlingException","message":"Rate exceeded"}`, http.StatusBadRequest)
		return
	}
	type item struct{ EventName, CloudTrailEvent string }
	var out struct {
		Events    []item
		NextToken string `json:",omitempty"`
	}
	for i, e := range h.events {
		named := len(in.LookupAttributes) == 0 || in.LookupAttributes[0].AttributeValue == e.name
		seconds := float64(now.Add(-e.age).Unix())
		inTime := seconds >= in.StartTime && seconds <= in.EndTime
		if named && inTime && e.region == region {
			out.Events = append(out.Events, item{e.name, e.record(i)})
		}
	}
	skip, _ := strconv.Atoi(in.NextToken)
	out.Events = out.Events[skip:]
	if len(out.Events) > in.MaxResults {
		out.Events, out.NextToken = out.Events[:in.MaxResults], strconv.Itoa(skip+in.MaxResults)
	}
	_ = json.NewEncoder(w).Encode(out)
}

// Do serves a request with no socket, so that a test can run on a virtual clock.
func (h *history) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func busy() *history {
	const edge = `"requestParameters":{"roleName":"web","policyArn":"arn:aws:iam::aws:policy/A"}`
	detach := event{"us-east-1", "iam", "DetachRolePolicy", edge, time.Minute}
	old := detach
	old.age = DefaultSpan + time.Hour
	return &history{events: append(slices.Repeat([]event{detach}, 120), old,
		event{"eu-west-1", "eks", "DeleteCluster", `"requestParameters":{"name":"prod"}`, 48 * time.Hour},
		event{"eu-west-1", "s3", "ListBuckets", `"errorCode":"AccessDenied"`, time.Minute},
		event{"eu-west-2", "eks", "DeleteCluster", `"requestParameters":{"name":"other"}`, time.Minute},
	)}
}

func read(t *testing.T, cfg aws.Config, limit rate.Limit, region string, scope scan.Scope) (*scan.Result, error) {
	t.Helper()
	client := func(region string) API { return NewClient(cfg, region, limit) }
	return scan.Run(t.Context(), scan.Options{}, Source{Regions: []string{region}, Scope: scope, Now: now, Client: client})
}

func serve(t *testing.T, h *history) aws.Config {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return moto.Config(server.URL)
}

func TestPagesThroughThrottlingInBothRegions(t *testing.T) {
	result, err := read(t, serve(t, busy()), 5000, "eu-west-1", scan.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	got := []int{
		len(result.Facts.History(fact.HolderSubject(moto.Account, "role/web"))),
		len(result.Facts.History(fact.ClusterSubject(moto.Account, fact.Cluster{Region: "eu-west-1", Name: "prod"}))),
		len(result.Facts.Denials(fact.HolderSubject(moto.Account, "user/ana"))),
		result.Read.Records, len(result.Problems),
	}
	if want := []int{120, 1, 1, 122, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v changes, deletes, denials, records and problems, want %v: %q", got, want, result.Problems)
	}
	notes := strings.Join(result.Notes, " ")
	if !strings.Contains(notes, "eu-west-1 and us-east-1 was searched for changes from 2026-03-02") {
		t.Errorf("the notes do not say what was searched: %s", notes)
	}
}

func TestOnlyTheLatestOtherCallsAreRead(t *testing.T) {
	decrypt := event{"us-east-1", "kms", "Decrypt", `"readOnly":true`, time.Minute}
	h := &history{events: slices.Repeat([]event{decrypt}, maxUnfiltered+1)}
	result, err := read(t, serve(t, h), 5000, "us-east-1", scan.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	if result.Read.Records != maxUnfiltered || !strings.Contains(strings.Join(result.Notes, " "), "the last 3000 calls") {
		t.Errorf("got %+v", result)
	}
}

func TestRetriesCountTowardTheRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, cfg := busy(), moto.Config("http://127.0.0.1:1")
		cfg.HTTPClient = h
		if _, err := read(t, cfg, CallsPerSecond, "us-east-1", scan.Scope{}); err != nil {
			t.Fatal(err)
		}
		for i := range h.calls[1:] {
			if gap := h.calls[i+1].Sub(h.calls[i]); gap.Round(time.Millisecond) < time.Second/CallsPerSecond {
				t.Fatalf("call %d came %s after the last", i+1, gap)
			}
		}
	})
}

func TestARefusedRegionIsNamedAndTheOtherIsRead(t *testing.T) {
	h := busy()
	h.refused = "eu-west-1"
	result, err := read(t, serve(t, h), 5000, "eu-west-1", scan.Scope{Since: now.AddDate(-1, 0, 0)})
	if err != nil || result.Read.Records != 121 || len(result.Problems) != 1 {
		t.Fatalf("got %+v and %v", result, err)
	}
	p := result.Problems[0]
	if !strings.HasPrefix(p, "event history of eu-west-1: ") || !strings.Contains(p, "not authorized") {
		t.Errorf("got %s", p)
	}
	if !slices.Contains(result.Notes, "The event history keeps only 90 days.") {
		t.Errorf("got %q", result.Notes)
	}
}

func TestATimeBeforeTheHistoryIsAnError(t *testing.T) {
	_, err := read(t, serve(t, busy()), 5000, "us-east-1", scan.Scope{Until: now.AddDate(-1, 0, 0)})
	if err == nil || !strings.Contains(err.Error(), "reaches only") {
		t.Errorf("got %v", err)
	}
}
