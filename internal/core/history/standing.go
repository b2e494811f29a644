package history

import (
	"reflect"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
)

// Needs says what is still wanted of a history that is to be shortened.
type Needs struct {
	// Until is where the history is cut. The later facts stay as they are, and need the state that they start from.
	Until time.Time
	// Moments are other times at which everything must still stand as it did.
	Moments []time.Time
	// GoneSince has what was removed after it remembered, since its return may be a round of a flap.
	GoneSince time.Time
	// Changes is how many of each tool's latest changes to an edge are wanted, to count repetition by.
	Changes int
}

// Standing picks, from one subject's sorted facts up to needs.Until, the few that say how things stood.
//
// It replays the facts and keeps those behind the steps that matter, so it needs to know nothing of what each call
// overwrites. A replay of the result gives every edge that is there the same state, content and granter. One that
// is forgotten reads as absent if its holder was seen whole, and otherwise as unknown.
//
// Others gives the histories that the replay draws on, such as those of a cluster's roles.
func Standing(facts []*fact.Fact, needs Needs, others fact.Source, s *settings.Settings) []*fact.Fact {
	earlier := fact.Between(facts, time.Time{}, needs.Until)
	if len(earlier) == 0 {
		return nil
	}
	moments := slices.SortedFunc(slices.Values(needs.Moments), time.Time.Compare)
	needs.Moments = moments[:countTimesUpTo(moments, needs.Until)]
	needs.Moments = append(needs.Moments, needs.Until)
	k := keeper{Needs: needs, settings: s, kept: map[string]bool{}}
	switch facts[0].Subject().Kind {
	case fact.OfDocument:
		return k.document(facts)
	case fact.OfRBAC:
		return k.objects(facts)
	case fact.OfCluster:
		return k.cluster(facts, others)
	default:
		return k.holder(facts, others)
	}
}

// keeper marks the facts that some needs call for. A copy with other needs marks in the same set.
type keeper struct {
	Needs
	settings *settings.Settings
	kept     map[string]bool // by id, since a step's fact may be a restated copy
	// snapshots are those of the lifetime in hand.
	snapshots []*fact.Fact
}

// keep marks facts. It skips those that are nil.
func (k keeper) keep(facts ...*fact.Fact) {
	for _, f := range facts {
		if f != nil {
			k.kept[f.ID] = true
		}
	}
}

func (k keeper) isKept(f *fact.Fact) bool { return k.kept[f.ID] }

func (k keeper) upToCut(facts []*fact.Fact) []*fact.Fact {
	return fact.Between(facts, time.Time{}, k.Until)
}

func (k keeper) keptOf(facts []*fact.Fact) []*fact.Fact {
	return slices.DeleteFunc(slices.Clone(k.upToCut(facts)), func(f *fact.Fact) bool { return !k.isKept(f) })
}

func countTimesUpTo(sorted []time.Time, t time.Time) int {
	count, _ := slices.BinarySearchFunc(sorted, t.Add(time.Nanosecond), time.Time.Compare)
	return count
}

// hasMomentIn reports whether a moment lies in a period, or so near it that a snapshot could show either side.
func (k keeper) hasMomentIn(p period) bool {
	before := countTimesUpTo(k.Moments, p.from.Add(-Staleness))
	return before < len(k.Moments) && k.Moments[before].Before(p.to.Add(Staleness))
}

// latest keeps, of the facts of each sort, those that were the latest at some moment. Sorts names a fact's sorts.
func (k keeper) latest(facts []*fact.Fact, sorts func(*fact.Fact) []string) {
	next := map[string]time.Time{}
	for _, f := range slices.Backward(k.upToCut(facts)) {
		for _, sort := range sorts(f) {
			replaced, isReplaced := next[sort]
			if !isReplaced || k.hasMomentIn(period{f.Time, replaced}) {
				k.keep(f)
			}
			next[sort] = f.Time
		}
	}
}

// second is the steps that one edge took at one time. Their order is worked out by counting them, so they are kept all
// or none.
type second []*Step

func (s second) Time() time.Time { return s[0].Time() }
func (s second) last() *Step     { return s[len(s)-1] }

// changesNothing reports whether the second has only a rejected grant, or a grant of what was there already.
func (s second) changesNothing() bool {
	step := s[0]
	sameContent := step.Was.Key() == step.Now.Key() && reflect.DeepEqual(step.Was.RBAC, step.Now.RBAC)
	mayDiffer := step.edge.hasText() && !step.Now.known()
	isRepeat := step.Action == Granted && step.Before == finding.Present && sameContent && !mayDiffer
	return !slices.ContainsFunc(s, func(other *Step) bool { return other.Action != Rejected }) || len(s) == 1 && isRepeat
}

func (k keeper) secondsOf(e *Edge) (changes, others []second) {
	steps := e.Steps[:countUpTo(e.Steps, k.Until)]
	for _, s := range Split(steps, func(a, b *Step) bool { return !a.Time().Equal(b.Time()) }) {
		if second(s).changesNothing() {
			others = append(others, s)
		} else {
			changes = append(changes, s)
		}
	}
	return changes, others
}

// periodOf is the time from one of an edge's changes to the next.
func periodOf(changes []second, i int) period {
	if i+1 == len(changes) {
		return period{changes[i].Time(), endOfTime}
	}
	return period{changes[i].Time(), changes[i+1].Time()}
}

// matters reports whether an edge was there at some moment, or has changed too lately to be forgotten.
func (k keeper) matters(e *Edge) bool {
	changes, _ := k.secondsOf(e)
	for i, change := range changes {
		if change.last().After != finding.Absent && k.hasMomentIn(periodOf(changes, i)) {
			return true
		}
		if k.hasMomentIn(period{change.Time(), change.Time()}) {
			return true
		}
	}
	return len(changes) > 0 && e.Last().Time().After(k.GoneSince)
}

// awaitsReturn reports whether an edge was removed so often in a row that its return, however late, would make a flap.
func (k keeper) awaitsReturn(e *Edge) bool {
	w := k.settings.Windows
	removals := slices.DeleteFunc(slices.Clone(e.Steps), func(s *Step) bool { return s.Action != Removed })
	series := Split(removals, func(a, b *Step) bool { return b.Time().Sub(a.Time()) > w.LongestFlap() })
	if k.Changes == 0 || len(series) == 0 {
		return false
	}
	last := series[len(series)-1]
	return len(last) >= w.FlapCount && k.Until.Sub(last[0].Time()) < k.settings.Retention.History.D()
}

// edge keeps the changes that were in force at the moments, each tool's latest, and those that brought in what the edge
// now gives. Each goes with the change before it, so that it still replaces what it did.
func (k keeper) edge(e *Edge) {
	changes, others := k.secondsOf(e)
	if len(changes) == 0 {
		return
	}
	present := changes[len(changes)-1].last()
	counts, credited := map[fact.Tool]int{}, map[credit]bool{}
	for i, change := range slices.Backward(changes) {
		tool := change.last().Fact.Actor.Tool
		counts[tool]++
		isGranters := present.Granter != nil && present.Granter.Time.Equal(change.Time())
		if counts[tool] <= k.Changes || isGranters || k.hasMomentIn(periodOf(changes, i)) {
			k.seconds(changes[max(0, i-1) : i+1])
		}
		if addsCredit(change, present.Now, credited) { // the next change shows who took it away again
			k.seconds(changes[max(0, i-1):min(len(changes), i+2)])
		}
	}
	k.others(others, changes)
}

// others keeps, of the steps that changed nothing, those at a moment and each tool's latest after a change that is
// kept. A repeated grant shows that the tool has a second resource for the edge.
func (k keeper) others(others, changes []second) {
	type sort struct {
		changesBefore int
		tool          fact.Tool
		action        Action
	}
	seen := map[sort]bool{}
	for _, s := range slices.Backward(others) {
		its := sort{countUpTo(changes, s.Time()), s[0].Fact.Actor.Tool, s[0].Action}
		isLatest := !seen[its] && its.changesBefore > 0 && k.isKept(changes[its.changesBefore-1][0].Fact)
		if isLatest || k.hasMomentIn(period{s.Time(), s.Time()}) {
			k.seconds([]second{s})
		}
		seen[its] = true
	}
}

// seconds keeps steps with their granters. Where several share a second, the next snapshot may be what gave their
// order.
func (k keeper) seconds(seconds []second) {
	for _, steps := range seconds {
		for _, s := range steps {
			k.keep(s.Fact, s.Granter)
		}
		later := fact.Between(k.snapshots, steps.Time().Add(Staleness), endOfTime)
		if len(steps) > 1 && len(later) > 0 {
			k.keep(later[0])
		}
	}
}

// credit says that a tool once brought in an edge or, where several stacks share a text, one of its statements. It is
// kept for each tool, so that whoever puts a stack's grant back by hand does not hide the stack.
type credit struct {
	tool      fact.Tool
	statement string
}

// addsCredit notes the parts of an edge's present content that a change brought in, and reports whether any was new.
func addsCredit(change second, present Content, credited map[credit]bool) bool {
	before := len(credited)
	for _, s := range change {
		if s.After != finding.Present {
			continue
		}
		if s.Before != finding.Present {
			credited[credit{tool: s.Fact.Actor.Tool}] = true
		}
		if s.Grant().Type().Effect != fact.Admits {
			continue
		}
		brought := statementsLacking(s.Was, present)
		for statement := range statementsLacking(s.Now, present) {
			delete(brought, statement)
		}
		for statement := range brought {
			credited[credit{s.Fact.Actor.Tool, statement}] = true
		}
	}
	return len(credited) > before
}

// statementsLacking gives the statements of one text that another is not known to cover.
func statementsLacking(text, wanted Content) map[string]bool {
	statements := policy.Dropped(wanted.Document, text.Document)
	if text.Document == nil && wanted.Document != nil {
		statements = wanted.Document.Statements
	}
	lacking := map[string]bool{}
	for _, s := range statements {
		lacking[s.String()] = true
	}
	return lacking
}
