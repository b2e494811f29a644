package owner

import (
	"slices"

	"holdfast/internal/core/fact"
)

// Sweep holds the signs that a run treats a managed policy as its own on every holder in the account, as Terraform's
// aws_iam_policy_attachment and Pulumi's PolicyAttachment do.
type Sweep struct {
	// Deleted is the run's first deletion of a holder that it also took the policy from.
	Deleted *fact.Fact `json:"deleted,omitempty"`
	// GrantedTogether means that the edge in question was granted in the same run as such a deleted holder's.
	GrantedTogether bool `json:"granted_together,omitempty"`
	// DeletesPolicy means that the run deletes the policy itself.
	DeletesPolicy bool `json:"deletes_policy,omitempty"`
	// Listing is the last time that the remover's principal listed the policy's holders. A listing says nothing about
	// its own run's grants, so those of the granting run do not count.
	Listing *fact.Fact `json:"listing,omitempty"`
	// ListedInSession means that one such listing was made in the remover's own session.
	ListedInSession bool `json:"listed_in_session,omitempty"`
}

// policySweep is what one run did with one policy. It is worked out once, however many holders lost the policy.
type policySweep struct {
	deleted       *fact.Fact
	deletesPolicy bool
	// grantingRuns holds the runs that had given the policy to the deleted holders, by id.
	grantingRuns map[string]*knownRun
	// The last listings by the remover's principal, and by its session.
	byPrincipal, bySession lastListings
}

// lastListings holds the last listing of the two runs that listed most lately, the latest first. Two are enough,
// since a question rules out only one run.
type lastListings []listing

type listing struct {
	*fact.Fact
	run string
}

// outside returns the last listing that is not part of a run, or nil.
func (l lastListings) outside(run string) *fact.Fact {
	for _, candidate := range l {
		if candidate.run != run {
			return candidate.Fact
		}
	}
	return nil
}

// seenFrom describes the sweep for an edge that a given run had granted.
func (p *policySweep) seenFrom(grantingRun string) Sweep {
	return Sweep{
		Deleted:         p.deleted,
		GrantedTogether: p.grantingRuns[grantingRun] != nil,
		DeletesPolicy:   p.deletesPolicy,
		Listing:         p.byPrincipal.outside(grantingRun),
		ListedInSession: p.bySession.outside(grantingRun) != nil,
	}
}

func (s *Summarizer) sweepOf(run *knownRun, removal *fact.Fact) *policySweep {
	policy := removal.Grant
	if known := run.sweeps[policy.Key()]; known != nil {
		return known
	}
	sweep := &policySweep{deletesPolicy: len(run.onPolicy(policy, fact.OpDeletePolicy)) > 0}
	for _, f := range run.Facts {
		if f.Op == fact.OpDelete && run.removes(f.Holder, policy) {
			s.addDeletion(sweep, f, policy)
		}
	}
	// Only in these two tools does an attachment resource list a policy's holders.
	if tool := removal.Actor.Tool; tool == fact.Terraform || tool == fact.Pulumi {
		listings := s.listingsBefore(run, removal, sweep.grantingRuns)
		inSession := filter(listings, func(f *fact.Fact) bool { return f.Actor.Session == removal.Actor.Session })
		jobs := newJobs(s.source)
		inSession = jobs.only(jobs.of(removal), inSession)
		sweep.byPrincipal, sweep.bySession = s.lastOf(listings), s.lastOf(inSession)
	}

	if run.sweeps == nil {
		run.sweeps = map[string]*policySweep{}
	}
	run.sweeps[policy.Key()] = sweep
	return sweep
}

// addDeletion notes a deleted holder, and the run that had given it the policy.
func (s *Summarizer) addDeletion(sweep *policySweep, deletion *fact.Fact, policy fact.Grant) {
	if sweep.deleted == nil {
		sweep.deleted, sweep.grantingRuns = deletion.Brief(), map[string]*knownRun{}
	}
	life := s.lifetimeOf(deletion)
	if life == nil || life.Edge(policy) == nil {
		return
	}
	if last := life.Edge(policy).Last(); last != nil && last.Granter != nil {
		granting := s.runOf(last.Granter)
		sweep.grantingRuns[granting.ID()] = granting
	}
}

// listingsBefore returns, in order, the listings by a remover's principal: those in or shortly before its run, and
// those in the runs that had set up the holders that it now deletes. A destroy need not list again.
func (s *Summarizer) listingsBefore(run *knownRun, removal *fact.Fact, granting map[string]*knownRun) []*fact.Fact {
	from := run.Start().Add(-s.settings.Windows.Listing.D())
	recent := s.source.Listings(removal.Caller(), removal.Grant, from, run.End())
	var earlier []*fact.Fact
	for _, setup := range granting {
		if setup.Facts[0].Actor.SamePrincipal(removal.Actor) {
			earlier = append(earlier, setup.listings(removal.Grant)...)
		}
	}
	if len(earlier) == 0 {
		return recent
	}
	return fact.Merge(recent, earlier)
}

func (s *Summarizer) lastOf(listings []*fact.Fact) lastListings {
	var last lastListings
	for _, f := range slices.Backward(listings) {
		run := s.RunID(f)
		if len(last) == 0 || last[0].run != run {
			last = append(last, listing{f.Brief(), run})
		}
		if len(last) == 2 {
			break
		}
	}
	return last
}
