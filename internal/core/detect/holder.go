package detect

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
)

// removalRules are the rules that judge one removal of an IAM edge by itself, in their order of precedence.
// Flaps come before them and need the whole edge; the rules that need denials come after.
var removalRules = []func(*judge, *loss){
	(*judge).repeatAfterRestore,
	(*judge).crossStackDetach,
	(*judge).selfErase,
	(*judge).gap,
}

// holder judges a role, user or group, one life at a time.
func (j *judge) holder() {
	timeline := j.Histories.Timeline(j.subject)
	byLife := map[*history.Lifetime][]*fact.Fact{}
	for _, f := range j.denials {
		byLife[timeline.At(f.Time)] = append(byLife[timeline.At(f.Time)], f)
	}
	if strangers := byLife[nil]; len(strangers) > 0 {
		j.life(&history.Lifetime{Account: j.subject.Account, Holder: strangers[0].Holder}, strangers)
	}
	for _, life := range timeline {
		j.life(life, byLife[life])
	}
}

func (j *judge) life(life *history.Lifetime, denials []*fact.Fact) {
	holdings := j.Histories.Holdings(life)
	watched := j.Histories.Settings.Watches(j.subject.Account, life.Holder)
	var losses []*loss
	for _, ep := range holdings.Reductions() {
		losses = append(losses, j.newLoss(ep, life.Holder, life))
	}
	if j.removals(losses); len(denials) > 0 {
		j.inherit(losses)
	}
	j.strandedClusters(holdings, losses, j.attribute(holdings, losses, denials))
	for _, l := range losses {
		if l.inherited && len(l.denials) == 0 {
			l.kind = ""
		}
		switch {
		case l.quiet || !j.settled(l.Step.Fact) || l.kind == finding.StrandedCluster:
		case l.kind != "":
			j.emit(j.verdict(l, l.Back))
		case len(l.denials) > 0:
			j.revokedInUse(holdings, l)
		case watched && j.watchedLoss(l):
		default:
			j.unexplained(l)
		}
	}
}

// removals applies the rules that need no denial to one life's losses.
func (j *judge) removals(losses []*loss) {
	j.flaps(losses)
	j.losses = losses
	for _, l := range losses {
		if !l.open() || !l.IsRemoval() || l.final() {
			continue
		}
		for _, rule := range removalRules {
			if l.open() && j.settled(l.Step.Fact) {
				rule(j, l)
			}
		}
	}
}

// inherit gives a member's losses the verdicts that they have in its groups, so that the member's denials become
// the impact of the group's finding and not a second finding for the same removal.
func (j *judge) inherit(losses []*loss) {
	inGroup := map[*history.Step]*loss{}
	for _, l := range losses {
		if !l.open() || l.Step.Action != history.Removed || !fact.Grant(l.Through).IsGroup() {
			continue
		}
		if inGroup[l.Step] == nil {
			group := &judge{Detector: j.Detector, subject: l.Step.Fact.Subject(), windows: j.windows}
			life := j.Histories.Timeline(group.subject).Of(l.Step.Fact)
			var own []*loss
			for _, ep := range j.Histories.Holdings(life).Own() {
				own = append(own, group.newLoss(ep, life.Holder, life))
				inGroup[ep.Step] = own[len(own)-1]
			}
			group.removals(own)
		}
		if g := inGroup[l.Step]; g.kind != "" {
			l.kind, l.incident, l.Explanation, l.inherited = g.kind, g.incident, g.Explanation, true
		}
	}
}

// unexplained notes a removal or a known narrowing that no rule took.
func (j *judge) unexplained(l *loss) {
	if l.doomed || !l.IsRemoval() && (l.Through != "" || !narrowed(l.Step).Any()) {
		return
	}
	state := l.Step.After
	if l.Back != nil {
		state = finding.Present
	}
	j.result.Unexplained = append(j.result.Unexplained, finding.Removal{
		Account: j.subject.Account, Holder: l.holder, Grant: l.Grant, State: state, Tool: l.Actor().Tool, Evidence: finding.Cite(l.Step.Fact),
	})
}

// repeatAfterRestore keeps a removal of what Holdfast has just restored in the incident that it restored, so that
// the finding opens again and says that Holdfast has stopped.
func (j *judge) repeatAfterRestore(l *loss) {
	i := slices.IndexFunc(j.losses, func(earlier *loss) bool {
		return earlier.Back != nil && earlier.Back.Restorer && earlier.Grant == l.Grant && slices.Contains(l.Earlier(), earlier.Back) &&
			l.Time().Sub(earlier.Back.Time()) <= j.Histories.Settings.Restore.Cooldown.D() && earlier.Actor().SamePrincipal(l.Actor())
	})
	if i >= 0 && !l.doomed && j.losses[i].kind != finding.Flap && j.losses[i].kind != finding.Gap {
		l.kind, l.incident, l.Explanation = j.losses[i].kind, j.losses[i].incident, j.losses[i].Explanation
	}
}
