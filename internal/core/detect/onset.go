package detect

import (
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// onset is how soon after a loss of unknown text a denial must begin for timing alone to tie the two. It is longer
// where the name of a policy that AWS manages says that it is about the denied service, since a workload may make
// the call only hourly or daily.
func (r *review) onset(l *loss, f *fact.Fact) time.Duration {
	isAWSManaged := l.Grant.IsManaged() && !l.Grant.IsCustomerManaged()
	isNamedAfterIt := isAWSManaged && l.IsRemoval() && f.Denial != nil && namesService(l.Grant, f.Denial.Action)
	isHabit := f.Time.Sub(r.lastUnexplained[f.Refused()]) <= r.windows.Habit()
	if isNamedAfterIt && !isHabit && !isPerson(f) {
		return max(r.windows.Lead(), r.windows.DenialOnset.D())
	}
	return r.windows.DenialOnset.D()
}

// namesService reports whether an AWS-managed policy is named after an action's service, as AmazonSSMReadOnlyAccess
// is after ssm:GetParameter.
func namesService(policy fact.Grant, action string) bool {
	service, _, _ := strings.Cut(strings.ToLower(action), ":")
	name := strings.ToLower(policy.Name())
	name = strings.TrimPrefix(strings.TrimPrefix(name, "amazon"), "aws")
	return service != "" && strings.HasPrefix(name, service)
}
