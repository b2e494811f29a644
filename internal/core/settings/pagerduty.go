package settings

import "holdfast/internal/core/finding"

// PagerDuty says which findings page whom. A service is known by the secret that holds its integration key.
type PagerDuty struct {
	// Secret is the default service's. Without one, only the findings that a route takes are sent.
	Secret string `json:"secret"`
	// Region is the service region of the PagerDuty account.
	Region   PagerDutyRegion  `json:"region"`
	Severity finding.Severity `json:"severity"`
	Routes   []PagerDutyRoute `json:"routes"`
}

// PagerDutyRegion is where PagerDuty keeps an account. Each region has its own endpoint.
type PagerDutyRegion string

// The service regions.
const (
	PagerDutyUS PagerDutyRegion = "us"
	PagerDutyEU PagerDutyRegion = "eu"
)

// PagerDutyRoute is a Route with no channel, since an integration key alone decides the service.
type PagerDutyRoute struct {
	Accounts []string         `json:"accounts"`
	Kinds    []finding.Kind   `json:"kinds"`
	Owners   []string         `json:"owners"`
	Severity finding.Severity `json:"severity"`
	Secret   string           `json:"secret"`
}

// Routing is the settings in the form that every destination shares.
func (p PagerDuty) Routing() *Routing {
	routing := &Routing{Secret: p.Secret, Severity: p.Severity}
	for _, r := range p.Routes {
		route := Route{Accounts: r.Accounts, Kinds: r.Kinds, Owners: r.Owners, Severity: r.Severity, Secret: r.Secret}
		routing.Routes = append(routing.Routes, route)
	}
	return routing
}
