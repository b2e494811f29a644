package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// StackSet is one of the installation's StackSets.
type StackSet struct {
	Name   string
	Region string // where the StackSet itself is
	// Regions are those in which each of its accounts needs an instance.
	Regions []string
	// Delegated is set where the audit account is a delegated administrator, and not the management account.
	Delegated bool
}

// InstanceState is how a StackSet's last operation went in one account and region.
type InstanceState string

// The states of an instance.
const (
	Current   InstanceState = "current"
	Deploying InstanceState = "deploying"
	Suspended InstanceState = "suspended" // its account is
	Broken    InstanceState = "broken"    // failed, cancelled, outdated or inoperable
)

// StackInstance is a StackSet's stack in one account and region.
type StackInstance struct {
	Account, Region string
	State           InstanceState
	Reason          string // CloudFormation's own status and explanation
}

// stackSets lists those that the settings give: the members', and one for each relay outside the audit account.
func (d *Doctor) stackSets(audit string) []StackSet {
	if len(d.Settings.Organization.Units) == 0 {
		return nil
	}
	delegated := !d.Settings.Organization.ManagementAccount
	sets := []StackSet{{d.Settings.Named(settings.MemberStackSet), d.Region, d.Settings.AllRegions(d.Region), delegated}}
	listed := map[string]bool{}
	for _, cluster := range d.clusters(audit) {
		name := d.Settings.Named("relay-" + cluster.Account + "-" + cluster.Region)
		if cluster.Account != audit && !listed[name] {
			listed[name] = true
			sets = append(sets, StackSet{name, cluster.Region, []string{cluster.Region}, delegated})
		}
	}
	return sets
}

// checkStackSet reads every instance. An operation that fails in few enough accounts still succeeds as a whole, so a
// green deploy does not show that they all have their stacks.
func (d *Doctor) checkStackSet(ctx context.Context, set StackSet) {
	result := d.about("stack set", "")
	instances, err := d.Audit.StackInstances(ctx, set)
	switch {
	case errors.Is(err, ErrMissing):
		result.fault(set.Name+" does not exist in "+set.Region, "Deploy the main stack with these settings.")
		return
	case err != nil:
		result.failed(fmt.Errorf("%s: %w", set.Name, err))
		return
	case len(instances) == 0:
		result.fault(set.Name+" has no instances", "Check that organization.units holds the accounts to audit.")
		return
	}
	byAccount := map[string][]StackInstance{}
	for _, instance := range instances {
		byAccount[instance.Account] = append(byAccount[instance.Account], instance)
	}
	current := 0
	for _, account := range slices.Sorted(maps.Keys(byAccount)) {
		if d.Settings.Excludes(account) {
			d.checkExcluded(set, account, byAccount[account])
		} else if d.checkInstances(set, account, byAccount[account]) {
			current++
		}
	}
	if current > 0 {
		result.ok(set.Name + " is current in " + finding.Count(current, "account"))
	}
}

// checkExcluded warns of a stack in an excluded account, which automatic deployment makes when the account joins a
// unit. One that failed there does no harm.
func (d *Doctor) checkExcluded(set StackSet, account string, instances []StackInstance) {
	if slices.ContainsFunc(instances, func(i StackInstance) bool { return i.State == Current }) {
		d.about("stack set", account).warning("the settings exclude this account, and "+set.Name+" has a stack in it",
			"Delete the account's instances from the StackSet, or it goes on forwarding its events.")
	}
}

// checkInstances records what is amiss with one account's instances, and reports whether all are current.
func (d *Doctor) checkInstances(set StackSet, account string, instances []StackInstance) bool {
	result := d.about("stack set", account)
	allCurrent := true
	missing := slices.Clone(set.Regions)
	for _, instance := range instances {
		missing = slices.DeleteFunc(missing, func(region string) bool { return region == instance.Region })
		where := set.Name + " in " + instance.Region
		switch instance.State {
		case Current:
			continue
		case Deploying:
			result.unchecked(where+" is being deployed", "")
		case Suspended:
			result.unchecked(where+" was skipped, since the account is suspended", "")
		case Broken:
			result.fault(where+" is "+instance.Reason,
				"Mend the cause and update the StackSet's instances there. An SCP that denies the region is a common one.")
		}
		allCurrent = false
	}
	if len(missing) > 0 {
		result.fault(set.Name+" has no instance in "+strings.Join(missing, ", "), "Deploy the main stack again.")
		return false
	}
	return allCurrent
}
