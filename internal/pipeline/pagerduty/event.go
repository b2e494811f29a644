package pagerduty

import (
	"cmp"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

const (
	// PagerDuty counts its limits in characters. They are held to here in bytes, which is stricter.
	maxSummary = 1024
	maxField   = 255
	// An event may be of 512 KB. The parts of its details are bounded so that no escaping takes them past that.
	maxSection = 24 << 10
	maxLine    = 500
	maxListed  = 10 // losses, restores and records
)

// event is a request of the Events API v2. One that resolves has no payload.
type event struct {
	RoutingKey string   `json:"routing_key"`
	Action     string   `json:"event_action"`
	DedupKey   string   `json:"dedup_key"`
	Payload    *payload `json:"payload,omitempty"`
	Links      []link   `json:"links,omitempty"`
	Client     string   `json:"client,omitempty"`
}

type payload struct {
	Summary   string    `json:"summary"`
	Source    string    `json:"source"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp,omitzero"`
	Component string    `json:"component,omitempty"`
	Group     string    `json:"group,omitempty"`
	Class     string    `json:"class"`
	Details   details   `json:"custom_details"`
}

// details are shown as a table. The keys are numbered, since nothing makes a reader of JSON keep their order.
type details struct {
	Broken   string `json:"1. What is broken"`
	Who      string `json:"2. Who did it"`
	Command  string `json:"3. Command,omitempty"`
	Fix      string `json:"4. Fix,omitempty"`
	Why      string `json:"5. Reasoning,omitempty"`
	Lost     string `json:"6. Lost,omitempty"`
	Restores string `json:"7. Automatic restore,omitempty"`
	Evidence string `json:"8. Evidence,omitempty"`
	Facts    string `json:"9. Finding"`
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// severities gives PagerDuty's word for each. Under its urgency by severity, only the first wakes somebody.
var severities = map[finding.Severity]string{finding.High: "critical", finding.Medium: "warning", finding.Low: "info"}

// eventsFor gives the events for an alert, without their routing key.
//
// A finding that is closed is resolved whether or not it is known to have been triggered, because a trigger's answer
// can be lost, and PagerDuty drops a resolve that matches nothing. For the same reason a test must trigger first, or it
// would leave nothing to see.
func eventsFor(alert *finding.Finding) []event {
	resolve := event{Action: "resolve", DedupKey: alert.ID}
	switch {
	case alert.Kind == finding.Test:
		test := *alert
		test.Severity = finding.Low
		return []event{trigger(&test), resolve}
	case alert.Status == finding.Open:
		return []event{trigger(alert)}
	default:
		return []event{resolve}
	}
}

func trigger(alert *finding.Finding) event {
	n := notice.Of(alert, maxListed)
	p := &payload{
		Summary:   oneLine(n.Broken+" Who: "+n.Who, maxSummary),
		Source:    oneLine(cmp.Or(alert.Where(), "holdfast"), maxField),
		Severity:  cmp.Or(severities[alert.Severity], "error"),
		Timestamp: alert.FirstSeen,
		Group:     oneLine(alert.Owner, maxField),
		Class:     oneLine(string(alert.Kind), maxField),
		Details:   detailsOf(n),
	}
	if len(n.Losses) > 0 {
		p.Component = oneLine(string(n.Losses[0].Holder), maxField)
	}
	e := event{Action: "trigger", DedupKey: alert.ID, Payload: p, Client: "Holdfast"}
	for _, l := range n.Links {
		e.Links = append(e.Links, link{Href: l.URL, Text: l.Label})
	}
	return e
}

func detailsOf(n *notice.Notice) details {
	facts := []string{n.Title}
	for _, fact := range n.Facts {
		facts = append(facts, fact.Name+": "+fact.Value)
	}
	return details{
		Broken:   lines(append([]string{n.Broken}, n.Remarks...)),
		Who:      oneLine(n.Who, maxLine),
		Command:  section(n.Command),
		Fix:      section(n.Fix),
		Why:      section(n.Why),
		Lost:     lines(n.LossLines()),
		Restores: lines(n.RestoreLines(maxListed)),
		Evidence: lines(n.EvidenceLines(maxListed)),
		Facts:    lines(append(facts, "All of it: holdfast findings "+n.Finding.ID)),
	}
}

// section is empty for one with no steps. A command is in it whole or not at all.
func section(s notice.Section) string {
	if len(s.Steps) == 0 {
		return ""
	}
	s.Steps = s.Steps.Within(maxSection)
	return oneLine(s.Title, maxLine) + ":\n" + s.Text()
}

func oneLine(text string, limit int) string { return finding.Clip(finding.OneLine(text), limit) }

func lines(texts []string) string {
	safe := make([]string, len(texts))
	for i, text := range texts {
		safe[i] = oneLine(text, maxLine)
	}
	return strings.Join(safe, "\n")
}
