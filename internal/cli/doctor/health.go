package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// heartbeatDelay is how long after a snapshot its heartbeat may still be on its way. The heartbeat is the CloudTrail
// event for the snapshot's own read, so it shows that an idle account's events would arrive.
const heartbeatDelay = 20 * time.Minute

// checkHealth reads what the functions have recorded about an account, since only they can assume its roles.
func (d *Doctor) checkHealth(ctx context.Context, id string, now time.Time) {
	snapshot := d.about("snapshot", id)
	health, err := d.Store.Health(ctx, id, now)
	switch {
	case err != nil:
		snapshot.failed(err)
	case strings.Contains(health.Error, "AssumeRole"):
		d.about("member role", id).fault("the role "+d.Settings.ReadRole()+" cannot be assumed: "+health.Error,
			"Deploy the member template in this account, in "+fact.IAMRegion(d.Region)+
				" too, and check its StackSet instance. An SCP can also refuse it.")
	case health.Error != "" || health.Stale:
		snapshot.fault(strings.TrimSpace("no recent whole snapshot. "+health.Error),
			"Read the snapshot function's log: see docs/runbook.md#stale-snapshots.")
	case health.Finished.IsZero():
		snapshot.fault("there has been no snapshot yet",
			"Wait a few minutes after a deploy, or start one: aws lambda invoke --function-name "+
				d.Settings.Named("snapshot")+" /dev/stdout")
	default:
		snapshot.ok("last finished at " + finding.Stamp(health.Finished))
		d.checkHeartbeat(id, health, now)
		d.checkTemplate(ctx, id, now)
	}
}

func (d *Doctor) checkHeartbeat(id string, health store.Health, now time.Time) {
	result := d.about("events", id)
	hadTimeToArrive := now.Sub(health.Finished) > heartbeatDelay
	missedTwo := health.Heard.Before(health.Previous.Add(-time.Hour)) // that of the snapshot before, too
	switch {
	case health.Silent || hadTimeToArrive && missedTwo:
		result.fault("the event for the snapshot's own read has not arrived",
			"The account needs a trail that logs read and write management events, and the forwarding rule in "+
				fact.IAMRegion(d.Region)+". Run doctor with --member-profile for this account to see which is missing.")
	case health.Heard.IsZero():
		result.unchecked("the first heartbeat is not due yet", "")
	default:
		result.ok("last heartbeat at " + finding.Stamp(health.Heard))
	}
}

// checkTemplate compares the settings with the version that the member template put in a tag on the read role.
func (d *Doctor) checkTemplate(ctx context.Context, id string, now time.Time) {
	result := d.about("member template", id)
	readRole := fact.HolderSubject(id, fact.NewHolder(fact.Role, d.Settings.ReadRole()))
	seen, err := d.Store.SnapshotBefore(ctx, readRole, now.Add(time.Second))
	if err != nil {
		result.failed(err)
		return
	}
	deployed := "none"
	if seen != nil && seen.Observed != nil && seen.Observed.Tags[settings.TemplateTag] != "" {
		deployed = seen.Observed.Tags[settings.TemplateTag]
	}
	detail := fmt.Sprintf("version %s at the last snapshot; these settings give %s", deployed, d.Settings.MemberVersion())
	const fix = "Update the account's stack to the member template of your release or of `make synth`, " +
		"or deploy again to update the StackSet."
	switch {
	case deployed == d.Settings.MemberVersion():
		result.ok(detail)
	case d.Settings.MemberWorks(deployed):
		result.warning(detail+". It is audited, but the calls that its template does not know are not forwarded", fix)
	default:
		result.fault(detail, fix)
	}
	if seen != nil && seen.Observed != nil {
		d.checkWorkloadLogs(id, seen.Observed, fix)
	}
	d.checkReading(ctx, id, deployed, now)
}
