package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
	"holdfast/internal/input/timetext"
)

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

// options checks the flags that limit a scan, and turns them into its options.
func (in *input) options(now time.Time) (scan.Options, error) {
	for _, account := range in.accounts {
		if !fact.IsAccount(account) {
			return scan.Options{}, fmt.Errorf("--account: %q is not an account id of twelve digits", account)
		}
	}
	for _, region := range in.regions {
		if !regionName.MatchString(region) {
			return scan.Options{}, fmt.Errorf("--region: %q is not a region such as eu-west-1", region)
		}
	}
	since, err := parseMoment(in.since, now)
	if err != nil {
		return scan.Options{}, fmt.Errorf("--since: %w", err)
	}
	until, err := parseEnd(in.until, now)
	if err != nil {
		return scan.Options{}, fmt.Errorf("--until: %w", err)
	}
	if in.until != "" && !since.Before(until) {
		return scan.Options{}, fmt.Errorf("--since %s is after --until %s", in.since, in.until)
	}
	log, err := parseCluster(in.cluster)
	if err != nil {
		return scan.Options{}, fmt.Errorf("--cluster: %w", err)
	}
	scope := scan.Scope{Accounts: distinct(in.accounts), Regions: distinct(in.regions), Since: since, Until: until}
	return scan.Options{Scope: scope, Log: log}, nil
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// parseMoment reads a date, a time, or a length of time before now. Empty text gives the zero time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	var date settings.Date
	if err := date.UnmarshalText([]byte(text)); err == nil {
		return date.Time, nil
	}
	var ago settings.Duration
	if err := ago.UnmarshalText([]byte(text)); err == nil {
		return now.Add(-ago.D()).UTC(), nil
	}
	if inWords, err := timetext.Parse(text); err == nil && inWords.HasZone {
		return inWords.UTC, nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-03-02, 2026-03-02T09:00:00Z, 36h or 7d", text)
}

// parseEnd is parseMoment for the end of a range. It returns the first moment after the day or the second named.
func parseEnd(text string, now time.Time) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	moment, err := parseMoment(text, now)
	if err != nil || text == "" {
		return time.Time{}, err
	}
	return moment.Truncate(time.Second).Add(time.Second), nil
}

// parseCluster reads a cluster's name or its EKS ARN.
func parseCluster(text string) (kubeaudit.Log, error) {
	if !strings.HasPrefix(text, "arn:") {
		return kubeaudit.Log{Cluster: fact.Cluster{Name: text}}, nil
	}
	arn, _ := fact.ParseARN(text)
	name, hasPrefix := strings.CutPrefix(arn.Resource, "cluster/")
	isCluster := arn.Service == "eks" && hasPrefix && name != ""
	if !isCluster || !fact.IsAccount(arn.Account) || !regionName.MatchString(arn.Region) {
		const example = "arn:aws:eks:eu-west-1:123456789012:cluster/prod"
		return kubeaudit.Log{}, fmt.Errorf("%q is not an ARN such as %s", text, example)
	}
	return kubeaudit.Log{Account: arn.Account, Cluster: fact.Cluster{Region: arn.Region, Name: name}}, nil
}
