package history

import (
	"cmp"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A snapshot shows a resource's policy as one text. But a statement that calls add and remove by its id, as a Lambda
// permission is, has an edge of its own. This file takes those statements out of the snapshot's text, so that the
// snapshot and the calls speak of the same edges.

// withStatementsApart restates each snapshot among a resource's facts.
func withStatementsApart(facts []*fact.Fact) []*fact.Fact {
	s := splitter{separate: map[fact.Grant]bool{}, texts: map[fact.Grant]string{}}
	for _, f := range facts {
		if f.Grant.Type() == fact.Statement {
			s.separate[f.Grant] = true
		}
	}
	if len(s.separate) == 0 || !hasOp(facts, fact.OpObserve) {
		return facts
	}
	restated := slices.Clone(facts)
	for i, f := range facts {
		switch {
		case f.Op == fact.OpObserve && f.Observed != nil:
			restated[i] = s.restate(f)
		case f.Op == fact.OpGrant:
			s.texts[f.Grant] = f.Document
		case f.Op == fact.OpRemove:
			delete(s.texts, f.Grant)
		case f.Op == fact.OpDelete:
			clear(s.texts)
		}
	}
	return restated
}

type splitter struct {
	// separate has the statements that some call names. texts has the last text of each edge that is there.
	separate map[fact.Grant]bool
	texts    map[fact.Grant]string
}

func (s splitter) restate(snapshot *fact.Fact) *fact.Fact {
	restated, seen := *snapshot, *snapshot.Observed
	restated.Observed, seen.Edges = &seen, nil
	for _, edge := range snapshot.Observed.Edges {
		if edge.Grant.Type() == fact.ResourcePolicy && policy.Read(edge.Document) != nil {
			seen.Edges = append(seen.Edges, s.split(edge)...)
		} else {
			seen.Edges = append(seen.Edges, edge)
		}
	}
	return &restated
}

// split gives an edge for each separate statement in a policy, and one for the rest. A statement keeps the text that
// its call gave it, since each service words that in its own way. It is also in the rest if a whole write put it there.
func (s splitter) split(whole fact.ObservedEdge) []fact.ObservedEdge {
	alias, text := whole.Grant.Alias(), policy.Read(whole.Document)
	written := policy.Read(s.texts[whole.Grant])
	found := s.coveredBy(text, alias)
	var rest []policy.Statement
	for _, statement := range text.Statements {
		grant := fact.Statement.Grant(statement.Sid).OfAlias(alias)
		hasSameID := func(other policy.Statement) bool { return other.Sid == statement.Sid }
		if s.separate[grant] {
			found[grant] = cmp.Or(s.texts[grant], statement.Text())
		}
		if !s.separate[grant] || written != nil && slices.ContainsFunc(written.Statements, hasSameID) {
			rest = append(rest, statement)
		}
	}
	maps.Copy(s.texts, found)

	var edges []fact.ObservedEdge
	for _, grant := range slices.Sorted(maps.Keys(found)) {
		edges = append(edges, fact.ObservedEdge{Grant: grant, Document: found[grant]})
	}
	if len(rest) == 0 {
		return edges
	}
	if len(rest) < len(text.Statements) {
		whole.Document = finding.DocumentOf(rest)
	}
	return append(edges, whole)
}

// coveredBy gives the separate statements that a whole write has kept, perhaps under other ids.
func (s splitter) coveredBy(whole *policy.Document, alias string) map[fact.Grant]string {
	covered := map[fact.Grant]string{}
	for grant, text := range s.texts {
		own := policy.Read(text)
		if s.separate[grant] && grant.Alias() == alias && own != nil && len(policy.Dropped(own, whole)) == 0 {
			covered[grant] = text
		}
	}
	return covered
}
