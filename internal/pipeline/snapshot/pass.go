package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

const (
	// parallelWrites is how many subjects are written at once.
	parallelWrites = 8
	// clockSkew allows for the difference between CloudTrail's clock, ingest's and this function's.
	clockSkew = time.Minute
)

// pass is one invocation's work on one snapshot.
type pass struct {
	*Snapshotter
	progress *store.Progress
	place    *store.Partial
	account  string
	now      func() time.Time

	// The rest is filled in by load.
	iam       IAM
	sightings map[fact.Subject]store.Sighting
	// touched holds the subjects that events have changed since the last snapshot. If one of them looks as it did
	// then, the event that changed it back may have been lost, so the detectors must hear of it.
	touched map[fact.Subject]bool
	// unjudged lists the holders that have still to be scheduled for a new judgement, in order of name.
	unjudged []fact.Subject
}

// run takes steps until there are none left or time is short, and reports whether the snapshot is whole.
// It takes at least one step, so that every pass advances.
func (p *pass) run(ctx context.Context, hurry func() bool) (bool, error) {
	if err := p.load(ctx); err != nil {
		return false, err
	}
	for step := p.nextStep(); step != nil; {
		if err := step(ctx); err != nil {
			return false, err
		}
		p.place.Advanced = p.now()
		step = p.nextStep()
		if step != nil && hurry() {
			return false, nil
		}
	}
	err := p.recordGone(ctx)
	return err == nil, err
}

// nextStep returns nil when there is none. A step moves the place on only if it succeeds, and is safe to repeat.
func (p *pass) nextStep() func(context.Context) error {
	switch {
	case !p.place.Listed:
		return p.readPage
	case len(p.place.Pending) > 0:
		return p.readPolicy
	case len(p.unjudged) > 0:
		return p.rejudge
	default:
		return nil
	}
}

// load reads what earlier snapshots saw, and what events have said since.
func (p *pass) load(ctx context.Context) error {
	sightings, err := p.Store.Sightings(ctx, p.account)
	if err != nil {
		return err
	}
	p.iam = p.IAM(p.account)
	p.sightings = sightings
	p.findUnjudged()
	p.touched, err = p.touchedSince(ctx, p.account, p.progress.Previous)
	return err
}

// touchedSince gives the subjects that events have changed since an earlier snapshot began, if there was one.
func (s *Snapshotter) touchedSince(
	ctx context.Context, account string, began time.Time,
) (map[fact.Subject]bool, error) {
	touched := map[fact.Subject]bool{}
	if began.IsZero() {
		return touched, nil
	}
	changes, err := s.Store.Changes(ctx, account, began.Add(-s.Settings.Windows.Flap.D()))
	for _, f := range changes {
		if f.Arrived.After(began.Add(-clockSkew)) {
			touched[f.Subject()] = true
		}
	}
	return touched, err
}

// readPage reads one page of the account's holders and customer policies.
func (p *pass) readPage(ctx context.Context) error {
	details, err := p.iam.Details(ctx, p.place.Marker)
	if err != nil {
		return err
	}
	facts := details.Facts(p.account, p.now())
	if err := p.record(ctx, facts); err != nil {
		return err
	}
	for _, f := range facts {
		p.place.Seen[f.Subject().String()] = true
		if f.Observed == nil {
			continue
		}
		for _, edge := range f.Observed.Edges {
			p.needPolicy(edge.Grant)
			p.needPolicy(fact.Grant(edge.Policy)) // a boundary
		}
	}
	p.place.Marker = details.Marker
	p.place.Listed = details.Marker == ""
	return nil
}

// needPolicy queues a grant for readPolicy, if it is an AWS-managed policy.
func (p *pass) needPolicy(grant fact.Grant) {
	awsManaged := grant.IsManaged() && !grant.IsCustomerManaged()
	if awsManaged && !slices.Contains(p.place.Pending, grant) {
		p.place.Pending = append(p.place.Pending, grant)
	}
}

// readPolicy reads one AWS-managed policy. The account's listing would give every version that it has ever had.
func (p *pass) readPolicy(ctx context.Context) error {
	arn := p.place.Pending[0]
	subject := fact.DocumentSubject(p.account, arn)
	version, err := p.iam.Policy(ctx, arn, p.sightings[subject].Version)
	if err != nil {
		return err
	}
	if version.Document != "" {
		policy := inventory.Policy{ARN: string(arn), PolicyVersionList: []inventory.Version{version}}
		details := inventory.Details{Policies: []inventory.Policy{policy}}
		if err := p.record(ctx, details.Facts(p.account, p.now())); err != nil {
			return err
		}
	}
	p.place.Seen[subject.String()] = true
	p.place.Pending = p.place.Pending[1:]
	return nil
}

// recordGone records what earlier snapshots saw and this one did not. A holder that was created while the snapshot
// was under way may only have missed its page, so it is left to the next one.
func (p *pass) recordGone(ctx context.Context) error {
	gone := map[fact.Subject]store.Sighting{}
	for subject, sighting := range p.sightings {
		if !p.place.Seen[subject.String()] {
			gone[subject] = sighting
		}
	}
	if len(gone) == 0 {
		return nil
	}
	meanwhile, err := p.Store.Changes(ctx, p.account, p.place.Started.Add(-clockSkew))
	if err != nil {
		return err
	}
	for _, change := range meanwhile {
		if change.Op == fact.OpCreate {
			delete(gone, change.Subject())
		}
	}
	var absences []*fact.Fact
	for _, sighting := range gone {
		absences = append(absences, inventory.Stamp(absence(sighting), p.account, p.now()))
	}
	return p.record(ctx, absences)
}

// absence is an observation of nothing, where a subject used to be.
func absence(s store.Sighting) *fact.Fact {
	if s.Subject.Kind == fact.OfHolder {
		return &fact.Fact{Op: fact.OpObserve, Holder: s.Holder}
	}
	return &fact.Fact{Op: fact.OpObservePolicy, Grant: fact.Grant(s.Subject.Name)}
}

// record writes the observations that say something new. The others cost nothing.
func (p *pass) record(ctx context.Context, facts []*fact.Fact) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for _, f := range facts {
		f.Arrived = p.now()
		group.Go(func() error { return p.recordOne(ctx, f) })
	}
	return group.Wait()
}

func (p *pass) recordOne(ctx context.Context, f *fact.Fact) error {
	subject := f.Subject()
	previous := p.sightings[subject]
	next := store.Sighting{Subject: subject, Holder: f.Holder, Sum: sum(f), Version: f.Version, Taken: f.Arrived}
	changed := next.Sum != previous.Sum
	if previous.Sum != "" && f.Recall != nil {
		f.Recall.Versions = nil // only a policy's first snapshot is asked about the past
	}
	// An AWS-managed policy also goes unseen when nobody holds it any more, so a policy's absence is no evidence.
	isAbsentPolicy := f.Op == fact.OpObservePolicy && f.Document == ""
	if !isAbsentPolicy && (changed || p.touched[subject]) {
		if err := p.Store.AddObservation(ctx, f); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return p.Store.AddVersion(ctx, f, previous, next)
}

// sum is a digest of what an observation saw. It is empty for a subject that is gone.
func sum(f *fact.Fact) string {
	if f.Observed == nil && f.Document == "" {
		return ""
	}
	text, _ := json.Marshal(f.Observed) // an observation holds nothing that can fail
	hash := sha256.Sum256(append(text, f.Version+f.Document...))
	return hex.EncodeToString(hash[:12])
}
