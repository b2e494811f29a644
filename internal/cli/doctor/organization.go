package doctor

import (
	"context"
	"slices"

	"holdfast/internal/core/finding"
)

// Membership is the organization that an account is in. Both fields are empty if it is in none.
type Membership struct {
	ID         string
	Management string // the management account's id
}

// StackSetsPrincipal is the name under which Organizations knows StackSets.
const StackSetsPrincipal = "member.org.stacksets.cloudformation.amazonaws.com"

// checkOrganization learns the audit account's organization and the accounts in the units, which the checks of trails
// and SCPs go on to use. Where the settings have units, it also checks what their StackSet needs.
func (s *survey) checkOrganization(ctx context.Context) {
	result := s.about("organization", s.auditID)
	membership, err := s.reachable[s.auditID].Membership(ctx)
	if err != nil {
		result.failed(err)
		s.leaveStackSetsUnchecked()
		return
	}
	s.membership = membership
	wanted := s.Settings.Organization
	if wanted.ID == "" {
		return
	}
	if membership.ID != wanted.ID {
		s.reportOtherOrganization()
		s.leaveStackSetsUnchecked()
		return
	}
	result.ok("the audit account is in " + wanted.ID)
	if len(wanted.Units) == 0 {
		s.about("units", "").warning("the settings name no units, so only the accounts that they list were checked",
			"Give --member-profile for any other account in which you will deploy the member template.")
		return
	}
	s.checkAdministrator(ctx)
	s.checkTrustedAccess(ctx)
	s.checkUnits(ctx)
}

// reportOtherOrganization is a fault only with units. A bus can take events from an organization that its own account
// is not in, but a StackSet cannot deploy there.
func (s *survey) reportOtherOrganization() {
	result := s.about("organization", s.auditID)
	wanted := s.Settings.Organization
	detail := "the settings name " + wanted.ID + ", and the audit account is in no organization"
	if s.membership.ID != "" {
		detail = "the settings name " + wanted.ID + ", and the audit account is in " + s.membership.ID
	}
	const fix = "Check organization.id, and that these credentials are the audit account's."
	if len(wanted.Units) > 0 {
		result.fault(detail, fix)
	} else {
		result.warning(detail, fix)
	}
}

func (s *survey) leaveStackSetsUnchecked() {
	if len(s.Settings.Organization.Units) > 0 {
		s.about("stack set", "").unchecked(
			"trusted access, the delegated administrator and the units' accounts need the organization first", "")
	}
}

// organizationReader is the account whose credentials read the organization. That is the management account if there
// are credentials for it, since AWS refuses an audit account that has not been made a delegated administrator.
func (s *survey) organizationReader() string {
	if s.reachable[s.membership.Management] != nil {
		return s.membership.Management
	}
	return s.auditID
}

// checkAdministrator wants the audit account to be what the settings say: the management account, or else a delegated
// administrator. The StackSet is created as one or the other, and fails as the wrong one.
func (s *survey) checkAdministrator(ctx context.Context) {
	result := s.about("administrator", s.auditID)
	isManagement := s.auditID == s.membership.Management
	saysManagement := s.Settings.Organization.ManagementAccount
	switch {
	case isManagement && saysManagement:
		result.ok("the audit account is the management account")
	case isManagement:
		result.fault("the audit account is the management account, and the settings do not say so",
			"Set organization.management_account: true.")
	case saysManagement:
		result.fault("the settings say that this is the management account, which is "+s.membership.Management,
			"Take organization.management_account out, or deploy there.")
	default:
		s.checkDelegation(ctx)
	}
}

func (s *survey) checkDelegation(ctx context.Context) {
	result := s.about("administrator", s.auditID)
	administrators, err := s.reachable[s.organizationReader()].StackSetAdministrators(ctx)
	switch {
	case err != nil:
		result.failed(err)
	case slices.Contains(administrators, s.auditID):
		result.ok("the audit account is a delegated administrator for StackSets")
	default:
		result.fault("the audit account is not a delegated administrator for StackSets",
			"In the management account: aws organizations register-delegated-administrator --service-principal "+
				StackSetsPrincipal+" --account-id "+s.auditID)
	}
}

func (s *survey) checkTrustedAccess(ctx context.Context) {
	result := s.about("trusted access", "")
	reader := s.organizationReader()
	delegated := reader != s.membership.Management
	isOn, err := s.reachable[reader].TrustsStackSets(ctx, delegated)
	switch {
	case err != nil:
		result.failed(err)
	case isOn:
		result.ok("it is on for StackSets")
	default:
		result.fault("it is off for StackSets",
			"In the management account: aws cloudformation activate-organizations-access --region "+s.Region)
	}
}

// checkUnits lists the accounts that the StackSet would deploy to, which leaves out the audit account.
func (s *survey) checkUnits(ctx context.Context) {
	result := s.about("units", "")
	accounts, err := s.reachable[s.organizationReader()].AccountsIn(ctx, s.Settings.Organization.Units)
	accounts = slices.DeleteFunc(accounts, func(id string) bool { return id == s.auditID || s.Settings.Excludes(id) })
	slices.Sort(accounts)
	s.inUnits = slices.Compact(accounts) // one unit in the settings may lie inside another
	switch {
	case err != nil:
		result.failed(err)
	case len(s.inUnits) == 0:
		result.fault("the StackSet would deploy to no account", "Check that organization.units holds the accounts to audit.")
	default:
		result.ok("the StackSet would deploy to " + finding.Count(len(s.inUnits), "account"))
	}
}
