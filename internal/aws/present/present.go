// Package present makes the calls that read an account's resource policies, its workloads' roles, the ways into its
// clusters and its place in an organization. The deployment and the CLI both read through it.
//
// Each kind has two functions: one lists a page of names, and one reads a resource by its name. Only the second can
// find something absent, and only where the service says so in an answer that is not empty.
package present

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/account"
	accounttypes "github.com/aws/aws-sdk-go-v2/service/account/types"
	"github.com/aws/smithy-go"

	"holdfast/internal/core/service"
	"holdfast/internal/input/inventory"
)

// kinds has the functions of each kind of query. Either may be nil.
var kinds = map[string]struct{ list, get func(*reading) error }{
	inventory.Regions:      {list: listRegions},
	inventory.Organization: {list: getOrganization},
	inventory.Cluster:      {listClusters, getCluster},
	inventory.AccessEntry:  {listAccessEntries, getAccessEntry},
	inventory.PodIdentity:  {listAssociations, getAssociation},

	service.Bucket:     {listBuckets, getBucket},
	service.ECSCluster: {list: listECSClusters},
	service.ECSService: {listECSServices, getECSService},
	service.EventBus:   {listBuses, getBus},
	service.Function:   {listFunctions, getFunction},
	service.Key:        {listKeys, getKey},
	service.LogGroup:   {listLogPolicies, getLogPolicy},
	service.LogPolicy:  {listLogPolicies, getLogPolicy},
	service.Queue:      {listQueues, getQueue},
	service.Repository: {listRepositories, getRepository},
	service.Secret:     {listSecrets, getSecret},
	service.Topic:      {listTopics, getTopic},
}

// Reader reads one account. It implements inventory.Source.
type Reader struct {
	// Account is the one that Config has credentials for.
	Account string
	Config  aws.Config
	// Organization has the credentials that read the account's SCPs and RCPs. They may be another account's.
	Organization aws.Config
	// Regions are read if the enabled ones cannot be listed.
	Regions []string
	// Attempts is how often a throttled call is tried.
	Attempts int
	Now      func() time.Time

	pace pace
}

// queryTimeout bounds one query, so that a region which does not answer holds up no other. It is less than
// history.Staleness, so that all of an observation is from about the time that it bears.
const queryTimeout = 25 * time.Second

// Ask answers a query. What goes wrong is part of the answer.
func (r *Reader) Ask(ctx context.Context, q inventory.Query) inventory.Answer {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	reading := &reading{Reader: r, ctx: ctx, query: q}
	read := kinds[q.Kind].get
	if q.Name == "" {
		read = kinds[q.Kind].list
	}
	if read == nil {
		return inventory.Answer{}
	}
	if err := read(reading); err != nil {
		reading.fail(err)
	}
	return reading.answer
}

// reading is the work on one query.
type reading struct {
	*Reader
	ctx    context.Context
	query  inventory.Query
	answer inventory.Answer
}

// config is for a client in the query's region.
func (r *reading) config() aws.Config {
	cfg := r.paced(r.Config)
	if r.query.Region != "" {
		cfg.Region = r.query.Region
	}
	return cfg
}

func (r *Reader) paced(cfg aws.Config) aws.Config {
	cfg.RetryMaxAttempts = r.Attempts
	cfg.APIOptions = append(slices.Clip(cfg.APIOptions), r.pace.add)
	return cfg
}

// page is the token that asks for the query's page, or nil for the first.
func (r *reading) page() *string {
	if r.query.Page == "" {
		return nil
	}
	return &r.query.Page
}

// listed adds the query for a name on this page, and returns it to be added to.
func (r *reading) listed(name string) *inventory.Query {
	q := r.query
	q.Name, q.Page, q.RolesOnly = name, "", false
	r.answer.More = append(r.answer.More, q)
	return &r.answer.More[len(r.answer.More)-1]
}

// listWithin adds a listing of what is in a cluster.
func (r *reading) listWithin(cluster, kind string) {
	r.answer.More = append(r.answer.More, inventory.Query{Kind: kind, Region: r.query.Region, Cluster: cluster})
}

// turnPage adds the query for the next page, if there is one. A page can be empty and still have a next.
func (r *reading) turnPage(token *string) error {
	next := r.query
	next.Page = aws.ToString(token)
	switch next.Page {
	case "":
	case r.query.Page:
		return badAnswer{reason: "the same page came again"}
	default:
		r.answer.More = append(r.answer.More, next)
	}
	return nil
}

// found adds the resource that the query names.
func (r *reading) found(resource inventory.Resource) error {
	if resource.Kind == "" {
		resource.Query = r.query
	}
	resource.Read = r.Now().UTC().Truncate(time.Second)
	r.answer.Resources = append(r.answer.Resources, resource)
	return nil
}

// foundPolicy adds a resource that has nothing but a policy, which may be nil.
func (r *reading) foundPolicy(text *string) error {
	return r.found(inventory.Resource{Policy: inventory.Text(aws.ToString(text))})
}

func (r *reading) gone() error { return r.found(inventory.Resource{Gone: true}) }

// badAnswer is an answer that succeeded and cannot be believed. Its operation is empty for a listing's.
type badAnswer struct{ operation, reason string }

func (e badAnswer) Error() string { return e.reason }

// empty is the error of an answer that lacks what every real one has.
func empty(operation string) error { return badAnswer{operation, "the answer was empty"} }

// hasCode reports whether an error is AWS's, and has one of some codes.
func hasCode(err error, codes ...string) bool {
	api, isFromAWS := errors.AsType[smithy.APIError](err)
	return isFromAWS && slices.Contains(codes, api.ErrorCode())
}

// fail names a read that gave no answer. It keeps none of the error's text, which can quote what AWS sent.
func (r *reading) fail(err error) {
	unread, operation := inventory.Unread{What: r.query.String(), Reason: "no usable answer"}, ""
	if failed, isCall := errors.AsType[*smithy.OperationError](err); isCall {
		operation = failed.OperationName
	}
	api, isFromAWS := errors.AsType[smithy.APIError](err)
	bad, isBad := errors.AsType[badAnswer](err)
	switch {
	case isFromAWS:
		_, unread.Throttled = retry.DefaultThrottleErrorCodes[api.ErrorCode()]
		unread.Reason = api.ErrorCode()
	case isBad:
		operation, unread.Reason = bad.operation, bad.reason
	case errors.Is(err, context.DeadlineExceeded):
		unread.Throttled, unread.Reason = true, "the time ran out"
	}
	actions := inventory.Actions(r.query.Kind)
	isCalled := func(action string) bool { return strings.HasSuffix(action, ":"+operation) }
	unread.Action = actions[max(0, slices.IndexFunc(actions, isCalled))] // the first is the listing's
	r.answer.Unread = append(r.answer.Unread, unread)
}

// listRegions leads to everything in the enabled regions or, failing that, in those that the reader was given.
func listRegions(r *reading) error {
	regions, err := enabledRegions(r)
	if err != nil {
		regions = r.Regions
	}
	r.answer.More = inventory.Listings(regions)
	return err
}

func enabledRegions(r *reading) ([]string, error) {
	in := &account.ListRegionsInput{RegionOptStatusContains: []accounttypes.RegionOptStatus{
		accounttypes.RegionOptStatusEnabled, accounttypes.RegionOptStatusEnabledByDefault,
	}}
	var regions []string
	pages := account.NewListRegionsPaginator(account.NewFromConfig(r.config()), in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(r.ctx)
		if err != nil {
			return nil, err
		}
		for _, region := range page.Regions {
			regions = append(regions, aws.ToString(region.RegionName))
		}
	}
	if len(regions) == 0 {
		return nil, empty("ListRegions")
	}
	return regions, nil
}
