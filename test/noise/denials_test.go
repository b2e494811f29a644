package noise

import (
	"strings"
	"time"
)

var forbiddenReads = strings.Fields(`ce:GetCostAndUsage iam:GenerateCredentialReport guardduty:ListDetectors
	support:DescribeTrustedAdvisorChecks config:DescribeConfigRules health:DescribeEvents securityhub:GetFindings
	organizations:DescribeOrganization account:GetAlternateContact inspector2:ListFindings`)

// scanners go over the account on a schedule, and are denied the same things each time.
func (o *organization) scanners() {
	for _, role := range []string{scannerRole, "cost-vendor"} {
		period := pick(o, []time.Duration{time.Hour, 6 * time.Hour, 12 * time.Hour, day})
		scan := writer{organization: o, work: "denied: a scanner"}
		reads := forbiddenReads[o.IntN(7):][:3]
		for start := epoch.Add(o.between(0, period)); start.Before(epoch.Add(span)); start = start.Add(period) {
			scan.now, scan.by = start, caller{account, role, o.fresh("scan"), sdkAgent}
			for _, action := range reads {
				scan.deny(action, "*", noIdentityPolicy)
			}
			scan.deny("ec2:DescribeInstances", "*", deniedBySCP) // in a region that is not allowed
			if role == scannerRole {
				scan.probeResources()
			}
		}
	}
}

// probeResources is denied on each private resource from the moment that it exists.
func (w *writer) probeResources() {
	for _, r := range w.resources {
		exists := r.created.Before(w.now) && (r.deleted.IsZero() || r.deleted.After(w.now))
		switch {
		case !exists || !r.private:
		case strings.HasPrefix(r.service.probe, "kms:"):
			w.deny(r.service.probe, r.arn(), noResourcePolicy)
		default:
			w.deny(r.service.probe, r.arn(), deniedByResource)
		}
	}
}

// people open console pages and try commands that they have never been allowed. A page tries each call a few times.
func (o *organization) people() {
	for _, name := range []string{"ana@example.com", "bo@example.com", "cy@example.com"} {
		person := writer{organization: o, work: "denied: a person", now: epoch}
		for person.wait(time.Hour, day); person.now.Before(epoch.Add(span)); person.wait(10*time.Minute, 2*day) {
			person.by = caller{account, developerRole, name, pick(o, []string{consoleAgent, consoleAgent, cliAgent, sdkAgent})}
			action, reason := pick(o, forbiddenReads), pick(o, []string{noIdentityPolicy, noIdentityPolicy, deniedBySCP})
			for range 1 + o.IntN(6) {
				person.deny(action, "*", reason)
			}
		}
	}
}
