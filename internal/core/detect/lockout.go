package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// cluster judges each principal's access to one cluster.
func (j *judge) cluster() {
	for _, access := range j.Histories.Accesses(j.subject, j.denials) {
		refusals := slices.DeleteFunc(slices.Clone(j.denials), func(f *fact.Fact) bool {
			return !strings.EqualFold(f.HolderARN, access.ARN) || access.Works(f.Time)
		})
		j.access(access, refusals)
	}
}

func (j *judge) access(access *history.Access, refusals []*fact.Fact) {
	lockouts := slices.Clone(access.Lockouts)
	for i, f := range refusals {
		if slices.ContainsFunc(lockouts, func(out *history.Lockout) bool { return out.Covers(f.Time) }) {
			continue
		}
		if doubt := j.doubt(access, f, refusals[:i]); doubt != nil {
			lockouts = append(lockouts, access.Suspect(doubt, f.Time))
		}
	}
	var losses, drops []*loss
	for _, out := range lockouts {
		l := j.newLoss(&out.Reduction, access.Holder, access.Role.At(out.Time()))
		l.doomed = l.doomed || j.clusterGoes(l)
		var rest []*fact.Fact
		for _, f := range refusals {
			if out.Covers(f.Time) {
				l.denials = append(l.denials, f)
			} else {
				rest = append(rest, f)
			}
		}
		// Unlike in IAM, a refusal shows that a role was still in use while it was torn down.
		refusals, l.quiet = rest, j.isLoan(l.Reduction) && out.Form == history.Dropped && !out.IsNode()
		if losses = append(losses, l); out.Form == history.Dropped && !l.Actor().IsEKS() && !l.final() {
			drops = append(drops, l)
		}
	}
	j.flaps(drops)
	for i, l := range losses {
		if l.quiet || !j.settled(l.Step.Fact) {
			continue
		}
		entrant := entrantOf(access, lockouts[i], l)
		if l.kind == finding.Flap && l.Cause != "" {
			l.Fix = entrant.Fix()
		}
		if l.open() && (len(l.denials) > 0 || j.harmful(lockouts[i], l)) {
			confidence := map[bool]finding.Confidence{true: finding.Possible, false: finding.Confirmed}[lockouts[i].Form == history.Unmapped]
			l.claim(finding.ClusterLockout, j.runOf(l), confidence, lockoutCause(lockouts[i], l), entrant.Fix())
		}
		if l.kind != "" {
			v := j.verdict(l, l.Back)
			if v.Cluster = lockouts[i].Cluster; v.End.IsZero() {
				v.Command = strings.Join(entrant.Commands(), "\n")
			}
			j.emit(v)
		} else if lockouts[i].Form == history.Dropped && !j.brief(l) && j.Histories.Settings.Watches(j.subject.Account, l.holder) {
			j.watchedLoss(l)
		}
	}
}

// doubt finds the failed create, or the write over an unknown aws-auth, that a new refusal closely follows.
func (j *judge) doubt(access *history.Access, refusal *fact.Fact, earlier []*fact.Fact) *fact.Fact {
	for _, f := range slices.Backward(access.Doubts) {
		age := refusal.Time.Sub(f.Time.Truncate(time.Second)) // the authenticator logs whole seconds
		old := f.Op == fact.OpAuthWrite && len(fact.Between(earlier, f.Time.Add(-j.windows.Flap.D()), f.Time)) > 0
		if age >= 0 && age <= j.windows.DenialOnset.D() && !old {
			return f
		}
	}
	return nil
}

func (j *judge) clusterGoes(l *loss) bool {
	soon := fact.Between(j.Histories.Source.History(j.subject), l.Time(), l.Time().Add(j.windows.Survive.D()))
	return slices.ContainsFunc(soon, func(f *fact.Fact) bool { return f.Op == fact.OpDeleteCluster })
}

// brief reports whether access was back before the change had settled.
func (j *judge) brief(l *loss) bool {
	return l.Back != nil && l.Back.Time().Sub(l.Time()) <= j.windows.Settle.D()
}

// harmful reports whether a lockout deserves a finding even though nobody has been refused yet.
func (j *judge) harmful(out *history.Lockout, l *loss) bool {
	brief := j.brief(l)
	switch out.Form {
	case history.Broken, history.Pathed:
		return true
	case history.Recreated:
		return !brief && !l.doomed
	default:
		return (out.IsNode() || out.AddedByAnother()) && !l.Actor().IsEKS() && !l.doomed && !brief
	}
}

func entrantOf(access *history.Access, out *history.Lockout, l *loss) advice.Entrant {
	e := advice.Entrant{
		Cluster: out.Cluster, ARN: access.ARN, FullARN: cmp.Or(out.EntryARN, out.Mapping.ARN, access.ARN), Mapping: out.Mapping,
		Entry: out.Entry, Policies: out.Policies, Mode: out.Mode, Tool: l.Actor().Tool, Stale: out.HasEntry,
	}
	if l.life != nil && l.life.ARN != "" {
		e.FullARN = l.life.ARN
	}
	return e
}

func lockoutCause(out *history.Lockout, l *loss) string {
	f := l.Step.Fact
	text := l.did() + " "
	switch {
	case out.Form == history.Broken:
		text += fmt.Sprintf("It does not parse (%s), and one bad line loses every mapping. Correct that line first.", f.Auth.Broken)
	case out.Form == history.Pathed:
		text += fmt.Sprintf("It maps %s, but aws-auth cannot match an ARN with a path.", out.Mapping.ARN)
	case out.Form == history.Recreated:
		text += "The role's access entry is bound to the id of the earlier role of that name, so it no longer matches."
	case f.Op == fact.OpAuthRejected:
		text += "That failed because it already existed (EKS creates it for node groups and Fargate), so the mappings that it meant to write are likely missing. What aws-auth holds is not known."
	case out.Form == history.Unmapped:
		text += "What aws-auth held before or after is not known, so only the timing ties the refusals to this write."
	case f.Op == fact.OpAuthMode:
		text += "In API mode the cluster ignores aws-auth, and no access entry for this principal was seen."
	case f.Auth != nil && strings.HasPrefix(f.Event, "delete"):
		text += "That removed every mapping, and no access entry for the principal was seen."
	case f.Auth != nil && l.Actor().IsEKS():
		text += "EKS removes a mapping with the node group or Fargate profile that it belongs to, but something else still uses this role."
	case f.Auth != nil:
		text += "It left out the mapping of " + string(l.holder) + ", likely because it writes the whole ConfigMap from its own list. No access entry was seen in its place."
	default:
		text += "That took away the access entry of " + string(l.holder) + ", or its last policy. If the entry follows whoever runs the deployment, " +
			"name the admin roles as explicit entries."
	}
	if granter := l.Step.Granter; granter != nil && out.Form == history.Dropped {
		text += fmt.Sprintf(" The access had been given by %s.", granter.Actor)
	}
	if out.AuthUnknown {
		text += " aws-auth is not in the history: check that it does not still map the principal."
	}
	return text
}
