package fact

import (
	"maps"
	"slices"
	"time"
)

// SampleSize is how many of the first, and of the last, denials of one action are read. The rest of a flood says
// nothing new, so counts past twice this are reported as "at least".
const SampleSize = 20

// Source gives the detectors their facts, each list sorted by Compare. It has no errors: a source that can fail
// returns nothing, remembers the failure, and has its owner throw the result away.
type Source interface {
	// History returns a subject's facts, denials aside.
	History(Subject) []*Fact
	// Denials returns a sample of the denials whose home is the subject.
	Denials(Subject) []*Fact
}

// Set is a Source in memory. Its size follows the number of changes and not the number of denials.
// It is not safe for concurrent use.
type Set struct {
	seen     map[string]bool
	history  map[Subject]*list
	activity map[Caller]*list
	listings map[listingKey]*list
	denials  map[Subject]map[string][]*Fact
}

type listingKey struct{ account, principal, policy string }

// list sorts itself when it is read.
type list struct {
	facts  []*Fact
	sorted bool
}

func (l *list) read() []*Fact {
	if l == nil {
		return nil
	}
	if !l.sorted {
		slices.SortFunc(l.facts, Compare)
		l.sorted = true
	}
	return l.facts
}

func push[K comparable](lists map[K]*list, key K, f *Fact) {
	if lists[key] == nil {
		lists[key] = &list{}
	}
	lists[key].facts, lists[key].sorted = append(lists[key].facts, f), false
}

// NewSet returns a set that holds the facts.
func NewSet(facts ...*Fact) *Set {
	s := &Set{
		seen:     map[string]bool{},
		history:  map[Subject]*list{},
		activity: map[Caller]*list{},
		listings: map[listingKey]*list{},
		denials:  map[Subject]map[string][]*Fact{},
	}
	for _, f := range facts {
		s.Add(f)
	}
	return s
}

// Add stores a fact, and reports false for one that the set already holds.
func (s *Set) Add(f *Fact) bool {
	if f.IsDenial() {
		return s.addDenial(f)
	}
	key := f.Account + "#" + f.ID
	if s.seen[key] {
		return false
	}
	s.seen[key] = true
	push(s.history, f.Subject(), f)
	if f.InRun() {
		push(s.activity, f.Caller(), f)
	}
	if f.InRun() && f.Op == OpList {
		push(s.listings, listingKey{f.Account, f.Actor.Key(), f.Grant.Key()}, f)
	}
	return true
}

func (s *Set) addDenial(f *Fact) bool {
	subject, action := f.Subject(), f.Refused()
	if s.denials[subject] == nil {
		s.denials[subject] = map[string][]*Fact{}
	}
	sample := s.denials[subject][action]
	at, held := slices.BinarySearchFunc(sample, f, Compare)
	if held {
		return false
	}
	sample = slices.Insert(sample, at, f)
	if len(sample) > 2*SampleSize {
		sample = slices.Delete(sample, SampleSize, SampleSize+1)
	}
	s.denials[subject][action] = sample
	return true
}

// Subjects lists every subject that has a fact, in order.
func (s *Set) Subjects() []Subject {
	all := slices.AppendSeq(slices.Collect(maps.Keys(s.history)), maps.Keys(s.denials))
	slices.SortFunc(all, CompareSubjects)
	return slices.Compact(all)
}

// History implements Source.
func (s *Set) History(subject Subject) []*Fact { return s.history[subject].read() }

// Denials implements Source.
func (s *Set) Denials(subject Subject) []*Fact {
	return Merge(slices.Collect(maps.Values(s.denials[subject]))...)
}

// HistoryUntil implements RunSource.
func (s *Set) HistoryUntil(subject Subject, until time.Time) []*Fact {
	return Between(s.History(subject), time.Time{}, until)
}

// Activity implements RunSource.
func (s *Set) Activity(caller Caller, from, to time.Time) []*Fact {
	return Between(s.activity[caller].read(), from, to)
}

// Listings implements RunSource.
func (s *Set) Listings(caller Caller, policy Grant, from, to time.Time) []*Fact {
	key := listingKey{caller.Account, caller.Principal, policy.Key()}
	return Between(s.listings[key].read(), from, to)
}
