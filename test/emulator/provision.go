package emulator

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"holdfast/test/emulator/moto"
)

// provision creates the resources that hold state. Functions, mappings and policies are the emulator's own to act out.
func (c *Cloud) provision(stack *Stack) error {
	cfg := c.Config(stack.Account, stack.Region)
	// A queue's dead-letter queue must exist first, and a subscription's queue and topic.
	order := func(r *Resource) int { return min(1, len(r.RedrivePolicy)) + 2*min(1, len(r.Protocol)) }
	for _, r := range slices.SortedStableFunc(slices.Values(stack.Resources), func(a, b *Resource) int { return order(a) - order(b) }) {
		var err error
		switch r.Type {
		case "AWS::DynamoDB::Table":
			var in dynamodb.CreateTableInput // CloudFormation's names are the API's
			if err = json.Unmarshal(r.Raw, &in); err == nil {
				in.SSESpecification = nil
				_, err = dynamodb.NewFromConfig(cfg).CreateTable(c.ctx, &in)
			}
		case "AWS::SQS::Queue":
			// The emulator counts visibility on its own clock, so moto must never do it first.
			attributes := map[string]string{"VisibilityTimeout": strconv.Itoa(12 * 3600)}
			if r.FifoQueue {
				attributes["FifoQueue"] = "true"
			}
			if r.RedrivePolicy != nil {
				attributes["RedrivePolicy"] = string(r.RedrivePolicy)
			}
			_, err = sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: &r.Name, Attributes: attributes})
		case "AWS::SNS::Topic":
			_, err = sns.NewFromConfig(cfg).CreateTopic(c.ctx, &sns.CreateTopicInput{Name: &r.Name})
		case "AWS::SNS::Subscription":
			in := &sns.SubscribeInput{TopicArn: &r.TopicARN, Protocol: &r.Protocol, Endpoint: &r.Endpoint}
			var options struct{ RawMessageDelivery bool }
			if _ = json.Unmarshal(r.Raw, &options); options.RawMessageDelivery {
				in.Attributes = map[string]string{"RawMessageDelivery": "true"}
			}
			_, err = sns.NewFromConfig(cfg).Subscribe(c.ctx, in)
		case "AWS::SSM::Parameter":
			_, err = ssm.NewFromConfig(cfg).PutParameter(c.ctx, &ssm.PutParameterInput{Name: &r.Name, Value: &r.Value, Type: "String"})
		case "AWS::Events::Rule":
			if r.EventBusName == "" && r.EventPattern != nil { // for doctor to find
				_, err = eventbridge.NewFromConfig(cfg).PutRule(c.ctx, &eventbridge.PutRuleInput{
					Name: &r.Name, EventPattern: new(string(r.EventPattern)), State: eventtypes.RuleState(r.State),
				})
			}
		case "AWS::IAM::Role":
			if c.roles[r.ARN] = r; r.Name == c.Settings.ReadRole() { // for a snapshot to see its version
				in := &iam.CreateRoleInput{RoleName: &r.Name, AssumeRolePolicyDocument: new(string(r.AssumeRolePolicyDocument))}
				for _, tag := range r.Tags {
					in.Tags = append(in.Tags, iamtypes.Tag{Key: &tag.Key, Value: &tag.Value})
				}
				_, err = iam.NewFromConfig(cfg).CreateRole(c.ctx, in)
			}
		}
		if err != nil {
			return fmt.Errorf("create %s: %w", r.ID, err)
		}
	}
	return nil
}

const subscriber = "subscriber"

// subscribe listens to the alert topic as a user's program would.
func (c *Cloud) subscribe() error {
	cfg := c.Config(moto.Account, c.Region)
	_, queueErr := sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: new(subscriber)})
	_, err := sns.NewFromConfig(cfg).Subscribe(c.ctx, &sns.SubscribeInput{
		TopicArn: new(c.topic()), Protocol: new("sqs"), Endpoint: new("arn:aws:sqs:" + c.Region + ":" + moto.Account + ":" + subscriber),
		Attributes: map[string]string{"RawMessageDelivery": "true"},
	})
	return errors.Join(queueErr, err)
}
