package access

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// closeness ranks the ways in which a statement can miss a request, the nearest first.
type closeness int

const (
	failsCondition   closeness = iota // or excepts the resource or the principal
	lacksSuffix                       // table/orders, for table/orders/index/by-day
	lacksAction                       // on a resource that the statement names
	namesAnother                      // resource or principal
	lacksActionOnAll                  // on every resource, which says little about this one
)

// miss is an Allow statement that would apply to a request but for one thing.
type miss struct {
	finding.Miss
	closeness closeness
	// distance orders misses that are as close: it counts the characters by which the nearest value is off.
	distance int
	// isGuard means that the thing is a limit which the author set on purpose, and not a name that may be wrong.
	isGuard bool
}

// mostActions is the longest list of actions in which one that is missing counts as a near miss. A longer one, such as
// ReadOnlyAccess has, was not written for any one workload.
const mostActions = 100

// nearestMiss finds the statement of a link that comes closest to allowing the request. It is nil if none is close.
func (e *evaluation) nearestMiss(link Say) *miss {
	var misses []*miss
	for _, p := range link.policies {
		if p.Document == nil {
			continue
		}
		onAction := slices.Collect(p.Document.About(e.Action))
		for i := range p.Document.Statements {
			s := &p.Document.Statements[i]
			if m := e.missOf(s, p.Document, link.Layer, slices.Contains(onAction, s)); m != nil {
				m.Policy, m.Statement = p.Name, s
				misses = append(misses, m)
			}
		}
	}
	if len(misses) == 0 {
		return nil
	}
	return slices.MinFunc(misses, func(a, b *miss) int {
		return cmp.Or(cmp.Compare(a.closeness, b.closeness), cmp.Compare(a.distance, b.distance))
	})
}

// missOf says how one statement misses the request. It is nil unless that is an Allow which fails in just one thing.
func (e *evaluation) missOf(s *policy.Statement, d *policy.Document, layer fact.Layer, hasAction bool) *miss {
	if s.IsDeny() || !hasAction && len(s.Action) > mostActions {
		return nil
	}
	var failed []*miss // an entry is nil where the statement is about something else altogether
	if !hasAction {
		failed = append(failed, e.missedAction(s, d, layer))
	}
	if e.fitsResource(s, d, layer) == no {
		failed = append(failed, e.missedResource(s))
	}
	if e.naming(s, layer).any == no {
		failed = append(failed, e.missedPrincipal(s))
	}
	var undecided *miss
	for _, t := range s.Condition.Tests() {
		switch e.passes(t, d.HasVariables()) {
		case no:
			failed = append(failed, e.missedTest(s, t))
		case maybe:
			undecided = cmp.Or(undecided, e.missedTest(s, t))
		case yes:
		}
	}
	switch {
	case len(failed) == 1:
		return failed[0]
	case len(failed) == 0 && undecided != nil: // the link is known to have refused, and only this can be why
		undecided.Undecided, undecided.isGuard = true, true
		return undecided
	default:
		return nil
	}
}

func (e *evaluation) missedAction(s *policy.Statement, d *policy.Document, layer fact.Layer) *miss {
	ofService := keep(s.Action, func(action string) bool { return Request{Action: action}.service() == e.service() })
	if len(ofService) == 0 || e.fitsResource(s, d, layer) != yes {
		return nil
	}
	m := newMiss(lacksAction, finding.ButAction, ofService, e.Action)
	if layer != fact.ResourceLayer && slices.Contains(s.Resource, "*") {
		m.closeness = lacksActionOnAll
	}
	return m
}

func (e *evaluation) missedResource(s *policy.Statement) *miss {
	if len(s.NotResource) > 0 {
		return newGuard(finding.ButNotResource, s.NotResource, e.Resource)
	}
	wanted, _ := fact.ParseARN(e.Resource)
	ofService := keep(s.Resource, func(pattern string) bool { return strings.Contains(pattern, ":"+wanted.Service+":") })
	if len(ofService) == 0 {
		return nil
	}
	m := newMiss(namesAnother, finding.ButResource, ofService, e.Resource)
	if slices.ContainsFunc(ofService, func(pattern string) bool { return differsBySuffix(pattern, e.Resource) }) {
		m.closeness = lacksSuffix
	}
	return m
}

// differsBySuffix reports whether a pattern names what a resource is a part of, or a part of the resource: a bucket
// for its object, its objects for a bucket, or a secret without its random suffix.
func differsBySuffix(pattern, resource string) bool {
	isPartOf := func(part, whole string) bool {
		return strings.HasPrefix(part, whole+"/") || strings.HasPrefix(part, whole+":")
	}
	isSecret := strings.Contains(resource, ":secretsmanager:")
	isSecretsName := isSecret && secretSuffix.ReplaceAllString(resource, "") == pattern
	return isPartOf(resource, pattern) || isPartOf(pattern, resource) || isSecretsName
}

// missedPrincipal compares the caller only with principals of its own type: a role is not nearly a service.
func (e *evaluation) missedPrincipal(s *policy.Statement) *miss {
	kind, name := e.principalInPolicy()
	switch {
	case len(s.NotPrincipal) > 0:
		return newGuard(finding.ButNotPrincipal, s.NotPrincipal[kind], name)
	case len(s.Principal[kind]) > 0:
		return newMiss(namesAnother, finding.ButPrincipal, s.Principal[kind], name)
	default:
		return nil
	}
}

// principalInPolicy is how a statement's Principal would name the caller.
func (e *evaluation) principalInPolicy() (kind, name string) {
	switch {
	case e.Principal.Provider != "":
		return "Federated", e.Principal.Provider
	case e.Principal.Service != "":
		return "Service", e.Principal.Service
	default:
		return "AWS", cmp.Or(e.identity.ARN, e.Principal.ARN)
	}
}

// missedTest takes every condition for a guard, except one that lists the subjects of the tokens to let in.
func (e *evaluation) missedTest(s *policy.Statement, t policy.Test) *miss {
	values, _ := e.valuesOf(t.Key)
	m := newGuard(s.Condition.Spelling(t.Key), t.Values, values...)
	listsSubjects := t.Key == strings.ToLower(issuerOf(e.Principal.Provider))+":sub" && !t.Operator().Negated
	m.isGuard = !listsSubjects || !isNeighbour(e.Principal.Subject, t.Values)
	return m
}

// isNeighbour reports whether a token's subject is of the same owner as one that is trusted. A cluster's issuer is its
// own. But anyone can get a token from GitHub's, so there the subjects must agree up to the slash in repo:OWNER/NAME.
func isNeighbour(subject string, trusted []string) bool {
	owner, _, hasOwner := strings.Cut(subject, "/")
	isOfOwner := func(other string) bool { return hasOwner && strings.HasPrefix(other, owner+"/") }
	return strings.HasPrefix(subject, "system:serviceaccount:") || slices.ContainsFunc(trusted, isOfOwner)
}

func newMiss(c closeness, but string, wants []string, has ...string) *miss {
	m := &miss{Miss: finding.Miss{But: but, Wants: wants, Has: has}, closeness: c}
	var distances []int
	for _, wanted := range wants {
		distances = append(distances, distance(wanted, cmp.Or(has...)))
	}
	if len(distances) > 0 {
		m.distance = slices.Min(distances)
	}
	return m
}

func newGuard(but string, wants []string, has ...string) *miss {
	m := newMiss(failsCondition, but, wants, has...)
	m.isGuard = true
	return m
}

// distance counts the characters of a pattern that are left once the start and the end that it shares with a value are
// taken off. So another region, or a slip in a name, is nearer than another name.
func distance(pattern, value string) int {
	for pattern != "" && value != "" && pattern[0] == value[0] {
		pattern, value = pattern[1:], value[1:]
	}
	for pattern != "" && value != "" && pattern[len(pattern)-1] == value[len(value)-1] {
		pattern, value = pattern[:len(pattern)-1], value[:len(value)-1]
	}
	return len(pattern)
}

func keep(items []string, isWanted func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return !isWanted(item) })
}
