// Package eventhistory reads CloudTrail's event history, which every account has without a trail.
package eventhistory

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	trail "holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/scan"
)

// What LookupEvents allows.
const (
	CallsPerSecond = 2 // for each account and region
	Retention      = 90 * 24 * time.Hour
	pageSize       = 50
)

// DefaultSpan is how far back a scan reads if it is given no start.
const DefaultSpan = 7 * 24 * time.Hour

// maxUnfiltered is how many of a region's latest calls are read whatever their name, which takes half a minute.
// LookupEvents cannot select refused calls and gives at most 100 a second, so a busy account's would take hours.
const maxUnfiltered = 3000

// API is the one call that a Source makes.
type API = cloudtrail.LookupEventsAPIClient

// Source is the scan.Source for one account's event history.
type Source struct {
	// Client returns the client for a region.
	Client func(region string) API
	// Regions are read, and with them the region that holds IAM's events.
	Regions []string
	Scope   scan.Scope
	Now     time.Time
}

// NewClient returns a client that makes at most so many calls a second, retries included, and outlasts throttling:
// the limit is shared with everyone else in the account.
func NewClient(cfg aws.Config, region string, perSecond rate.Limit) *cloudtrail.Client {
	limiter := rate.NewLimiter(perSecond, 1)
	wait := middleware.FinalizeMiddlewareFunc("RateLimit", func(ctx context.Context, in middleware.FinalizeInput,
		next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		if err := limiter.Wait(ctx); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
		return next.HandleFinalize(ctx, in)
	})
	return cloudtrail.NewFromConfig(cfg, func(o *cloudtrail.Options) {
		o.Region, o.RetryMaxAttempts = region, 0
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts, r.RateLimiter = 10, ratelimit.None
			r.Backoff = retry.NewExponentialJitterBackoff(time.Duration(float64(8*time.Second) / float64(perSecond)))
		})
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Finalize.Insert(wait, "Retry", middleware.After)
		})
	})
}

// List implements scan.Source, with one input for each region.
func (s Source) List(_ context.Context, add func(scan.Input)) ([]string, error) {
	from, to := s.Scope.Since, s.Scope.Until
	if to.IsZero() || to.After(s.Now) {
		to = s.Now
	}
	if from.IsZero() {
		from = to.Add(-DefaultSpan)
	}
	var notes []string
	if oldest := s.Now.Add(-Retention); from.Before(oldest) {
		from, notes = oldest, append(notes, "The event history keeps only 90 days.")
	}
	if !from.Before(to) {
		return nil, fmt.Errorf("the event history reaches only from %s to now", finding.Stamp(s.Now.Add(-Retention)))
	}
	regions := slices.Clone(s.Regions)
	for _, region := range s.Regions {
		regions = append(regions, fact.IAMRegion(region))
	}
	regions = slices.Compact(slices.Sorted(slices.Values(regions)))
	for _, region := range regions {
		client, queries := s.Client(region), queries(region, slices.Contains(s.Regions, region), from, to)
		add(scan.Input{Name: "event history of " + region, Named: true, Open: scan.Generate(func(ctx context.Context, w io.Writer) error {
			return write(ctx, client, queries, w)
		})})
	}
	return append(notes, fmt.Sprintf("The event history of %s was searched for IAM and EKS changes from %s to %s. It cannot be "+
		"searched for denials, so those were checked only among the last %d calls of that time in each region.",
		finding.List(regions, len(regions)), finding.Stamp(from), finding.Stamp(to), maxUnfiltered)), nil
}

// queries asks for each understood call by name, since reads far outnumber changes within a service too.
func queries(region string, hasClusters bool, from, to time.Time) []*cloudtrail.LookupEventsInput {
	var all []*cloudtrail.LookupEventsInput
	for _, name := range trail.EventNames() {
		if source := trail.EventSource(name); source == trail.SourceIAM && region == fact.IAMRegion(region) || source == trail.SourceEKS && hasClusters {
			all = append(all, &cloudtrail.LookupEventsInput{StartTime: &from, EndTime: &to, LookupAttributes: []types.LookupAttribute{
				{AttributeKey: types.LookupAttributeKeyEventName, AttributeValue: &name},
			}})
		}
	}
	return append(all, &cloudtrail.LookupEventsInput{StartTime: &from, EndTime: &to})
}

// write gives the events as lookup-events prints them, each once.
func write(ctx context.Context, client API, queries []*cloudtrail.LookupEventsInput, w io.Writer) error {
	type event struct{ CloudTrailEvent *string }
	out, asked := json.NewEncoder(w), map[string]bool{}
	for _, query := range queries {
		query.MaxResults = aws.Int32(pageSize)
		filtered := len(query.LookupAttributes) > 0
		pages := cloudtrail.NewLookupEventsPaginator(client, query)
		for n := 0; pages.HasMorePages() && (filtered || n < maxUnfiltered/pageSize); n++ {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return err
			}
			list := struct{ Events []event }{[]event{}}
			for _, e := range page.Events {
				if !asked[aws.ToString(e.EventName)] {
					list.Events = append(list.Events, event{e.CloudTrailEvent})
				}
			}
			if err := out.Encode(list); err != nil {
				return err
			}
		}
		if filtered {
			asked[aws.ToString(query.LookupAttributes[0].AttributeValue)] = true
		}
	}
	return nil
}
