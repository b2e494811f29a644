package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

const (
	// maxLeads is how many leads a finding gives.
	maxLeads = 3
	// maxExamined is how many of a journal's changes are looked into for one denial, since each costs a read.
	maxExamined = 20
)

// lead is a change that a denial's own reason points to, and that known texts do not rule out.
type lead struct {
	finding.Lead
	change *fact.Fact
	// faint marks a policy that nothing ties to the denial but that the holder may have it. Some policy changes every
	// day, so such a lead is shown beside others and makes no finding by itself.
	faint bool
	// isTied marks such a policy whose text or name bears on the denial, and not only its time.
	isTied bool
	// loss is the change as a loss in the review of, where it is one.
	loss *loss
	of   *review
	// forerunner is set for the holder's own creation, if that was a replacement.
	forerunner *history.Lifetime
}

func newLead(sort finding.LeadSort, change *fact.Fact) lead {
	described := finding.Lead{Event: finding.EventOf(change), Sort: sort, Holder: change.Holder, Grant: change.Grant}
	return lead{Lead: described, change: change}
}

func (r *review) leadOfLoss(sort finding.LeadSort, l *loss) lead {
	found := newLead(sort, l.Step.Fact)
	found.Grant, found.Removed = l.Step.Grant(), l.Step.Action == history.Removed
	found.loss, found.of = l, r
	return found
}

// bestOf is the nearest of some sorted leads that is not faint, or else the nearest.
func bestOf(leads []lead) lead {
	return leads[max(0, slices.IndexFunc(leads, func(l lead) bool { return !l.faint }))]
}

// leadsTo lists the nearest leads to a denial, nearest first. Faint ones do not crowd the others out.
func (r *review) leadsTo(f *fact.Fact) []lead {
	all := slices.Concat(r.ownLeads(f, finding.OwnPolicy), r.linkLeads(f))
	if f.IsVisit() {
		all = slices.Concat(all, r.deletionLeads(f), r.providerLeads(f))
	} else {
		all = slices.Concat(all, r.rewriteLeads(f, r.reachOf(f)), r.targetLeads(f), r.recreationLeads(f))
		all = slices.Concat(all, r.guardrailLeads(f), r.podTrustLeads(f), r.tagLeads(f), r.attachmentLeads(f))
	}
	slices.SortStableFunc(all, func(a, b lead) int { return fact.Compare(b.change, a.change) })
	for i := len(all) - 1; i >= 0 && len(all) > maxLeads; i-- {
		if all[i].faint {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all[:min(len(all), maxLeads)]
}

// reachOf is the earliest time of a lead to a denial.
func (r *review) reachOf(f *fact.Fact) time.Time { return f.Time.Add(-r.windows.Lead()) }

// blamesOwnPolicies reports whether a denial leaves it open that the caller's policies or boundary lack an Allow.
func blamesOwnPolicies(f *fact.Fact) bool {
	reason := f.Denial.Reason
	return reason == "" || reason == fact.ReasonIdentity || reason == fact.ReasonBoundary
}

// ownLeads lists the review's own losses whose unknown text, or undecided Deny, leaves room for them to be a denial's
// cause.
func (r *review) ownLeads(f *fact.Fact, sort finding.LeadSort) []lead {
	mayBeDeny := blamesOwnDeny(f) || f.Denial.Reason == ""
	mayLackAllow := !r.hasAnotherCause(f)
	var leads []lead
	for _, l := range slices.Backward(r.losses) {
		if l.Time().Before(r.reachOf(f)) || len(leads) == maxLeads {
			break
		}
		if l.harmless || !l.lastsAt(f.Time) {
			continue
		}
		addsDeny := mayBeDeny && r.deploysDeny(l, f)
		if addsDeny || mayLackAllow && r.couldExplain(l, f) {
			found := r.leadOfLoss(sort, l)
			isAWSs := l.Grant.IsManaged() && !l.Grant.IsCustomerManaged()
			found.faint = isAWSs && !policy.NameSuggests(l.Grant.Name(), f.Denial.Action)
			found.AddsDeny = addsDeny
			leads = append(leads, found)
		}
	}
	return leads
}

// rewriteLeads lists the new versions, since a time, of the managed policies that the holder may have had. A log that
// opens after the grants shows neither that it had them nor that it had not.
func (r *review) rewriteLeads(f *fact.Fact, since time.Time) []lead {
	mayHaveMore := r.life != nil && !r.life.IsKnownAt(f.Time)
	if !mayHaveMore || !blamesOwnPolicies(f) && !blamesOwnDeny(f) {
		return nil
	}
	var leads []lead
	for _, change := range nearest(fact.Rewrites.Read(r.Histories.Source, r.subject.Account, since, f.Time)) {
		if !r.life.MayHold(change.Grant, f.Time) {
			continue
		}
		if found, isLead := r.weighRewrite(change, f); isLead {
			leads = append(leads, found)
		}
	}
	return leads
}

// nearest returns the last few of some sorted changes, the latest first.
func nearest(changes []*fact.Fact) []*fact.Fact {
	last := slices.Clone(changes[max(0, len(changes)-maxExamined):])
	slices.Reverse(last)
	return last
}

// weighRewrite rules a new version out if the text in force allows the request, or if the text before did not.
func (r *review) weighRewrite(change, f *fact.Fact) (lead, bool) {
	text := r.document(string(change.Grant))
	_, was := text.At(change.Time.Add(-time.Nanosecond), nil)
	_, now := text.At(f.Time, nil)
	request := history.RequestOf(f)
	found := newLead(finding.OtherPolicy, change)
	if blamesOwnDeny(f) {
		addsDeny := len(now.Document.Denying(request)) > len(was.Document.Denying(request))
		found.AddsDeny = true
		return found, addsDeny && change.Actor.Tool.IsDeploy()
	}
	decide := func(d *policy.Document) policy.Decision {
		return policy.Rights{Policies: []policy.Named{{Document: d}}}.Evaluate(request).Decision
	}
	found.Allowed = decide(was.Document) == policy.Allowed
	followsClosely := f.Time.Sub(change.Time) <= r.windows.DenialOnset.D()
	isBoundaryByName := f.Denial.Reason == fact.ReasonBoundary && strings.Contains(change.Grant.Key(), "bound")
	isNamedForIt := isBoundaryByName || isNamedAfter(change.Grant, r.holder)
	isTied := was.Document != nil || now.Document.Mentions(request.Action) || isNamedForIt
	found.faint, found.isTied = !isTied && !followsClosely, isTied
	neverAllowed := was.Document != nil && decide(was.Document) == policy.NotAllowed
	return found, !neverAllowed && decide(now.Document) != policy.Allowed
}

// isNamedAfter reports whether a policy's name starts with a holder's, or the reverse, word for word.
func isNamedAfter(policy fact.Grant, holder fact.Holder) bool {
	words := func(name string) []string {
		all := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return strings.ContainsRune("-_.", c) })
		return slices.DeleteFunc(all, func(word string) bool { return word == "role" || word == "policy" })
	}
	a, b := words(policy.Name()), words(holder.Name())
	shared := min(len(a), len(b))
	return shared > 0 && slices.Equal(a[:shared], b[:shared])
}

// hasNearerLead reports whether a policy that the holder may have was rewritten, in a way that bears on a denial, well
// after a loss that is only a guess at its cause.
func (r *review) hasNearerLead(f *fact.Fact, guess *loss) bool {
	since := finding.Later(guess.Time().Add(r.windows.RunPause.D()), r.reachOf(f))
	if f.Denial == nil || f.IsVisit() || since.After(f.Time) {
		return false
	}
	return slices.ContainsFunc(r.rewriteLeads(f, since), func(l lead) bool { return l.isTied })
}

// targetLeads lists the changes to the policy of the role or resource that was asked for.
func (r *review) targetLeads(f *fact.Fact) []lead {
	visit := f.Visit()
	if visit == nil {
		return nil
	}
	target := r.targetOf(visit)
	if target == nil {
		return nil
	}
	return append(target.ownLeads(visit, finding.TargetPolicy), target.deletionLeads(visit)...)
}

// deletionLeads gives the deletion of a role that a visit was to. STS refuses that as it does a role which is there.
func (r *review) deletionLeads(visit *fact.Fact) []lead {
	end := r.life.Ended
	if r.holder.Kind() != fact.Role || end == nil || end.Op != fact.OpDelete || visit.Denial.Reason != "" {
		return nil
	}
	if end.Time.After(visit.Time) || end.Time.Before(r.reachOf(visit)) {
		return nil
	}
	return []lead{newLead(finding.Deletion, end)}
}

// recreationLeads gives the holder's own creation, where it had a forerunner. Whatever named that one by its id does
// not name this one. What it had in IAM is among the holder's losses if it was replaced promptly, and is a lead if not.
func (r *review) recreationLeads(f *fact.Fact) []lead {
	life := r.life
	if life.Created == nil || life.Created.Time.Before(r.reachOf(f)) {
		return nil
	}
	found := newLead(finding.Recreation, life.Created)
	found.forerunner = r.Histories.Forerunner(life)
	isLate := found.forerunner == nil && life.Previous != nil
	blamesTarget := f.Denial.Reason == fact.ReasonOutside && f.Denial.Layer == fact.ResourceLayer
	mayNeedGrant := blamesOwnPolicies(f) && isOfService(f, "kms") // a grant allows a call that no policy does
	mayBeNamed := blamesTarget || mayNeedGrant || f.Denial.Reason == "" && isOfService(f, "sts")
	if found.forerunner != nil && mayBeNamed || isLate && (blamesTarget || r.lacksWhatItHad(f)) {
		return []lead{found}
	}
	return nil
}

// lacksWhatItHad reports whether the holder, when its own policies were blamed, was without one that the last holder of
// its name had.
func (r *review) lacksWhatItHad(f *fact.Fact) bool {
	if !blamesOwnPolicies(f) || r.life.Previous.Ended == nil {
		return false
	}
	leftBehind := r.Histories.Holdings(r.life).LeftBehind(r.life.Previous)
	return slices.ContainsFunc(leftBehind, func(lost *history.Reduction) bool {
		l := &loss{Reduction: lost}
		return lost.Covers(f.Time) && (r.couldExplain(l, f) || r.proof(l, f) != "")
	})
}
