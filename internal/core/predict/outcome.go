package predict

import (
	"slices"

	"holdfast/internal/core/plan"
)

// outcome is how a part ends. It has more than one ending where the last call on it is not certain.
type outcome struct {
	// mayStay and mayGo say whether it can end present, and absent.
	mayStay, mayGo bool
	// writes are the writes that can be the last call, and removal is a removal that can be.
	writes  []call
	removal *call
	// interruption is a removal that a write is sure to undo.
	interruption *call
}

// settle works out the part's outcome. A call can be the last if it is not sure to come before any other.
func (p *part) settle() {
	if len(p.calls) == 0 {
		p.outcome = outcome{mayStay: p.exists, mayGo: !p.exists}
		return
	}
	var o outcome
	for i := range p.calls {
		c := &p.calls[i]
		switch isLast := !p.isOvertaken(i); {
		case isLast && c.removes():
			o.mayGo, o.removal = true, moreTelling(o.removal, c)
		case isLast:
			o.mayStay, o.writes = true, append(o.writes, *c)
		case c.removes():
			o.interruption = moreTelling(o.interruption, c)
		}
	}
	p.outcome = o
}

// isOvertaken reports whether a call is sure to be followed by another. Two removals leave the same, so their order
// is not asked. The calls of one step are in the order of the list.
func (p *part) isOvertaken(i int) bool {
	c := p.calls[i]
	for j, other := range p.calls {
		switch {
		case j == i, c.removes() && other.removes():
		case c.step == other.step && i < j, order{}.precedes(c.step, other.step):
			return true
		}
	}
	return false
}

// moreTelling chooses, of two removals, the one that better explains a loss: that of a resource that is about the
// edge itself, and not one that comes with something larger.
func moreTelling(a, b *call) *call {
	if a == nil || a.removal == plan.Remade && b.removal != plan.Remade {
		return b
	}
	return a
}

// endings lists what the part can hold at the end, if it is there.
func (p *part) endings() []plan.Edge {
	o := p.outcome
	var endings []plan.Edge
	for _, c := range o.writes {
		endings = append(endings, c.edge)
	}
	if len(p.calls) == 0 && p.exists {
		endings = append(endings, p.was)
	}
	return endings
}

// isSecret reports whether any description of the part is marked as sensitive.
func (p *part) isSecret() bool {
	return p.was.Secret || slices.ContainsFunc(p.after, func(c claim) bool { return c.edge.Secret })
}
