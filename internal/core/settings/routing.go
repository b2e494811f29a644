package settings

import (
	"cmp"
	"slices"

	"holdfast/internal/core/finding"
)

// Slack is the routing of the Slack function. With no secret there is no such function.
type Slack = Routing

// Routing says where one destination shows each alert, and when it sums alerts up instead.
type Routing struct {
	// Secret and Channel are the default address.
	Secret  string `json:"secret"`
	Channel string `json:"channel"`
	// Severity is the lowest that the default address takes, and that of a route which names none.
	Severity finding.Severity `json:"severity"`
	Routes   []Route          `json:"routes"`
	// Burst is how many findings of one cause get a message each. The rest go into a digest, one in each DigestWindow.
	Burst        int      `json:"burst"`
	DigestWindow Duration `json:"digest_window"`
}

// Route sends the findings that match all of its lists to a channel. An empty list matches everything.
type Route struct {
	Accounts []string         `json:"accounts"`
	Kinds    []finding.Kind   `json:"kinds"`
	Owners   []string         `json:"owners"`
	Severity finding.Severity `json:"severity"` // the lowest that it takes
	Channel  string           `json:"channel"`
	Secret   string           `json:"secret"` // another webhook or workspace
}

// Address is where a route leads: a channel, and the name of the secret that gives access to it.
type Address struct{ Secret, Channel string }

// RouteFor returns the address of the first route that takes a finding. What no route takes goes to the default
// address, if there is one and the finding is severe enough.
func (r *Routing) RouteFor(f *finding.Finding) (Address, bool) {
	for _, route := range r.withDefault() {
		route.Severity = cmp.Or(route.Severity, r.Severity, finding.Medium)
		address := r.addressOf(route)
		if address.Secret != "" && route.takes(f) {
			return address, true
		}
	}
	return Address{}, false
}

// RouteForNews is RouteFor for a change or a denial that is in no finding. It has no kind, and counts as medium on a
// route that names a severity. The default address takes it in any case.
func (r *Routing) RouteForNews(account, owner string) (Address, bool) {
	anySeverity := *r
	anySeverity.Severity = finding.Low
	return anySeverity.RouteFor(&finding.Finding{Account: account, Owner: owner, Severity: finding.Medium})
}

// Secrets lists the secret of every address, each once.
func (r *Routing) Secrets() []string {
	var secrets []string
	for _, route := range slices.Insert(slices.Clone(r.Routes), 0, Route{}) {
		secret := r.addressOf(route).Secret
		if secret != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

// IsOn reports whether the destination has any address. If it has none, its function is not deployed.
func (r *Routing) IsOn() bool { return len(r.Secrets()) > 0 }

// LeadsTo reports whether an address is the default one or that of some route.
func (r *Routing) LeadsTo(address Address) bool {
	return slices.ContainsFunc(r.withDefault(), func(route Route) bool { return r.addressOf(route) == address })
}

// withDefault lists the routes, and after them an empty one, which stands for the default address.
func (r *Routing) withDefault() []Route { return append(slices.Clone(r.Routes), Route{}) }

func (r *Routing) addressOf(route Route) Address {
	return Address{Secret: cmp.Or(route.Secret, r.Secret), Channel: cmp.Or(route.Channel, r.Channel)}
}

func (r Route) takes(f *finding.Finding) bool {
	severeEnough := f.Severity.Rank() >= r.Severity.Rank()
	accountFits := len(r.Accounts) == 0 || slices.Contains(r.Accounts, f.Account)
	kindFits := len(r.Kinds) == 0 || slices.Contains(r.Kinds, f.Kind)
	ownerFits := len(r.Owners) == 0 || matches(r.Owners, f.Owner)
	return severeEnough && accountFits && kindFits && ownerFits
}
