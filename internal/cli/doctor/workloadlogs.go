package doctor

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// checkWorkloadLogs compares workload_logs with the tag that a member's read role has if it may search logs.
func (d *Doctor) checkWorkloadLogs(id string, readRole *fact.Observation, fix string) {
	isAllowed := readRole.Tags[settings.WorkloadLogsTag] == settings.OptIn
	if !isAllowed && !d.Settings.WorkloadLogs {
		return
	}
	result, role := d.about("workload logs", id), "the role "+d.Settings.ReadRole()
	switch {
	case !isAllowed:
		result.warning("its workloads' logs cannot be searched: "+role+" lacks logs:FilterLogEvents, and does not trust "+
			d.Settings.FunctionRole("search"), fix)
	case !d.Settings.WorkloadLogs:
		result.warning("workload_logs is off, and "+role+" may still read the account's logs", fix)
	default:
		result.ok(role + " may search them")
	}
}
