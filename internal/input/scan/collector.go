package scan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"hash/maphash"
	"reflect"
	"slices"
	"sync"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
)

// collector holds facts until every input is read. A fact.Set keeps the first copy that it is given and needs a
// fact's cluster in full; here the best copy wins, and the cluster may be completed by a file that is read later.
type collector struct {
	mu      sync.Mutex
	changes map[identity]candidate
	denials *fact.Set
	// seen has a hash for each relevant record, so that repeats are counted even of denials that left the sample.
	seen       map[uint64]struct{}
	seed       maphash.Seed
	duplicates int
}

type identity struct{ account, id string }

type candidate struct {
	*fact.Fact
	partial bool
}

func newCollector() *collector {
	return &collector{changes: map[identity]candidate{}, denials: fact.NewSet(), seen: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

// add takes the facts of one record.
func (c *collector) add(facts []*fact.Fact, partial bool) {
	if len(facts) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := facts[0]; f.Op != fact.OpUse { // those repeat by design, and come last
		hash := maphash.Comparable(c.seed, identity{f.Account, f.ID})
		if _, repeated := c.seen[hash]; repeated {
			c.duplicates++
		}
		c.seen[hash] = struct{}{}
	}
	for _, f := range facts {
		key, offered := identity{f.Account, f.ID}, candidate{f, partial}
		if f.IsDenial() {
			c.denials.Add(f)
		} else if held, found := c.changes[key]; !found || compareCopies(offered, held) < 0 {
			c.changes[key] = offered
		}
	}
}

// compareCopies puts first the copy of a fact that says more.
func compareCopies(a, b candidate) int {
	switch {
	case a.partial && !b.partial:
		return 1
	case b.partial && !a.partial:
		return -1
	case reflect.DeepEqual(a, b):
		return 0
	}
	x, _ := json.Marshal(a.Fact) // a fact holds nothing that can fail
	y, _ := json.Marshal(b.Fact)
	return cmp.Or(cmp.Compare(len(y), len(x)), bytes.Compare(x, y))
}

// all lists the facts, with the copies of one record together and the best of them first.
func (c *collector) all() []candidate {
	all := make([]candidate, 0, len(c.changes))
	for _, f := range c.changes {
		all = append(all, f)
	}
	for _, subject := range c.denials.Subjects() {
		for _, f := range c.denials.Denials(subject) {
			all = append(all, candidate{Fact: f})
		}
	}
	slices.SortFunc(all, func(a, b candidate) int {
		if order := cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.Account, a.Account)); order != 0 {
			return order
		}
		return compareCopies(a, b)
	})
	return all
}

// set builds the final set, with each Kubernetes log's cluster as placed gives it, and counts the duplicates.
func (c *collector) set(all []candidate, placed map[kubeaudit.Log]kubeaudit.Log) (*fact.Set, int) {
	set, duplicates := fact.NewSet(), c.duplicates
	var last identity
	for _, f := range all {
		if f.Account == "" && last.id == f.ID && last.account != "" { // the same record, from a form that names no account
			if f.Op != fact.OpUse {
				duplicates++
			}
			continue
		}
		last = identity{f.Account, f.ID}
		if log, found := placed[kubeaudit.Log{Account: f.Account, Cluster: f.Cluster}]; found {
			f.Account, f.Cluster = log.Account, log.Cluster
		}
		set.Add(f.Fact)
	}
	return set, duplicates
}
