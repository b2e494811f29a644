package detect

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// This file is about denials as such: who made them, and which are left when the rules have run.

// isPerson reports whether a denied call was made by hand. People try things, and see the error for themselves.
//
// Some callers only look like people: a script on an instance uses the CLI, and a service that calls KMS for a role
// has the console's user agent.
func isPerson(f *fact.Fact) bool {
	actor := f.Actor
	if actor.Tool.IsDeploy() || f.IsAtTarget() && f.Denial.Requester.ARN == "" {
		return false
	}
	caller, _ := fact.HolderOfARN(actor.Principal)
	if caller.IsReserved() || strings.Contains(actor.Session, "@") {
		return true
	}
	isServicesCall := actor.Tool == fact.Console && actor.IsTeamRole() && f.Denial != nil && isOfService(f, "kms")
	return actor.Tool.IsManual() && !isOnInstance(actor) && !isServicesCall
}

// isOnInstance reports whether a call was made with an instance's own credentials, whose session is its id.
func isOnInstance(a fact.Actor) bool { return strings.HasPrefix(a.Session, "i-") }

func isOfService(f *fact.Fact, service string) bool {
	prefix, _, _ := strings.Cut(f.Denial.Action, ":")
	return strings.EqualFold(prefix, service)
}

// account marks a denial as explained, whether or not it is in a verdict.
func (j *judgement) account(f *fact.Fact) { j.accounted[f] = true }

// listUnexplained sums up, by action, the denials that are in no verdict. A copy is its caller's to list.
func (j *judgement) listUnexplained(denials []*fact.Fact) {
	position := map[string]int{}
	for _, f := range denials {
		if j.reported[f] || f.IsCopy() {
			continue
		}
		i, isListed := position[f.Refused()]
		if !isListed {
			i = len(j.result.Denials)
			position[f.Refused()] = i
			j.result.Denials = append(j.result.Denials, j.startOfUnexplained(f))
		}
		j.result.Denials[i].Count++
		j.result.Denials[i].Last = f.Time
	}
	slices.SortStableFunc(j.result.Denials, func(a, b finding.UnexplainedDenials) int {
		return cmp.Compare(a.Action, b.Action)
	})
}

func (j *judgement) startOfUnexplained(f *fact.Fact) finding.UnexplainedDenials {
	row := finding.UnexplainedDenials{
		Account: f.Account, Principal: string(f.Holder), Action: f.Refused(),
		AtLeast: j.isSampled(f), First: f.Time, EventID: f.ID,
	}
	switch {
	case f.Denial != nil:
		row.Action, row.Resource, row.Blames = f.Denial.Action, f.Denial.Resource, f.Denial.Blames()
		if f.IsAtTarget() {
			row.Principal = f.Denial.Requester.Name()
		}
		j.explainAWSDenials(&row, f)
	case f.Op == fact.OpUnmapped:
		row.Action, row.Resource = "sign in", string(f.Cluster.Grant())
	default:
		row.Resource, row.Principal = string(f.Cluster.Grant()), strings.TrimPrefix(row.Principal, fact.KubeUser+"/")
		j.explainRefusal(&row, f)
	}
	return row
}

// isSampled reports whether a denial's action was denied more often than was read.
func (j *judgement) isSampled(f *fact.Fact) bool {
	return j.sampleSizes[f.Refused()] >= 2*fact.SampleSize
}
