package explain

import (
	"cmp"
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// question is one request, with the histories of the links on its path.
type question struct {
	histories *history.Index
	request   access.Request
	// caller is nil for an AWS service or a token, and for a denial whose caller is not in the history.
	caller *history.Holdings
	// target is the role that the call assumes, or the resource that it uses. It is nil if the history has nothing on it.
	target *history.Holdings
	// organizations has what governs the caller's account and the resource's, at the time that is asked about.
	organizations map[string]access.Organization
}

func ask(histories *history.Index, caller *history.Lifetime, req access.Request, at time.Time) question {
	partition := cmp.Or(fact.PartitionOfARNs(caller.ARN, req.Resource), "aws")
	arn := fact.ARN{Partition: partition, Service: "iam", Account: caller.Account, Resource: string(caller.Holder)}
	req.Principal, req.Action = fact.Requester{ARN: arn.String()}, policy.ActionOf(req.Action)
	req.Owner = cmp.Or(req.Owner, ownerInDenials(histories.Source, caller, req))
	q := question{histories: histories, request: req, caller: histories.Holdings(caller)}
	if target, isTarget := req.Target(); isTarget {
		target.Account = cmp.Or(target.Account, caller.Account)
		if life := histories.Target(target, at); life != nil {
			q.target = histories.Holdings(life)
		}
	}
	q.organizations = q.organizationsAt(at)
	return q
}

func (q question) organizationsAt(t time.Time) map[string]access.Organization {
	organizations := map[string]access.Organization{}
	for _, account := range slices.Compact([]string{q.caller.Lifetime.Account, q.request.ResourceAccount()}) {
		organizations[account] = q.histories.Organization(account, t)
	}
	return organizations
}

// ownerInDenials is the account of a bucket that is not the caller's, as one of its denials gave it, or "".
func ownerInDenials(source fact.Source, caller *history.Lifetime, req access.Request) string {
	wanted, _ := fact.ResourceOfARN(req.Resource)
	for _, f := range source.Denials(fact.HolderSubject(caller.Account, caller.Holder)) {
		if f.Denial == nil || f.Denial.Owner == "" {
			continue
		}
		if denied, _ := fact.ResourceOfARN(f.Denial.Resource); denied.Holder == wanted.Holder {
			return f.Denial.Owner
		}
	}
	return ""
}

// links are those on the path at a time, as if the step undo, which may be nil, had not happened.
func (q question) links(t time.Time, undo *history.Step) access.Links {
	links := access.Links{Organizations: q.organizations}
	if q.caller != nil {
		links.Caller = q.caller.Identity(t, undo)
	}
	if q.target != nil {
		links.Target = q.target.Resource(t, undo)
	}
	return links
}

func (q question) decide(t time.Time, undo *history.Step) access.Answer {
	return access.Decide(q.links(t, undo), q.request)
}

// scope lists the resources on which the caller's own policies allow the action. It is nil if the call names one.
func (q question) scope(t time.Time, undo *history.Step) []string {
	if q.request.Resource != "" {
		return nil
	}
	return access.Scope(q.links(t, undo), q.request)
}

// lastStep finds the latest change up to a time that passes a test, or nil.
func (q question) lastStep(at time.Time, test func(*history.Step) bool) *history.Step {
	for _, s := range slices.Backward(q.steps()) {
		if isChange(s) && !s.Time().After(at) && test(s) {
			return s
		}
	}
	return nil
}

// changesAfter reports whether a link on the path was changed after a time. A command that was made for that time would
// write over the change.
func (q question) changesAfter(t time.Time) bool {
	return slices.ContainsFunc(q.steps(), func(s *history.Step) bool { return isChange(s) && s.Time().After(t) })
}

func isChange(s *history.Step) bool { return s.Action != history.Rejected && s.Action != history.Seen }

// steps lists, in order, whatever could alter the answer.
func (q question) steps() []*history.Step {
	var steps []*history.Step
	if q.caller != nil {
		steps = slices.Clone(q.caller.Steps())
	}
	if q.target != nil {
		for _, e := range q.target.Lifetime.Edges {
			if e.Grant.Type().Effect == fact.Admits {
				steps = append(steps, e.Steps...)
			}
		}
		for _, r := range q.target.Orphaned() {
			steps = append(steps, r.Step)
		}
	}
	slices.SortStableFunc(steps, func(a, b *history.Step) int { return a.Time().Compare(b.Time()) })
	return steps
}

// losses lists, in order, whatever may have been taken from a link on the path.
func (q question) losses() []*history.Loss {
	isOffPath := func(r *history.Loss) bool { return !r.Grant.Type().DecidesCalls() }
	all := slices.DeleteFunc(q.caller.Losses(), isOffPath)
	if q.target != nil {
		for _, r := range q.target.Own() {
			if r.Grant.Type().Effect == fact.Admits {
				all = append(all, r)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *history.Loss) int { return a.Time().Compare(b.Time()) })
	return all
}

// targetsPolicy is how a sentence names the policy of what the call asks for.
func (q question) targetsPolicy() string {
	target, isTarget := q.request.Target()
	switch {
	case !isTarget:
		return "the policy of " + cmp.Or(q.request.Resource, "the resource")
	case target.Holder.Kind() == fact.Role:
		return "the trust policy of " + string(target.Holder)
	default:
		return "the policy of " + string(target.Holder)
	}
}

// word names the target's policy in an outcome that it decided.
func (q question) word(o access.Outcome) Outcome {
	isKeyGrant := fact.Grant(o.Policy).Type() == fact.KeyGrant
	isUnread := o.Decision == access.Unknown && o.Statement == nil
	if o.Layer == fact.ResourceLayer && !isKeyGrant && !isUnread {
		o.Policy = q.targetsPolicy()
	}
	return Outcome{o.Decision, o.Policy, o.Statement}
}

// notKnown lists what the history lacks that could alter an answer.
func (q question) notKnown(a access.Answer) []string {
	if fact.Grant(a.Policy).Type() == fact.KeyGrant {
		return []string{"which operations the grant is for"}
	}
	var gaps []string
	identity, target := a.On(fact.IdentityLayer), a.On(fact.ResourceLayer)
	for _, name := range slices.Concat(identity.Unread, a.On(fact.BoundaryLayer).Unread, unreadControls(a)) {
		gaps = append(gaps, "the text of "+name)
	}
	if !identity.Complete {
		gaps = append(gaps, "what else the holder had before the history begins")
	}
	if !target.IsRead() && (q.target != nil || q.request.NeedsTargetsPolicy()) {
		gaps = append(gaps, "the whole of "+q.targetsPolicy())
	}
	return gaps
}

// unreadControls names the SCPs and RCPs on a path whose text is not known.
func unreadControls(a access.Answer) []string {
	var names []string
	for _, say := range a.Path {
		if say.Layer.IsOrganizations() {
			names = append(names, say.Unread...)
		}
	}
	return names
}

// countsOrganization reports whether a snapshot gave the SCPs and RCPs of every account on the path.
func (q question) countsOrganization() bool {
	for _, organization := range q.organizations {
		if !organization.Complete {
			return false
		}
	}
	return true
}
