// Package topic publishes alerts to SNS.
package topic

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"holdfast/internal/core/finding"
)

// Topic is the alert topic.
type Topic struct {
	client *sns.Client
	arn    string
}

// New returns the topic with an ARN.
func New(cfg aws.Config, arn string) *Topic { return &Topic{sns.NewFromConfig(cfg), arn} }

// Publish sends the finding's JSON to programs and its text to email.
func (t *Topic) Publish(ctx context.Context, alert *finding.Finding) error {
	in := Input(alert)
	in.TopicArn = &t.arn
	_, err := t.client.Publish(ctx, in)
	return err
}

// Input is the message for an alert.
func Input(alert *finding.Finding) *sns.PublishInput {
	attributes := map[string]types.MessageAttributeValue{}
	for name, value := range map[string]string{
		"account": alert.Account, "kind": string(alert.Kind), "severity": string(alert.Severity), "status": string(alert.Status), "id": alert.ID,
	} {
		attributes[name] = types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	subject := "Holdfast: " + alert.Title()
	if len(alert.Losses) > 0 {
		subject += ": " + string(alert.Losses[0].Holder)
	}
	subject = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, subject)
	message := map[string]string{"default": encode(alert), "email": finding.Clip(alert.Text(), 56<<10)}
	return &sns.PublishInput{
		Subject: new(finding.Clip(subject, 99)), Message: new(encode(message)), MessageStructure: new("json"), MessageAttributes: attributes,
	}
}

func encode[T any](value T) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a finding and its text cannot fail
	return strings.TrimSpace(out.String())
}
