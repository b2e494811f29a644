package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const (
	auditID  = "111111111111"
	memberID = "222222222222"
)

// account is an audit account with nothing wrong, until a test changes it.
type account struct {
	filters     []string
	unheard     []string           // the topics that have no subscriber
	rules       map[string]string  // the states of the rules that are not as deployed
	trails      map[string][]Trail // by region, where they are not one that logs everything
	concurrency int
	paused      bool
	instances   []StackInstance
	asked       []StackSet
	// err is the answer to the reads of the trails, the quota, the switch and the StackSets.
	err error
}

func (*account) ID(context.Context) (string, error)                       { return auditID, nil }
func (*account) QueueLength(context.Context, string, string) (int, error) { return 0, nil }

func (a *account) Trails(_ context.Context, region string) ([]Trail, error) {
	if trails, differ := a.trails[region]; differ {
		return trails, a.err
	}
	return []Trail{management()}, a.err
}

func (a *account) RuleState(_ context.Context, _, name string) (string, error) {
	if state, differs := a.rules[name]; differs {
		return state, nil
	}
	return "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS", nil
}

func (*account) ClusterLogs(context.Context, string, string) ([]string, error) {
	return []string{"audit", "authenticator"}, nil
}

func (a *account) Filters(context.Context, string, string) ([]string, error) { return a.filters, nil }
func (a *account) UnreservedConcurrency(context.Context) (int, error)        { return a.concurrency, a.err }
func (a *account) Paused(context.Context, string) (bool, error)              { return a.paused, a.err }

func (a *account) Subscribers(_ context.Context, topic string) ([]string, error) {
	if slices.Contains(a.unheard, topic) {
		return nil, nil
	}
	return []string{"someone"}, nil
}

func (a *account) StackInstances(_ context.Context, set StackSet) ([]StackInstance, error) {
	a.asked = append(a.asked, set)
	return a.instances, a.err
}

// organization is at home in eu-west-1, with restore on and one member.
func organization() (*settings.Settings, *account) {
	s := settings.Default()
	s.Organization = settings.Organization{ID: "o-1", Units: []string{"ou-1"}}
	s.Restore.Mode = settings.RestoreAuto
	return &s, &account{concurrency: 1000, instances: []StackInstance{
		{Account: memberID, Region: "eu-west-1", State: Current},
		{Account: memberID, Region: "us-east-1", State: Current},
	}}
}

// expect runs doctor, and checks how each result of one check starts.
func expect(t *testing.T, s *settings.Settings, a *account, check string, want ...string) {
	t.Helper()
	d := &Doctor{Store: store.New(&memory.Table{}, s), Settings: s, Region: "eu-west-1", Audit: a}
	checks, err := d.Run(t.Context(), time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC))
	if err != nil {
		t.Fatal(err)
	}
	expectIn(t, checks, check, want...)
}

func expectIn(t *testing.T, checks []Check, check string, want ...string) {
	t.Helper()
	var got []string
	for _, c := range checks {
		if c.Name == check {
			got = append(got, fmt.Sprintf("%s: %s", c.Status, c.Detail))
		}
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%s: got %q, want %q", check, got, want)
	}
}

func TestALogGroupsFilters(t *testing.T) {
	for filters, want := range map[string]string{
		"a b c holdfast-audit holdfast-authenticator": "ok: prod is relayed",
		"a b c":                  "fault: prod is not subscribed",
		"a b c d":                "fault: the log group of prod has no free filter",
		"a b c d holdfast-audit": "fault: the log group of prod has no free filter",
	} {
		s, a := organization()
		s.Clusters, a.filters = []settings.Cluster{{Name: "prod"}}, strings.Fields(filters)
		expect(t, s, a, "cluster logs", want)
	}
}

func TestEveryInstanceOfAStackSetIsRead(t *testing.T) {
	for state, want := range map[InstanceState]string{
		Current:   "ok: holdfast-members is current in 1 account",
		Broken:    "fault: holdfast-members in us-east-1 is OUTDATED: denied by an SCP",
		Deploying: "unchecked: holdfast-members in us-east-1 is being deployed",
		Suspended: "unchecked: holdfast-members in us-east-1 was skipped",
	} {
		s, a := organization()
		a.instances[1].State, a.instances[1].Reason = state, "OUTDATED: denied by an SCP"
		expect(t, s, a, "stack set", want)
	}
	s, a := organization()
	a.instances = a.instances[:1]
	expect(t, s, a, "stack set", "fault: holdfast-members has no instance in us-east-1")
	a.instances = nil
	expect(t, s, a, "stack set", "fault: holdfast-members has no instances")
	s.Organization.Units = nil
	expect(t, s, a, "stack set")
}

func TestEachRelaysStackSetIsReadOnceInItsOwnRegion(t *testing.T) {
	s, a := organization()
	s.Organization.ManagementAccount = true
	s.Clusters = []settings.Cluster{
		{Name: "own"},
		{Account: memberID, Region: "us-east-1", Name: "a"},
		{Account: memberID, Region: "us-east-1", Name: "b"},
	}
	expect(t, s, a, "stack set", "ok: holdfast-members", "ok: holdfast-relay-"+memberID+"-us-east-1")
	if relay := a.asked[1]; relay.Region != "us-east-1" || relay.Delegated {
		t.Errorf("asked for %+v", relay)
	}
}

func TestAnExcludedAccountHasNoFaults(t *testing.T) {
	s, a := organization()
	s.Accounts = []settings.Account{{ID: memberID}}
	expect(t, s, a, "snapshot", "fault: there has been no snapshot", "fault: there has been no snapshot")
	s.Organization.Exclude = []string{memberID}
	expect(t, s, a, "snapshot", "fault: there has been no snapshot")
	expect(t, s, a, "account", "unchecked: the settings exclude it")
	expect(t, s, a, "stack set", "warning: the settings exclude this account")
	a.instances = []StackInstance{{Account: memberID, Region: "eu-west-1", State: Broken}}
	expect(t, s, a, "stack set")
}

func TestANewAccountsQuotaIsAFault(t *testing.T) {
	s, a := organization()
	expect(t, s, a, "concurrency", "ok: Lambda runs 1000")
	a.concurrency = 10
	expect(t, s, a, "concurrency", "fault: Lambda runs 10 ")
}

func TestThePauseSwitchIsReadWhereRestoreIsOn(t *testing.T) {
	s, a := organization()
	expect(t, s, a, "pause switch", "ok")
	a.paused = true
	expect(t, s, a, "pause switch", "warning: automatic restore is paused")
	s.Restore.Mode = settings.RestoreOff
	expect(t, s, a, "pause switch")
}

func TestWhatIsMissingOrCannotBeReadIsAFault(t *testing.T) {
	s, a := organization()
	a.err = ErrMissing
	expect(t, s, a, "pause switch", "fault: /holdfast/restore/paused does not exist")
	expect(t, s, a, "stack set", "fault: holdfast-members does not exist")
	a.err = errors.New("AccessDenied")
	for _, check := range []string{"pause switch", "stack set", "concurrency"} {
		expect(t, s, a, check, "fault: could not be checked")
	}
}

func TestSomeoneMustHearAlertsOnEitherTopic(t *testing.T) {
	s, a := organization()
	a.unheard = []string{"holdfast-alerts"}
	expect(t, s, a, "subscribers", "ok: holdfast-alerts has 0", "ok: holdfast-alarms has 1")
	a.unheard = []string{"holdfast-alerts", "holdfast-alerts-text"}
	expect(t, s, a, "subscribers", "fault: holdfast-alerts has 0", "ok")
	s.Email, a.unheard = settings.Emails{"ops@example.com"}, []string{"holdfast-alerts-text"}
	expect(t, s, a, "subscribers", "ok", "fault: holdfast-alerts-text has 0", "ok")
	s.Email, a.unheard = settings.Emails{"ops@example.com", "unconfirmed@example.com"}, nil
	expect(t, s, a, "subscribers", "ok", "fault: holdfast-alerts-text has 1", "ok")
}

func TestADangerousSettingIsAWarning(t *testing.T) {
	s, a := organization()
	s.Restore.Policies = []string{"arn:aws:iam::aws:policy/AdministratorAccess"}
	expect(t, s, a, "settings", "warning: restore.policies lists")
}

func TestAMissingOrDisabledRuleIsAFault(t *testing.T) {
	s, a := organization()
	a.rules = map[string]string{"holdfast-forward-organization": "DISABLED", "holdfast-forward-resources": ""}
	inOneRegion := []string{
		"ok: holdfast-forward-changes", "fault: holdfast-forward-organization", "fault: holdfast-forward-resources",
	}
	expect(t, s, a, "rule", slices.Concat(inOneRegion, inOneRegion)...)
}
