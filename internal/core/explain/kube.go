package explain

import (
	"slices"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// WhyInCluster decides a call by the roles and bindings that a cluster's log shows. The question is the refusal that
// the log would have of it, and calls are those of the caller's own that the log has.
//
// No log shows every role and binding. So a call that none of them allows is "not allowed" only if an error said so, or
// the log shows the right being taken away or the call being refused since the last change. Otherwise it is unknown.
func WhyInCluster(histories *history.Index, asked *fact.Fact, calls []*fact.Fact, isError bool) *Answer {
	rbac, call, at := fact.RBACSubject(asked.Account, asked.Cluster), asked.Call, asked.Time
	bindings := histories.Bindings(rbac, asked.Holder, append(slices.Clip(calls), asked)...)
	now := bindings.Decide(asked, at, nil)
	a := &Answer{
		Schema: finding.Schema, Account: asked.Account, Holder: asked.Holder,
		Action: call.Verb + " " + call.Kind(), Resource: call.Name,
		Cluster: asked.Cluster.Name, Namespace: call.Namespace, At: at,
		Outcome: Outcome{Decision: now.Decision, Policy: now.Policy}, Snapshot: histories.Snapshot(rbac),
	}
	change, lastStep := lastChangeInCluster(bindings, asked, now.Decision)
	if change != nil {
		before := bindings.Decide(asked, change.Time(), change)
		a.Change, a.Before = new(eventOf(change.Fact)), &Outcome{Decision: before.Decision, Policy: before.Policy}
	}
	wasRefused := slices.ContainsFunc(fact.Between(calls, lastStep, at), func(f *fact.Fact) bool {
		return f.IsDenial() && f.Refused() == asked.Refused()
	})
	if now.Decision == access.Allowed {
		if isError && change == nil { // the log lacks whatever took it away
			a.Outcome = Outcome{Decision: access.NotAllowed}
			a.NotKnown = []string{"why " + now.Policy + " did not allow it, so this answer is the error's"}
		}
		return a
	}
	a.NotKnown = gapsInCluster(asked, a.Snapshot)
	losses := bindings.LossesFor([]*fact.Fact{asked})
	if change == nil {
		a.PossibleChanges = unreadChanges(losses, at)
	}
	if change == nil && !wasRefused && !isError {
		a.Decision = access.Unknown
	}

	if i := slices.IndexFunc(losses, func(l *history.Loss) bool { return l.Step == change }); i >= 0 {
		a.Fix = advice.RemedyInCluster(asked.Holder, nil, bindings.Mend(losses[i:i+1], []*fact.Fact{asked}))
	} else {
		miss := bindings.NearestMiss(asked, at)
		a.NearestMiss = miss.Described()
		a.Fix = advice.RemedyInCluster(asked.Holder, a.NearestMiss, bindings.MendOfMiss(miss, nil, []*fact.Fact{asked}))
	}
	a.Command = advice.Commands(a.Fix)
	return a
}

// lastChangeInCluster finds the latest write by which a call came to have some decision, or nil. It also gives the time
// of the latest write that could have altered that.
func lastChangeInCluster(
	bindings *history.Bindings, asked *fact.Fact, decision access.Decision,
) (change *history.Step, lastStep time.Time) {
	for _, s := range bindings.Steps() {
		if s.Time().After(asked.Time) || s.Action == history.Seen {
			continue
		}
		lastStep = s.Time()
		before, after := bindings.Decide(asked, s.Time(), s), bindings.Decide(asked, s.Time(), nil)
		if after.Decision == decision && before.Decision != decision {
			change = s
		}
	}
	return change, lastStep
}

func gapsInCluster(asked *fact.Fact, snapshot time.Time) []string {
	gaps := []string{"the roles and bindings that were last written before the log begins"}
	if !snapshot.IsZero() {
		gaps = []string{"any role or binding that is in neither the snapshot nor the log"}
	}
	if asked.Client != nil && len(asked.Client.Groups) == 0 {
		gaps = append(gaps, "its groups, which `kubectl auth whoami` shows and --as-group takes")
	}
	if asked.HolderARN != "" {
		gaps = append(gaps, "what an EKS access policy allows it")
	}
	return gaps
}

// unreadChanges lists, latest first, the losses of unknown content that stand at a time.
func unreadChanges(losses []*history.Loss, at time.Time) []Event {
	var events []Event
	for _, r := range slices.Backward(losses) {
		if event := eventOf(r.Step.Fact); r.Unread && r.Covers(at) && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	return events
}
