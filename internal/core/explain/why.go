// Package explain answers an investigator's questions from a history: what happened to a holder or a policy, and
// why a call was or was not allowed.
package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/access"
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
	// Known is set where the answer is unknown only for want of a text, and those that are known allow the call.
	Known *Outcome `json:"known,omitempty"`
	// NearestMiss would allow the call but for one thing.
	NearestMiss *access.Miss `json:"nearest_miss,omitempty"`
	// Change is the last change that is known to have altered the answer, and Before is the answer until then.
	Change *Event   `json:"change,omitempty"`
	Before *Outcome `json:"before,omitempty"`
	// PossibleChanges may have taken the call away since then, latest first. Each removed or overwrote a text that
	// is not known, and has not been undone.
	PossibleChanges []Event `json:"possible_changes,omitempty"`
	// Target names the trust or resource policy that was counted, if the history has one.
	Target string `json:"target,omitempty"`
	// Organization means that SCPs and RCPs were counted.
	Organization bool `json:"organization,omitempty"`
	// NotKnown lists what the history lacks that could alter the answer.
	NotKnown []string `json:"not_known,omitempty"`
	// Snapshot is the time of a later snapshot that stands in for what the history lacks.
	Snapshot time.Time `json:"snapshot,omitzero"`
}

// Outcome is a decision and the statement behind it.
type Outcome struct {
	Decision  access.Decision   `json:"decision"`
	Policy    string            `json:"policy,omitempty"`
	Statement *policy.Statement `json:"statement,omitempty"`
}

// Question is a call to ask about.
type Question struct {
	Account string
	Holder  fact.Holder
	// Request needs no principal.
	Request access.Request
	At      time.Time
	// Blames is the type of policy that a refusal of the call named, or "".
	Blames fact.Layer
}

// Why decides a call as things stood at a time: by the holder's identity policies and boundary, and by the trust or
// resource policy of what it asks for.
func Why(histories *history.Index, asked Question) (*Answer, error) {
	account, h, req, at := asked.Account, asked.Holder, asked.Request, asked.At
	seen := histories.Timeline(fact.HolderSubject(account, h)).At(at)
	lifetime := cmp.Or(seen, &history.Lifetime{Account: account, Holder: h})
	q := ask(histories, lifetime, req, at)
	if seen == nil && q.target == nil {
		return nil, fmt.Errorf("the history has nothing on %s in account %s up to %s", h, account, finding.Stamp(at))
	}
	if ended := lifetime.Ended; ended != nil && !ended.Time.After(at) {
		return nil, goneError(lifetime, histories.Successor(lifetime))
	}
	now := q.decide(at, nil).Blaming(asked.Blames)
	a := &Answer{
		Schema: finding.Schema, Account: account, Holder: lifetime.Holder,
		Action: q.request.Action, Resource: req.Resource, At: at, Outcome: q.word(now.Outcome), NotKnown: q.notKnown(now),
		Organization: q.countsOrganization(),
	}
	if q.target != nil {
		a.Target = q.targetsPolicy()
	}
	if laterSnapshot := lifetime.LaterSnapshot(at); laterSnapshot != nil {
		a.Snapshot = laterSnapshot.Time
	}
	a.Change, a.Before = q.lastChange(now.ByKnown.Decision, at)
	if now.ByKnown.Decision == access.Allowed && now.Decision == access.Unknown {
		a.Known = new(q.word(now.ByKnown))
	}
	if now.Decision == access.Allowed {
		return a, nil
	}
	if earlier := cmp.Or(lifetime.Previous, histories.Predecessor(lifetime)); earlier != nil && a.Change == nil {
		a.Change, a.Before = q.replacement(ask(histories, earlier, req, at))
	}
	if now.Decision != access.Denied {
		a.PossibleChanges = q.possibleChanges(a.Change, at)
	}
	if now.ByKnown.Decision == access.NotAllowed {
		a.NearestMiss = q.nearestMiss(at)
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

// lastChange finds the latest step up to a time by which the known texts came to give some decision.
func (q question) lastChange(decision access.Decision, at time.Time) (*Event, *Outcome) {
	for _, s := range slices.Backward(q.steps()) {
		if s.Time().After(at) || s.Action == history.Rejected || s.Action == history.Seen {
			continue
		}
		before, after := q.decide(s.Time(), s), q.decide(s.Time(), nil)
		if after.ByKnown.Decision == decision && before.ByKnown.Decision != decision {
			change := eventOf(s.Fact.WithProject(q.source))
			if s.Fact.Op == fact.OpCreate && s.Action == history.Removed {
				change.Note = q.targetsPolicy() + " still means the earlier one of this name, until it is written again"
			}
			if s.Grant().Type().DecidesCalls() && before.ByKnown.Decision == access.Allowed {
				return &change, new(q.word(before.ByKnown)) // and what else is not known is listed
			}
			return &change, new(q.word(before.Outcome))
		}
	}
	return nil, nil
}

// replacement names the holder's creation as the change, if the holder that it replaced could make the call. A
// holder is stripped before it is deleted, so the earlier one is asked as it stood before its last removals.
func (q question) replacement(earlier question) (*Event, *Outcome) {
	for _, s := range slices.Backward(earlier.caller.Steps()) {
		if s.Action == history.Removed || s.Action == history.Rejected {
			continue
		}
		before := earlier.decide(s.Time(), nil).ByKnown
		if before.Decision != access.Allowed {
			break
		}
		change := eventOf(q.caller.Lifetime.Facts[0])
		change.Note = tookThePlaceOf(earlier.caller.Lifetime, q.caller.Lifetime)
		return &change, new(q.word(before))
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
	for _, r := range slices.Backward(q.losses()) {
		if known != nil && r.Time().Before(known.Time) {
			break
		}
		mayMatter := r.Unread && r.Covers(at) && !q.isAllowedBy(r)
		if mayMatter && !listed[r.Step.Fact.ID] {
			listed[r.Step.Fact.ID] = true
			events = append(events, eventOf(r.Step.Fact.WithProject(q.source)))
		}
	}
	return events
}

// isAllowedBy reports whether the text that a loss wrote, if any, allows the call. To write such a text did not
// take the call away, whatever it overwrote.
func (q question) isAllowedBy(r *history.Loss) bool {
	if r.Grant.Type().Effect == fact.Admits {
		answer := access.DecideBy(r.Step.Now.Document, fact.ResourceLayer, q.request)
		return answer.On(fact.ResourceLayer).ByName().Decision == access.Allowed
	}
	answer := access.DecideBy(r.Step.Now.Document, fact.IdentityLayer, q.request)
	return answer.By(fact.IdentityLayer).Decision == access.Allowed
}
