// Package inspect reads the configuration that doctor checks.
package inspect

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	trailtypes "github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/queue"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
)

// Account is one account, seen with some credentials.
type Account struct{ Config aws.Config }

func (a Account) in(region string) aws.Config {
	cfg := a.Config.Copy()
	cfg.Region = region
	return cfg
}

// ID is the account's id.
func (a Account) ID(ctx context.Context) (string, error) { return iamapi.New(a.Config, 3).Account(ctx) }

// Trail reports whether the trails that cover a region log its write events, and its read events.
func (a Account) Trail(ctx context.Context, region string) (writes, reads bool, err error) {
	described, err := cloudtrail.NewFromConfig(a.in(region)).DescribeTrails(ctx, &cloudtrail.DescribeTrailsInput{IncludeShadowTrails: new(true)})
	if err != nil {
		return false, false, err
	}
	for _, trail := range described.TrailList {
		if region == fact.IAMRegion(region) && !aws.ToBool(trail.IncludeGlobalServiceEvents) {
			continue
		}
		home := cloudtrail.NewFromConfig(a.in(aws.ToString(trail.HomeRegion)))
		status, failure := home.GetTrailStatus(ctx, &cloudtrail.GetTrailStatusInput{Name: trail.TrailARN})
		if err = errors.Join(err, failure); failure != nil || !aws.ToBool(status.IsLogging) {
			continue
		}
		selected, failure := home.GetEventSelectors(ctx, &cloudtrail.GetEventSelectorsInput{TrailName: trail.TrailARN})
		if err = errors.Join(err, failure); failure == nil {
			writes, reads = writes || logs(selected, false), reads || logs(selected, true)
		}
	}
	if writes && reads {
		err = nil // one good trail is enough
	}
	return writes, reads, err
}

// logs reports whether a trail's selectors take the management events that are, or are not, read-only.
func logs(s *cloudtrail.GetEventSelectorsOutput, readOnly bool) bool {
	other, word := trailtypes.ReadWriteTypeReadOnly, "true"
	if readOnly {
		other, word = trailtypes.ReadWriteTypeWriteOnly, "false"
	}
	has := func(a trailtypes.AdvancedEventSelector, field, value string) bool {
		return slices.ContainsFunc(a.FieldSelectors, func(f trailtypes.AdvancedFieldSelector) bool {
			return aws.ToString(f.Field) == field && slices.Contains(f.Equals, value)
		})
	}
	return len(s.EventSelectors)+len(s.AdvancedEventSelectors) == 0 ||
		slices.ContainsFunc(s.EventSelectors, func(e trailtypes.EventSelector) bool {
			return (e.IncludeManagementEvents == nil || *e.IncludeManagementEvents) && e.ReadWriteType != other
		}) ||
		slices.ContainsFunc(s.AdvancedEventSelectors, func(a trailtypes.AdvancedEventSelector) bool {
			return has(a, "eventCategory", "Management") && !has(a, "readOnly", word)
		})
}

// RuleState is the state of a rule on the default bus, or empty if there is no such rule.
func (a Account) RuleState(ctx context.Context, region, name string) (string, error) {
	rule, err := eventbridge.NewFromConfig(a.in(region)).DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name})
	if _, missing := errors.AsType[*eventtypes.ResourceNotFoundException](err); missing {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return string(rule.State), nil
}

// QueueLength is about how many messages wait in a queue, and 0 if there is no such queue.
func (a Account) QueueLength(ctx context.Context, region, name string) (int, error) {
	q, err := queue.Find(ctx, a.in(region), name)
	if q == nil {
		return 0, err
	}
	return q.Length(ctx)
}

func (a Account) topicARN(ctx context.Context, name string) (string, error) {
	id, err := a.ID(ctx)
	return fact.ARN{Partition: fact.Partition(a.Config.Region), Service: "sns", Region: a.Config.Region, Account: id, Resource: name}.String(), err
}

// Subscribers lists the endpoints of a topic's confirmed subscriptions.
func (a Account) Subscribers(ctx context.Context, topic string) ([]string, error) {
	arn, err := a.topicARN(ctx, topic)
	var endpoints []string
	for pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(a.Config), &sns.ListSubscriptionsByTopicInput{TopicArn: &arn}); err == nil && pages.HasMorePages(); {
		var page *sns.ListSubscriptionsByTopicOutput
		if page, err = pages.NextPage(ctx); err != nil {
			break
		}
		for _, s := range page.Subscriptions {
			if _, confirmed := fact.ParseARN(aws.ToString(s.SubscriptionArn)); confirmed {
				endpoints = append(endpoints, aws.ToString(s.Endpoint))
			}
		}
	}
	return endpoints, err
}

// ClusterLogs lists the kinds of log that a cluster writes.
func (a Account) ClusterLogs(ctx context.Context, region, cluster string) ([]string, error) {
	out, err := eks.NewFromConfig(a.in(region)).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &cluster})
	if err != nil || out.Cluster.Logging == nil {
		return nil, err
	}
	var kinds []string
	for _, setup := range out.Cluster.Logging.ClusterLogging {
		for _, kind := range setup.Types {
			if aws.ToBool(setup.Enabled) {
				kinds = append(kinds, string(kind))
			}
		}
	}
	return kinds, nil
}

// Filters lists the subscriptions to a cluster's log group.
func (a Account) Filters(ctx context.Context, region, cluster string) ([]string, error) {
	out, err := cloudwatchlogs.NewFromConfig(a.in(region)).DescribeSubscriptionFilters(ctx,
		&cloudwatchlogs.DescribeSubscriptionFiltersInput{LogGroupName: new(kubeaudit.LogGroup(cluster))})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range out.SubscriptionFilters {
		names = append(names, aws.ToString(f.FilterName))
	}
	return names, nil
}
