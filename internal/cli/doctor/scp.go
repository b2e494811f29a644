package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/input/inventory"
)

// checkSCPs puts each account's calls to the SCPs over it. Accounts mostly share their SCPs, so those with the same
// result share one line.
func (s *survey) checkSCPs(ctx context.Context, accounts []string) {
	var results grouped[Check]
	for _, account := range accounts {
		for _, result := range s.scpResults(ctx, account) {
			results.add(result, account)
		}
	}
	for _, result := range results.keys {
		sharers := results.members[result]
		if len(sharers) == 1 {
			s.about("scp", sharers[0]).add(result.Status, result.Detail, result.Fix)
			continue
		}
		detail := "for " + finding.List(sharers, namedAccounts) + ", " + result.Detail
		s.about("scp", "").add(result.Status, detail, result.Fix)
	}
}

// scpResults gives one account's results, each with no name and no account. It gives ok only if every SCP was read,
// since package access takes a policy that it lacks to allow everything.
func (s *survey) scpResults(ctx context.Context, account string) []Check {
	seen, unread := s.readControls(ctx, account)
	var results []Check
	for _, u := range unread {
		detail := "not every SCP could be read: " + u.Reason
		results = append(results, Check{Status: Unchecked, Detail: detail, Fix: adviceOnCall(u.Action, u.Reason)})
	}
	if seen == nil && len(results) == 0 {
		return []Check{{
			Status: Unchecked, Detail: "none of these credentials can read the SCPs",
			Fix: "Give --member-profile for the account, or for its management account.",
		}}
	}
	if seen == nil {
		return results
	}

	controls := history.OrganizationOf(seen)
	if names := unparsed(controls); len(names) > 0 && len(unread) == 0 {
		detail := "the text of " + finding.List(names, len(names)) + " is not a policy that Holdfast can read"
		results = append(results, Check{Status: Unchecked, Detail: detail, Fix: "Check it by hand."})
	}
	results = append(results, obstaclesIn(controls, account, s.callsIn(ctx, account))...)
	if len(results) > 0 {
		return results
	}
	if len(controls.SCPs) == 0 {
		return []Check{{Status: OK, Detail: "no SCP applies"}}
	}
	regions := s.Settings.AllRegions(s.Region)
	return []Check{{Status: OK, Detail: "the SCPs allow the deployment's calls in " + finding.List(regions, len(regions))}}
}

// readControls asks the audit account's organization about an account. If that has no answer, as for an account in
// another organization, it asks with the account's own credentials. It returns nothing if there is nobody to ask.
func (s *survey) readControls(ctx context.Context, account string) (*fact.Organization, []inventory.Unread) {
	var readers []string
	if s.membership.ID != "" { // credentials in no organization would answer "no SCPs" about any account
		readers = append(readers, s.organizationReader())
	}
	if s.reachable[account] != nil {
		readers = append(readers, account)
	}
	var seen *fact.Organization
	var unread []inventory.Unread
	for _, reader := range slices.Compact(readers) {
		seen, unread = s.reachable[reader].Controls(ctx, account)
		if seen != nil {
			break
		}
	}
	return seen, unread
}

// unparsed names the SCPs that have no usable text.
func unparsed(controls access.Organization) []string {
	var names []string
	for _, level := range controls.SCPs {
		names = append(names, level.Unread()...)
	}
	return names
}

// obstacle is what the SCPs say against some of one caller's calls in one region.
type obstacle struct {
	by       caller
	region   string
	decision access.Decision
	policy   string // empty where the trouble is that no policy allows the calls
}

// obstaclesIn gives a result for each caller, region and SCP that does not allow some calls.
func obstaclesIn(controls access.Organization, account string, calls []call) []Check {
	var obstacles grouped[obstacle]
	for _, c := range calls {
		outcome := decideBySCPs(controls, account, c)
		if outcome.Decision == access.Allowed {
			continue
		}
		obstacles.add(obstacle{c.by, c.region, outcome.Decision, outcome.Policy}, c.action)
	}
	var results []Check
	for _, o := range obstacles.keys {
		results = append(results, o.result(obstacles.members[o]))
	}
	return results
}

func decideBySCPs(controls access.Organization, account string, c call) access.Outcome {
	graph := access.Links{
		Caller:        access.Identity{ARN: c.by.arn},
		Organizations: map[string]access.Organization{account: controls},
	}
	request := access.Request{
		Principal: fact.Requester{ARN: fact.PlainARN(c.by.arn)}, Action: c.action, Resource: c.resource,
		Context: access.Context{"aws:requestedregion": {c.region}},
	}
	return access.Decide(graph, request).By(fact.SCPLayer)
}

func (o obstacle) result(actions []string) Check {
	calls := fmt.Sprintf("%s to %s in %s", finding.List(actions, len(actions)), o.by.name, o.region)
	switch o.decision {
	case access.Denied:
		return Check{Status: Fault, Detail: o.policy + " denies " + calls, Fix: "Exempt those calls there, or that caller."}
	case access.NotAllowed:
		return Check{
			Status: Fault, Detail: "at some level, no SCP allows " + calls,
			Fix: "Allow those calls on the root, on each unit below it and on the account.",
		}
	default:
		return Check{
			Status: Unchecked, Detail: "a condition in " + o.policy + " decides whether it allows " + calls,
			Fix: cmp.Or(o.by.advice, "It tests something that is not known before the call: check it by hand."),
		}
	}
}

// grouped lists names under keys, each once, and keeps the order in which both came. The zero value is empty.
type grouped[K comparable] struct {
	keys    []K
	members map[K][]string
}

func (g *grouped[K]) add(key K, name string) {
	if g.members == nil {
		g.members = map[K][]string{}
	}
	if g.members[key] == nil {
		g.keys = append(g.keys, key)
	}
	if !slices.Contains(g.members[key], name) {
		g.members[key] = append(g.members[key], name)
	}
}
