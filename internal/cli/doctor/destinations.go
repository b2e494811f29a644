package doctor

import (
	"context"
	"slices"

	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Destination is a service that one of the installation's functions sends alerts to.
type Destination struct {
	Name    string
	Outlet  settings.Outlet
	Routing *settings.Routing
	// Thread reads what the function has recorded of a finding.
	Thread func(ctx context.Context, id string) (store.Thread, error)
	// delivered says what became of a test alert that arrived, and advice what to check if it did not.
	delivered, advice string
}

// Destinations lists those that the settings turn on.
func Destinations(s *settings.Settings, table *store.Store) []Destination {
	all := []Destination{
		{
			Name: "Slack", Outlet: settings.SlackOutlet, Routing: &s.Slack, Thread: table.Slack().Thread,
			delivered: "was posted to Slack",
			advice:    "Check the secret, and that the bot has been invited to the channel.",
		},
		{
			Name: "PagerDuty", Outlet: settings.PagerDutyOutlet, Routing: s.PagerDuty.Routing(),
			Thread:    table.PagerDuty().Thread,
			delivered: "was triggered and resolved in PagerDuty: look for it among the service's resolved alerts",
			advice:    "Check that the secret holds an Events API v2 integration key, and pagerduty.region.",
		},
	}
	return slices.DeleteFunc(all, func(d Destination) bool { return !d.Routing.IsOn() })
}
