package explain

import (
	"strings"

	"holdfast/internal/core/fact"
)

// Doer is who a history is asked about: a principal, one of its sessions, a CI project or a person.
type Doer string

// did reports whether the doer made a call. The fact must have its project.
func (d Doer) did(a fact.Actor) bool {
	holder, _ := fact.HolderOfARN(a.Principal)
	_, path, _ := strings.Cut(a.Project, "/")
	names := []string{a.Principal, a.ARN(), string(holder), holder.Name(), a.Project, path, a.Person}
	if holder.IsReserved() {
		names = append(names, a.Session) // Identity Center names the session after its user
	}
	for _, name := range names {
		if name != "" && strings.EqualFold(name, string(d)) {
			return true
		}
	}
	return false
}

// ParseDoer reads a doer as a person gives it. A role's path is dropped, as it is from every record's caller.
func ParseDoer(text string) Doer {
	arn, isARN := fact.ParseARN(text)
	if isARN && !strings.HasPrefix(arn.Resource, "assumed-role/") {
		return Doer(fact.PlainARN(text))
	}
	return Doer(strings.TrimPrefix(text, "https://"))
}

// By lists those of some changes, which are in order, that a doer made.
func By(source fact.Source, changes []*fact.Fact, doer Doer) []Event {
	var events []Event
	for _, f := range changes {
		if f.Op == fact.OpSignIn || f.Op == fact.OpList || f.IsDaily() || f.Actor.Principal == "" {
			continue
		}
		if joined := f.WithProject(source); doer.did(joined.Actor) {
			events = append(events, eventOf(joined))
		}
	}
	return events
}

// withProjects gives each of some facts the project of its sign-in.
func withProjects(source fact.Source, facts []*fact.Fact) []*fact.Fact {
	joined := make([]*fact.Fact, len(facts))
	for i, f := range facts {
		joined[i] = f.WithProject(source)
	}
	return joined
}
