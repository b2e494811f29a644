package history

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Index builds histories from a source on demand, each once. It is not safe for concurrent use.
type Index struct {
	Source   fact.Source
	Settings *settings.Settings

	timelines map[fact.Subject]Timeline
	documents map[fact.Subject]*Edge
	objects   map[fact.Subject]map[fact.Grant]*Edge
}

// NewIndex returns an empty histories.
func NewIndex(source fact.Source, s *settings.Settings) *Index {
	return &Index{source, s, map[fact.Subject]Timeline{}, map[fact.Subject]*Edge{}, map[fact.Subject]map[fact.Grant]*Edge{}}
}

func remember[K comparable, V any](memo map[K]V, key K, build func() V) V {
	value, known := memo[key]
	if !known {
		value = build()
		memo[key] = value
	}
	return value
}

// Timeline returns the lives of an IAM holder.
func (b *Index) Timeline(s fact.Subject) Timeline {
	return remember(b.timelines, s, func() Timeline { return NewTimeline(b.Source.History(s), b.Settings) })
}

// Document returns the history of a managed policy's text.
func (b *Index) Document(s fact.Subject) *Edge {
	return remember(b.documents, s, func() *Edge { return newDocument(b.Source.History(s)) })
}

// Inferred lists the changes to a subject that only a snapshot saw.
func (b *Index) Inferred(s fact.Subject) []*Step {
	var edges []*Edge
	switch {
	case s.Kind == fact.OfDocument:
		edges = append(edges, b.Document(s))
	case s.Kind == fact.OfHolder && !s.IsServiceAccount():
		for _, life := range b.Timeline(s) {
			edges = append(edges, life.Edges...)
		}
	}
	var inferred []*Step
	for _, e := range edges {
		for _, step := range e.Steps {
			if step.Inferred() {
				inferred = append(inferred, step)
			}
		}
	}
	return inferred
}

// Grant is the grant of the edge that the step is on.
func (s *Step) Grant() fact.Grant { return s.edge.Grant }
