package history

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Book builds histories from a source on demand, each once. It is not safe for concurrent use.
type Book struct {
	Source   fact.Source
	Settings *settings.Settings

	timelines map[fact.Subject]Timeline
	documents map[fact.Subject]*Edge
	objects   map[fact.Subject]map[fact.Grant]*Edge
	runs      map[[2]string]*Run
}

// NewBook returns an empty book.
func NewBook(source fact.Source, s *settings.Settings) *Book {
	return &Book{source, s, map[fact.Subject]Timeline{}, map[fact.Subject]*Edge{}, map[fact.Subject]map[fact.Grant]*Edge{}, map[[2]string]*Run{}}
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
func (b *Book) Timeline(s fact.Subject) Timeline {
	return remember(b.timelines, s, func() Timeline {
		return newTimeline(b.Source.History(s), func(f *fact.Fact) bool { return b.Settings.IsRestorer(f.Account, f.Actor) })
	})
}

// Document returns the history of a managed policy's text.
func (b *Book) Document(s fact.Subject) *Edge {
	return remember(b.documents, s, func() *Edge { return newDocument(b.Source.History(s)) })
}

// Run returns the run that a fact is part of. A fact whose neighbours are not known is a run by itself.
func (b *Book) Run(f *fact.Fact) *Run {
	return remember(b.runs, [2]string{f.Account, f.ID}, func() *Run {
		if !f.InRun() {
			return newRun([]*fact.Fact{f})
		}
		for _, run := range b.RunsAround(f) {
			if run.Has(f) {
				for _, member := range run.Facts {
					b.runs[[2]string{f.Account, member.ID}] = run
				}
				return run
			}
		}
		return newRun([]*fact.Fact{f})
	})
}

// RunsAround returns the runs of a fact's actor within a RunSpan of it. Only the fact's own is sure to be whole.
func (b *Book) RunsAround(f *fact.Fact) []*Run {
	span := RunSpan(b.Settings.Windows)
	return Runs(b.Source.Activity(f.Account, f.Actor, f.Time.Add(-span), f.Time.Add(span)), f, b.Settings.Windows)
}

// Inferred lists the changes to a subject that only a snapshot saw.
func (b *Book) Inferred(s fact.Subject) []*Step {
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
