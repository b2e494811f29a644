package emulator

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"holdfast/internal/aws/queue"
	"holdfast/test/emulator/moto"
)

// maxReceive is the most messages that SQS gives in one call.
const maxReceive = 10

// Message is one SQS message.
type Message struct {
	ID, Body, Receipt string
	Attributes        map[string]string
	// SystemAttributes are SQS's own, such as ApproximateReceiveCount.
	SystemAttributes map[string]string
}

// hiddenMessage is one that a function did not finish. It comes again when its visibility timeout ends.
type hiddenMessage struct {
	url, receipt string
	until        time.Time
}

// news is what the proxy has seen sent since Drain last looked, so that Drain need not poll every queue.
type news struct {
	queues []string // by name
	// published means that a topic got a message, which may have gone on to any queue.
	published bool
	// attaches holds the functions' calls of AttachRolePolicy that took effect, if LogsRestores is set.
	attaches []*Call
}

func (c *Cloud) sqs() *sqs.Client { return sqs.NewFromConfig(c.Config(moto.Account, c.Region)) }

// Send puts a message on one of the audit account's queues.
func (c *Cloud) Send(url, body string) error {
	return queue.New(c.Config(moto.Account, c.Region), url).Send(c.ctx, "test", body)
}

// Take empties one of the audit account's queues.
func (c *Cloud) Take(url string) ([]Message, error) { return c.take(c.sqs(), url) }

func (c *Cloud) take(client *sqs.Client, url string) ([]Message, error) {
	var all []Message
	for {
		messages, err := c.receive(client, url, maxReceive)
		if err != nil {
			return nil, err
		}
		if err := c.delete(client, url, messages); err != nil {
			return nil, err
		}
		all = append(all, messages...)
		if len(messages) < maxReceive {
			return all, nil
		}
	}
}

func (c *Cloud) receive(client *sqs.Client, url string, most int) ([]Message, error) {
	out, err := client.ReceiveMessage(c.ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &url, MaxNumberOfMessages: int32(min(most, maxReceive)), MessageAttributeNames: []string{"All"},
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil {
		return nil, err
	}
	var messages []Message
	for _, m := range out.Messages {
		attributes := map[string]string{}
		for name, value := range m.MessageAttributes {
			attributes[name] = aws.ToString(value.StringValue)
		}
		messages = append(messages, Message{
			ID: aws.ToString(m.MessageId), Body: aws.ToString(m.Body), Receipt: aws.ToString(m.ReceiptHandle),
			Attributes: attributes, SystemAttributes: m.Attributes,
		})
	}
	return messages, nil
}

func (c *Cloud) delete(client *sqs.Client, url string, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	in := &sqs.DeleteMessageBatchInput{QueueUrl: &url}
	for _, m := range messages {
		in.Entries = append(in.Entries, types.DeleteMessageBatchRequestEntry{Id: &m.ID, ReceiptHandle: &m.Receipt})
	}
	_, err := client.DeleteMessageBatch(c.ctx, in)
	return err
}

// Drain does what Lambda's pollers do until no queue has anything for them, and collects the alerts.
func (c *Cloud) Drain() error {
	for {
		c.mu.Lock()
		latest := c.news
		c.news = news{}
		c.mu.Unlock()
		if len(latest.queues) == 0 && !latest.published && len(latest.attaches) == 0 {
			return nil
		}
		if err := c.actOn(latest); err != nil {
			return err
		}
	}
}

func (c *Cloud) actOn(latest news) error {
	for _, attach := range latest.attaches {
		if _, err := c.Put(c.eventOfAttach(attach)); err != nil {
			return err
		}
	}
	for _, mapping := range c.auditStack().Of("Lambda::EventSourceMapping") {
		name := path.Base(queueURLOf(mapping.EventSourceARN))
		if !latest.published && !slices.Contains(latest.queues, name) {
			continue
		}
		if err := c.poll(mapping); err != nil {
			return err
		}
	}
	if latest.published {
		return c.collectAlerts()
	}
	return nil
}

// poll gives a function batch after batch, until its queue has no more.
func (c *Cloud) poll(mapping *Resource) error {
	client, url := c.sqs(), queueURLOf(mapping.EventSourceARN)
	visibility := time.Duration(c.auditStack().Named("SQS::Queue", path.Base(url)).VisibilityTimeout) * time.Second
	for {
		messages, err := c.receive(client, url, mapping.BatchSize)
		if err != nil || len(messages) == 0 {
			return err
		}
		finished, unfinished := c.deliver(mapping, messages)
		for _, m := range unfinished {
			c.hidden = append(c.hidden, hiddenMessage{url, m.Receipt, c.Now.Add(visibility)})
		}
		if err := c.delete(client, url, finished); err != nil {
			return err
		}
	}
}

// deliver invokes a mapping's function on one batch. If the invocation fails, no message is finished.
func (c *Cloud) deliver(mapping *Resource, messages []Message) (finished, unfinished []Message) {
	var event events.SQSEvent
	for _, m := range messages {
		event.Records = append(event.Records, events.SQSMessage{
			MessageId: m.ID, ReceiptHandle: m.Receipt, Body: m.Body, Attributes: m.SystemAttributes,
			EventSource: "aws:sqs", EventSourceARN: mapping.EventSourceARN, AWSRegion: c.Region,
		})
	}
	payload, _ := json.Marshal(event) // strings cannot fail
	reply, err := c.Invoke(strings.TrimPrefix(mapping.FunctionName, c.Settings.Named("")), payload)
	if err != nil {
		return nil, messages
	}
	var response events.SQSEventResponse
	if slices.Contains(mapping.FunctionResponseTypes, "ReportBatchItemFailures") {
		_ = json.Unmarshal(reply, &response) // an empty answer is a success
	}
	for _, m := range messages {
		if slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.ID}) {
			unfinished = append(unfinished, m)
		} else {
			finished = append(finished, m)
		}
	}
	return finished, unfinished
}

func (c *Cloud) collectAlerts() error {
	messages, err := c.Take(QueueURL(moto.Account, alertQueue))
	if err != nil {
		return err
	}
	for _, m := range messages {
		alert := Alert{JSON: m.Body, Attributes: m.Attributes, Received: c.Now}
		if err := json.Unmarshal([]byte(m.Body), &alert.Finding); err != nil {
			return fmt.Errorf("an alert is not a finding: %w", err)
		}
		c.Alerts = append(c.Alerts, alert)
	}
	return nil
}

// reveal shows again the hidden messages whose visibility timeout has ended.
func (c *Cloud) reveal() error {
	var stillHidden []hiddenMessage
	for _, m := range c.hidden {
		if m.until.After(c.Now) {
			stillHidden = append(stillHidden, m)
			continue
		}
		in := &sqs.ChangeMessageVisibilityInput{QueueUrl: &m.url, ReceiptHandle: &m.receipt, VisibilityTimeout: 0}
		if _, err := c.sqs().ChangeMessageVisibility(c.ctx, in); err != nil {
			return err
		}
	}
	c.hidden = stillHidden
	return nil
}
