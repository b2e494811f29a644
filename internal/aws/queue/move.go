package queue

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// maxReceive is the most messages that SQS hands over in one call.
const maxReceive = 10

// Find returns the queue of a name in the caller's account, or nil if there is none.
func Find(ctx context.Context, cfg aws.Config, name string) (*Queue, error) {
	client := sqs.NewFromConfig(cfg)
	out, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the queue %s: %w", name, err)
	}
	return &Queue{client, aws.ToString(out.QueueUrl)}, nil
}

// Account is the account that the queue is in.
func (q *Queue) Account() string { return path.Base(path.Dir(q.url)) }

// Length is about how many messages wait in the queue.
func (q *Queue) Length(ctx context.Context) (int, error) {
	const name = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{name},
	})
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(out.Attributes[string(name)])
}

// Drain hands over messages, deletes each once it has been handled, and returns how many it deleted. It takes no more
// than were in the queue at the start, since a message that is rejected again comes straight back. A message that
// cannot be handled stays in the queue, and does not stop the rest.
func (q *Queue) Drain(ctx context.Context, handle func(body string) error) (int, error) {
	left, err := q.Length(ctx)
	if err != nil {
		return 0, err
	}
	moved := 0
	var errs []error
	for left > 0 {
		out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
			QueueUrl: &q.url, MaxNumberOfMessages: int32(min(left, maxReceive)), WaitTimeSeconds: 2,
		})
		if err != nil || len(out.Messages) == 0 {
			errs = append(errs, err)
			break
		}
		left -= len(out.Messages)
		for _, message := range out.Messages {
			if err := q.move(ctx, message, handle); err != nil {
				errs = append(errs, err)
			} else {
				moved++
			}
		}
	}
	return moved, errors.Join(errs...)
}

func (q *Queue) move(ctx context.Context, message types.Message, handle func(body string) error) error {
	if err := handle(aws.ToString(message.Body)); err != nil {
		return err
	}
	_, err := q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: message.ReceiptHandle})
	return err
}
