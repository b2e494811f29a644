package doctor

import (
	"context"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
)

// BareAccount reads what must be so in an account, and in its organization, before Holdfast is deployed.
type BareAccount interface {
	AuditAccount
	// Principal is the ARN of the role or user that the credentials are for, with its path.
	Principal(ctx context.Context) (string, error)
	// HasSecret reads no secret's value. A secret that is marked for deletion does not count.
	HasSecret(ctx context.Context, name string) (bool, error)
	Membership(ctx context.Context) (Membership, error)

	// AWS answers the rest only for the management account and for delegated administrators.

	// AccountsIn lists the accounts that a StackSet reaches through some units. With an error, the list may be short.
	AccountsIn(ctx context.Context, units []string) ([]string, error)
	// Controls reads the SCPs over an account. The organization is nil unless every level's list of them was read.
	Controls(ctx context.Context, account string) (*fact.Organization, []inventory.Unread)
	// StackSetAdministrators lists the accounts that are delegated administrators for StackSets.
	StackSetAdministrators(ctx context.Context) ([]string, error)
	// TrustsStackSets reports whether trusted access is on. Any account but the management account asks as delegated.
	TrustsStackSets(ctx context.Context, delegated bool) (bool, error)
}

// Preflight checks the prerequisites of a deployment. It needs nothing of Holdfast's to exist, and only reads.
type Preflight struct {
	Settings *settings.Settings
	Region   string
	Audit    BareAccount
	// Members are other accounts that there are credentials for. The management account may be among them.
	Members []BareAccount
}

// IsReady reports whether a preflight passed. Unlike HasFault, it counts an unchecked prerequisite as not met.
func IsReady(checks []Check) bool {
	isUnchecked := func(c Check) bool { return c.Status == Unchecked }
	return !HasFault(checks) && !slices.ContainsFunc(checks, isUnchecked)
}

// survey is one run of a preflight. It records its results in a Doctor that has no table, and borrows its checks.
type survey struct {
	*Doctor
	auditID string
	// reachable has the credentials for each account that there are any for.
	reachable map[string]BareAccount
	// membership is the audit account's. It is the zero value for no organization, and for one that could not be read.
	membership Membership
	// inUnits lists the accounts that the StackSet would deploy to.
	inUnits []string
}

// Run makes every check. It fails only if it cannot tell whose some credentials are.
func (p *Preflight) Run(ctx context.Context) ([]Check, error) {
	s, err := p.identify(ctx)
	if err != nil {
		return nil, err
	}
	s.checkSettings()
	s.checkAudience(ctx)
	s.checkConcurrency(ctx, s.auditID)
	s.checkOrganization(ctx)
	accounts := s.auditedAccounts()
	s.checkTrails(ctx, accounts)
	s.checkSCPs(ctx, accounts)
	for _, cluster := range s.clusters(s.auditID) {
		s.checkCluster(ctx, cluster, s.reachable[cluster.Account])
	}
	return s.checks, nil
}

// identify starts a survey by finding the account of each set of credentials.
func (p *Preflight) identify(ctx context.Context) (*survey, error) {
	auditID, err := p.Audit.ID(ctx)
	if err != nil {
		return nil, err
	}
	reachable := map[string]BareAccount{}
	for _, member := range p.Members {
		id, err := member.ID(ctx)
		if err != nil {
			return nil, err
		}
		reachable[id] = member
	}
	reachable[auditID] = p.Audit
	d := &Doctor{Settings: p.Settings, Region: p.Region, Audit: p.Audit, isPreflight: true}
	return &survey{Doctor: d, auditID: auditID, reachable: reachable}, nil
}

// auditedAccounts lists those whose events would be collected. Credentials for the management account do not put it
// on the list, since they may have been given only to read the organization.
func (s *survey) auditedAccounts() []string {
	accounts := slices.Collect(maps.Keys(s.reachable))
	accounts = slices.DeleteFunc(accounts, func(id string) bool { return id == s.membership.Management })
	accounts = slices.Concat(accounts, []string{s.auditID}, s.Settings.AccountIDs(), s.inUnits)
	for _, cluster := range s.clusters(s.auditID) {
		accounts = append(accounts, cluster.Account)
	}
	accounts = slices.DeleteFunc(accounts, s.Settings.Excludes)
	slices.Sort(accounts)
	return slices.Compact(accounts)
}

// checkAudience applies the rule by which synth refuses settings, and looks for the secrets of Slack and PagerDuty.
func (s *survey) checkAudience(ctx context.Context) {
	result := s.about("subscribers", s.auditID)
	silences := s.Settings.Silences()
	if len(silences) == 0 {
		result.ok("the settings send both alerts and alarms to someone")
	}
	for _, silence := range silences {
		if s.Settings.TopicIsEnough {
			result.warning("Holdfast's "+silence.What+" would reach only the topic", "Subscribe to "+silence.Topic+".")
		} else {
			result.fault(silence.Problem(), silence.Fix())
		}
	}
	for _, name := range slices.Concat(s.Settings.Slack.Secrets(), s.Settings.PagerDuty.Routing().Secrets()) {
		s.checkSecret(ctx, name)
	}
}

func (s *survey) checkSecret(ctx context.Context, name string) {
	result := s.about("secret", s.auditID)
	exists, err := s.reachable[s.auditID].HasSecret(ctx, name)
	switch {
	case err != nil:
		result.failed(err)
	case exists:
		result.ok(name + " exists")
	default:
		result.fault(name+" does not exist in "+s.Region+", so the alerts that need it would reach nobody",
			"Create it in Secrets Manager: see docs/alerts.md.")
	}
}

// checkTrails reads the trails of each account that there are credentials for, and infers the others'.
func (s *survey) checkTrails(ctx context.Context, accounts []string) {
	var unreachable []string
	for _, id := range accounts {
		account := s.reachable[id]
		if account == nil {
			unreachable = append(unreachable, id)
			continue
		}
		for _, region := range s.Settings.AllRegions(s.Region) {
			s.checkTrail(ctx, id, account, region)
		}
	}
	if len(unreachable) == 0 {
		return
	}
	for _, region := range s.Settings.AllRegions(s.Region) {
		s.checkOrganizationTrail(ctx, unreachable, region)
	}
}

// checkOrganizationTrail speaks for accounts that there are no credentials for. An organization trail logs every
// account alike, and the audit account can see it. A gap in it is no fault, since an account's own trail may fill it.
func (s *survey) checkOrganizationTrail(ctx context.Context, accounts []string, region string) {
	result := s.about("trail", "")
	trails, err := s.Audit.Trails(ctx, region)
	trails = slices.DeleteFunc(trails, func(t Trail) bool { return !t.OfOrganization })
	areInOurOrganization := s.membership.ID != "" && s.membership.ID == s.Settings.Organization.ID
	names := finding.List(accounts, namedAccounts)

	switch {
	case areInOurOrganization && findGap(trails, region) == nil:
		result.ok("an organization trail is logging in " + region + " for " + finding.Count(len(accounts), "other account"))
	case areInOurOrganization && err != nil:
		result.failed(err)
	default:
		result.unchecked("no organization trail is known to log all that is needed in "+region+" for "+names,
			"Give --member-profile for each, to read its own trails, or create an organization trail.")
	}
}

// namedAccounts is how many accounts one result names. It counts the rest.
const namedAccounts = 5
