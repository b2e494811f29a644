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
	// Only, if set, picks the calls to search for by their service and name. Denials are then not looked for.
	Only func(source, name string) bool
}

// NewClient returns a client that makes at most so many calls a second, retries included, and outlasts throttling:
// the limit is shared with everyone else in the account.
func NewClient(cfg aws.Config, region string, perSecond rate.Limit) *cloudtrail.Client {
	const attempts = 10
	longestBackoff := time.Duration(8 * float64(time.Second) / float64(perSecond)) // the time of eight calls
	wait := waitFor(rate.NewLimiter(perSecond, 1))
	return cloudtrail.NewFromConfig(cfg, func(o *cloudtrail.Options) {
		o.Region = region
		o.RetryMaxAttempts = 0 // or the user's setting would overrule the retryer's
		o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
			r.MaxAttempts = attempts
			r.RateLimiter = ratelimit.None
			r.Backoff = retry.NewExponentialJitterBackoff(longestBackoff)
		})
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Finalize.Insert(wait, "Retry", middleware.After)
		})
	})
}

// waitFor returns a middleware that holds each request back until the limiter allows it.
func waitFor(limiter *rate.Limiter) middleware.FinalizeMiddleware {
	return middleware.FinalizeMiddlewareFunc("RateLimit", func(
		ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
	) (middleware.FinalizeOutput, middleware.Metadata, error) {
		if err := limiter.Wait(ctx); err != nil {
			return middleware.FinalizeOutput{}, middleware.Metadata{}, err
		}
		return next.HandleFinalize(ctx, in)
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
	oldest := s.Now.Add(-Retention)
	if from.Before(oldest) {
		from = oldest
		notes = append(notes, "The event history keeps only 90 days.")
	}
	if !from.Before(to) {
		return nil, fmt.Errorf("the event history reaches only from %s to now", finding.Stamp(oldest))
	}

	regions := s.withIAMsRegion()
	for _, region := range regions {
		search := search{client: s.Client(region), from: from, to: to, names: s.eventNames(region)}
		search.seeksDenials = s.Only == nil
		add(scan.Input{Name: "event history of " + region, Named: true, Open: scan.Generate(search.write)})
	}
	if s.Only != nil {
		return notes, nil
	}
	searched := fmt.Sprintf("The event history of %s was searched for changes from %s to %s. It cannot be "+
		"searched for denials, so those were checked only among the last %d calls of that time in each region. "+
		"As many of the last OIDC sign-ins were read.",
		finding.List(regions, len(regions)), finding.Stamp(from), finding.Stamp(to), maxUnfiltered)
	return append(notes, searched), nil
}

func (s Source) withIAMsRegion() []string {
	regions := slices.Clone(s.Regions)
	for _, region := range s.Regions {
		regions = append(regions, fact.IAMRegion(region))
	}
	slices.Sort(regions)
	return slices.Compact(regions)
}

// eventNames lists the understood calls to look for in a region: those of IAM and Organizations where they are logged,
// and the other services' in the regions that were asked for.
func (s Source) eventNames(region string) []string {
	isLoggedHere := func(source string) bool {
		if source == trail.SourceIAM || source == trail.SourceOrganizations {
			return region == fact.IAMRegion(region)
		}
		hasGlobalEndpoint := source == trail.SourceSTS && region == fact.IAMRegion(region)
		return hasGlobalEndpoint || slices.Contains(s.Regions, region)
	}
	return slices.DeleteFunc(trail.EventNames(), func(name string) bool {
		isWanted := func(source string) bool { return isLoggedHere(source) && (s.Only == nil || s.Only(source, name)) }
		return !slices.ContainsFunc(trail.EventSources(name), isWanted)
	})
}

// search reads one region's history.
type search struct {
	client   API
	from, to time.Time
	names    []string
	// seeksDenials has the latest calls of any name read too.
	seeksDenials bool
}

// write gives the events as lookup-events prints them, each once. It asks for each understood call by name, since
// reads far outnumber changes even within a service. Then it reads the latest calls of any name, for their denials.
func (s search) write(ctx context.Context, w io.Writer) error {
	for _, name := range s.names {
		pages := s.pages(types.LookupAttribute{AttributeKey: types.LookupAttributeKeyEventName, AttributeValue: &name})
		for n := 0; pages.HasMorePages() && !isEnough(name, n); n++ {
			if err := writePage(ctx, pages, nil, w); err != nil {
				return err
			}
		}
	}
	pages := s.pages()
	for n := 0; s.seeksDenials && n < maxUnfiltered/pageSize && pages.HasMorePages(); n++ {
		if err := writePage(ctx, pages, s.names, w); err != nil {
			return err
		}
	}
	return nil
}

// isEnough reports whether to stop after some pages of one call. A cluster's pods sign in by the same call as CI jobs,
// and could fill pages for hours.
func isEnough(name string, pages int) bool {
	return name == trail.SignInEvent && pages >= maxUnfiltered/pageSize
}

func (s search) pages(filter ...types.LookupAttribute) *cloudtrail.LookupEventsPaginator {
	return cloudtrail.NewLookupEventsPaginator(s.client, &cloudtrail.LookupEventsInput{
		StartTime: &s.from, EndTime: &s.to, LookupAttributes: filter, MaxResults: aws.Int32(pageSize),
	})
}

// writePage fetches the next page, and writes its events except those with some names.
func writePage(ctx context.Context, pages *cloudtrail.LookupEventsPaginator, except []string, w io.Writer) error {
	page, err := pages.NextPage(ctx)
	if err != nil {
		return err
	}
	type event struct{ CloudTrailEvent *string }
	events := []event{} // never null, which would not be a log
	for _, e := range page.Events {
		if !slices.Contains(except, aws.ToString(e.EventName)) {
			events = append(events, event{e.CloudTrailEvent})
		}
	}
	return json.NewEncoder(w).Encode(struct{ Events []event }{events})
}
