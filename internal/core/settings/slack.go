package settings

import (
	"slices"

	"holdfast/internal/core/finding"
)

// Slack says where alerts are posted. With no secret there is no Slack function.
type Slack struct {
	Secret       string   `json:"secret"`
	Channel      string   `json:"channel"`
	Routes       []Route  `json:"routes"`
	Burst        int      `json:"burst"`
	DigestWindow Duration `json:"digest_window"`
}

// Route sends the findings that match all of its lists to a channel. An empty list matches everything.
type Route struct {
	Accounts []string         `json:"accounts"`
	Kinds    []finding.Kind   `json:"kinds"`
	Owners   []string         `json:"owners"`
	Severity finding.Severity `json:"severity"` // the lowest that is posted; medium if empty
	Channel  string           `json:"channel"`
	Secret   string           `json:"secret"` // another webhook or workspace
}

// RouteFor returns the first route that takes a finding, with its channel and secret filled in.
// What no route takes goes to the default channel, unless it is low.
func (s *Slack) RouteFor(f *finding.Finding) (Route, bool) {
	for _, r := range append(slices.Clone(s.Routes), Route{}) {
		if r.Severity == "" {
			r.Severity = finding.Medium
		}
		if f.Severity.Rank() >= r.Severity.Rank() &&
			(len(r.Accounts) == 0 || slices.Contains(r.Accounts, f.Account)) &&
			(len(r.Kinds) == 0 || slices.Contains(r.Kinds, f.Kind)) &&
			(len(r.Owners) == 0 || matches(r.Owners, f.Owner)) {
			if r.Channel == "" {
				r.Channel = s.Channel
			}
			if r.Secret == "" {
				r.Secret = s.Secret
			}
			return r, true
		}
	}
	return Route{}, false
}
