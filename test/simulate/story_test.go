package simulate

import (
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// story is a script of calls in one account. Its holders are its own, so it knows what they should be reported for.
// Its methods schedule a call at the cursor, and move the cursor on by a second or two.
type story struct {
	*account
	prefix  string
	cursor  time.Time
	planted []*planted
	// unjudged marks calls made at random. The model has no opinion on them, but scan does.
	unjudged bool
}

// planted is a failure that must be reported.
type planted struct {
	kind   finding.Kind
	holder fact.Holder
	grant  fact.Grant
	// whole means that the edge itself was removed, so the model knows how often and for how long.
	whole bool
	// afterDismissal means that an earlier loss of the holder may have been dismissed, which must not hide this one.
	// Only an alert from notBefore on then counts.
	afterDismissal bool
	notBefore      time.Time
	// waits is how long its alert is held back on purpose.
	waits time.Duration
	// events are those that had happened when the failure was complete.
	events []string
}

func (a *account) story(title string, start time.Time) *story {
	s := &story{account: a, prefix: a.w.id(title + "-"), cursor: start.Truncate(time.Second)}
	a.w.stories = append(a.w.stories, s)
	return s
}

func (s *story) name(suffix string) string { return s.prefix + "-" + suffix }

func (s *story) owns(h fact.Holder) bool { return strings.Contains(string(h), s.prefix+"-") }

// run is a new session of one of the story's deploy roles.
func (s *story) run(role, agent string) actor {
	return actor{role: "deploy-" + s.name(role), session: s.w.id("run-"), agent: agent}
}

// sharedRun is a new session of the role that all of an account's stories deploy with.
func (s *story) sharedRun(agent string) actor {
	return actor{role: "deploy-ci", session: s.w.id("run-"), agent: agent}
}

func (s *story) person() actor {
	return actor{role: "AWSReservedSSO_Admin_1", session: s.w.id("kim-"), agent: cli}
}

func (s *story) then(do func()) {
	s.w.at(s.cursor, do)
	s.wait(time.Second, 2*time.Second)
}

func (s *story) wait(least, most time.Duration) {
	s.cursor = s.cursor.Add(least + s.w.upTo(most-least)).Truncate(time.Second)
}

// later leaves the gap between two deploys, which in a long simulation can be days.
func (s *story) later() {
	s.wait(65*time.Minute, max(2*time.Hour, s.w.late))
}

func (s *story) create(by actor, name string, tags ...string) {
	s.then(func() { s.createRole(by, name, pairs(tags)) })
}

func pairs(list []string) map[string]string {
	tags := map[string]string{}
	for pair := range slices.Chunk(list, 2) {
		tags[pair[0]] = pair[1]
	}
	return tags
}

// existing adds a role that is older than the history.
func (s *story) existing(name string, grants ...fact.Grant) *role {
	r := s.addRole(name, map[string]string{})
	for _, g := range grants {
		r.grants[g] = nil
	}
	return r
}

func (s *story) attach(by actor, name string, g fact.Grant) { s.put(by, name, g) }

func (s *story) put(by actor, name string, g fact.Grant, actions ...string) {
	s.then(func() { s.grant(by, name, g, actions) })
}

func (s *story) detach(by actor, name string, g fact.Grant) { s.then(func() { s.remove(by, name, g) }) }

func (s *story) delete(by actor, name string) { s.then(func() { s.deleteRole(by, name) }) }

// destroy takes a role's policies off and deletes it, all in one second.
func (s *story) destroy(by actor, name string) {
	s.then(func() {
		if r := s.roles[name]; r != nil {
			for _, g := range slices.Sorted(maps.Keys(r.grants)) {
				s.remove(by, name, g)
			}
		}
		s.deleteRole(by, name)
	})
}

func (s *story) listHolders(by actor, g fact.Grant) {
	s.then(func() {
		s.log(by, apiCall{event: "ListEntitiesForPolicy", parameters: parameters{PolicyARN: string(g)}})
	})
}

func (s *story) customerPolicy(name string) fact.Grant {
	return fact.Grant("arn:aws:iam::" + s.id + ":policy/" + s.name(name))
}

func (s *story) version(by actor, g fact.Grant, actions ...string) {
	s.then(func() { s.writePolicy(by, g, actions) })
}

func (s *story) bound(by actor, name string, policy fact.Grant) {
	s.then(func() { s.setBoundary(by, name, policy) })
}

func (s *story) retrust(by actor, name, service string) {
	s.then(func() {
		c := apiCall{event: "UpdateAssumeRolePolicy", parameters: parameters{RoleName: name, Document: trusting(service)}}
		s.onRole(by, c, fact.Trust, func(r *role) { r.trust = trusting(service) })
	})
}

func (s *story) tag(by actor, name, key, value string) {
	s.then(func() {
		c := apiCall{event: "TagRole", parameters: parameters{RoleName: name, Tags: tagList(map[string]string{key: value})}}
		s.onRole(by, c, "", func(r *role) { r.tags[key] = value })
	})
}

// use has a role's workload make a call, which is logged if the model denies it.
func (s *story) use(name, action string) {
	s.then(func() {
		if s.roles[name] != nil && !s.allows(name, action) {
			s.deny(name, action)
		}
	})
}

func (a *account) deny(name, action string) {
	service, event, _ := strings.Cut(action, ":")
	by := actor{role: name, session: "workload", agent: sdk}
	a.log(by, a.denied(by, apiCall{service: service, event: event}, "arn:aws:"+service+":::orders"))
}

// plant declares a failure. The model must agree, at this point of the story, that harm has been done.
func (s *story) plant(p *planted, harmed func() bool) {
	s.planted = append(s.planted, p)
	s.w.at(s.cursor.Add(-time.Millisecond), func() {
		if !harmed() {
			s.w.fail("the model shows no harm to %s, so the story is wrong", p.holder)
		}
		for id, f := range s.w.emitted {
			if s.owns(f.Holder) || strings.HasPrefix(f.Cluster.Name, s.prefix) || strings.Contains(string(f.Grant), s.prefix) {
				p.events = append(p.events, id)
			}
		}
	})
}

// lost declares that the removal of an edge is a failure of some kind.
func (s *story) lost(kind finding.Kind, name string, g fact.Grant) {
	s.plant(&planted{kind: kind, holder: holderNamed(name), grant: g, whole: true},
		func() bool { return s.absences[edge{name, g}] != nil })
}

// broke declares that a role can no longer do something because of a change to a grant.
func (s *story) broke(kind finding.Kind, name string, g fact.Grant, action string) {
	s.plant(&planted{kind: kind, holder: holderNamed(name), grant: g}, func() bool { return !s.allows(name, action) })
}
