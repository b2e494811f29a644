package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

const (
	// overdue is how long work may wait before that is a fault. The alarm of that name uses the same time.
	overdue = 15 * time.Minute
	// enoughConcurrency covers the queues that have a limit, about 30 instances in all, and some evaluations beside.
	enoughConcurrency = 50
	// lambdaConcurrencyQuota is the quota's code in Service Quotas.
	lambdaConcurrencyQuota = "L-B99A9384"
)

func (d *Doctor) checkSettings() {
	for _, warning := range d.Settings.Warnings() {
		d.about("settings", "").warning(warning, "")
	}
}

// checkSubscribers wants someone to hear the alerts, on either of their topics, and someone to hear the alarms.
func (d *Doctor) checkSubscribers(ctx context.Context, audit string) {
	const confirm = " An email subscription counts once its link has been followed."
	result := d.about("subscribers", audit)
	counts := map[string]int{}
	for _, topic := range []string{settings.AlertTopic, settings.TextTopic, settings.AlarmTopic} {
		endpoints, err := d.Audit.Subscribers(ctx, d.Settings.Named(topic))
		if err != nil {
			result.failed(err)
			return
		}
		counts[topic] = len(endpoints)
	}
	report := func(topic string, enough bool, fix string) {
		detail := d.Settings.Named(topic) + " has " + finding.Count(counts[topic], "confirmed subscriber")
		if enough {
			result.ok(detail)
		} else {
			result.fault(detail, fix+confirm)
		}
	}
	report(settings.AlertTopic, counts[settings.AlertTopic]+counts[settings.TextTopic] > 0,
		"Set email, slack.secret or pagerduty.secret in the settings and deploy, or subscribe to the topic.")
	if emails := d.Settings.Email; len(emails) > 0 {
		report(settings.TextTopic, counts[settings.TextTopic] >= len(emails),
			"Deploy, and look in the inbox of "+finding.List(emails, len(emails))+".")
	}
	report(settings.AlarmTopic, counts[settings.AlarmTopic] > 0,
		"Set alarm_email in the settings and deploy, or subscribe to the topic.")
}

func (d *Doctor) checkBacklog(ctx context.Context, now time.Time) {
	// A task that keeps failing is put off for up to as long again, and is overdue all the same.
	backlogs, err := d.Store.Backlogs(ctx, now.Add(overdue))
	if err != nil {
		d.about("backlog", "").failed(err)
		return
	}
	found := false
	for _, backlog := range backlogs {
		oldest := slices.MinFunc(backlog.Tasks, func(a, b store.Task) int { return a.Since().Compare(b.Since()) })
		if now.Sub(oldest.Since()) < overdue {
			continue
		}
		found = true
		detail := fmt.Sprintf("work (%s) has been due since %s", oldest.Kind, finding.Stamp(oldest.Since()))
		if oldest.Failure.Attempts > 0 {
			detail += fmt.Sprintf(". %d attempts to %s failed: %s", oldest.Failure.Attempts, oldest, oldest.Failure.Cause)
		}
		d.about("backlog", oldest.Account).fault(detail,
			"Read the logs of the dispatch function and of the one for that work: see docs/runbook.md#overdue.")
	}
	if !found {
		d.about("backlog", "").ok("no work is overdue")
	}
}

// checkConcurrency looks for the low quota of a new account. A throttled function logs no error, and alerts come late.
func (d *Doctor) checkConcurrency(ctx context.Context, audit string) {
	result := d.about("concurrency", audit)
	available, err := d.Audit.UnreservedConcurrency(ctx)
	detail := fmt.Sprintf("Lambda runs %d unreserved instances at once in %s", available, d.Region)
	switch {
	case err != nil:
		result.failed(err)
	case available >= enoughConcurrency:
		result.ok(detail)
	default:
		result.fault(fmt.Sprintf("%s, and with fewer than %d a burst delays alerts", detail, enoughConcurrency),
			fmt.Sprintf("Ask for more: aws service-quotas request-service-quota-increase --region %s "+
				"--service-code lambda --quota-code %s --desired-value 1000", d.Region, lambdaConcurrencyQuota))
	}
}

func (d *Doctor) checkPause(ctx context.Context, audit string) {
	if d.Settings.Restore.Mode == settings.RestoreOff {
		return
	}
	result := d.about("pause switch", audit)
	parameter := d.Settings.PauseParameter()
	paused, err := d.Audit.Paused(ctx, parameter)
	switch {
	case errors.Is(err, ErrMissing):
		result.fault(parameter+" does not exist, so automatic restore does nothing",
			"Deploy these settings. If it was deleted: aws ssm put-parameter --region "+d.Region+
				" --name "+parameter+" --type String --value false")
	case err != nil:
		result.failed(err)
	case paused:
		result.warning("automatic restore is paused", "To let it run again: holdfast resume")
	default:
		result.ok("automatic restore is not paused")
	}
}
