package detect

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// maxLeads is how many leads a finding gives. Every change within reach is looked at until there are that many.
const maxLeads = 3

// changes yields some changes on the path of a refused call, the latest first.
type changes = iter.Seq[suspect]

// leadsTo lists the nearest changes that may be a denial's cause, nearest first. Weak ones do not crowd the others out.
//
//	a workload's role ─► SCPs and RCPs ─► the role's policies and tags ─► the policy of what it asked for
func (r *review) leadsTo(f *fact.Fact) []suspect {
	path := []changes{r.workloadChanges(f), r.holderChanges(f)}
	if !f.IsAtTarget() {
		path = append(path, r.organizationChanges(f), r.unseenPolicyChanges(f, r.reachOf(f)), r.targetChanges(f))
	}
	var strong, weak []suspect
	for _, link := range path {
		found := 0
		for s := range link {
			switch {
			case !s.isLead():
			case s.isWeak(r.windows.DenialOnset.D()):
				weak = append(weak, s)
			default:
				strong, found = append(strong, s), found+1
			}
			if found == maxLeads {
				break
			}
		}
	}
	all := slices.Concat(nearestFirst(strong), nearestFirst(weak))
	return nearestFirst(all[:min(len(all), maxLeads)])
}

func nearestFirst(suspects []suspect) []suspect {
	slices.SortStableFunc(suspects, func(a, b suspect) int { return fact.Compare(b.change, a.change) })
	isSame := func(a, b suspect) bool { return a.change.ID == b.change.ID && a.Grant == b.Grant }
	return slices.CompactFunc(suspects, isSame)
}

// reachOf is the earliest time of a lead to a denial.
func (r *review) reachOf(f *fact.Fact) time.Time { return f.Time.Add(-r.windows.Lead()) }

// suspectsAmong yields the suspects that some function makes of each of some changes.
func suspectsAmong(all []*fact.Fact, of func(*fact.Fact) []suspect) changes {
	return func(yield func(suspect) bool) {
		for _, change := range all {
			for _, s := range of(change) {
				if !yield(s) {
					return
				}
			}
		}
	}
}

func noChanges(func(suspect) bool) {}

// holderChanges yields the changes to the holder's own links: those of the caller or, for a denial that is filed under
// what was asked for, that one's.
func (r *review) holderChanges(f *fact.Fact) changes {
	var all []suspect
	isOverruled := r.hasAnotherCause(f)
	for _, l := range r.since(r.reachOf(f), f) {
		if l.intended || !l.lastsAt(f.Time) {
			continue
		}
		s := r.suspectOf(l, f)
		if isOldIssuer(l, f) {
			s = newSuspect(finding.OldProvider, l.Step.Fact, f, fact.ResourceLayer)
			s.tookUnread = true
		}
		if !isOverruled || s.mayHaveAddedDeny() {
			all = append(all, s)
		}
	}
	for _, change := range fact.Between(r.life.Facts, r.reachOf(f), f.Time) {
		all = append(all, r.suspectsOfCall(change, f)...)
	}
	// A role that is gone refuses every caller, however long ago it went. STS then gives no reason.
	if end := r.life.Ended; f.IsAtTarget() && r.holder.Kind() == fact.Role && end != nil && end.Op == fact.OpDelete {
		s := newSuspect(finding.Deletion, end, f, fact.ResourceLayer)
		s.of, s.tookUnread = r, f.Denial.Reason == "" && !end.Time.After(f.Time)
		s.Trust = r.life.TextAt(fact.Trust, end.Time).Text
		all = append(all, s)
	}
	return slices.Values(nearestFirst(all))
}

// suspectsOfCall weighs a call on the holder that is no loss by itself.
func (r *review) suspectsOfCall(change, f *fact.Fact) []suspect {
	switch {
	case f.IsAtTarget():
		return nil
	case change == r.life.Created:
		return r.suspectsOfCreation(f)
	case change.Op == fact.OpTag, change.Op == fact.OpUntag:
		return r.suspectsOfTags(change, f)
	case change.Op == fact.OpGrant && change.Grant.IsManaged() && !r.isPartOfCreation(r.life, change.Time):
		edge := r.life.Edge(change.Grant)
		before, _ := edge.At(justBefore(change.Time), nil)
		now, _ := edge.At(f.Time, nil)
		s := newSuspect(finding.NewPolicy, change, f, fact.IdentityLayer)
		s.addedUnread = before != finding.Present && now == finding.Present && r.textAt(change.Grant, f.Time) == nil
		s.mayBeOffPath = f.Denial.Policy == "" && !policy.OutlineOf(change.Grant).MayDeny(f.Denial.Action)
		return []suspect{s}
	default:
		return nil
	}
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Nanosecond) }

func (r *review) textAt(arn fact.Grant, t time.Time) *policy.Document {
	_, content := r.document(string(arn)).At(t, nil)
	return content.Document
}

// suspectsOfCreation weighs the holder's own creation, where there had been one of its name. Whatever named that one by
// its id does not name this one. What it had in IAM is among this one's losses if it was replaced promptly, and is
// weighed here if not.
func (r *review) suspectsOfCreation(f *fact.Fact) []suspect {
	isPrompt, earlier := r.Histories.Predecessor(r.life) != nil, r.life.Previous
	if !isPrompt && earlier == nil {
		return nil
	}
	named := newSuspect(finding.Recreation, r.life.Created, f, fact.ResourceLayer)
	named.tookUnread = isPrompt || f.Denial.Layer == fact.ResourceLayer
	if isPrompt && isOfService(f, "kms") && f.Denial.Layer == "" {
		named.layer = cmp.Or(f.Denial.Blames(), fact.IdentityLayer) // a grant allows a call that no policy does
	}
	all := []suspect{named}
	if isPrompt || earlier.Ended == nil {
		return all
	}
	for _, lost := range r.Histories.Holdings(r.life).LeftBehind(earlier) {
		if s := r.suspectOf(&loss{Loss: lost}, f); lost.Covers(f.Time) && s.isLead() {
			s.Lead, s.change, s.loss = named.Lead, named.change, nil
			return []suspect{s}
		}
	}
	return all
}

// suspectsOfTags asks about the call with each tag as it was before a change, and as it is at the denial.
func (r *review) suspectsOfTags(change, f *fact.Fact) []suspect {
	identity := r.Histories.Holdings(r.life).Identity(f.Time, nil)
	was := r.life.Tags(justBefore(change.Time))
	var all []suspect
	for _, key := range slices.Sorted(maps.Keys(change.Tags)) {
		s := newSuspect(finding.Retagging, change, f, fact.IdentityLayer)
		s.Target, s.Removed = key, change.Op == fact.OpUntag
		key = strings.ToLower(key)
		request, without := access.RequestOf(f), identity
		without.Tags = maps.Clone(identity.Tags)
		delete(without.Tags, key)
		if value, hadIt := was[key]; hadIt {
			without.Tags = map[string]string{key: value}
		}
		s.before = access.Decide(access.Links{Caller: without}, request)
		if _, hasIt := identity.Tags[key]; !hasIt {
			request = request.With(access.PrincipalTag+key, nil)
		}
		s.after = access.Decide(access.Links{Caller: identity}, request)
		all = append(all, s)
	}
	return all
}

// unseenPolicyChanges yields the new versions, since a time, of the managed policies that the holder may have had. A
// log that opens after the grants shows neither that it had them nor that it had not.
func (r *review) unseenPolicyChanges(f *fact.Fact, since time.Time) changes {
	layer := cmp.Or(f.Denial.Blames(), fact.IdentityLayer)
	if r.life == nil || r.life.IsKnownAt(f.Time) || layer != fact.IdentityLayer && layer != fact.BoundaryLayer {
		return noChanges
	}
	found := r.inJournal(fact.Rewrites, since, f.Time, termsOfDenial(f)...)
	return suspectsAmong(found, func(change *fact.Fact) []suspect {
		if !r.life.MayHold(change.Grant, f.Time) {
			return nil
		}
		was, now := r.textAt(change.Grant, justBefore(change.Time)), r.textAt(change.Grant, f.Time)
		s := suspectOfText(newSuspect(finding.OtherPolicy, change, f, layer), was, now)
		s.mayBeOffPath = was == nil && !now.NamesService(f.Denial.Action)
		return []suspect{s}
	})
}

// suspectOfText answers a suspect's call by one policy alone, before and after its text changed. Either may be nil.
func suspectOfText(s suspect, was, now *policy.Document) suspect {
	request := access.RequestOf(s.denial)
	s.before, s.after = access.DecideBy(was, s.layer, request), access.DecideBy(now, s.layer, request)
	mayHaveAllowed := was == nil || !s.before.By(s.layer).Decision.Refuses()
	stillAllows := now != nil && s.after.By(s.layer).Decision == access.Allowed
	s.tookUnread = (was == nil || now == nil) && mayHaveAllowed && !stillAllows
	return s
}

// organizationChanges yields the changes to the SCPs over the caller's account or, if the message blames one, to the
// RCPs over the resource's. The log does not say which units an account is under. An older message names no type of
// policy.
func (r *review) organizationChanges(f *fact.Fact) changes {
	layer, account := cmp.Or(f.Denial.Blames(), fact.SCPLayer), r.subject.Account
	if layer == fact.RCPLayer {
		account = access.RequestOf(f).ResourceAccount()
	} else if layer != fact.SCPLayer {
		return noChanges
	}
	all := r.inJournal(fact.OrgPolicies, r.reachOf(f), f.Time, access.AnyTerm)
	return suspectsAmong(all, func(change *fact.Fact) []suspect {
		if fact.IsAccount(change.Policy) && change.Policy != account {
			return nil
		}
		s := newSuspect(finding.OrgPolicy, change, f, layer)
		s.Target, s.Removed, s.mayBeOffPath = change.Policy, change.Event == "DetachPolicy", f.Denial.Reason == ""
		switch change.Event {
		case "AttachPolicy":
			s.addedUnread = true
		case "DetachPolicy":
			s.tookUnread = true
		case "MoveAccount": // which stands for all the policies of two units
			s.tookUnread, s.addedUnread, s.denial = true, true, withoutPolicy(f)
		default:
			text := policy.Read(change.Document)
			s = suspectOfText(s, nil, text)
			s.addedUnread = text == nil
		}
		return []suspect{s}
	})
}

func withoutPolicy(f *fact.Fact) *fact.Fact {
	general, denial := *f, *f.Denial
	general.Denial, denial.Policy = &denial, ""
	return &general
}

// targetChanges yields the changes to the role or resource that was asked for. Two refusals do not say which that was:
// KMS's of another account's key, and EKS's of a node that asks for a pod's role. Every key's or role's policy is then
// tried.
func (r *review) targetChanges(f *fact.Fact) changes {
	switch asked := f.AtTarget(); {
	case asked != nil:
		return slices.Values(r.changesAt(asked, finding.TargetPolicy))
	case f.Denial.Resource == "" && isOfService(f, "kms"):
		return suspectsAmong(r.inJournal(fact.Keys, r.reachOf(f), f.Time,
			termsOfDenial(f)...), func(change *fact.Fact) []suspect {
			caller := access.RequestOf(f).Principal
			return r.unnamedTargetChanges(change, askedOf(change, f, caller, f.Denial.Action), finding.TargetPolicy)
		})
	case strings.EqualFold(f.Denial.Action, "eks-auth:AssumeRoleForPodIdentity"):
		pods := fact.Requester{Service: fact.PodsService}
		terms := access.Request{Principal: pods}.Terms()
		return suspectsAmong(r.inJournal(fact.Trusts, r.reachOf(f), f.Time, terms...), func(change *fact.Fact) []suspect {
			var all []suspect
			for _, action := range []string{"sts:AssumeRole", "sts:TagSession"} {
				asked := askedOf(change, f, pods, action)
				all = append(all, r.unnamedTargetChanges(change, asked, finding.PodTrust)...)
			}
			return all
		})
	default:
		return noChanges
	}
}

// askedOf is a denial as if some caller had asked for the holder that a change was made to.
func askedOf(change, f *fact.Fact, caller fact.Requester, action string) *fact.Fact {
	asked := withCaller(f, caller)
	asked.Account, asked.Holder, asked.HolderARN = change.Account, change.Holder, change.HolderARN
	asked.Denial.Action, asked.Denial.Resource = action, change.HolderARN
	return asked
}

// unnamedTargetChanges weighs one change to a target that the call may have been for, unless that allows the call.
func (r *review) unnamedTargetChanges(change, asked *fact.Fact, sort finding.LeadSort) []suspect {
	var all []suspect
	for _, s := range r.changesAt(asked, sort) {
		s.mayBeOffPath = true
		if s.change.ID == change.ID && s.loss != nil && !s.of.allows(asked, asked.Time) {
			all = append(all, s)
		}
	}
	return all
}

// changesAt lists the changes to the holder that a denial is filed under, when that is not the one under review.
func (r *review) changesAt(asked *fact.Fact, sort finding.LeadSort) []suspect {
	target := r.targetOf(asked)
	if target == nil {
		return nil
	}
	all := slices.Collect(target.holderChanges(asked))
	for i := range all {
		if all[i].Sort == finding.OwnPolicy {
			all[i].Sort = sort
		}
	}
	return all
}
