package inspect

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	stacktypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/aws/pause"
	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/fact"
)

// Subscribers lists the endpoints of a topic's confirmed subscriptions.
func (a Account) Subscribers(ctx context.Context, topic string) ([]string, error) {
	id, err := a.ID(ctx)
	if err != nil {
		return nil, err
	}
	region := a.Config.Region
	arn := fact.ARN{Partition: fact.Partition(region), Service: "sns", Region: region, Account: id, Resource: topic}
	in := &sns.ListSubscriptionsByTopicInput{TopicArn: new(arn.String())}
	pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(a.Config), in)
	var endpoints []string
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, subscription := range page.Subscriptions {
			// Until it is confirmed, a subscription has the word PendingConfirmation in place of an ARN.
			if _, confirmed := fact.ParseARN(aws.ToString(subscription.SubscriptionArn)); confirmed {
				endpoints = append(endpoints, aws.ToString(subscription.Endpoint))
			}
		}
	}
	return endpoints, nil
}

// UnreservedConcurrency is the region's Lambda quota, less what functions have reserved for themselves.
func (a Account) UnreservedConcurrency(ctx context.Context) (int, error) {
	out, err := lambda.NewFromConfig(a.Config).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err != nil {
		return 0, err
	}
	if out.AccountLimit == nil || out.AccountLimit.UnreservedConcurrentExecutions == nil {
		return 0, errors.New("the answer from Lambda gives no limit")
	}
	return int(*out.AccountLimit.UnreservedConcurrentExecutions), nil
}

// Paused reads the pause switch.
func (a Account) Paused(ctx context.Context, parameter string) (bool, error) {
	paused, err := pause.New(a.Config, parameter).Paused(ctx)
	if errors.Is(err, pause.ErrNoSwitch) {
		return paused, doctor.ErrMissing
	}
	return paused, err
}

// StackInstances lists a StackSet's instances.
func (a Account) StackInstances(ctx context.Context, set doctor.StackSet) ([]doctor.StackInstance, error) {
	in := &cloudformation.ListStackInstancesInput{StackSetName: &set.Name, CallAs: callAs(set.Delegated)}
	pages := cloudformation.NewListStackInstancesPaginator(cloudformation.NewFromConfig(a.in(set.Region)), in)
	var instances []doctor.StackInstance
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if _, missing := errors.AsType[*stacktypes.StackSetNotFoundException](err); missing {
			return nil, doctor.ErrMissing
		}
		if err != nil {
			return nil, err
		}
		for _, summary := range page.Summaries {
			instances = append(instances, instanceOf(summary))
		}
	}
	return instances, nil
}

// callAs is how an account must introduce itself to StackSets.
func callAs(delegated bool) stacktypes.CallAs {
	if delegated {
		return stacktypes.CallAsDelegatedAdmin
	}
	return stacktypes.CallAsSelf
}

// instanceOf reads an instance's two statuses. The plain one is OUTDATED both during an operation and after one that
// failed, and only the detailed one tells which.
func instanceOf(summary stacktypes.StackInstanceSummary) doctor.StackInstance {
	var detailed stacktypes.StackInstanceDetailedStatus
	if summary.StackInstanceStatus != nil {
		detailed = summary.StackInstanceStatus.DetailedStatus
	}
	instance := doctor.StackInstance{Account: aws.ToString(summary.Account), Region: aws.ToString(summary.Region)}
	switch {
	case detailed == stacktypes.StackInstanceDetailedStatusPending,
		detailed == stacktypes.StackInstanceDetailedStatusRunning:
		instance.State = doctor.Deploying
	case detailed == stacktypes.StackInstanceDetailedStatusSkippedSuspendedAccount:
		instance.State = doctor.Suspended
	case summary.Status == stacktypes.StackInstanceStatusCurrent:
		instance.State = doctor.Current
	default:
		instance.State = doctor.Broken
		statuses := strings.TrimSuffix(string(summary.Status)+", "+string(detailed), ", ")
		instance.Reason = strings.TrimSuffix(statuses+": "+aws.ToString(summary.StatusReason), ": ")
	}
	return instance
}
