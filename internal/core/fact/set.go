package fact

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Source gives the detectors their facts, each list sorted by Compare. It has no errors: a source that can fail
// returns nothing, remembers the failure, and has its owner throw the result away.
type Source interface {
	// History returns a subject's facts, denials aside.
	History(Subject) []*Fact
	// Denials returns a sample of the denials whose home is the subject.
	Denials(Subject) []*Fact
}

// Set is a Source and a RunSource in memory. Its size follows the number of changes and not the number of denials.
// Of two facts with one id and one time it keeps the first. Many may read it at once, while nobody adds to it.
type Set struct {
	history map[Subject]*sortedList
	// activity is keyed by the caller without its session, and then by the session. CI makes a session for each run,
	// so this saves most of a key for each.
	activity map[Caller]map[string]*sortedList
	listings map[listingKey]*sortedList
	denials  map[Subject]Samples
	// uses has the pages of roles' uses. They are only read, so they are not among the set's subjects.
	uses map[Subject]*sortedList
}

type listingKey struct{ account, principal, policy string }

// sortedList takes facts in any order. It sorts them and drops repeats when it is next read.
type sortedList struct {
	facts  []*Fact
	mu     sync.Mutex // held by a reader, who may sort it
	sorted bool
}

func (l *sortedList) read() []*Fact {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.sorted {
		l.facts, l.sorted = Merge(l.facts), true
	}
	return l.facts
}

// push adds a fact to one of some lists, which it starts if need be.
func push[K comparable](lists map[K]*sortedList, key K, f *Fact) {
	list := lists[key]
	if list == nil {
		lists[key] = &sortedList{facts: []*Fact{f}, sorted: true}
		return
	}
	last := list.facts[len(list.facts)-1]
	list.sorted = list.sorted && Compare(last, f) < 0
	list.facts = append(list.facts, f)
}

// NewSet returns a set that holds the facts.
func NewSet(facts ...*Fact) *Set {
	s := &Set{
		history:  map[Subject]*sortedList{},
		activity: map[Caller]map[string]*sortedList{},
		listings: map[listingKey]*sortedList{},
		denials:  map[Subject]Samples{},
		uses:     map[Subject]*sortedList{},
	}
	for _, f := range facts {
		s.Add(f)
	}
	return s
}

// Add stores a fact.
func (s *Set) Add(f *Fact) {
	if f.IsDenial() {
		s.addDenial(f)
		return
	}
	if f.Op == OpUsed {
		push(s.uses, f.Subject(), f)
		return
	}
	push(s.history, f.Subject(), f)
	for _, journal := range f.Journals() {
		push(s.history, journal, f)
	}
	if !f.InRun() {
		return
	}
	caller := f.Caller().inAnySession()
	if s.activity[caller] == nil {
		s.activity[caller] = map[string]*sortedList{}
	}
	push(s.activity[caller], f.Actor.Session, f)
	if f.Op == OpList {
		push(s.listings, listingKey{f.Account, f.Actor.Key(), f.Grant.Key()}, f)
	}
}

func (s *Set) addDenial(f *Fact) {
	subject := f.Subject()
	if s.denials[subject] == nil {
		s.denials[subject] = Samples{}
	}
	s.denials[subject].Add(f)
}

// IsEmpty reports whether the set has no change and no denial.
func (s *Set) IsEmpty() bool { return len(s.history) == 0 && len(s.denials) == 0 }

// Subjects lists, in order, every subject that is the home of a fact.
func (s *Set) Subjects() []Subject {
	all := make([]Subject, 0, len(s.history)+len(s.denials))
	for subject := range s.history {
		if subject.Kind != OfJournal || len(s.Own(subject)) > 0 {
			all = append(all, subject)
		}
	}
	all = slices.AppendSeq(all, maps.Keys(s.denials))
	slices.SortFunc(all, CompareSubjects)
	return slices.Compact(all)
}

// History implements Source.
func (s *Set) History(subject Subject) []*Fact {
	if list := s.history[subject]; list != nil {
		return list.read()
	}
	return s.uses[subject].read()
}

// Own is History without the copies that a journal holds of other subjects' facts.
func (s *Set) Own(subject Subject) []*Fact {
	facts := s.History(subject)
	if subject.Kind != OfJournal {
		return facts
	}
	return slices.DeleteFunc(slices.Clone(facts), func(f *Fact) bool { return f.Subject() != subject })
}

// Denials implements Source.
func (s *Set) Denials(subject Subject) []*Fact { return s.denials[subject].Ends() }

// HistoryUntil implements RunSource.
func (s *Set) HistoryUntil(subject Subject, until time.Time) []*Fact {
	return Between(s.History(subject), time.Time{}, until)
}

// Activity implements RunSource.
func (s *Set) Activity(caller Caller, from, to time.Time) []*Fact {
	sessions := s.activity[caller.inAnySession()]
	return Between(sessions[caller.Session].read(), from, to)
}

// Listings implements RunSource.
func (s *Set) Listings(caller Caller, policy Grant, from, to time.Time) []*Fact {
	key := listingKey{caller.Account, caller.Principal, policy.Key()}
	return Between(s.listings[key].read(), from, to)
}
