package access

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// truth is three-valued logic, ordered so that "and" is min and "or" is max.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func (t truth) not() truth { return yes - t }

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func anyOf[T any](items []T, test func(T) truth) truth {
	result := no
	for _, item := range items {
		result = max(result, test(item))
		if result == yes {
			break
		}
	}
	return result
}

func allOf[T any](items []T, test func(T) truth) truth {
	return anyOf(items, func(item T) truth { return test(item).not() }).not()
}

// hit is how surely a statement applies to a request, and where it is.
type hit struct {
	truth     truth
	layer     fact.Layer
	policy    string
	statement *policy.Statement
}

// or returns the surer of two hits, and and the less sure. Of two that are as sure, both return the first.
func (h hit) or(other hit) hit {
	if other.truth > h.truth {
		return other
	}
	return h
}

func (h hit) and(other hit) hit {
	if other.truth < h.truth {
		return other
	}
	return h
}

// Say is what one link says of a request, by those of its texts that are known.
type Say struct {
	Layer fact.Layer
	// Unread names its policies whose text is not known, and Complete means that it has no others.
	Unread   []string
	Complete bool
	// Denies has the Deny statements that apply, or may.
	Denies []*policy.Statement

	allow, deny hit
	// A resource's policy can allow a whole account, which only hands the decision to the caller's own policies. Named
	// leaves those statements out, and unbounded also those that a boundary caps.
	named, unbounded hit
}

// Outcome is the link's own decision.
func (s Say) Outcome() Outcome { return outcomeOf(s.allow, s.deny) }

// ByName is the decision of a resource's policy if the caller's own policies allow nothing.
func (s Say) ByName() Outcome { return outcomeOf(s.named, s.deny) }

// within is the decision of a principal's policies and its boundary together.
func (s Say) within(boundary Say) Outcome {
	within := boundary.allow
	if len(boundary.Unread) > 0 {
		within = hit{truth: yes}
	}
	return outcomeOf(s.allow.and(within), s.deny.or(boundary.deny))
}

// IsRead reports whether all the link's policies are known.
func (s Say) IsRead() bool { return s.Complete && len(s.Unread) == 0 }

// orUnread is a hit, or else some truth if the link has policies that were not read.
func (s Say) orUnread(h hit, unread truth) hit {
	if s.IsRead() {
		return h
	}
	return h.or(hit{truth: unread, layer: s.Layer})
}

func on(path []Say, layer fact.Layer) Say {
	found := Say{Layer: layer, Complete: true, allow: hit{truth: yes}}
	first := slices.IndexFunc(path, func(s Say) bool { return s.Layer == layer })
	if first < 0 {
		return found
	}
	found = path[first]
	for _, level := range path[first+1:] {
		if level.Layer == layer {
			found.allow, found.deny = found.allow.and(level.allow), found.deny.or(level.deny)
			found.Unread, found.Denies = slices.Concat(found.Unread, level.Unread), slices.Concat(found.Denies, level.Denies)
			found.Complete = found.Complete && level.Complete
		}
	}
	return found
}

// say finds, in one link, the statements that fit the request best.
func (e *evaluation) say(layer fact.Layer, link Link) Say {
	none := hit{layer: layer}
	s := Say{Layer: layer, Unread: link.Unread(), Complete: link.Complete, allow: none, named: none, unbounded: none}
	for _, p := range link.Policies {
		for statement := range p.Document.About(e.Action) {
			applies := e.applies(statement, p.Document, layer)
			if applies == no {
				continue
			}
			as := func(who truth) hit { return hit{min(applies, who), layer, p.Name, statement} }
			who := e.naming(statement, layer)
			if statement.IsDeny() {
				s.deny = s.deny.or(as(who.any))
				if who.any != no {
					s.Denies = append(s.Denies, statement)
				}
				continue
			}
			if who.any != no {
				s.allow = s.allow.or(as(who.any))
				s.named, s.unbounded = s.named.or(as(who.named)), s.unbounded.or(as(who.unbounded))
			}
		}
	}
	return s
}

// applies says whether a statement on the request's action fits its resource and its context.
func (e *evaluation) applies(s *policy.Statement, d *policy.Document, layer fact.Layer) truth {
	resource := e.fitsResource(s, d, layer)
	if resource == no {
		return no
	}
	return min(resource, e.holds(s.Condition, d.HasVariables()))
}

func (e *evaluation) fitsResource(s *policy.Statement, d *policy.Document, layer fact.Layer) truth {
	fits := func(pattern string) truth { return e.matchResource(pattern, d.HasVariables()) }
	switch {
	case len(s.Resource) > 0:
		return anyOf(s.Resource, fits)
	case len(s.NotResource) > 0:
		return anyOf(s.NotResource, fits).not()
	default:
		return truthOf(layer == fact.ResourceLayer) // a trust policy names none
	}
}
