// Package history works out what was true when, from facts that came in any order.
//
// An Index builds each subject's history from its facts. For an IAM holder that is a Timeline of Lifetimes, each with
// an Edge for every grant, and each Edge with its Steps. Holdings joins a Lifetime to the groups and managed policies
// that it draws on. For a cluster it is an Access for each principal, and for a service account its Bindings. All
// three list Losses: the steps by which something may have been lost, which are what the rules judge.
package history

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Index builds histories from a source on demand, each once. In the deployment every subject that is read costs a
// request, so nothing is read before it is needed. It is not safe for concurrent use.
type Index struct {
	Source   fact.Source
	Settings *settings.Settings

	timelines map[fact.Subject]Timeline
	documents map[fact.Subject]*Edge
	groups    map[fact.Subject]*groupHistory
	objects   map[fact.Subject]*objects
	given     map[fact.Subject][]*fact.Fact
	origins   map[standingStatement]*Step
}

// NewIndex returns an index that has read nothing yet.
func NewIndex(source fact.Source, s *settings.Settings) *Index {
	return &Index{
		Source:    source,
		Settings:  s,
		timelines: map[fact.Subject]Timeline{},
		documents: map[fact.Subject]*Edge{},
		groups:    map[fact.Subject]*groupHistory{},
		objects:   map[fact.Subject]*objects{},
		given:     map[fact.Subject][]*fact.Fact{},
		origins:   map[standingStatement]*Step{},
	}
}

// remember returns a map's value for a key, and builds and stores it if there is none.
func remember[K comparable, V any](memo map[K]V, key K, build func() V) V {
	value, known := memo[key]
	if !known {
		value = build()
		memo[key] = value
	}
	return value
}

// Timeline returns the lifetimes of an IAM holder, a resource or a workload.
func (x *Index) Timeline(s fact.Subject) Timeline {
	return remember(x.timelines, s, func() Timeline {
		facts := x.Source.History(s)
		switch {
		case len(facts) > 0 && facts[0].Holder.Kind() == fact.Secret:
			facts = x.secretFacts(facts)
		case len(facts) > 0 && facts[0].Holder.Kind() == fact.ECSService:
			facts = x.withRevisions(facts)
		case s.Kind == fact.OfResource:
			facts = withStatementsApart(withOwnRoles(x.withAssociations(facts)))
		}
		return NewTimeline(facts, x.Settings)
	})
}

// Document returns the history of a managed policy's text.
func (x *Index) Document(s fact.Subject) *Edge {
	return remember(x.documents, s, func() *Edge { return newDocument(x.Source.History(s)) })
}

// Forget frees the history of a holder that has been judged. It is built again if it is asked for. A group's is kept,
// as are those of policies and clusters, since many holders read them.
func (x *Index) Forget(s fact.Subject) {
	if fact.Holder(s.Name).Kind() != fact.Group {
		delete(x.timelines, s)
		delete(x.given, s)
	}
}

// Inferred lists the changes to a subject that only a snapshot saw.
func (x *Index) Inferred(s fact.Subject) []*Step {
	var edges []*Edge
	switch {
	case s.Kind == fact.OfDocument:
		edges = append(edges, x.Document(s))
	case s.Kind == fact.OfHolder && !s.IsInCluster():
		for _, lifetime := range x.Timeline(s) {
			edges = append(edges, lifetime.Edges...)
		}
	}
	var inferred []*Step
	for _, e := range edges {
		for _, step := range e.Steps {
			if step.Inferred() && !step.IsDated() {
				inferred = append(inferred, step)
			}
		}
	}
	return inferred
}
