package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/workloadlogs"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/input/applog"
	"holdfast/internal/input/scan"
)

// searchAttempts lets the SDK back off for about half a minute before a throttled search gives up.
const searchAttempts = 6

var errSearchFailed = errors.New("--workload-logs: some logs could not be searched, so the result may be incomplete")

// searchWorkloadLogs searches the logs of the exposed roles' workloads, and notes in a scan's result what was and was
// not searched. With an error it still returns what it found.
func (c *scanCommand) searchWorkloadLogs(ctx context.Context, result *scan.Result) ([]*applog.Found, error) {
	now := c.now()
	options, err := c.input.options(now)
	if err != nil {
		return nil, err
	}
	judged := result.Coverage.To.Add(c.settings.Windows.Settle.D())
	detector := detect.New(result.Facts, owner.NewSummarizer(result.Facts, c.settings), c.settings, judged)
	detector.Opened, detector.Listing = result.Coverage.From, &detect.Listing{Every: true, Runs: result.Facts}
	var exposures []detect.Exposure
	for _, subject := range result.Facts.Subjects() {
		exposures = append(exposures, detector.Exposures(subject)...)
		detector.Histories.Forget(subject)
	}
	if len(exposures) == 0 {
		result.Notes = append(result.Notes, "No workload's log was searched: no role has a lasting loss without a refusal.")
		return nil, nil
	}
	logs, err := c.input.callersLogs(ctx)
	if err != nil {
		result.Notes = append(result.Notes, "No workload's log was searched, for want of AWS credentials.")
		return nil, fmt.Errorf("--workload-logs: %w", err)
	}
	var all []*applog.Found
	var unknown []string
	for _, e := range detect.Earliest(exposures) {
		if len(e.Workloads.Some) == 0 {
			unknown = append(unknown, e.Role.Name)
		}
		found := applog.Search(ctx, logs, detector, e, e.Since, cmp.Or(options.Scope.Until, now))
		all, result.Notes = append(all, found), append(result.Notes, notesOn(e, found)...)
	}
	if len(unknown) > 0 {
		result.Notes = append(result.Notes,
			"No log was searched for "+finding.List(unknown, 5)+": the input does not show a workload that runs as it.")
	}
	if slices.ContainsFunc(all, hasFailed) {
		return all, errSearchFailed
	}
	return all, nil
}

func hasFailed(found *applog.Found) bool {
	return slices.ContainsFunc(found.Gaps, func(g applog.Gap) bool {
		return g.Cause == applog.Refused || g.Cause == applog.Transient
	})
}

func notesOn(e detect.Exposure, found *applog.Found) []string {
	var notes, names []string
	for _, group := range found.Searched {
		names = append(names, group.Name)
	}
	if len(names) > 0 {
		outcome := "no refusal that its loss explains"
		if len(found.Pinned) > 0 {
			outcome = "refusals that its loss explains"
		}
		notes = append(notes, fmt.Sprintf("Searched %s for %s, from %s on, and found %s.",
			finding.List(names, 5), e.Role.Name, finding.Stamp(e.Since), outcome))
	}
	if found.Vague > 0 {
		notes = append(notes, fmt.Sprintf("The logs of %s's workloads have %s with no action named, which cannot be "+
			"held to a loss.", e.Role.Name, finding.Count(found.Vague, "refusal")))
	}
	for _, gap := range found.Gaps {
		notes = append(notes, gap.String())
	}
	return notes
}

// ownLogs searches only the account that the caller's credentials are for. A group's name says nothing of its account,
// so in any other the wrong group would be read.
type ownLogs struct {
	account string
	client  workloadlogs.Client
}

func (in *input) callersLogs(ctx context.Context) (ownLogs, error) {
	region := ""
	if len(in.regions) > 0 {
		region = in.regions[0] // it decides the partition
	}
	cfg, err := loadAWS(ctx, in.profile, region)
	if err != nil {
		return ownLogs{}, err
	}
	cfg.RetryMaxAttempts = cmp.Or(cfg.RetryMaxAttempts, searchAttempts)
	account, err := iamapi.New(cfg, searchAttempts).Account(ctx)
	return ownLogs{account, workloadlogs.Client{Config: func(string) aws.Config { return cfg }}}, err
}

// Filter implements applog.Logs.
func (l ownLogs) Filter(
	ctx context.Context, group applog.Group, from, to time.Time, visit func(time.Time, string),
) *applog.Failure {
	if group.Account != l.account {
		detail := "the credentials are for " + l.account + ", so choose others with --profile"
		return &applog.Failure{Cause: applog.Unknown, Detail: detail}
	}
	return l.client.Filter(ctx, group, from, to, visit)
}
