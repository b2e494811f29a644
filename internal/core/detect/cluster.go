package detect

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// reviewCluster judges each principal's access to one cluster.
func (j *judgement) reviewCluster(refusals []*fact.Fact) {
	byPrincipal := map[string][]*fact.Fact{}
	for _, f := range refusals {
		arn := strings.ToLower(f.HolderARN)
		byPrincipal[arn] = append(byPrincipal[arn], f)
	}
	var deletions []*fact.Fact
	for _, f := range j.Histories.Source.History(j.subject) {
		if f.Op == fact.OpDeleteCluster {
			deletions = append(deletions, f)
		}
	}
	lockouts := map[string]*review{}
	for _, access := range j.Histories.Accesses(j.subject, refusals) {
		arn := strings.ToLower(access.ARN)
		if len(byPrincipal[arn]) > 0 || len(access.Lockouts) > 0 {
			lockouts[arn] = j.reviewAccess(access, byPrincipal[arn], deletions)
		}
	}
	j.reviewEntries(lockouts)
}

// reviewAccess judges one principal's lockouts.
func (j *judgement) reviewAccess(access *history.Access, refusals, clusterDeletions []*fact.Fact) *review {
	r := j.newReview(inCluster, access.Holder)
	r.access = access
	var expected []*fact.Fact
	for _, f := range refusals {
		if access.Works(f.Time) {
			r.unexplained = append(r.unexplained, f)
		} else {
			expected = append(expected, f)
		}
	}
	lockouts := r.lockouts(expected)
	refused := map[*history.Lockout][]*fact.Fact{}
	for _, f := range expected {
		if i := slices.IndexFunc(lockouts, func(l *history.Lockout) bool { return l.Covers(f.Time) }); i >= 0 {
			refused[lockouts[i]] = append(refused[lockouts[i]], f)
		}
	}
	for _, lockout := range lockouts {
		r.losses = append(r.losses, r.lossOfLockout(lockout, refused[lockout], clusterDeletions))
	}
	r.judgeChanges()
	for _, l := range r.losses {
		r.denials[l] = refused[l.lockout]
	}
	r.judgeImpact()
	r.listByName()
	return r
}

// lossOfLockout is lossOf for a cluster, where a teardown is no excuse: a refusal shows that the role was still in use.
// A cluster knows a role only by its name, so a refusal after its deletion shows that it is back, and still locked out.
func (r *review) lossOfLockout(lockout *history.Lockout, refusals, clusterDeletions []*fact.Fact) *loss {
	l := &loss{Loss: &lockout.Loss, life: r.access.Role.At(lockout.Time()), lockout: lockout}
	l.intended = lockout.Form == history.Dropped && !lockout.IsNode() && r.endsTemporaryAccess(l.Loss)
	l.beforeDeletion = len(fact.Between(clusterDeletions, l.Time(), l.Time().Add(r.windows.Survive.D()))) > 0
	if l.life == nil || l.life.Ended == nil {
		return l
	}
	l.beforeDeletion = l.beforeDeletion || !l.life.Survives(l.Time(), r.windows.Survive.D())
	if n := len(refusals); n == 0 || !refusals[n-1].Time.After(l.life.Ended.Time) {
		l.holderEnd = l.life.Ended
	}
	return l
}

// lockouts lists those that the history shows, and then those that only refusals show.
func (r *review) lockouts(refusals []*fact.Fact) []*history.Lockout {
	all := slices.Clip(r.access.Lockouts)
	for i, f := range refusals {
		if slices.ContainsFunc(all, func(known *history.Lockout) bool { return known.Covers(f.Time) }) {
			continue
		}
		if write := r.doubtfulWrite(f, refusals[:i]); write != nil {
			all = append(all, r.access.Suspect(write, f.Time))
		}
	}
	return all
}

// doubtfulWrite finds the failed create, or the write over an unknown aws-auth, that a new refusal closely follows.
func (r *review) doubtfulWrite(refusal *fact.Fact, earlier []*fact.Fact) *fact.Fact {
	for _, write := range slices.Backward(r.access.Doubts) {
		age := refusal.Time.Sub(write.Time.Truncate(time.Second)) // the authenticator logs whole seconds
		if age < 0 || age > r.windows.DenialOnset.D() {
			continue
		}
		refusedAlready := len(fact.Between(earlier, write.Time.Add(-r.windows.Flap.D()), write.Time)) > 0
		if write.Op != fact.OpAuthWrite || !refusedAlready {
			return write
		}
	}
	return nil
}

// isBrief reports whether access was back before the change had settled.
func (r *review) isBrief(l *loss) bool {
	return l.isBackWithin(r.windows.Settle.D())
}
