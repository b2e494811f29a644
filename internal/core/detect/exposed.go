package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Exposure is a role with a lasting net loss that no refusal is known to have followed. If the loss hurts, only its
// workloads' own logs may show that.
type Exposure struct {
	Role fact.Subject
	// Since is the time of the earliest such loss.
	Since     time.Time
	Workloads fact.Workloads
}

// Exposures lists the roles that one subject's changes have exposed: the subject itself, or those that its policy
// named. The detector needs a Listing of Every change.
func (d *Detector) Exposures(subject fact.Subject) []Exposure {
	result := d.Judge(subject)
	var exposures []Exposure
	for _, change := range result.Changes {
		for _, row := range change.Lost {
			role, isRole := roleOf(change.Account, row.Holder)
			lasts := row.State == "" || row.State == finding.InFinding && awaitsRefusal(change.Calls, result.Verdicts)
			if isRole && lasts && !row.Deleted {
				since := slices.MinFunc(change.Calls, fact.Compare).Time
				exposures = append(exposures, Exposure{role, since, d.Histories.Workloads(role, d.now)})
			}
		}
	}
	return Earliest(exposures)
}

// Earliest sorts exposures by role, in place, and keeps the earliest of each.
func Earliest(exposures []Exposure) []Exposure {
	slices.SortFunc(exposures, func(a, b Exposure) int {
		if a.Role == b.Role {
			return a.Since.Compare(b.Since)
		}
		return fact.CompareSubjects(a.Role, b.Role)
	})
	return slices.CompactFunc(exposures, func(a, b Exposure) bool { return a.Role == b.Role })
}

// roleOf finds the role that a row's holder names, which is an ARN for one in another account.
func roleOf(account string, holder fact.Holder) (fact.Subject, bool) {
	role, isARN := subjectOf(string(holder))
	if !isARN {
		role = fact.HolderSubject(account, holder)
	}
	return role, holder != finding.AnyHolder && fact.Holder(role.Name).Kind() == fact.Role
}

// awaitsRefusal reports whether a verdict on one of some calls lasts, and has no refusal.
func awaitsRefusal(calls []*fact.Fact, verdicts []finding.Verdict) bool {
	return slices.ContainsFunc(verdicts, func(v finding.Verdict) bool {
		isAbout := func(call *fact.Fact) bool { return call.ID == v.Event || call.ID == v.LastEvent }
		return v.End.IsZero() && len(v.Denied) == 0 && slices.ContainsFunc(calls, isAbout)
	})
}
