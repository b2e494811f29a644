// Package inspect reads the configuration that doctor checks.
package inspect

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/queue"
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

// RuleState is the state of a rule on the default bus, or empty if there is no such rule.
func (a Account) RuleState(ctx context.Context, region, name string) (string, error) {
	rule, err := eventbridge.NewFromConfig(a.in(region)).DescribeRule(ctx, &eventbridge.DescribeRuleInput{Name: &name})
	if _, missing := errors.AsType[*eventtypes.ResourceNotFoundException](err); missing {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return string(rule.State), nil
}

// QueueLength is about how many messages wait in a queue, and 0 if there is no such queue.
func (a Account) QueueLength(ctx context.Context, region, name string) (int, error) {
	q, err := queue.Find(ctx, a.in(region), name)
	if err != nil || q == nil {
		return 0, err
	}
	return q.Length(ctx)
}

// ClusterLogs lists the kinds of log that a cluster writes.
func (a Account) ClusterLogs(ctx context.Context, region, cluster string) ([]string, error) {
	out, err := eks.NewFromConfig(a.in(region)).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &cluster})
	if err != nil || out.Cluster.Logging == nil {
		return nil, err
	}
	var kinds []string
	for _, setup := range out.Cluster.Logging.ClusterLogging {
		if !aws.ToBool(setup.Enabled) {
			continue
		}
		for _, kind := range setup.Types {
			kinds = append(kinds, string(kind))
		}
	}
	return kinds, nil
}

// Filters lists the subscriptions to a cluster's log group.
func (a Account) Filters(ctx context.Context, region, cluster string) ([]string, error) {
	in := &cloudwatchlogs.DescribeSubscriptionFiltersInput{LogGroupName: new(kubeaudit.LogGroup(cluster))}
	out, err := cloudwatchlogs.NewFromConfig(a.in(region)).DescribeSubscriptionFilters(ctx, in)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, filter := range out.SubscriptionFilters {
		names = append(names, aws.ToString(filter.FilterName))
	}
	return names, nil
}
