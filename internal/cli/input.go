package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/fact"
	"holdfast/internal/kubeaudit"
	"holdfast/internal/scan"
	"holdfast/internal/settings"
)

// input holds the flags that say which logs to read. Every command that reads logs shares them.
type input struct {
	profile           string
	accounts, regions []string
	since, until      string
	cluster           string
}

func (in *input) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&in.profile, "profile", "", "use this AWS `profile`")
	flags.StringSliceVar(&in.accounts, "account", nil, "read only these account `ids`")
	flags.StringSliceVar(&in.regions, "region", nil, "read only these `regions`, and the one that holds IAM's events")
	flags.StringVar(&in.since, "since", "", "read from this `time`: 2026-03-02, 2026-03-02T09:00:00Z, or 36h or 7d ago")
	flags.StringVar(&in.until, "until", "", "read up to this `time`; a date includes its whole day, in UTC")
	flags.StringVar(&in.cluster, "cluster", "", "the `name` or EKS ARN of the cluster, for Kubernetes logs that do not give it")
}

// read scans files, folders and "-" for standard input. If it finds no record, it returns the result with the error,
// since the result's problems may say why.
func (in *input) read(cmd *cobra.Command, paths []string) (*scan.Result, error) {
	options, err := in.options(time.Now())
	if err != nil {
		return nil, err
	}
	var sources []scan.Source
	for i, path := range paths {
		switch {
		case slices.Contains(paths[:i], path):
		case path == "-":
			sources = append(sources, scan.Stream{Name: "standard input", Reader: cmd.InOrStdin()})
		default:
			sources = append(sources, scan.Files{path})
		}
	}
	if len(sources) == 0 {
		return nil, errors.New("nothing to read: give a file, a folder, or - for standard input")
	}
	return scan.Run(cmd.Context(), options, sources...)
}

var regionName = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)

func (in *input) options(now time.Time) (scan.Options, error) {
	var o scan.Options
	for _, account := range in.accounts {
		if !fact.IsAccount(account) {
			return o, fmt.Errorf("--account: %q is not an account id of twelve digits", account)
		}
	}
	for _, region := range in.regions {
		if !regionName.MatchString(region) {
			return o, fmt.Errorf("--region: %q is not a region such as eu-west-1", region)
		}
	}
	o.Scope.Accounts = slices.Compact(slices.Sorted(slices.Values(in.accounts)))
	o.Scope.Regions = slices.Compact(slices.Sorted(slices.Values(in.regions)))
	var err error
	if o.Scope.Since, err = parseMoment(in.since, now); err != nil {
		return o, fmt.Errorf("--since: %w", err)
	}
	if o.Scope.Until, err = parseMoment(in.until, now); err != nil {
		return o, fmt.Errorf("--until: %w", err)
	}
	if _, err := time.Parse(time.DateOnly, in.until); err == nil {
		o.Scope.Until = o.Scope.Until.Add(settings.Day.D())
	} else if in.until != "" {
		o.Scope.Until = o.Scope.Until.Truncate(time.Second).Add(time.Second) // the second that was named is included
	}
	if in.until != "" && !o.Scope.Since.Before(o.Scope.Until) {
		return o, fmt.Errorf("--since %s is after --until %s", in.since, in.until)
	}
	if o.Log, err = parseCluster(in.cluster); err != nil {
		return o, fmt.Errorf("--cluster: %w", err)
	}
	return o, nil
}

// parseMoment reads a date, a time, or a length of time before now. Empty text gives the zero time.
func parseMoment(text string, now time.Time) (time.Time, error) {
	var date settings.Date
	var ago settings.Duration
	switch {
	case text == "" || date.UnmarshalText([]byte(text)) == nil:
		return date.Time, nil
	case ago.UnmarshalText([]byte(text)) == nil:
		return now.Add(-ago.D()).UTC(), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-03-02, 2026-03-02T09:00:00Z, 36h or 7d", text)
}

// parseCluster reads a cluster's name or its EKS ARN.
func parseCluster(text string) (kubeaudit.Log, error) {
	if !strings.HasPrefix(text, "arn:") {
		return kubeaudit.Log{Cluster: fact.Cluster{Name: text}}, nil
	}
	arn, _ := fact.ParseARN(text)
	name, isCluster := strings.CutPrefix(arn.Resource, "cluster/")
	if arn.Service != "eks" || !isCluster || name == "" || !fact.IsAccount(arn.Account) || !regionName.MatchString(arn.Region) {
		return kubeaudit.Log{}, fmt.Errorf("%q is not an ARN such as arn:aws:eks:eu-west-1:123456789012:cluster/prod", text)
	}
	return kubeaudit.Log{Account: arn.Account, Cluster: fact.Cluster{Region: arn.Region, Name: name}}, nil
}
