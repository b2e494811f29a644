// Package explain answers an investigator's questions from a history: what happened to a holder or a policy, and
// why a call was or was not allowed.
package explain

import (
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

// Why decides a request by the holder's identity policies and boundary as they stood at a time.
func Why(histories *history.Index, account string, h fact.Holder, req policy.Request, at time.Time) (*Answer, error) {
	timeline := histories.Timeline(fact.HolderSubject(account, h))
	lifetime := timeline.At(at)
	if lifetime == nil {
		return nil, fmt.Errorf("the history has nothing on %s in account %s up to %s", h, account, finding.Stamp(at))
	}
	if ended := lifetime.Ended; ended != nil && !ended.Time.After(at) {
		return nil, fmt.Errorf("%s was gone by %s: ask about an earlier time with --at", h, finding.Stamp(ended.Time))
	}
	req.Action = policy.ActionOf(req.Action)
	q := question{histories.Source, histories.Holdings(lifetime), req}
	now := q.decide(at, nil)
	a := &Answer{
		Schema: finding.Schema, Account: account, Holder: lifetime.Holder, Action: req.Action, Resource: req.Resource,
		At: at, Outcome: q.outcome(now, at), NotKnown: q.notKnown(now, at),
	}
	if witness := lifetime.Witness(at); witness != nil {
		a.Snapshot = witness.Time
	}
	a.Change, a.Before = q.lastChange(now.Decision, at)
	if now.Decision == policy.Allowed {
		return a, nil
	}
	if i := slices.Index(timeline, lifetime); a.Change == nil && i > 0 {
		a.Change, a.Before = q.replacement(histories.Holdings(timeline[i-1]))
	}
	if now.Decision != policy.ExplicitDeny {
		a.PossibleChanges = q.possibleChanges(a.Change, at)
	}
	return a, nil
}

// question is one request by one holder.
type question struct {
	source   fact.Source
	holdings *history.Holdings
	request  policy.Request
}

// decide answers by the texts that are known, as if the step undo, which may be nil, had not happened.
func (q question) decide(t time.Time, undo *history.Step) policy.Answer {
	return q.holdings.Rights(t, undo).Evaluate(q.request)
}

func (q question) notKnown(decided policy.Answer, t time.Time) []string {
	var gaps []string
	for _, name := range decided.Unread {
		gaps = append(gaps, "the text of "+name)
	}
	if life := q.holdings.Lifetime; !life.Complete(t) && life.Witness(t) == nil {
		gaps = append(gaps, "what else the holder had before the history begins")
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
	for _, s := range slices.Backward(q.holdings.Steps()) {
		if s.Time().After(at) || s.Action == history.Rejected || s.Action == history.Seen {
			continue
		}
		before, after := q.decide(s.Time(), s), q.decide(s.Time(), nil)
		if after.Decision == decision && before.Decision != decision {
			return new(eventOf(s.Fact.WithProject(q.source))), new(q.outcome(before, s.Time()))
		}
	}
	return nil, nil
}

// replacement names the holder's creation as the change, if the earlier holder of that name could make the call. A
// holder is stripped before it is deleted, so the earlier one is asked as it stood before its last removals.
func (q question) replacement(earlier *history.Holdings) (*Event, *Outcome) {
	for _, s := range slices.Backward(earlier.Steps()) {
		if s.Action == history.Removed || s.Action == history.Rejected {
			continue
		}
		before := earlier.Rights(s.Time(), nil).Evaluate(q.request)
		if before.Decision != policy.Allowed {
			break
		}
		change := eventOf(q.holdings.Lifetime.Facts[0])
		change.Note = "it took the place of an earlier one of this name"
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
	for _, r := range slices.Backward(q.holdings.Reductions()) {
		if known != nil && r.Time().Before(known.Time) {
			break
		}
		mayMatter := r.Blind && r.Grant.Type().DecidesCalls() && r.Covers(at) && !q.isAllowedBy(r.Step.Now.Document)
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
