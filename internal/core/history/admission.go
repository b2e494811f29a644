package history

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Admissions collects the texts that said who may use the holder at a time, as if the step undo, which may be nil, had
// not happened. A text that may have been there and is not known is a policy with no document.
func (h *Holdings) Admissions(t time.Time, undo *Step) []policy.Named {
	var texts []policy.Named
	for _, e := range h.edgesAt(t, undo) {
		state, content, _ := e.presumedAt(t, undo)
		if state != finding.Absent && e.Grant.Type().Effect == fact.Admits {
			texts = append(texts, policy.Named{Name: string(e.Grant), Document: content.Document})
		}
	}
	return texts
}

// edgesAt is the lifetime's edgesAt and, if the step undo is the loss of one of its forerunner's edges, that edge.
func (h *Holdings) edgesAt(t time.Time, undo *Step) []*Edge {
	edges := h.Lifetime.edgesAt(t, undo)
	if undo != nil && undo.edge.isForerunners {
		return append([]*Edge{undo.edge}, edges...)
	}
	return edges
}

// visitOf is the request in a denial that is filed under its target. If the message blames the visitor's own policies,
// a statement that leaves the decision to those is beside the point.
func visitOf(denial *fact.Fact) policy.Visit {
	d := denial.Denial
	return policy.Visit{Request: RequestOf(denial), Visitor: *d.Visitor, ByNameOnly: d.Reason == fact.ReasonIdentity}
}

// TextAt is what the holder's edge for a grant held at a time. It is empty where that is not known.
func (l *Lifetime) TextAt(grant fact.Grant, t time.Time) Content {
	e := l.Edge(grant)
	if e == nil {
		return Content{}
	}
	_, content := e.At(t, nil)
	return content
}

// IsKnownAt reports whether all the holder's edges at a time were seen, or can be presumed from a later snapshot.
func (l *Lifetime) IsKnownAt(t time.Time) bool { return l.Complete(t) || l.Witness(t) != nil }

// MayHold reports whether the log leaves it open that the holder had a grant at a time.
func (l *Lifetime) MayHold(grant fact.Grant, t time.Time) bool {
	if l.IsKnownAt(t) {
		return false
	}
	e := l.Edge(grant)
	if e == nil {
		return true
	}
	state, _, _ := e.presumedAt(t, nil)
	return state == finding.Unknown
}
