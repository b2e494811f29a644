package explain

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// WhyInCluster decides a service account's call by the roles and bindings that a cluster's log shows at a time.
//
// No log shows them all. So a call that none of them allows is "not allowed" only if the log shows the right being
// taken away, or the call being refused since the last change. Otherwise the answer is unknown.
func WhyInCluster(
	histories *history.Index, account string, cluster fact.Cluster, h fact.Holder, call fact.Call, at time.Time,
) *Answer {
	refusal := &fact.Fact{Op: fact.OpDeny, Account: account, Cluster: cluster, Holder: h, Call: &call}
	bindings := histories.Bindings(fact.RBACSubject(account, cluster), h)
	decide := func(t time.Time, undo *history.Step) access.Answer { return bindings.Decide(refusal, t, undo) }
	now := decide(at, nil)
	a := &Answer{
		Schema: finding.Schema, Account: account, Holder: h, Action: call.Verb + " " + call.Kind(), Resource: call.Name,
		Cluster: cluster.Name, Namespace: call.Namespace, At: at,
		Outcome:  Outcome{Decision: now.Decision, Policy: now.Policy},
		Snapshot: histories.Snapshot(fact.RBACSubject(account, cluster)),
	}
	var lastStep time.Time
	for _, s := range bindings.Steps() {
		if s.Time().After(at) {
			break
		}
		if s.Action == history.Seen {
			continue
		}
		lastStep = s.Time()
		before, after := decide(s.Time(), s), decide(s.Time(), nil)
		if after.Decision == now.Decision && before.Decision != now.Decision {
			a.Change, a.Before = new(eventOf(s.Fact)), &Outcome{Decision: before.Decision, Policy: before.Policy}
		}
	}
	if now.Decision == access.Allowed {
		return a
	}
	a.NotKnown = []string{"the roles and bindings that were last written before the log begins"}
	if !a.Snapshot.IsZero() {
		a.NotKnown = []string{"any role or binding that is in neither the snapshot nor the log"}
	}
	a.PossibleChanges = unreadChanges(bindings.LossesFor([]*fact.Fact{refusal}), a.Change, at)
	wasRefused := slices.ContainsFunc(histories.Source.Denials(refusal.Subject()), func(f *fact.Fact) bool {
		return f.Refused() == refusal.Refused() && !f.Time.Before(lastStep) && !f.Time.After(at)
	})
	if a.Change == nil && !wasRefused {
		a.Decision = access.Unknown
	}
	return a
}

// unreadChanges lists, latest first, the losses of unknown content that stand at a time and follow the known
// change, which may be nil.
func unreadChanges(losses []*history.Loss, known *Event, at time.Time) []Event {
	var events []Event
	for _, r := range slices.Backward(losses) {
		isLater := known == nil || r.Time().After(known.Time)
		if event := eventOf(r.Step.Fact); r.Unread && r.Covers(at) && isLater && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	return events
}
