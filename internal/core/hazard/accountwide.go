package hazard

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
)

// sweeper is one account-wide attachment, as far as logs can tell them apart: the listings of one policy by one
// writer. Terraform and Pulumi list a policy's holders for no other resource.
type sweeper struct {
	*account
	listings []*fact.Fact
	name     owner.Name
	// first is the earliest edge that it attached and that is still there, if the log shows one.
	first *held
	// hasCopies means that it may be several resources, which one pipeline deploys.
	hasCopies bool
}

func (s *sweeper) last() *fact.Fact { return s.listings[len(s.listings)-1] }

// findAccountWide reports each policy that has an account-wide attachment and holders from elsewhere.
func (a *account) findAccountWide(result *Result) {
	for _, subject := range a.policies {
		holders := slices.DeleteFunc(slices.Clone(a.attached[subject.Name]), func(h held) bool {
			return isUnmodifiable(h.life)
		})
		for _, s := range a.sweepers(subject, holders) {
			if !s.wasDestroyed() {
				s.judge(holders, result)
			}
		}
	}
}

// sweepers groups a policy's listings by who made them.
func (a *account) sweepers(subject fact.Subject, holders []held) []*sweeper {
	var all []*sweeper
	for _, f := range a.facts.History(subject) {
		listsForResource := f.Actor.Tool == fact.Terraform || f.Actor.Tool == fact.Pulumi
		if f.Op != fact.OpList || !listsForResource || !f.InRun() {
			continue
		}
		name := a.owners.OfCall(f)
		i := slices.IndexFunc(all, func(s *sweeper) bool {
			otherName := s.name.Known() && name.Known() && !s.name.Is(name)
			return !otherName && !a.otherWriter(s.last(), f)
		})
		if i < 0 {
			i, all = len(all), append(all, &sweeper{account: a})
		}
		all[i].listings = append(all[i].listings, f)
		if name.Known() {
			all[i].name = name
		}
	}
	for _, s := range all {
		s.findFirst(holders)
	}
	return withoutPlanners(all)
}

// withoutPlanners drops the writers that only list, if one with the same tool is seen to attach. A pull request's plan
// often runs as a read-only role of its own, and lists for the same resource that the deploy role applies.
func withoutPlanners(all []*sweeper) []*sweeper {
	return slices.DeleteFunc(slices.Clone(all), func(s *sweeper) bool {
		appliesFor := func(other *sweeper) bool {
			return other.first != nil && other.last().Actor.Tool == s.last().Actor.Tool
		}
		return s.first == nil && !s.name.Known() && slices.ContainsFunc(all, appliesFor)
	})
}

func (s *sweeper) findFirst(holders []held) {
	for _, h := range holders {
		isEarlier := s.attachedIt(h) && (s.first == nil || h.granter().Time.Before(s.first.granter().Time))
		if isEarlier {
			s.first = &h
		}
	}
	if !s.name.Known() && s.first != nil {
		s.name = s.stackOf(*s.first)
	}
}

// attachedIt reports whether the edge was made in one of the sweeper's own runs. The resource lists the holders
// again after each of its changes.
func (s *sweeper) attachedIt(h held) bool {
	granter := h.granter()
	if granter == nil {
		return false
	}
	span := owner.RunSpan(s.settings.Windows)
	near := fact.Between(s.listings, granter.Time.Add(-span), granter.Time.Add(span))
	return slices.ContainsFunc(near, func(listing *fact.Fact) bool { return s.owners.SameRun(listing, granter) })
}

// wasDestroyed reports whether the resource is gone: it has detached the policy, has not listed since, and has no
// holder left. An update lists again when it is done, and a destroy does not.
func (s *sweeper) wasDestroyed() bool {
	if s.first != nil {
		return false
	}
	last := s.last()
	for _, f := range s.removals[last.Grant.Key()] {
		if !f.Time.Before(last.Time) && !s.otherWriter(last, f) {
			return true
		}
	}
	return false
}

func (s *sweeper) judge(holders []held, result *Result) {
	last := s.last()
	lister := string(last.Actor.Tool) + " " + deployerKey(s.owners.ActorOf(s.listings[0]))
	h := Hazard{
		Type: AccountWide, Actor: last.Actor, Stack: s.name.Stack, Listing: last,
		Subject: strings.Join([]string{last.Grant.Key(), lister, strings.ToLower(s.name.Stack)}, " "),
	}
	s.hasCopies = slices.ContainsFunc(holders, s.isSecondCopy)
	undecided := 0
	for _, edge := range holders {
		confidence, decided := s.isForeign(edge)
		if confidence != "" {
			h.Victims = append(h.Victims, s.victim(edge))
			h.Confidence = stronger(h.Confidence, confidence)
		}
		if !decided {
			undecided++
		}
	}
	if len(h.Victims) == 0 && s.severalStacks(holders) {
		// It can belong to only one of them, though nothing says which.
		for _, edge := range holders {
			h.Victims = append(h.Victims, s.victim(edge))
		}
		h.Confidence = finding.Possible
	}
	h.Evidence = append(granters(h.Victims), last)
	mayBeShared := undecided > 0 && len(holders) > 1
	if len(h.Victims) > 0 || mayBeShared {
		result.addIn(s.account, h)
	}
}

// isForeign says how sure it is that an edge is not the sweeper's. The confidence is empty where the edge is its own,
// and where that is not decided.
func (s *sweeper) isForeign(h held) (confidence finding.Confidence, decided bool) {
	name := s.stackOf(h)
	switch {
	case name.Is(s.name):
		return "", true
	case name.Known() && s.name.Known():
		return finding.Confirmed, true
	case h.granter() != nil && !s.attachedIt(h):
		return finding.Likely, true
	case h.granter() != nil && s.hasCopies:
		return finding.Possible, true // each copy strips the others' holders
	case h.granter() != nil:
		return "", true
	case s.first != nil && s.startsAfresh(*s.first):
		return finding.Possible, true // the edge is older than the resource
	default:
		return "", false
	}
}

// isSecondCopy reports whether an edge that the sweeper's pipeline attached may belong to another copy of the resource,
// as when one program is deployed as a test stack beside its parent.
func (s *sweeper) isSecondCopy(h held) bool {
	return s.attachedIt(h) && !s.owners.SameRun(h.granter(), s.first.granter()) && s.startsAfresh(h)
}

// startsAfresh reports whether the run that attached an edge can have created the resource. Terraform refreshes a
// resource before it updates it, so a listing just before the grant shows that the resource was already there.
// Pulumi does not refresh, so there it is taken as new only if the run also created the holder.
func (s *sweeper) startsAfresh(h held) bool {
	granter := h.granter()
	if granter.Actor.Tool == fact.Pulumi {
		return h.life.Created != nil && s.owners.SameRun(h.life.Created, granter)
	}
	before := fact.Between(s.listings, granter.Time.Add(-s.settings.Windows.Listing.D()), granter.Time.Add(-1))
	return len(before) == 0
}

// severalStacks reports whether the sweeper has no name and the holders have more than one.
func (s *sweeper) severalStacks(holders []held) bool {
	names := map[string]bool{}
	for _, h := range holders {
		if name := s.stackOf(h); name.Known() {
			names[strings.ToLower(name.Stack)] = true
		}
	}
	return !s.name.Known() && len(names) > 1
}
