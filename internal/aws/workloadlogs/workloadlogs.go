// Package workloadlogs searches a workload's log group for refusals. It needs only logs:FilterLogEvents.
package workloadlogs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/smithy-go"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/applog"
)

const (
	// MaxPages bounds one search of one group. A page holds up to pageSize events, and may be empty while CloudWatch Logs
	// works through lines that do not match.
	MaxPages = 50
	pageSize = 1000
)

// Client implements applog.Logs. It makes one call at a time, and the SDK backs off when one is throttled.
type Client struct {
	// Config gives the credentials for an account.
	Config func(account string) aws.Config
}

// Filter implements applog.Logs.
func (c Client) Filter(
	ctx context.Context, group applog.Group, from, to time.Time, visit func(time.Time, string),
) *applog.Failure {
	cfg := c.Config(group.Account)
	cfg.Region = group.Region
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(cloudwatchlogs.NewFromConfig(cfg),
		&cloudwatchlogs.FilterLogEventsInput{
			LogGroupName: &group.Name, FilterPattern: new(fact.RefusalFilter), Limit: new(int32(pageSize)),
			StartTime: new(from.UnixMilli()), EndTime: new(to.UnixMilli()),
		})
	for read := 0; pages.HasMorePages(); read++ {
		if read == MaxPages {
			detail := fmt.Sprintf("the search stopped at its limit of %d pages", MaxPages)
			return &applog.Failure{Cause: applog.TooLong, Detail: detail}
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return failureOf(err)
		}
		for _, event := range page.Events {
			visit(time.UnixMilli(aws.ToInt64(event.Timestamp)), aws.ToString(event.Message))
		}
	}
	return nil
}

// failureOf keeps only an error's code. The text of one about an answer that could not be decoded may quote a log.
func failureOf(err error) *applog.Failure {
	api, isFromAWS := errors.AsType[smithy.APIError](err)
	if !isFromAWS {
		return &applog.Failure{Cause: applog.Transient, Detail: "CloudWatch Logs gave no usable answer in time"}
	}
	code := api.ErrorCode()
	_, isThrottled := retry.DefaultThrottleErrorCodes[code]
	switch {
	case code == "ResourceNotFoundException":
		return &applog.Failure{Cause: applog.Missing, Detail: "there is no such log group"}
	case isThrottled:
		return &applog.Failure{Cause: applog.Transient, Detail: "the search was throttled"}
	case retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool():
		return &applog.Failure{Cause: applog.Transient, Detail: "the search failed (" + code + ")"}
	default:
		detail := "the search was refused (" + code + "), and needs logs:FilterLogEvents"
		return &applog.Failure{Cause: applog.Refused, Detail: detail}
	}
}
