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

// brokenGuard says, by the model's own books, why an edge must not be restored now. The invocation began at a time,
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
	var removal change
	for _, c := range r.changes {
		if c.event == "DetachRolePolicy" && c.grant == e.grant {
			removal = c
		}
	}
	deploys := func(by actor) bool {
		return strings.HasPrefix(by.role, "deploy-") || by.role == a.w.settings.RestoreRole()
	}
	if !deploys(removal.by) {
		return "no deploy role removed it from this role"
	}
	if slices.ContainsFunc(r.changes, func(c change) bool {
		known := a.w.stored[c.id+" "+string(fact.OpTag)]
		return !deploys(c.by) && c.at.After(removal.at) && known != nil && known.Arrived.Before(began.Add(-2*time.Minute))
	}) {
		return "someone else has changed the role since"
	}
	if !slices.ContainsFunc(r.sightings, func(s sighting) bool {
		return s.at.Before(removal.at) && s.optedIn && s.trust == r.trust && s.policies[e.grant] == a.policies[e.grant].version
	}) {
		return "no earlier snapshot matches"
	}
	lastHour := 0
	for _, earlier := range a.restores {
		if age := a.w.now.Sub(earlier.at); earlier.edge == e && age < rules.Cooldown.D() {
			return "it was restored within the cooldown"
		} else if age < 45*time.Minute { // an attach that is retried counts from its first attempt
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
	for _, twist := range []string{"none", "none2", "none3", "again", "untagged", "unlisted", "outsider", "touched", "trust", "text", "young"} {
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
			s.retrust(remover, name, "lambda")
		case "text":
			s.version(remover, policy, s3Action, sqsAction)
		case "again":
			s.wait(20*time.Minute, time.Hour)
			s.detach(remover, name, policy)
		}
	}
}
