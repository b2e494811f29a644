package simulate

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// sighting is a role as IAM showed it to a snapshot.
type sighting struct {
	at       time.Time
	trust    string
	optedIn  bool
	policies map[fact.Grant]int // the version of each
}

type restored struct {
	edge
	at time.Time
}

func (a *account) optedIn(r *role) bool { return r.tags[a.w.settings.Restore.Tag] == settings.OptIn }

func (a *account) sight(r *role) {
	s := sighting{a.w.now, r.trust, a.optedIn(r), map[fact.Grant]int{}}
	for g := range maps.Keys(r.grants) {
		if p := a.policies[g]; p != nil {
			s.policies[g] = p.version
		}
	}
	r.sightings = append(r.sightings, s)
}

// brokenGuard says, by the model's own records, why an edge must not be restored now. The invocation began at a time,
// and cannot know of a call whose event had not arrived by then.
func (a *account) brokenGuard(e edge, began time.Time) string {
	r, rules := a.roles[e.role], a.w.settings.Restore
	switch {
	case rules.Mode != settings.RestoreAuto || a.w.paused:
		return "restore is off or paused"
	case r == nil || !a.optedIn(r):
		return "the role has not opted in"
	case !slices.Contains(rules.Policies, string(e.grant)):
		return "the policy is not listed"
	case a.has(e):
		return "the edge is present"
	}
	removal := r.lastDetach(e.grant)
	switch {
	case !a.deploys(removal.by):
		return "no deploy role removed it from this role"
	case a.knownToBeChanged(r, removal.at, began):
		return "someone else has changed the role since"
	case !a.sightedAsItIs(r, e.grant, removal.at):
		return "no earlier snapshot matches"
	}
	return a.overBudget(e)
}

func (r *role) lastDetach(g fact.Grant) (removal change) {
	for _, c := range r.changes {
		if c.event == "DetachRolePolicy" && c.grant == g {
			removal = c
		}
	}
	return removal
}

func (a *account) deploys(by actor) bool {
	return strings.HasPrefix(by.role, "deploy-") || by.role == a.w.settings.RestoreRole()
}

// knownToBeChanged reports whether an outsider tagged a role after a time, and the event came well before another.
func (a *account) knownToBeChanged(r *role, since, knownBy time.Time) bool {
	return slices.ContainsFunc(r.changes, func(c change) bool {
		stored := a.w.stored[idOf(&fact.Fact{ID: c.id, Op: fact.OpTag, Account: a.id, Holder: holderNamed(r.name)})]
		known := stored != nil && stored.Arrived.Before(knownBy.Add(-2*time.Minute))
		return known && !a.deploys(c.by) && c.at.After(since)
	})
}

// sightedAsItIs reports whether a snapshot before a time saw the role opted in, with its present trust and policy.
func (a *account) sightedAsItIs(r *role, g fact.Grant, before time.Time) bool {
	return slices.ContainsFunc(r.sightings, func(s sighting) bool {
		return s.at.Before(before) && s.optedIn && s.trust == r.trust && s.policies[g] == a.policies[g].version
	})
}

func (a *account) overBudget(e edge) string {
	rules, lastHour := a.w.settings.Restore, 0
	for _, earlier := range a.restores {
		age := a.w.now.Sub(earlier.at)
		if earlier.edge == e && age < rules.Cooldown.D() {
			return "it was restored within the cooldown"
		}
		if age < 45*time.Minute { // an attach that is retried counts from its first attempt
			lastHour++
		}
	}
	if lastHour >= rules.HourlyCap {
		return "the account is over its cap"
	}
	return ""
}

// restorable plants removals that restore would undo, and then spoils one guard for most of them.
func restorable(s *story) {
	rules, start := &s.w.settings.Restore, s.cursor.Add(2*time.Hour+s.w.late/4)
	twists := []string{
		"none", "none2", "none3", "again", "untagged", "unlisted", "outsider", "touched", "trust", "text", "young",
	}
	for _, twist := range twists {
		if !s.w.chance(0.5) {
			continue
		}
		name, policy, remover := s.name(twist), s.customerPolicy(twist), s.run("other", terraform).named(s.name("other"))
		s.policies[policy] = allowing(s3Action)
		r := s.existing(name, policy)
		r.tags = map[string]string{"stack": s.prefix, rules.Tag: settings.OptIn}
		rules.Policies = append(rules.Policies, string(policy))
		s.cursor = start
		s.tag(s.run("owner", terraform), name, "stack", s.prefix)
		switch twist {
		case "untagged":
			delete(r.tags, rules.Tag)
		case "unlisted":
			rules.Policies = rules.Policies[:len(rules.Policies)-1]
		case "outsider":
			remover.role = "security-response"
		case "young":
			delete(r.grants, policy)
			s.attach(s.run("owner", terraform).named(s.prefix), name, policy)
		}
		s.detach(remover, name, policy)
		s.lost(finding.CrossStackDetach, name, policy)
		switch twist {
		case "touched":
			s.tag(s.person(), name, "incident", "open")
		case "trust":
			s.retrust(s.run("owner", terraform).named(s.prefix), name, "lambda")
		case "text":
			s.version(remover, policy, s3Action, sqsAction)
		case "again":
			s.wait(20*time.Minute, time.Hour)
			s.detach(remover, name, policy)
		}
	}
}
