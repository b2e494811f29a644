package detect

import (
	"regexp"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file puts in a verdict what the deploy as a whole says of its change.

// nameDeploys adds the stack operations behind a verdict's change, and those that were rejected for want of its holder.
func (r *review) nameDeploys(v *finding.Verdict) {
	if v.Basis == nil || v.Basis.Change == nil {
		return
	}
	change := v.Basis.Change
	rejected := map[string]bool{}
	v.Basis.Stuck = nil
	for _, f := range v.Facts {
		switch {
		case f == nil:
		case f.ID == change.ID && !f.IsDenial():
			change.Deploys = r.deploysOf(f)
		case f.IsDenial() && f.Stack != "" && !rejected[f.Stack]:
			rejected[f.Stack] = true
			stuck := finding.Deploy{Event: finding.EventOf(f), Stack: f.Stack}
			v.Basis.Stuck = append(v.Basis.Stuck, stuck)
		}
	}
	if start := change.Start; start != nil {
		v.Actor = start.Actor
		v.Evidence, v.MoreEvidence = finding.Trim(append(v.Evidence, start.Cite()), v.MoreEvidence)
	}
	for _, deploy := range change.Deploys[:min(len(change.Deploys), finding.DeploysShown)] {
		v.Evidence, v.MoreEvidence = finding.Trim(append(v.Evidence, deploy.Cite()), v.MoreEvidence)
	}
}

// describeDeploy adds to a claimed loss's basis how its deploy went on, and whose text it wrote over.
func (r *review) describeDeploy(b *finding.Basis, l *loss, denials []*fact.Fact) {
	b.Change.IsRollback, b.Change.IsRolledBack = l.isRollback, l.isRolledBack
	b.CleanUp = r.cleanUpOf(l, denials)
	if l.isRolledBack && b.Change.Diff == nil {
		b.Change.Diff = finding.DiffOf(l.Back.Now.Document, l.Step.Now.Document)
	}
	if l.isRewrite() && l.Actor().Tool == fact.CloudFormation && l.Step.PreviousChange() != nil {
		b.Change.Overwritten = r.deploysOf(l.Step.PreviousChange().Fact)
	}
}

// undoing matches the actions by which AWS's services take something down.
var undoing = regexp.MustCompile(
	`:(Batch)?(Delete|Remove|Detach|Deregister|Disassociate|Disable|Revoke|Retire|Terminate|Unsubscribe|Untag)`)

// cleanUpOf says how surely a loss's denials are those of the deploy that made it. It is empty where nothing suggests
// that.
//
// CloudFormation updates policies first and deletes what they served last. It does much of that through custom
// resources, which call as roles of their own. So there only the time and the action tell its calls from a workload's.
func (r *review) cleanUpOf(l *loss, denials []*fact.Fact) finding.Confidence {
	if len(denials) == 0 || denials[0].Denial == nil || !l.Actor().Tool.IsDeploy() {
		return ""
	}
	isInDeploy := func(f *fact.Fact) bool { return f.Time.Sub(l.Time()) <= r.windows.Rollback.D() }
	isOwn := func(f *fact.Fact) bool { return isInDeploy(f) && f.Actor.Same(l.Actor()) }
	takesDown := func(f *fact.Fact) bool { return isInDeploy(f) && undoing.MatchString(f.Denial.Action) }
	beganAtOnce := denials[0].Time.Sub(l.Time()) <= r.windows.DenialOnset.D()
	switch {
	case slices.ContainsFunc(denials, isOwn):
		return finding.Confirmed
	case l.Actor().Tool != fact.CloudFormation || isPerson(denials[0]):
		return ""
	case slices.ContainsFunc(denials, takesDown):
		return finding.Likely
	case beganAtOnce && isInDeploy(denials[len(denials)-1]):
		return finding.Possible
	default:
		return ""
	}
}

// inPlace turns a stopgap for one of CloudFormation's inline policies into a write of that policy, with the statements
// added. The template's fix then replaces it, and nothing is left that no stack manages. Any other mend stays as it is.
func (r *review) inPlace(mend *finding.Mend, l *loss) *finding.Mend {
	isOwnInline := l.Grant.IsInline() && l.Through == "" && l.life != nil
	if mend == nil || mend.Stopgap == nil || mend.Stopgap.Full || !isOwnInline || l.Actor().Tool != fact.CloudFormation {
		return mend
	}
	present := l.life.TextAt(l.Grant, r.now).Document
	if present == nil {
		return mend
	}
	text := finding.DocumentOf(present.With(mend.Stopgap.Statements))
	return &finding.Mend{Undo: &finding.Undo{Holder: r.holder, Grant: l.Grant, Lost: l.Time(), Text: text}}
}
