package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/ekslogs"
	"holdfast/internal/aws/eventhistory"
	"holdfast/internal/aws/s3trail"
	"holdfast/internal/core/finding"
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
	// usage, if a command sets it, collects the calls that succeeded.
	usage *scan.Usage
}

func (in *input) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&in.profile, "profile", "", "use this AWS `profile`")
	flags.StringSliceVar(&in.accounts, "account", nil, "read only these `accounts`, by id or name")
	flags.StringSliceVar(&in.regions, "region", nil, "read only these `regions`, and the one that holds IAM's events")
	flags.StringVar(&in.since, "since", "", "read from this `time`: 2026-03-02, 2026-03-02T09:00:00Z, or 36h or 7d ago")
	flags.StringVar(&in.until, "until", "", "read up to this `time`; a date includes its whole day, in UTC")
	flags.StringVar(&in.cluster, "cluster", "",
		"the `name` or EKS ARN of the cluster, for Kubernetes logs that do not give it")
	flags.StringSliceVar(&in.eks, "eks", nil,
		"read the logs of these `clusters` (names or ARNs) from CloudWatch Logs; the last day by default")
	flags.BoolVar(&in.eventHistory, "event-history", false,
		"read CloudTrail's event history, which needs no trail; the last week by default")
}

// read scans files, folders, s3:// locations, "-" for standard input, and what the flags name. It prints the scan's
// warnings. If it finds no record, it returns the result with the error, since the result's problems may say why.
func (in *input) read(cmd *cobra.Command, paths []string) (*scan.Result, error) {
	now := time.Now()
	options, err := in.options(now)
	if err != nil {
		return nil, err
	}
	sources, locations := localSources(paths, cmd.InOrStdin())
	if len(locations) > 0 || len(in.eks) > 0 || in.eventHistory {
		remote, err := in.awsSources(cmd.Context(), locations, options.Scope, now)
		if err != nil {
			return nil, err
		}
		sources = append(remote, sources...)
		options.Workers = s3trail.Parallel
	}
	if len(sources) == 0 {
		return nil, errors.New("nothing to read: give a file, a folder, s3://BUCKET/PREFIX, - for standard input, " +
			"--event-history or --eks CLUSTER")
	}

	options.Usage = in.usage
	options.Progress = &scan.Progress{}
	stopProgress := showProgress(cmd.ErrOrStderr(), options.Progress)
	result, err := scan.Run(cmd.Context(), options, sources...)
	stopProgress()
	if result != nil {
		for _, warning := range result.Warnings {
			warn(cmd, warning)
		}
	}
	return result, err
}

// localSources returns the sources for the paths that are on this machine, and the paths that are in S3.
func localSources(paths []string, stdin io.Reader) (sources []scan.Source, locations []string) {
	var files scan.Files // one source for them all, so that a folder which several of them lead to is read once
	for _, path := range distinct(paths) {
		switch {
		case path == "-":
			sources = append(sources, scan.Stream{Name: "standard input", Reader: stdin})
		case strings.HasPrefix(path, s3trail.Scheme):
			locations = append(locations, path)
		default:
			files = append(files, path)
		}
	}
	if len(files) > 0 {
		sources = append(sources, files)
	}
	return sources, locations
}

// awsSources returns the slowest sources first, so that they start first.
func (in *input) awsSources(
	ctx context.Context, locations []string, scope scan.Scope, now time.Time,
) ([]scan.Source, error) {
	cfg, err := loadAWS(ctx, in.profile, "")
	if err != nil {
		return nil, err
	}
	regions := scope.Regions
	if len(regions) == 0 {
		regions = []string{cfg.Region}
	}
	cfg.Region = regions[0]
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil { // or every call would fail with the same words
		return nil, fmt.Errorf("no AWS credentials: sign in, or choose others with --profile: %w", err)
	}

	var sources []scan.Source
	if in.eventHistory {
		client := func(region string) eventhistory.API {
			return eventhistory.NewClient(cfg, region, eventhistory.CallsPerSecond)
		}
		sources = append(sources, eventhistory.Source{Regions: regions, Scope: scope, Now: now, Client: client})
	}
	for _, name := range in.eks {
		log, err := parseCluster(name)
		if err != nil {
			return nil, fmt.Errorf("--eks: %w", err)
		}
		if log.Cluster.Region == "" && len(regions) > 1 {
			return nil, fmt.Errorf("--eks: cluster %q could be in any of the regions given, so give its ARN", name)
		}
		sources = append(sources, ekslogs.New(cfg, log, scope, now))
	}
	for _, text := range locations {
		location, err := s3trail.ParseLocation(text)
		if err != nil {
			return nil, err
		}
		client := s3trail.NewClient(ctx, cfg, location.Bucket)
		sources = append(sources, s3trail.Source{API: client, Location: location, Scope: scope})
	}
	return sources, nil
}

// unreadable names what could not be read. Call it once everything else has been reported.
func unreadable(cmd *cobra.Command, result *scan.Result) error {
	if len(result.Problems) == 0 {
		return nil
	}
	for _, problem := range result.Problems {
		warn(cmd, problem)
	}
	files := finding.Count(max(1, result.Read.Unreadable), "file")
	return fmt.Errorf("%s could not be read to the end, so the result may be incomplete", files)
}
