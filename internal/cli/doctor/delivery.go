package doctor

import (
	"context"
	"fmt"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
)

// checkDelivery looks at what an account needs, in each region, for its events to reach the audit bus.
func (d *Doctor) checkDelivery(ctx context.Context, id string, account Account) {
	for _, region := range d.Settings.AllRegions(d.Region) {
		d.checkTrail(ctx, id, account, region)
		for _, rule := range cloudtrail.ChangeRules(d.Settings.ReadRole()) {
			d.checkRule(ctx, id, account, region, rule.Name)
		}
	}
}

func (d *Doctor) checkRule(ctx context.Context, id string, account Account, region, rule string) {
	result := d.about("rule", id)
	name := d.Settings.Named(settings.Forward + rule)
	fix := "Deploy every stack, the forwarding ones too; in a member, deploy its template in this region."
	state, err := account.RuleState(ctx, region, name)
	switch {
	case err != nil:
		result.failed(err)
	case strings.Contains(state, "ALL_CLOUDTRAIL"): // the one state in which read-only calls match too
		result.ok(name + " forwards from " + region)
	default:
		if rule == cloudtrail.ChangesRule && region == fact.IAMRegion(region) {
			fix += " IAM's events appear only here, so until then Holdfast sees none."
		}
		result.fault(name+" is missing from "+region+", or is not enabled for all management events", fix)
	}
}

func (d *Doctor) checkDeadLetters(ctx context.Context, id string, account Account, isAudit bool) {
	result := d.about("dead letters", id)
	allEmpty := true
	for _, queue := range d.Settings.DeadLetterQueues(d.Region) {
		if !isAudit && !queue.InMembers {
			continue
		}
		name := d.Settings.Named(queue.Name)
		length, err := account.QueueLength(ctx, queue.Region, name)
		switch {
		case err != nil:
			result.failed(err)
		case length > 0:
			result.fault(fmt.Sprintf("%s in %s holds %s", name, queue.Region, finding.Count(length, "message")),
				"Read their reason attribute, mend the cause, and run `holdfast redrive`.")
		default:
			continue
		}
		allEmpty = false
	}
	if allEmpty {
		result.ok("none")
	}
}
