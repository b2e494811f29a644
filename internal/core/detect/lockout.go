package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

func init() {
	rules[finding.ClusterLockout] = rule{
		domains:   []domain{inCluster},
		onDenials: (*review).contradictions,
		onImpact:  eachLoss((*review).clusterLockout),
	}
}

// clusterLockout claims a loss of access to a cluster that was followed by refusals, or that is sure to be.
func (r *review) clusterLockout(l *loss) *claim {
	if len(r.denials[l]) == 0 && !r.isHarmful(l) {
		return nil
	}
	confidence := finding.Confirmed
	if l.lockout.Form == history.Unmapped {
		confidence = finding.Possible
	}
	return r.claim(l, finding.ClusterLockout, confidence)
}

// isHarmful reports whether a lockout deserves a finding even though nobody has been refused yet.
func (r *review) isHarmful(l *loss) bool {
	lasting := !r.isBrief(l) && !l.beforeDeletion
	switch lockout := l.lockout; lockout.Form {
	case history.Broken, history.Pathed:
		return true
	case history.Ignored:
		return lockout.HadAccess && lasting
	case history.Recreated:
		return lasting
	default:
		notItsOwn := lockout.IsNode() || lockout.AddedByAnother()
		return notItsOwn && lasting && !l.Actor().IsEKS()
	}
}

func (r *review) describeLockout(l *loss) *finding.Lockout {
	lockout := l.lockout
	described := &finding.Lockout{
		Form:        finding.LockoutForm(lockout.Form),
		Entrant:     *r.entrant(l),
		AuthUnknown: lockout.AuthUnknown,
	}
	switch {
	case lockout.Form == history.Broken:
		described.Fault = l.Step.Fact.Auth.Broken
	case lockout.Form == history.Ignored:
		described.Ignored = &lockout.Ignored
	case lockout.Form == history.Dropped && l.Step.Granter != nil:
		described.Granter = &l.Step.Granter.Actor
	}
	return described
}

// entrant describes the access that a principal had before a lockout.
func (r *review) entrant(l *loss) *finding.Entrant {
	lockout := l.lockout
	e := &finding.Entrant{
		Cluster:  lockout.Cluster,
		Mode:     lockout.Mode,
		ARN:      r.access.ARN,
		Mapping:  lockout.Mapping,
		Entry:    lockout.Entry,
		HasEntry: lockout.HasEntry,
		Stale:    lockout.Form == history.Recreated,
	}
	// A role's mapping has no path when it is right, so there the lack of one shows nothing.
	mappingShowsPath := r.holder.Kind() == fact.User || strings.Count(lockout.Mapping.ARN, "/") > 1
	switch {
	case l.life != nil && l.life.ARN != "":
		e.FullARN = l.life.ARN
	case lockout.EntryARN != "":
		e.FullARN = lockout.EntryARN
	case mappingShowsPath:
		e.FullARN = lockout.Mapping.ARN
	}
	for _, arn := range lockout.Policies {
		scope := lockout.Scopes[arn]
		e.Policies = append(e.Policies, finding.AccessPolicy{ARN: arn, Scope: scope.Type, Namespaces: scope.Namespaces})
	}
	return e
}

// contradictions reports refusals of a principal that has access by the history. The refusal is what happened, so the
// history lacks a change or misreads one. No log shows a successful login, so the verdict ends after a quiet time.
func (r *review) contradictions() []finding.Verdict {
	var verdicts []finding.Verdict
	refusals := slices.DeleteFunc(r.unexplained, func(f *fact.Fact) bool { return r.accessChangedNear(f.Time) })
	quiet := r.windows.SilentQuiet.D()
	for _, burst := range history.Split(refusals, func(a, b *fact.Fact) bool { return b.Time.Sub(a.Time) > quiet }) {
		first, last := burst[0], burst[len(burst)-1]
		change := r.lastChangeOfAccess(first.Time)
		if change == nil {
			continue
		}
		event := finding.EventOf(change)
		v := r.verdictOnDenials(finding.ClusterLockout, finding.Likely, grounds{}, burst)
		v.Incident = r.incidentOf(finding.ClusterLockout, change, nil)
		v.Actor = change.Actor
		v.End = last.Time.Add(quiet)
		v.Basis.Earlier = &event
		v.Basis.Lockout = &finding.Lockout{
			Form:    finding.Contradicted,
			Entrant: finding.Entrant{Cluster: first.Cluster, ARN: r.access.ARN},
		}
		v.Cite(change)
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// accessChangedNear reports whether a refusal may only have raced a change: the authenticator takes a while to see new
// access, and logs whole seconds.
func (r *review) accessChangedNear(t time.Time) bool {
	from, to := t.Add(-r.windows.Settle.D()), t.Add(time.Second)
	if !r.access.Works(from) || !r.access.Works(to) {
		return true
	}
	return slices.ContainsFunc(r.access.Lockouts, func(lockout *history.Lockout) bool {
		return !lockout.Time().Before(from) && !lockout.Time().After(to)
	})
}

// lastChangeOfAccess finds the latest write to aws-auth, or call on the principal's entry, up to a time.
func (r *review) lastChangeOfAccess(t time.Time) *fact.Fact {
	for _, f := range slices.Backward(fact.Between(r.Histories.Source.History(r.subject), time.Time{}, t)) {
		if f.Op == fact.OpAuthWrite || strings.EqualFold(fact.PlainARN(f.HolderARN), r.access.ARN) {
			return f
		}
	}
	return nil
}
