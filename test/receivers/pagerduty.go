// Package receivers stands in for Slack and PagerDuty on loopback, and writes what they are sent as a person would
// read it there.
package receivers

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// The limits of PagerDuty's Events API v2. The lengths are in characters.
const (
	maxEventBytes = 512 << 10
	maxSummary    = 1024
	maxDedupKey   = 255
)

var routingKey = regexp.MustCompile(`^[0-9A-Za-z]{32}$`)

// Event is a request of the Events API v2.
type Event struct {
	RoutingKey string `json:"routing_key"`
	Action     string `json:"event_action"`
	DedupKey   string `json:"dedup_key"`
	Payload    struct {
		Summary, Source, Severity, Component, Group, Class string
		Timestamp                                          time.Time
		Details                                            map[string]string `json:"custom_details"`
	}
	Links []struct{ Href, Text string }
}

// String is the event without its routing key.
func (e Event) String() string {
	p := e.Payload
	if e.Action != "trigger" {
		return e.Action + " " + e.DedupKey + "\n"
	}
	var out strings.Builder
	fmt.Fprintf(&out, "trigger %s: %s, %s, in %s\n%s\n", e.DedupKey, p.Severity, p.Class, p.Source, p.Summary)
	for _, key := range slices.Sorted(maps.Keys(p.Details)) {
		fmt.Fprintf(&out, "\n[%s]\n%s\n", key, p.Details[key])
	}
	if len(e.Links) > 0 {
		out.WriteString("\n")
	}
	for _, link := range e.Links {
		fmt.Fprintf(&out, "%s: %s\n", link.Text, link.Href)
	}
	return out.String()
}

// fault is what PagerDuty would refuse the event for, or empty.
func (e Event) fault() string {
	p := e.Payload
	switch {
	case !routingKey.MatchString(e.RoutingKey):
		return "Invalid routing key"
	case !slices.Contains([]string{"trigger", "acknowledge", "resolve"}, e.Action):
		return "'event_action' is invalid"
	case utf8.RuneCountInString(e.DedupKey) > maxDedupKey || e.DedupKey == "" && e.Action != "trigger":
		return "'dedup_key' is missing or too long"
	case e.Action != "trigger":
		return ""
	case p.Summary == "" || utf8.RuneCountInString(p.Summary) > maxSummary:
		return "'payload.summary' is missing or too long"
	case p.Source == "":
		return "'payload.source' is missing"
	case !slices.Contains([]string{"critical", "error", "warning", "info"}, p.Severity):
		return "'payload.severity' is invalid"
	default:
		return ""
	}
}

// PagerDuty speaks the Events API v2, and refuses what PagerDuty documents as invalid. The zero value is ready.
type PagerDuty struct {
	mu       sync.Mutex
	accepted []Event
	script   []int
}

// Fail has the next requests answered with some HTTP statuses.
func (p *PagerDuty) Fail(statuses ...int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = statuses
}

// Accepted lists the events that were answered with 202, in order.
func (p *PagerDuty) Accepted() []Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.accepted)
}

// Open lists the deduplication keys of the alerts that are open, in order. As in PagerDuty, a resolve counts only under
// the routing key of its trigger, and a trigger after a resolve opens another alert.
func (p *PagerDuty) Open() []string {
	type alert struct{ routingKey, dedupKey string }
	isOpen := map[alert]bool{}
	for _, e := range p.Accepted() {
		isOpen[alert{e.RoutingKey, e.DedupKey}] = e.Action != "resolve"
	}
	var keys []string
	for a, open := range isOpen {
		if open {
			keys = append(keys, a.dedupKey)
		}
	}
	slices.Sort(keys)
	return keys
}

func (p *PagerDuty) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var e Event
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEventBytes))
	if err == nil {
		err = json.Unmarshal(body, &e)
	}
	switch fault := e.fault(); {
	case r.Method != http.MethodPost || r.URL.Path != "/v2/enqueue":
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case fault != "":
		http.Error(w, fault, http.StatusBadRequest)
	case len(p.script) > 0:
		http.Error(w, "failed for "+e.RoutingKey, p.script[0]) // a server's words can quote the secret
		p.script = p.script[1:]
	default:
		p.accepted = append(p.accepted, e)
		w.WriteHeader(http.StatusAccepted)
		_, _ = fmt.Fprintf(w, `{"status":"success","message":"Event processed","dedup_key":%q}`, e.DedupKey)
	}
}
