package owner

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// Ruling is the evidence that a remover is not an edge's owner. Its Confidence is empty where there is none.
type Ruling struct {
	Confidence     finding.Confidence
	Owner, Remover Name
	Why            string // one or more sentences
	// AccountWide means that the calls look like a resource that adopts every holder of a policy.
	AccountWide bool
	Evidence    []*fact.Fact
}

// Rule weighs the evidence on one removal. Where several kinds apply, the strongest gives the confidence.
func (r *Registry) Rule(life *history.Life, removal *history.Step) Ruling {
	ruling := Ruling{Owner: r.OfEdge(life, removal), Remover: r.OfCall(removal.Fact)}
	if ruling.Owner.Stack != "" && strings.EqualFold(ruling.Owner.Stack, ruling.Remover.Stack) {
		return ruling
	}
	if ruling.Owner.Stack != "" && ruling.Remover.Stack != "" {
		ruling.add(finding.Confirmed, fmt.Sprintf("The grant belongs to the stack %s (named by %s), and the stack %s (named by %s) removed it.",
			ruling.Owner.Stack, ruling.Owner.Source, ruling.Remover.Stack, ruling.Remover.Source))
	}
	run := r.book.Run(removal.Fact)
	byRoles(&ruling, run, removal)
	if removal.Fact.Grant.IsManaged() {
		s := r.sweep(run, removal.Fact)
		r.byListing(&ruling, s, removal)
		r.bySweep(&ruling, s, removal)
	}
	return ruling
}

func (ru *Ruling) add(c finding.Confidence, why string, evidence ...*fact.Fact) {
	if c.Rank() > ru.Confidence.Rank() {
		ru.Confidence = c
	}
	ru.Why, ru.Evidence = strings.TrimSpace(ru.Why+" "+why), append(ru.Evidence, evidence...)
}

// byRoles applies where one pipeline's role granted the edge and another's removed it.
func byRoles(ruling *Ruling, run *history.Run, removal *history.Step) {
	isPipeline := func(a fact.Actor) bool { return a.Tool.IsDeploy() && a.IsTeamRole() }
	remover := removal.Fact.Actor
	if removal.Granter == nil || !isPipeline(remover) || !isPipeline(removal.Granter.Actor) || remover.SamePrincipal(removal.Granter.Actor) {
		return
	}
	confidence, why := finding.Likely, fmt.Sprintf("It was granted by %s, which is another deploy role.", removal.Granter.Actor)
	if slices.ContainsFunc(run.Facts, func(f *fact.Fact) bool {
		return f.Op == fact.OpGrant && f.Holder.Key() == removal.Fact.Holder.Key() && f.Grant.Key() != removal.Fact.Grant.Key()
	}) {
		confidence, why = finding.Possible, why+" The same run granted this holder something else, so the stack may only have changed hands."
	}
	ruling.add(confidence, why)
}

type sweepKey struct {
	run    *history.Run
	policy string
}

// sweep is what one run did with one policy. It is worked out once, however many holders lost the policy.
type sweep struct {
	deletes       []*fact.Fact // of holders that the run also took the policy from
	granters      []*fact.Fact // who gave those holders the policy
	listings      []*fact.Fact
	deletesPolicy bool
}

func (r *Registry) sweep(run *history.Run, removal *fact.Fact) *sweep {
	key := sweepKey{run, removal.Grant.Key()}
	if s, known := r.sweeps[key]; known {
		return s
	}
	s, lost := &sweep{}, map[string]bool{}
	r.sweeps[key] = s
	for _, f := range run.Facts {
		if f.Grant.Key() == key.policy {
			lost[f.Holder.Key()] = lost[f.Holder.Key()] || f.Op == fact.OpRemove
			s.deletesPolicy = s.deletesPolicy || f.Op == fact.OpDeletePolicy
		}
	}
	for _, f := range run.Select(fact.OpDelete) {
		if !lost[f.Holder.Key()] {
			continue
		}
		s.deletes = append(s.deletes, f)
		if life := r.book.Timeline(f.Subject()).Of(f); life != nil && life.Edge(removal.Grant) != nil {
			if last := life.Edge(removal.Grant).Last(); last != nil && last.Granter != nil {
				s.granters = append(s.granters, last.Granter)
			}
		}
	}
	// Only in these two does an attachment resource list a policy's holders.
	if tool := removal.Actor.Tool; tool == fact.Terraform || tool == fact.Pulumi {
		seen := r.book.Source.Activity(removal.Account, removal.Actor, run.Start().Add(-r.book.Settings.Windows.Listing.D()), run.End())
		s.listings = listingsIn(seen, removal)
		read := map[*history.Run]bool{}
		for _, granter := range s.granters {
			if granting := r.book.Run(granter); !read[granting] {
				read[granting], s.listings = true, append(s.listings, listingsIn(granting.Facts, removal)...)
			}
		}
		s.listings = fact.Merge(s.listings)
	}
	return s
}

// listingsIn returns the times that a remover's principal listed the policy's holders.
func listingsIn(facts []*fact.Fact, removal *fact.Fact) []*fact.Fact {
	var listings []*fact.Fact
	for _, f := range facts {
		if f.Op == fact.OpList && f.Grant.Key() == removal.Grant.Key() && f.Actor.SamePrincipal(removal.Actor) {
			listings = append(listings, f)
		}
	}
	return listings
}

// byListing applies where the remover had asked who holds the policy.
func (r *Registry) byListing(ruling *Ruling, s *sweep, removal *history.Step) {
	listings, granterListed := s.listings, false
	if len(listings) > 0 && removal.Granter != nil {
		granting := r.book.Run(removal.Granter)
		listings = slices.DeleteFunc(slices.Clone(listings), granting.Has) // a listing says nothing about its own run's grants
		granterListed = len(listingsIn(granting.Facts, &fact.Fact{Grant: removal.Fact.Grant, Actor: removal.Granter.Actor})) > 0
	}
	if len(listings) == 0 {
		return
	}
	ownSession := slices.ContainsFunc(listings, func(f *fact.Fact) bool { return f.Actor.Session == removal.Fact.Actor.Session })
	confidence := finding.Likely
	if len(s.deletes) == 0 && (granterListed || !ownSession) {
		confidence = finding.Possible
	}
	ruling.AccountWide = true
	ruling.add(confidence, "Its principal had listed the policy's holders (ListEntitiesForPolicy), as an account-wide attachment does "+
		"when it adopts them all.", listings[len(listings)-1])
}

// bySweep applies where a run took the policy off a holder that it deletes and off one that stays.
func (r *Registry) bySweep(ruling *Ruling, s *sweep, removal *history.Step) {
	if len(s.deletes) == 0 || s.deletesPolicy || removal.Fact.Actor.Tool == fact.CloudFormation ||
		removal.Granter != nil && slices.ContainsFunc(s.granters, r.book.Run(removal.Granter).Has) {
		return
	}
	ruling.AccountWide = true
	ruling.add(finding.Possible, fmt.Sprintf("The same run took the policy off %s, which it deleted, and off this holder, which stays.",
		s.deletes[0].Holder), s.deletes[0])
}
