package queue

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// Find returns the queue of a name in the caller's account, or nil if there is none.
func Find(ctx context.Context, cfg aws.Config, name string) (*Queue, error) {
	client := sqs.NewFromConfig(cfg)
	out, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &name})
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("find the queue %s: %w", name, err)
	}
	return &Queue{client, aws.ToString(out.QueueUrl)}, nil
}

// Account is the account that the queue is in.
func (q *Queue) Account() string { return path.Base(path.Dir(q.url)) }

// Length is about how many messages wait in the queue.
func (q *Queue) Length(ctx context.Context) (n int, err error) {
	const name = types.QueueAttributeNameApproximateNumberOfMessages
	out, err := q.client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{QueueUrl: &q.url, AttributeNames: []types.QueueAttributeName{name}})
	if err == nil {
		_, err = fmt.Sscan(out.Attributes[string(name)], &n)
	}
	return n, err
}

// Drain hands over the messages that are in the queue now, and deletes each once it has been handled. It stops at
// that number, since a message that is rejected again comes straight back.
func (q *Queue) Drain(ctx context.Context, handle func(body string) error) (moved int, err error) {
	left, err := q.Length(ctx)
	for err == nil && left > 0 {
		var out *sqs.ReceiveMessageOutput
		in := &sqs.ReceiveMessageInput{QueueUrl: &q.url, MaxNumberOfMessages: int32(min(left, 10)), WaitTimeSeconds: 2}
		if out, err = q.client.ReceiveMessage(ctx, in); err != nil || len(out.Messages) == 0 {
			break
		}
		for _, m := range out.Messages {
			failure := handle(aws.ToString(m.Body))
			if left--; failure == nil {
				_, failure = q.client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: m.ReceiptHandle})
				moved++
			}
			err = errors.Join(err, failure)
		}
	}
	return moved, err
}
