// Package explain answers an investigator's questions from a history: what happened to a holder or a policy, and
// why a call was or was not allowed.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Answer says whether a holder could make a call at a time. Its JSON is a public contract.
type Answer struct {
	Schema   int         `json:"schema"`
	Account  string      `json:"account"`
	Holder   fact.Holder `json:"holder"`
	Action   string      `json:"action"`
	Resource string      `json:"resource,omitempty"`
	// Cluster and Namespace are set for a Kubernetes call. The namespace is empty at the cluster's scope.
	Cluster   string    `json:"cluster,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	At        time.Time `json:"at"`
	Outcome
	// Change is the last change that is known to have altered the answer, and Before is the answer until then.
	Change *Event   `json:"change,omitempty"`
	Before *Outcome `json:"before,omitempty"`
	// PossibleChanges may have taken the call away since then, latest first. Each removed or overwrote a text that
	// is not known, and has not been undone.
	PossibleChanges []Event `json:"possible_changes,omitempty"`
	// Target names the trust or resource policy that was counted, if the history has one.
	Target string `json:"target,omitempty"`
	// NotKnown lists what the history lacks that could alter the answer.
	NotKnown []string `json:"not_known,omitempty"`
	// Snapshot is the time of a later snapshot that stands in for what the history lacks.
	Snapshot time.Time `json:"snapshot,omitzero"`
}

// Outcome is a decision and the statement behind it.
type Outcome struct {
	Decision  policy.Decision   `json:"decision"`
	Policy    string            `json:"policy,omitempty"`
	Statement *policy.Statement `json:"statement,omitempty"`
}

// Why decides a request as things stood at a time: by the holder's identity policies and boundary, and by the trust or
// resource policy of what it asks for, where the history has that.
func Why(histories *history.Index, account string, h fact.Holder, req policy.Request, at time.Time) (*Answer, error) {
	req.Action = policy.ActionOf(req.Action)
	subject := fact.HolderSubject(account, h)
	seen := histories.Timeline(subject).At(at)
	lifetime := cmp.Or(seen, &history.Lifetime{Account: account, Holder: h})
	q := ask(histories, lifetime, req, at)
	if seen == nil && q.target == nil {
		return nil, fmt.Errorf("the history has nothing on %s in account %s up to %s", h, account, finding.Stamp(at))
	}
	if ended := lifetime.Ended; ended != nil && !ended.Time.After(at) {
		return nil, goneError(lifetime, histories.Successor(lifetime))
	}
	now := q.decide(at, nil)
	a := &Answer{
		Schema: finding.Schema, Account: account, Holder: lifetime.Holder, Action: req.Action, Resource: req.Resource,
		At: at, Outcome: q.outcome(now, at), NotKnown: q.notKnown(now, at),
	}
	if q.target != nil {
		a.Target = q.target.name()
	}
	if witness := lifetime.Witness(at); witness != nil {
		a.Snapshot = witness.Time
	}
	a.Change, a.Before = q.lastChange(now.Decision, at)
	if now.Decision == policy.Allowed {
		return a, nil
	}
	if earlier := cmp.Or(lifetime.Previous, histories.Forerunner(lifetime)); earlier != nil && a.Change == nil {
		a.Change, a.Before = q.replacement(ask(histories, earlier, req, at))
	}
	if now.Decision != policy.ExplicitDeny {
		a.PossibleChanges = q.possibleChanges(a.Change, at)
	}
	return a, nil
}

func goneError(gone, successor *history.Lifetime) error {
	advice := "ask about an earlier time with --at"
	if successor != nil && successor.Holder.Key() != gone.Holder.Key() {
		advice = fmt.Sprintf("ask about %s, which took its place, or about an earlier time with --at", successor.Holder)
	}
	return fmt.Errorf("%s was gone by %s: %s", gone.Holder, finding.Stamp(gone.Ended.Time), advice)
}

// question is one request by one holder.
type question struct {
	source   fact.Source
	holdings *history.Holdings
	request  policy.Request
	target   *target // nil if the history has none
}

func ask(histories *history.Index, caller *history.Lifetime, req policy.Request, at time.Time) question {
	return question{histories.Source, histories.Holdings(caller), req, targetOf(histories, caller, req, at)}
}

// decide answers by the texts that are known, as if the step undo, which may be nil, had not happened.
func (q question) decide(t time.Time, undo *history.Step) policy.Answer {
	return q.target.combine(q.own(t, undo), q.holdings.Lifetime.Account, t, undo)
}

// own answers by what the holder itself has: its policies or, failing those, a grant on the key that it asks for.
func (q question) own(t time.Time, undo *history.Step) policy.Answer {
	answer := q.holdings.Rights(t, undo).Evaluate(q.request)
	key, _ := fact.ResourceOfARN(q.request.Resource)
	if key.Holder.Kind() != fact.Key || answer.Decision == policy.ExplicitDeny {
		return answer
	}
	for _, e := range q.holdings.Lifetime.Edges {
		state, _ := e.At(t, undo)
		if state == finding.Present && e.Grant.Type() == fact.KeyGrant && e.Grant.Name() == key.Holder.Name() {
			return policy.Answer{Decision: policy.Allowed, Policy: string(e.Grant)}
		}
	}
	return answer
}

func (q question) notKnown(decided policy.Answer, t time.Time) []string {
	var gaps []string
	for _, name := range decided.Unread {
		gaps = append(gaps, "the text of "+name)
	}
	if life := q.holdings.Lifetime; !life.Complete(t) && life.Witness(t) == nil {
		gaps = append(gaps, "what else the holder had before the history begins")
	}
	if fact.Grant(decided.Policy).Type() == fact.KeyGrant {
		return []string{"which operations the grant is for"}
	}
	if q.target != nil && !q.target.isKnown(t, nil) {
		gaps = append(gaps, "the whole of "+q.target.name())
	}
	return gaps
}

// outcome takes account of what is not known: where nothing known allows the call, that may. It may deny the call
// too, but a statement that allows it is still worth showing as such.
func (q question) outcome(decided policy.Answer, t time.Time) Outcome {
	nothingAllows := decided.Decision == policy.NotAllowed && decided.Policy == ""
	if nothingAllows && len(q.notKnown(decided, t)) > 0 {
		return Outcome{Decision: policy.Undecided}
	}
	return Outcome{decided.Decision, decided.Policy, decided.Statement}
}

// lastChange finds the latest step up to a time that turned some other decision into the given one.
func (q question) lastChange(decision policy.Decision, at time.Time) (*Event, *Outcome) {
	steps := slices.Concat(q.holdings.Steps(), q.target.steps())
	slices.SortStableFunc(steps, func(a, b *history.Step) int { return a.Time().Compare(b.Time()) })
	for _, s := range slices.Backward(steps) {
		if s.Time().After(at) || s.Action == history.Rejected || s.Action == history.Seen {
			continue
		}
		before, after := q.decide(s.Time(), s), q.decide(s.Time(), nil)
		if after.Decision == decision && before.Decision != decision {
			change := eventOf(s.Fact.WithProject(q.source))
			if s.Fact.Op == fact.OpCreate && s.Action == history.Removed {
				change.Note = q.target.name() + " still means the earlier one of this name, until it is written again"
			}
			return &change, new(q.outcome(before, s.Time()))
		}
	}
	return nil, nil
}

// replacement names the holder's creation as the change, if the holder that it replaced could make the call. A
// holder is stripped before it is deleted, so the earlier one is asked as it stood before its last removals.
func (q question) replacement(earlier question) (*Event, *Outcome) {
	for _, s := range slices.Backward(earlier.holdings.Steps()) {
		if s.Action == history.Removed || s.Action == history.Rejected {
			continue
		}
		old := earlier.holdings.Lifetime
		before := earlier.own(s.Time(), nil)
		if old.Ended != nil {
			before = earlier.target.combine(before, old.Account, old.Ended.Time, nil)
		}
		if before.Decision != policy.Allowed {
			break
		}
		change := eventOf(q.holdings.Lifetime.Facts[0])
		change.Note = tookThePlaceOf(old, q.holdings.Lifetime)
		return &change, &Outcome{before.Decision, before.Policy, before.Statement}
	}
	return nil, nil
}

// possibleChanges lists, latest first, the losses of unknown text that still stand at a time. It goes back as far as
// the known change, which may be nil.
func (q question) possibleChanges(known *Event, at time.Time) []Event {
	var events []Event
	listed := map[string]bool{}
	if known != nil {
		listed[known.EventID] = true
	}
	reductions := slices.Concat(q.holdings.Reductions(), q.target.blindLosses())
	slices.SortStableFunc(reductions, func(a, b *history.Reduction) int { return a.Time().Compare(b.Time()) })
	for _, r := range slices.Backward(reductions) {
		if known != nil && r.Time().Before(known.Time) {
			break
		}
		isOfTarget := slices.Contains(q.target.steps(), r.Step)
		decides := isOfTarget || r.Grant.Type().DecidesCalls() && !q.isAllowedBy(r.Step.Now.Document)
		mayMatter := r.Blind && decides && r.Covers(at)
		if mayMatter && !listed[r.Step.Fact.ID] {
			listed[r.Step.Fact.ID] = true
			events = append(events, eventOf(r.Step.Fact.WithProject(q.source)))
		}
	}
	return events
}

// isAllowedBy reports whether a text, which may be nil, allows the call. Writing such a text did not take the call
// away, whatever it overwrote.
func (q question) isAllowedBy(text *policy.Document) bool {
	written := policy.Rights{Policies: []policy.Named{{Document: text}}}
	return written.Evaluate(q.request).Decision == policy.Allowed
}
