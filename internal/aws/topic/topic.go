// Package topic publishes alerts to SNS.
//
// There are two topics: one carries JSON for programs, and the other text for email. One topic could carry both, with
// MessageStructure set to json, but SNS then delivers no attributes, and subscribers filter on those.
package topic

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
)

// SNS takes a subject of under 100 characters, and a message of 256 KiB with its attributes.
const (
	maxSubject = 99
	maxText    = 250 << 10
)

// Topic is the alert topic, with the text topic beside it.
type Topic struct {
	client *sns.Client
	arn    string
}

// New returns the alert topic with an ARN. The text topic's ARN follows from it.
func New(cfg aws.Config, arn string) *Topic { return &Topic{sns.NewFromConfig(cfg), arn} }

// Publish sends an alert to both topics. The JSON goes first, so that a fault in the text topic never holds up a page.
// The caller's retry then repeats the JSON, which subscribers already expect.
func (t *Topic) Publish(ctx context.Context, alert *finding.Finding) error {
	if err := t.send(ctx, t.arn, Input(alert)); err != nil {
		return err
	}
	if alert.Canary { // a program can tell a canary by its JSON, but email would only alarm somebody
		return nil
	}
	return t.send(ctx, t.arn+settings.TextSuffix, TextInput(alert))
}

// Mail sends a bulletin to the text topic alone, since the other's subscribers parse findings.
func (t *Topic) Mail(ctx context.Context, id, kind, subject, text string) error {
	return t.send(ctx, t.arn+settings.TextSuffix, MailInput(id, kind, subject, text))
}

// MailInput is a bulletin's message. It has an alert's attributes, so that a filter policy can take it or leave it.
func MailInput(id, kind, subject, text string) *sns.PublishInput {
	about := &finding.Finding{
		ID: id, Kind: finding.Kind(kind), Account: "all", Severity: settings.NoSeverity, Status: "none",
	}
	return message(about, subject, finding.Clip(text, maxText))
}

// Tell sends plain words to the topic alone. It is for the topic of Holdfast's own alarms.
func (t *Topic) Tell(ctx context.Context, subject, text string) error {
	return t.send(ctx, t.arn, &sns.PublishInput{Subject: new(subjectLine(subject)), Message: &text})
}

func (t *Topic) send(ctx context.Context, arn string, in *sns.PublishInput) error {
	in.TopicArn = &arn
	if _, err := t.client.Publish(ctx, in); err != nil {
		return fmt.Errorf("publish to %s: %w", arn, err)
	}
	return nil
}

// Input is an alert's message for programs.
func Input(alert *finding.Finding) *sns.PublishInput {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(alert) // a finding holds nothing that can fail
	subject := alert.Title()
	if len(alert.Losses) > 0 {
		subject += ": " + string(alert.Losses[0].Holder)
	}
	return message(alert, subject, strings.TrimSpace(out.String()))
}

// TextInput is an alert's message for people.
func TextInput(alert *finding.Finding) *sns.PublishInput {
	return message(alert, notice.Of(alert, 0).Headline(), finding.Clip(notice.Letter(alert), maxText))
}

func message(alert *finding.Finding, subject, body string) *sns.PublishInput {
	return &sns.PublishInput{Subject: new(subjectLine(subject)), Message: &body, MessageAttributes: attributes(alert)}
}

// attributes are what a subscription's filter policy can test.
func attributes(alert *finding.Finding) map[string]types.MessageAttributeValue {
	text := func(value string) types.MessageAttributeValue {
		return types.MessageAttributeValue{DataType: new("String"), StringValue: &value}
	}
	return map[string]types.MessageAttributeValue{
		"account":  text(alert.Account),
		"kind":     text(string(alert.Kind)),
		"severity": text(string(alert.Severity)),
		"status":   text(string(alert.Status)),
		"id":       text(alert.ID),
	}
}

// subjectLine is one short line of printable ASCII, since SNS refuses a message with any other subject.
func subjectLine(subject string) string {
	toASCII := func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}
	return finding.Clip(strings.Map(toASCII, "Holdfast: "+subject), maxSubject)
}
