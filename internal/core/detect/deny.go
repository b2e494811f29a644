package detect

import (
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// A Deny that a deploy tool adds takes rights away like any other change to the code. One that a person adds, and one
// that stops a person, is taken to be doing its job.

// blamesOwnDeny reports whether a denial's message leaves it open that a Deny in the holder's own policy refused it.
func blamesOwnDeny(f *fact.Fact) bool {
	d := f.Denial
	if d.Reason != fact.ReasonExplicit {
		return false
	}
	if f.IsVisit() {
		return d.Layer == fact.ResourceLayer
	}
	return d.Layer == "" || d.Layer == fact.IdentityLayer || d.Layer == fact.BoundaryLayer
}

// isDeniedByDeployment reports whether a loss is the deployment of a Deny that refused a workload's call.
func (a *attribution) isDeniedByDeployment(l *loss, f *fact.Fact, record *actionRecord) bool {
	mayBeDeny := blamesOwnDeny(f) || f.Denial.Reason == ""
	if !mayBeDeny || !a.deploysDeny(l, f) || isPerson(f) {
		return false
	}
	if f.Denial.Reason == "" && a.rights.Decide(f, f.Time, nil).Decision != policy.ExplicitDeny {
		return false
	}
	if record.blamed == l {
		return true
	}
	if f.IsCopy() && !a.showsDeny(l, f) {
		return false // it is left to the caller, as a lead
	}
	deniedAlready := !record.outside.IsZero() && l.Time().Sub(record.outside) < a.windows.Lead() || a.predates(record, l)
	denyMayBeOld := l.Blind && f.Time.Sub(l.Time()) > a.windows.Lead()
	return !deniedAlready && !denyMayBeOld
}

// showsDeny reports whether the texts show that a new Deny refuses a visit, or else that the visitor had been let in.
func (r *review) showsDeny(l *loss, visit *fact.Fact) bool {
	now, before := r.rights.Decide(visit, visit.Time, nil), r.rights.Decide(visit, l.Time(), l.Step)
	return !l.Blind && (now.Decision == policy.ExplicitDeny || before.Decision == policy.Allowed)
}

// deploysDeny reports whether a loss is a deployment of a Deny that may be the one which a denial blames.
func (r *review) deploysDeny(l *loss, f *fact.Fact) bool {
	if !l.Actor().Tool.IsDeploy() || r.isPartOfCreation(l) {
		return false
	}
	deny := l.NewDeny(f)
	return deny != nil && !deny.RevokesSessions()
}

// isPartOfCreation reports whether a change is one of those that set a new holder up, and so takes nothing from it.
func (r *review) isPartOfCreation(l *loss) bool {
	return l.life != nil && l.life.Created != nil && l.Time().Sub(l.life.Created.Time) <= r.windows.Gap.D()
}

// weighDeny completes a claimed loss whose denials are the work of a Deny that it added. No Allow can mend that.
func (r *review) weighDeny(l *loss) bool {
	first := l.denials[0]
	if first.Denial == nil || !blamesOwnDeny(first) && first.Denial.Reason != "" {
		return false
	}
	l.Basis.Refusals.Deny = l.NewDeny(first)
	if l.Basis.Refusals.Deny == nil {
		return false
	}
	if l.Confidence == finding.Possible && !l.Blind {
		l.Confidence, l.Severity = finding.Likely, finding.High
	}
	return true
}

// changesOnlyDenies reports whether a write left every Allow of a trust or resource policy as it was.
func changesOnlyDenies(l *loss) bool {
	was, now := l.Step.Was.Document, l.Step.Now.Document
	if l.Grant.Type().Effect != fact.Admits || was == nil || now == nil {
		return false
	}
	return len(policy.Dropped(was, now))+len(policy.Dropped(now, was)) == 0
}

// attachmentLeads lists the policies of unknown text that a deploy tool attached before a denial which blames a Deny.
func (r *review) attachmentLeads(f *fact.Fact) []lead {
	if !blamesOwnDeny(f) || f.Denial.Layer == fact.BoundaryLayer {
		return nil
	}
	var leads []lead
	for _, change := range nearest(fact.Between(r.life.Facts, r.reachOf(f), f.Time)) {
		isAttach := change.Op == fact.OpGrant && change.Grant.IsManaged() && change.Actor.Tool.IsDeploy()
		if !isAttach || !r.mayHoldTheDeny(change, f) {
			continue
		}
		found := newLead(finding.NewPolicy, change)
		// Few of AWS's policies have a Deny, and those that exist to deny say so in their names.
		isNamed := f.Denial.Policy != "" || strings.Contains(change.Grant.Key(), "deny")
		found.faint = !isNamed && !change.Grant.IsCustomerManaged()
		leads = append(leads, found)
	}
	return leads
}

// mayHoldTheDeny reports whether an attached policy was new to a holder that was already set up, was still there at a
// denial, and is not ruled out by its text or by the message.
func (r *review) mayHoldTheDeny(attach, f *fact.Fact) bool {
	isAnother := f.Denial.Policy != "" && !strings.EqualFold(f.Denial.Policy, string(attach.Grant))
	isSetUp := r.life.Created != nil && attach.Time.Sub(r.life.Created.Time) <= r.windows.Gap.D()
	edge := r.life.Edge(attach.Grant)
	before, _ := edge.At(attach.Time.Add(-time.Nanosecond), nil)
	now, _ := edge.At(f.Time, nil)
	if isAnother || isSetUp || before == finding.Present || now != finding.Present {
		return false
	}
	_, text := r.document(string(attach.Grant)).At(f.Time, nil)
	return text.Document == nil
}
