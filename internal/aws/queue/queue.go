// Package queue sends to SQS.
package queue

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"holdfast/internal/core/finding"
)

// maxReason is the most bytes of a dead letter's reason that are kept.
const maxReason = 500

// Queue is one queue.
type Queue struct {
	client *sqs.Client
	url    string
}

// New returns the queue at a URL.
func New(cfg aws.Config, url string) *Queue { return &Queue{sqs.NewFromConfig(cfg), url} }

// Send sends a message. The group applies only to a FIFO queue.
func (q *Queue) Send(ctx context.Context, group, body string) error {
	return q.send(ctx, group, &sqs.SendMessageInput{MessageBody: &body})
}

// Reject sends a message to a dead-letter queue, with the reason as an attribute.
func (q *Queue) Reject(ctx context.Context, body, reason string) error {
	attribute := types.MessageAttributeValue{
		DataType: new("String"), StringValue: new(finding.Clip(finding.OneLine(reason), maxReason)),
	}
	return q.send(ctx, "rejected", &sqs.SendMessageInput{
		MessageBody: &body, MessageAttributes: map[string]types.MessageAttributeValue{"reason": attribute},
	})
}

func (q *Queue) send(ctx context.Context, group string, in *sqs.SendMessageInput) error {
	in.QueueUrl = &q.url
	if strings.HasSuffix(q.url, ".fifo") {
		in.MessageGroupId = &group
		// A random id turns SQS's deduplication off. Every consumer copes with repeats, and a dead letter that is sent
		// back must not be dropped as one.
		in.MessageDeduplicationId = new(rand.Text())
	}
	_, err := q.client.SendMessage(ctx, in)
	return err
}
