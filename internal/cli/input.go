package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/ekslogs"
	"holdfast/internal/aws/eventhistory"
	"holdfast/internal/aws/s3trail"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
)

// input holds the flags that say which logs to read. Every command that reads logs shares them.
type input struct {
	profile           string
	accounts, regions []string
	since, until      string
	cluster           string
	eks               []string
	eventHistory      bool
}

func (in *input) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&in.profile, "profile", "", "use this AWS `profile`")
	flags.StringSliceVar(&in.accounts, "account", nil, "read only these account `ids`")
	flags.StringSliceVar(&in.regions, "region", nil, "read only these `regions`, and the one that holds IAM's events")
	flags.StringVar(&in.since, "since", "", "read from this `time`: 2026-03-02, 2026-03-02T09:00:00Z, or 36h or 7d ago")
	flags.StringVar(&in.until, "until", "", "read up to this `time`; a date includes its whole day, in UTC")
	flags.StringVar(&in.cluster, "cluster", "", "the `name` or EKS ARN of the cluster, for Kubernetes logs that do not give it")
	flags.StringSliceVar(&in.eks, "eks", nil, "read the logs of these `clusters` (names or ARNs) from CloudWatch Logs; the last day by default")
	flags.BoolVar(&in.eventHistory, "event-history", false, "read CloudTrail's event history, which needs no trail; the last week by default")
}

// read scans files, folders, s3:// locations, "-" for standard input, and what the flags name. If it finds no record,
// it returns the result with the error, since the result's problems may say why.
func (in *input) read(cmd *cobra.Command, paths []string) (*scan.Result, error) {
	now := time.Now()
	options, err := in.options(now)
	if err != nil {
		return nil, err
	}
	var sources []scan.Source
	var locations []string
	for i, path := range paths {
		switch {
		case slices.Contains(paths[:i], path):
		case path == "-":
			sources = append(sources, scan.Stream{Name: "standard input", Reader: cmd.InOrStdin()})
		case strings.HasPrefix(path, s3trail.Scheme):
			locations = append(locations, path)
		default:
			sources = append(sources, scan.Files{path})
		}
	}
	if len(locations) > 0 || len(in.eks) > 0 || in.eventHistory {
		remote, err := in.awsSources(cmd.Context(), locations, options.Scope, now)
		if err != nil {
			return nil, err
		}
		sources, options.Workers = append(remote, sources...), s3trail.Parallel
	}
	if len(sources) == 0 {
		return nil, errors.New("nothing to read: give a file, a folder, s3://BUCKET/PREFIX, - for standard input, --event-history or --eks CLUSTER")
	}
	options.Progress = &scan.Progress{}
	defer showProgress(cmd.ErrOrStderr(), options.Progress)()
	return scan.Run(cmd.Context(), options, sources...)
}

// awsSources returns the slowest sources first, so that they start first.
func (in *input) awsSources(ctx context.Context, locations []string, scope scan.Scope, now time.Time) ([]scan.Source, error) {
	cfg, err := loadAWS(ctx, in.profile, "")
	if err != nil {
		return nil, err
	}
	regions := scope.Regions
	if len(regions) == 0 {
		regions = []string{cfg.Region}
	}
	cfg.Region = regions[0]
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil { // once here, and not again for every call
		return nil, fmt.Errorf("no AWS credentials: sign in, or choose others with --profile: %w", err)
	}
	var sources []scan.Source
	if in.eventHistory {
		sources = append(sources, eventhistory.Source{Regions: regions, Scope: scope, Now: now, Client: func(region string) eventhistory.API {
			return eventhistory.NewClient(cfg, region, eventhistory.CallsPerSecond)
		}})
	}
	for _, name := range in.eks {
		log, err := parseCluster(name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("--eks: %w", err)
		case log.Cluster.Region == "" && len(regions) > 1:
			return nil, fmt.Errorf("--eks: cluster %q could be in any of the regions given, so give its ARN", name)
		}
		sources = append(sources, ekslogs.New(cfg, log, scope, now))
	}
	for _, text := range locations {
		location, err := s3trail.ParseLocation(text)
		if err != nil {
			return nil, err
		}
		sources = append(sources, s3trail.Source{API: s3trail.NewClient(ctx, cfg, location.Bucket), Location: location, Scope: scope})
	}
	return sources, nil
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
