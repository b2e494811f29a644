package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
)

// readingGrace is how long a daily reading may be missing. It allows for one that waits its turn, and then takes hours.
const readingGrace = 48 * time.Hour

// checkReading says what the daily reading of an account could not read. Deployed is its member template's version.
func (d *Doctor) checkReading(ctx context.Context, id, deployed string, now time.Time) {
	result := d.about("resources", id)
	reading, err := d.Store.Reading(ctx, id)
	read := fmt.Sprintf("read %s at %s", finding.Count(reading.Resources, "resource"), finding.Stamp(reading.Finished))
	const readTheLog = "Read the snapshot function's log: see docs/runbook.md#the-daily-reading."
	switch {
	case err != nil:
		result.failed(err)
	case !settings.MemberReadsResources(deployed):
		result.warning("resource policies, workloads' roles and access entries are not read, so the first change to one "+
			"has nothing to be compared with. The role "+d.Settings.ReadRole()+" lacks "+
			strings.Join(inventory.AccountActions(), ", "), "Update the account's member template.")
	case reading.Finished.IsZero() && (reading.Place == nil || now.Sub(reading.Place.Started) <= readingGrace):
		result.unchecked("the first daily reading has not finished yet", "")
	case now.Sub(reading.Finished) > readingGrace:
		result.warning("no daily reading has finished for two days", readTheLog)
	case reading.Unread > 0:
		result.warning(fmt.Sprintf("%s, and %s gave no answer. %s", read, finding.Count(reading.Unread, "read"),
			strings.Join(inventory.Explain(reading.Examples), " ")),
			"A resource's own policy or an SCP may refuse the role "+d.Settings.ReadRole()+
				": see docs/runbook.md#the-daily-reading.")
	default:
		result.ok(read)
	}
}
