package emulator

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"holdfast/internal/aws/queue"
	"holdfast/internal/core/fact"
	"holdfast/internal/store"
	"holdfast/test/emulator/moto"
)

// Message is one SQS message.
type Message struct {
	ID, Body, Receipt string
	Attributes        map[string]string
}

// parked is a message that a function did not finish, until its visibility timeout ends.
type parked struct {
	url, receipt string
	until        time.Time
}

func (c *Cloud) sqs() *sqs.Client { return sqs.NewFromConfig(c.Config(moto.Account, c.Region)) }

// Send puts a message on one of the audit account's queues.
func (c *Cloud) Send(url, body string) error {
	return queue.New(c.Config(moto.Account, c.Region), url).Send(c.ctx, "test", body)
}

func (c *Cloud) receive(client *sqs.Client, url string, most int) ([]Message, error) {
	out, err := client.ReceiveMessage(c.ctx, &sqs.ReceiveMessageInput{QueueUrl: &url, MaxNumberOfMessages: int32(min(most, 10)), MessageAttributeNames: []string{"All"}})
	if err != nil {
		return nil, err
	}
	var messages []Message
	for _, m := range out.Messages {
		attributes := map[string]string{}
		for name, value := range m.MessageAttributes {
			attributes[name] = aws.ToString(value.StringValue)
		}
		messages = append(messages, Message{aws.ToString(m.MessageId), aws.ToString(m.Body), aws.ToString(m.ReceiptHandle), attributes})
	}
	return messages, nil
}

func (c *Cloud) delete(client *sqs.Client, url string, messages []Message) (err error) {
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &url}
	for _, m := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: &m.ID, ReceiptHandle: &m.Receipt})
	}
	if len(messages) > 0 {
		_, err = client.DeleteMessageBatch(c.ctx, in)
	}
	return err
}

func (c *Cloud) take(client *sqs.Client, url string) ([]Message, error) {
	var all []Message
	for {
		messages, err := c.receive(client, url, 10)
		all = append(all, messages...)
		if err = errors.Join(err, c.delete(client, url, messages)); err != nil || len(messages) < 10 {
			return all, err
		}
	}
}

// Take empties one of the audit account's queues.
func (c *Cloud) Take(url string) ([]Message, error) { return c.take(c.sqs(), url) }

// Drain does what Lambda's pollers do until no queue has anything for them, and collects the alerts.
func (c *Cloud) Drain() error {
	for {
		c.mu.Lock()
		sent := c.sent
		c.sent = nil
		c.mu.Unlock()
		if len(sent) == 0 {
			return nil
		}
		for _, mapping := range c.Stacks[0].Of("Lambda::EventSourceMapping") {
			arn, _ := fact.ParseARN(mapping.EventSourceARN)
			for more := slices.Contains(sent, arn.Resource) || slices.Contains(sent, published); more; {
				var err error
				if more, err = c.poll(mapping, QueueURL(arn.Account, arn.Resource)); err != nil {
					return err
				}
			}
		}
		if slices.Contains(sent, published) {
			if err := c.collect(); err != nil {
				return err
			}
		}
	}
}

// published stands in the list of queues sent to for whichever subscribe to a topic.
const published = "*"

// poll gives a function one batch, and reports whether there was one.
func (c *Cloud) poll(mapping *Resource, url string) (bool, error) {
	client := c.sqs()
	messages, err := c.receive(client, url, mapping.BatchSize)
	if err != nil || len(messages) == 0 {
		return false, err
	}
	var event events.SQSEvent
	for _, m := range messages {
		event.Records = append(event.Records, events.SQSMessage{MessageId: m.ID, Body: m.Body, EventSource: "aws:sqs", EventSourceARN: mapping.EventSourceARN})
	}
	payload, _ := json.Marshal(event)
	answer, failure := c.Invoke(strings.TrimPrefix(mapping.FunctionName, c.Settings.Named("")), payload)
	var response events.SQSEventResponse
	if slices.Contains(mapping.FunctionResponseTypes, "ReportBatchItemFailures") {
		_ = json.Unmarshal(answer, &response)
	}
	queues := c.Stacks[0].Of("SQS::Queue")
	visibility := queues[slices.IndexFunc(queues, func(q *Resource) bool { return q.ARN == mapping.EventSourceARN })].VisibilityTimeout
	return true, c.delete(client, url, slices.DeleteFunc(messages, func(m Message) bool {
		again := failure != nil || slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.ID})
		if again {
			c.parked = append(c.parked, parked{url, m.Receipt, c.Now.Add(time.Duration(visibility) * time.Second)})
		}
		return again
	}))
}

func (c *Cloud) collect() error {
	messages, err := c.Take(QueueURL(moto.Account, subscriber))
	for _, m := range messages {
		alert := Alert{JSON: m.Body, Attributes: m.Attributes, Received: c.Now}
		err = errors.Join(err, json.Unmarshal([]byte(m.Body), &alert.Finding))
		c.Alerts = append(c.Alerts, alert)
	}
	return err
}

// Advance runs the installation up to a time. It ticks as the schedule does, and skips the ticks with nothing due.
func (c *Cloud) Advance(to time.Time) error {
	for {
		if err := c.Drain(); err != nil {
			return err
		}
		tick := c.Now.Truncate(store.Tick).Add(store.Tick)
		if tick.After(to) {
			break
		}
		marks, err := c.Store.Due(c.ctx, to, 1)
		if err != nil {
			return err
		}
		next := to.Add(time.Nanosecond)
		for _, m := range marks {
			next = m.Due
		}
		for _, p := range c.parked {
			if p.until.Before(next) {
				next = p.until
			}
		}
		if next.After(tick) {
			tick = next.Add(store.Tick - 1).Truncate(store.Tick)
		}
		if tick.After(to) {
			break
		}
		c.Now = tick
		if err := c.release(); err != nil {
			return err
		}
		_, _ = c.Invoke("dispatch", []byte(`{"source":"aws.events","detail-type":"Scheduled Event"}`)) // kept in Errors
	}
	if to.After(c.Now) {
		c.Now = to
	}
	return nil
}

// Wait is Advance by a length of time.
func (c *Cloud) Wait(d time.Duration) error { return c.Advance(c.Now.Add(d)) }

func (c *Cloud) release() (err error) {
	c.parked = slices.DeleteFunc(c.parked, func(p parked) bool {
		if !p.until.After(c.Now) {
			_, failure := c.sqs().ChangeMessageVisibility(c.ctx, &sqs.ChangeMessageVisibilityInput{QueueUrl: &p.url, ReceiptHandle: &p.receipt})
			err = errors.Join(err, failure)
		}
		return !p.until.After(c.Now)
	})
	return err
}
