// Package bus puts events on an EventBridge bus, which may be in another account and region.
package bus

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"holdfast/internal/core/fact"
)

// Bus is one bus.
type Bus struct {
	client *eventbridge.Client
	arn    string
}

// New returns the bus with an ARN.
func New(cfg aws.Config, arn string) *Bus {
	parts, _ := fact.ParseARN(arn)
	return &Bus{eventbridge.NewFromConfig(cfg, func(o *eventbridge.Options) { o.Region = parts.Region }), arn}
}

// Put sends one event. EventBridge reports a rejected entry under HTTP 200; here that is an error.
func (b *Bus) Put(ctx context.Context, source, detailType, detail string) error {
	out, err := b.client.PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{
		{EventBusName: &b.arn, Source: &source, DetailType: &detailType, Detail: &detail},
	}})
	if err != nil {
		return err
	}
	for _, entry := range out.Entries {
		if entry.ErrorCode != nil {
			return fmt.Errorf("the bus rejected the event: %s: %s", *entry.ErrorCode, aws.ToString(entry.ErrorMessage))
		}
	}
	return nil
}
