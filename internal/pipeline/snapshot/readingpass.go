package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

const (
	// maxThrottles is how many passes in a row throttling may end. After that a throttled query is named as unread,
	// and the rest go on.
	maxThrottles = 3
	// maxExamples is how many failed reads are kept for doctor to show.
	maxExamples = 100
	// organizationInterval is how often an organization is recorded though it is unchanged, since a history believes
	// such a snapshot only for a time.
	organizationInterval = 7 * 24 * time.Hour
)

// errSlowDown ends a pass in which a service throttled a query for longer than the SDK backs off.
var errSlowDown = errors.New("a service asked the reading to slow down")

// readingPass is one invocation's work on one daily reading.
//
// A reading has two parts. It lists everything, and reads the resources that are new. Then it reads by name each one
// that it knew before, listed or not. So no listing, however short, makes anything absent.
type readingPass struct {
	*Snapshotter
	account string
	place   *store.Place
	now     func() time.Time

	// The rest is filled in by run.
	source inventory.Source
	known  map[string]store.Known
	// unreread has the keys of the known resources that are still to read, in order.
	unreread []string
	touched  map[fact.Subject]bool
}

// run takes steps until there are none left or time is short, and reports whether the reading is whole. Previous is
// when the last one started.
func (p *readingPass) run(ctx context.Context, previous time.Time, hurry func() bool) (bool, error) {
	var err error
	p.source = p.Resources(p.account, p.now)
	p.known, err = p.Store.Known(ctx, p.account)
	if err != nil {
		return false, err
	}
	p.touched, err = p.touchedSince(ctx, p.account, previous)
	if err != nil {
		return false, err
	}
	p.unreread = slices.DeleteFunc(slices.Sorted(maps.Keys(p.known)), func(key string) bool {
		return key <= p.place.Reread
	})
	for p.hasQueries() {
		if err := p.step(ctx); err != nil {
			return false, err
		}
		if p.hasQueries() && hurry() {
			return false, nil
		}
	}
	return true, nil
}

// hasQueries turns to the next few known resources once the listings are done.
func (p *readingPass) hasQueries() bool {
	if len(p.place.Queries) > 0 {
		return true
	}
	for len(p.unreread) > 0 && len(p.place.Queries) < inventory.Parallel {
		p.place.Reread, p.unreread = p.unreread[0], p.unreread[1:]
		known, isKnown := p.known[p.place.Reread]
		if isKnown && known.Query.Name != "" && known.Taken.Before(p.place.Started) {
			p.place.Queries = append(p.place.Queries, known.Query)
		}
	}
	return len(p.place.Queries) > 0
}

// step asks the next few queries. One that is throttled, or whose answer could not be stored, stays for the next pass.
func (p *readingPass) step(ctx context.Context) error {
	place := p.place
	rest := max(0, len(place.Queries)-inventory.Parallel)
	queries := slices.Clone(place.Queries[rest:])
	place.Queries = place.Queries[:rest]

	var again []inventory.Query
	var failure error
	wasThrottled := false
	for i, answer := range inventory.AskEach(ctx, p.source, queries) {
		wasThrottled = wasThrottled || answer.IsThrottled()
		err := errSlowDown
		if !answer.IsThrottled() || place.Throttles >= maxThrottles {
			err = p.take(ctx, queries[i], answer)
		}
		if err != nil {
			again, failure = append(again, queries[i]), errors.Join(failure, err)
		}
	}
	place.Queries = append(place.Queries, again...)
	if wasThrottled {
		place.Throttles++
	} else {
		place.Throttles = 0
	}
	return failure
}

// take records an answer, and queues what it leads to.
func (p *readingPass) take(ctx context.Context, q inventory.Query, answer inventory.Answer) error {
	for _, resource := range answer.Resources {
		if err := p.record(ctx, q, resource); err != nil {
			return err
		}
	}
	// This is the answer for an access entry whose cluster is gone, for one. Nothing follows from it.
	if saysNothing := q.Name != "" && len(answer.Resources)+len(answer.Unread) == 0; saysNothing {
		return p.forget(ctx, q)
	}
	for _, next := range answer.More {
		if isRereadLater := p.known[next.Key()].Query == next; !isRereadLater {
			p.place.Queries = append(p.place.Queries, next)
		}
	}
	tally := &p.place.Tally
	tally.Resources += len(slices.DeleteFunc(answer.Resources, func(r inventory.Resource) bool { return r.Gone }))
	tally.Unread += len(answer.Unread)
	tally.Examples = append(tally.Examples, answer.Unread[:min(len(answer.Unread), maxExamples-len(tally.Examples))]...)
	return nil
}

// record writes an observation if it says something new. The others cost nothing.
func (p *readingPass) record(ctx context.Context, q inventory.Query, resource inventory.Resource) error {
	previous, wasKnown := p.known[q.Key()]
	next := store.Known{Query: q, Sum: sumOfResource(resource), Taken: p.now()}
	f := resource.Fact(p.account)
	isDue := q.Kind == inventory.Organization && next.Taken.Sub(previous.Taken) >= organizationInterval
	isNews := next.Sum != previous.Sum || isDue
	if resource.Gone && !wasKnown || !isNews && (f == nil || !p.touched[f.Subject()]) {
		return nil
	}
	if f != nil {
		f.Arrived = p.now()
		if err := p.Store.AddObservation(ctx, f); err != nil {
			return err
		}
	}
	if resource.Gone {
		return p.forget(ctx, q)
	}
	if err := p.Store.SaveKnown(ctx, p.account, next); err != nil {
		return err
	}
	p.known[q.Key()] = next
	return nil
}

func (p *readingPass) forget(ctx context.Context, q inventory.Query) error {
	if _, isKnown := p.known[q.Key()]; !isKnown {
		return nil
	}
	if err := p.Store.ForgetKnown(ctx, p.account, q); err != nil {
		return err
	}
	delete(p.known, q.Key())
	return nil
}

// sumOfResource is a digest of what was read, whenever that was.
func sumOfResource(r inventory.Resource) string {
	r.Read = time.Time{}
	text, _ := json.Marshal(r) // a resource holds nothing that can fail
	hash := sha256.Sum256(text)
	return hex.EncodeToString(hash[:12])
}
