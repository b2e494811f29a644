package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
)

const managementID = "999999999999"

// sdkError is a failed call, as the SDK reports one.
type sdkError struct{ service, operation, code string }

func (e sdkError) Error() string     { return e.code }
func (e sdkError) Service() string   { return e.service }
func (e sdkError) Operation() string { return e.operation }
func (e sdkError) ErrorCode() string { return e.code }

// bare is a delegated administrator that meets every prerequisite, until a test changes it.
type bare struct {
	account
	id, principal  string
	secrets        []string
	membership     Membership
	inUnits        []string
	administrators []string
	trusts         bool
	askedDelegated bool
	// scps are the texts of the root's SCPs. With none, SCPs are turned off.
	scps []string
	// unread is what Controls could not read. With hasNoControls, it gives no organization at all.
	unread        []inventory.Unread
	hasNoControls bool
	errs          map[string]error // by method
}

func newBare(id string) *bare {
	trail := management()
	trail.OfOrganization = true
	return &bare{
		account: account{concurrency: 1000, trails: map[string][]Trail{"eu-west-1": {trail}, "us-east-1": {trail}}},
		id:      id, principal: "arn:aws:iam::" + id + ":role/team/deploy",
		membership: Membership{ID: "o-1", Management: managementID},
		inUnits:    []string{auditID, memberID}, administrators: []string{auditID}, trusts: true,
		scps: []string{allowAll},
	}
}

func (b *bare) ID(context.Context) (string, error)        { return b.id, b.errs["ID"] }
func (b *bare) Principal(context.Context) (string, error) { return b.principal, b.errs["Principal"] }

func (b *bare) Trails(ctx context.Context, region string) ([]Trail, error) {
	trails, err := b.account.Trails(ctx, region)
	return slices.Clone(trails), err
}

func (b *bare) HasSecret(_ context.Context, name string) (bool, error) {
	return slices.Contains(b.secrets, name), b.errs["HasSecret"]
}

func (b *bare) Membership(context.Context) (Membership, error) {
	return b.membership, b.errs["Membership"]
}

func (b *bare) AccountsIn(context.Context, []string) ([]string, error) {
	return slices.Clone(b.inUnits), b.errs["AccountsIn"]
}

func (b *bare) StackSetAdministrators(context.Context) ([]string, error) {
	return b.administrators, b.errs["StackSetAdministrators"]
}

func (b *bare) TrustsStackSets(_ context.Context, delegated bool) (bool, error) {
	b.askedDelegated = delegated
	return b.trusts, b.errs["TrustsStackSets"]
}

func (b *bare) Controls(_ context.Context, account string) (*fact.Organization, []inventory.Unread) {
	if b.hasNoControls {
		return nil, b.unread
	}
	seen := &fact.Organization{ID: b.membership.ID, IsManagement: account == b.membership.Management}
	if seen.ID == "" || seen.IsManagement {
		return seen, nil
	}
	root := fact.Level{ID: "r-1"}
	for _, text := range b.scps {
		root.SCPs = append(root.SCPs, fact.ControlPolicy{ID: "p-1", Name: "guard", Document: text})
	}
	seen.Levels = []fact.Level{root}
	return seen, b.unread
}

// planned is an organization's deployment, at home in eu-west-1, with one member that there are no credentials for.
type planned struct {
	*Preflight
	t     *testing.T
	audit *bare
}

func plan(t *testing.T) planned {
	s := settings.Default()
	s.Organization = settings.Organization{ID: "o-1", Units: []string{"ou-1"}}
	s.Email = settings.Emails{"oncall@example.com"}
	audit := newBare(auditID)
	return planned{&Preflight{Settings: &s, Region: "eu-west-1", Audit: audit}, t, audit}
}

// withProfile adds credentials for another account.
func (p planned) withProfile(id string) *bare {
	member := newBare(id)
	p.Members = append(p.Members, member)
	return member
}

func (p planned) run() []Check {
	p.t.Helper()
	checks, err := p.Run(p.t.Context())
	if err != nil {
		p.t.Fatal(err)
	}
	return checks
}

// expect checks how each result of one check starts.
func (p planned) expect(check string, want ...string) {
	p.t.Helper()
	expectIn(p.t, p.run(), check, want...)
}

func (p planned) expectReady() {
	p.t.Helper()
	if checks := p.run(); !IsReady(checks) {
		p.t.Errorf("it does not pass: %+v", checks)
	}
}

// expectAdvice wants the preflight not to pass, and one check's fix to say something.
func (p planned) expectAdvice(check, advice string) {
	p.t.Helper()
	checks := p.run()
	advises := func(c Check) bool { return c.Name == check && strings.Contains(c.Fix, advice) }
	if IsReady(checks) || !slices.ContainsFunc(checks, advises) {
		p.t.Errorf("want no pass, and %q from %s: %+v", advice, check, checks)
	}
}

func TestAnOrganizationThatMeetsThePrerequisitesPasses(t *testing.T) {
	p := plan(t)
	p.expectReady()
	p.expect("units", "ok: the StackSet would deploy to 1 account")
	p.expect("trail", "ok: a trail", "ok: a trail", "ok: an organization trail", "ok: an organization trail")
	if !p.audit.askedDelegated {
		t.Error("it asked about trusted access as the management account")
	}
}

func TestOneAccountInNoOrganizationPasses(t *testing.T) {
	p := plan(t)
	p.Settings.Organization, p.audit.membership = settings.Organization{}, Membership{}
	p.expectReady()
	p.expect("scp", "ok: no SCP applies")
	p.expect("trusted access")
}

func TestAPreflightWantsAnAudience(t *testing.T) {
	p := plan(t)
	p.Settings.Email = nil
	p.expect("subscribers", "fault: Holdfast's alerts would reach nobody", "fault: Holdfast's alarms would reach nobody")
	p.Settings.Slack.Secret, p.Settings.PagerDuty.Secret = "slack", "pagerduty"
	p.audit.secrets = []string{"slack"}
	p.expect("subscribers", "fault: Holdfast's alarms")
	p.expect("secret", "ok: slack exists", "fault: pagerduty does not exist in eu-west-1")
	p.Settings.TopicIsEnough, p.audit.secrets = true, []string{"slack", "pagerduty"}
	p.expect("subscribers", "warning: Holdfast's alarms would reach only the topic")
	p.expectReady()
}

func TestEachFaultOfTheStackSetsPrerequisitesHasItsFix(t *testing.T) {
	for _, c := range []struct {
		check, advice string
		spoil         func(planned)
	}{
		{"concurrency", "request-service-quota-increase", func(p planned) { p.audit.concurrency = 10 }},
		{"organization", "Check organization.id", func(p planned) { p.audit.membership.ID = "o-2" }},
		{"organization", "Check organization.id", func(p planned) { p.audit.membership = Membership{} }},
		{"trusted access", "activate-organizations-access", func(p planned) { p.audit.trusts = false }},
		{"administrator", "--account-id " + auditID, func(p planned) { p.audit.administrators = []string{memberID} }},
		{"administrator", "management_account: true", func(p planned) { p.audit.membership.Management = auditID }},
		{"administrator", "management_account out", func(p planned) { p.Settings.Organization.ManagementAccount = true }},
		{"units", "Check that organization.units", func(p planned) { p.Settings.Organization.Exclude = []string{memberID} }},
	} {
		p := plan(t)
		c.spoil(p)
		p.expectAdvice(c.check, c.advice)
	}
}

func TestARefusedCallNamesItsRightAndNeverPasses(t *testing.T) {
	for _, c := range []struct{ check, method, service, operation, right string }{
		{"secret", "HasSecret", "Secrets Manager", "DescribeSecret", "secretsmanager:DescribeSecret"},
		{"organization", "Membership", "Organizations", "DescribeOrganization", "organizations:DescribeOrganization."},
		{"units", "AccountsIn", "Organizations", "ListAccountsForParent", "organizations:ListAccountsForParent, in the"},
		{
			"administrator", "StackSetAdministrators", "Organizations", "ListDelegatedAdministrators",
			"organizations:ListDelegatedAdministrators, in the",
		},
		{
			"trusted access", "TrustsStackSets", "CloudFormation", "DescribeOrganizationsAccess",
			"cloudformation:DescribeOrganizationsAccess",
		},
	} {
		p := plan(t)
		p.Settings.Slack.Secret, p.audit.secrets = "slack", []string{"slack"}
		p.audit.errs = map[string]error{c.method: sdkError{c.service, c.operation, "AccessDeniedException"}}
		p.expectAdvice(c.check, "It needs the right "+c.right)
	}
	p := plan(t)
	p.audit.err = sdkError{"Lambda", "GetAccountSettings", "AccessDeniedException"}
	p.expectAdvice("concurrency", "It needs the right lambda:GetAccountSettings")
	p.audit.err, p.audit.trails["us-east-1"] = sdkError{"CloudTrail", "GetTrailStatus", "AccessDeniedException"}, nil
	p.expectAdvice("trail", "It needs the right cloudtrail:GetTrailStatus")
}

func TestAFailureThatIsNoRefusalIsNotBlamedOnARight(t *testing.T) {
	got := adviceOnError(sdkError{"CloudWatch Logs", "DescribeSubscriptionFilters", "ThrottlingException"})
	if !strings.HasPrefix(got, "The call logs:DescribeSubscriptionFilters failed") {
		t.Error(got)
	}
}

func TestCredentialsOfNobodyKnownStopThePreflight(t *testing.T) {
	p := plan(t)
	expired := errors.New("expired")
	p.withProfile(memberID).errs = map[string]error{"ID": expired}
	if _, err := p.Run(t.Context()); !errors.Is(err, expired) {
		t.Errorf("got %v", err)
	}
}

func TestTheManagementAccountsProfileReadsTheOrganizationAndIsNotAudited(t *testing.T) {
	p := plan(t)
	refused := sdkError{"Organizations", "ListDelegatedAdministrators", "AccessDeniedException"}
	p.audit.errs, p.audit.hasNoControls = map[string]error{"StackSetAdministrators": refused}, true
	manager := p.withProfile(managementID)
	manager.trails["us-east-1"] = nil
	p.expectReady()
	if manager.askedDelegated {
		t.Error("the management account asked as a delegated administrator")
	}
	manager.administrators = nil
	p.expect("administrator", "fault: the audit account is not a delegated administrator")
}

func TestAMemberWithNoOrganizationTrailNeedsItsProfile(t *testing.T) {
	p := plan(t)
	p.audit.trails["us-east-1"] = []Trail{management()}
	p.expect("trail", "ok", "ok", "ok: an organization trail", "unchecked: no organization trail is known to log all")
	p.expectAdvice("trail", "--member-profile")
	member := p.withProfile(memberID)
	p.expectReady()
	member.trails["us-east-1"] = nil
	p.expect("trail", "ok", "ok", "ok", "fault: no trail is logging in us-east-1")
}

func TestAnOrganizationTrailSaysNothingOfAnAccountThatMayBeOutside(t *testing.T) {
	p := plan(t)
	p.Settings.Organization, p.Settings.Accounts = settings.Organization{}, []settings.Account{{ID: memberID}}
	p.expect("trail", "ok", "ok", "unchecked", "unchecked")
}

func TestAClusterNeedsOnlyRoomForTheRelay(t *testing.T) {
	p := plan(t)
	p.Settings.Clusters = []settings.Cluster{{Name: "own"}, {Name: "prod", Account: memberID}}
	p.expect("cluster logs", "ok: own has its logs on", "unchecked: the cluster prod needs --member-profile")
	p.withProfile(memberID).filters = []string{"a", "b", "c", "d"}
	p.expect("cluster logs", "ok", "fault: the log group of prod has no free filter")
}
