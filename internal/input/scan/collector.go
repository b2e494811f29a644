package scan

import (
	"hash/maphash"
	"reflect"
	"slices"
	"sync"

	"holdfast/internal/core/fact"
)

// collector holds every worker's facts until all inputs are read. Only then is it known which copy of a record says
// most, which cluster a Kubernetes log belongs to, and which dates are outliers.
type collector struct {
	mu sync.Mutex
	// changes has the first change that came with each id. A later one goes to variants unless it is identical.
	changes  map[eventKey]candidate
	variants []candidate
	// Denials dated ahead of the clock are sampled apart, so that outliers cannot push real ones out of a sample.
	denials, denialsAhead *fact.Set
	// seenDenials has a hash of each denial's id and time, so that repeats are counted even of those not in a sample.
	seenDenials map[uint64]struct{}
	seed        maphash.Seed
	duplicates  int
	strangers   *strangers
}

type eventKey struct{ account, id string }

// candidate is a fact that may yet give way to a better copy of its record.
type candidate struct {
	*fact.Fact
	// partial marks a fact from an export that leaves out request parameters.
	partial bool
}

func newCollector() *collector {
	return &collector{
		changes:      map[eventKey]candidate{},
		denials:      fact.NewSet(),
		denialsAhead: fact.NewSet(),
		seenDenials:  map[uint64]struct{}{},
		seed:         maphash.MakeSeed(),
		strangers:    newStrangers(),
	}
}

// add takes the facts of one record, which is ahead if its date is after the clock's.
func (c *collector) add(facts []*fact.Fact, partial, ahead bool) {
	if len(facts) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, f := range facts {
		var repeated bool
		if f.IsDenial() {
			repeated = c.addDenial(f, ahead)
		} else {
			repeated = c.addChange(candidate{f, partial})
		}
		if repeated && i == 0 && countsAsRecord(f) {
			c.duplicates++
		}
	}
}

// countsAsRecord reports whether a repeat of the fact means that a record was given twice.
func countsAsRecord(f *fact.Fact) bool { return !f.IsDaily() }

func (c *collector) addDenial(f *fact.Fact, ahead bool) (repeated bool) {
	type occurrence struct {
		eventKey
		second int64
	}
	hash := maphash.Comparable(c.seed, occurrence{eventKey{f.Account, f.ID}, f.Time.Unix()})
	_, repeated = c.seenDenials[hash]
	c.seenDenials[hash] = struct{}{}
	if ahead {
		c.denialsAhead.Add(f)
	} else {
		c.denials.Add(f)
	}
	return repeated
}

func (c *collector) addChange(offered candidate) (repeated bool) {
	key := eventKey{offered.Account, offered.ID}
	held, found := c.changes[key]
	switch {
	case !found:
		c.changes[key] = offered
	case offered.Op == fact.OpAllow && held.Op == fact.OpAllow: // the day's first stands for the rest
		if offered.Time.Before(held.Time) {
			c.changes[key] = offered
		}
	case reflect.DeepEqual(offered, held):
		return true
	default:
		c.variants = append(c.variants, offered)
	}
	return false
}

// drain returns every fact, in no order, and lets go of the collector's own tables.
func (c *collector) drain() []candidate {
	denials := slices.Concat(sampled(c.denials), sampled(c.denialsAhead))
	all := make([]candidate, 0, len(c.changes)+len(c.variants)+len(denials))
	for _, change := range c.changes {
		all = append(all, change)
	}
	all = append(all, c.variants...)
	all = append(all, denials...)
	c.changes, c.variants, c.denials, c.denialsAhead, c.seenDenials = nil, nil, nil, nil, nil
	return all
}

func sampled(denials *fact.Set) []candidate {
	var all []candidate
	for _, subject := range denials.Subjects() {
		for _, f := range denials.Denials(subject) {
			all = append(all, candidate{Fact: f})
		}
	}
	return all
}
