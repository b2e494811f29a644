package history

import (
	"maps"
	"slices"
	"sort"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// fewEdges is the most edges that are simply all looked at. IAM's quotas keep a holder under it at any one time, but a
// role that is given a policy of a new name for every job has had thousands.
const fewEdges = 64

// edgesAt returns, in order, some edges that include those which were not absent at a time, and the edge of the step
// undo, which may be nil. Of the edges that the log first mentions later, and whose state until then is not known, it
// has at most fewEdges: they all say only that there may have been more. It may leave out the links from workloads, of
// which a node role has one for each instance.
func (l *Lifetime) edgesAt(t time.Time, undo *Step) []*Edge {
	if len(l.Edges) <= fewEdges {
		return l.Edges
	}
	if l.presence == nil {
		isLink := func(e *Edge) bool { return e.Grant.Type().Effect == fact.Assigns }
		l.presence = newPresence(slices.DeleteFunc(slices.Clone(l.Edges), isLink))
	}
	edges := l.presence.candidates(t)
	if undo != nil {
		edges = append(edges, undo.edge)
	}
	return l.presence.inOrder(edges)
}

// presence finds the edges that a holder had at a time, without looking at all that it ever had. It saves the set of
// edges every so many steps. The edges at a time are then among the last saved set and the steps since.
type presence struct {
	edges    []*Edge       // as the lifetime has them
	position map[*Edge]int // in edges
	steps    []*Step       // of all edges, by time
	saved    []savedEdges
	// firstMentions are the first steps of the edges whose state until then is not known, by time.
	firstMentions []*Step
}

// savedEdges is the edges that were not absent after some number of steps.
type savedEdges struct {
	stepCount int
	edges     []*Edge
}

func newPresence(edges []*Edge) *presence {
	p := &presence{edges: edges, position: map[*Edge]int{}}
	held := map[*Edge]bool{}
	for i, e := range edges {
		p.position[e] = i
		p.steps = append(p.steps, e.Steps...)
		if len(e.Steps) > 0 && e.initialState() == finding.Unknown && !e.isPresumedPresent() {
			p.firstMentions = append(p.firstMentions, e.Steps[0])
		} else if e.initialState() != finding.Absent {
			held[e] = true
		}
	}
	sortByTime(p.steps)
	sortByTime(p.firstMentions)
	lastSave := 0
	for i, s := range p.steps {
		// A larger set is saved less often, so memory follows the steps. One that has shrunk is soon saved again.
		if i == 0 || i-lastSave >= max(fewEdges, len(held)) {
			p.saved = append(p.saved, savedEdges{i, slices.Collect(maps.Keys(held))})
			lastSave = i
		}
		if s.After == finding.Absent {
			delete(held, s.edge)
		} else {
			held[s.edge] = true
		}
	}
	return p
}

// candidates lists the edges that may have been there at a time, in no order and with repeats.
func (p *presence) candidates(t time.Time) []*Edge {
	if len(p.steps) == 0 {
		return slices.Collect(maps.Keys(p.position))
	}
	done := countUpTo(p.steps, t)
	savedSoFar := sort.Search(len(p.saved), func(i int) bool { return p.saved[i].stepCount > done })
	last := p.saved[savedSoFar-1]
	edges := slices.Clone(last.edges)
	for _, s := range p.steps[last.stepCount:done] {
		edges = append(edges, s.edge)
	}
	later := p.firstMentions[countUpTo(p.firstMentions, t):]
	for _, s := range later[:min(len(later), fewEdges)] {
		edges = append(edges, s.edge)
	}
	return edges
}

// inOrder sorts edges as the lifetime has them, and drops repeats and those that are not the lifetime's.
func (p *presence) inOrder(edges []*Edge) []*Edge {
	positions := make([]int, 0, len(edges))
	for _, e := range edges {
		if at, isOwn := p.position[e]; isOwn {
			positions = append(positions, at)
		}
	}
	slices.Sort(positions)
	ordered := edges[:0]
	for _, at := range slices.Compact(positions) {
		ordered = append(ordered, p.edges[at])
	}
	return ordered
}
