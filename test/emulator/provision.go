package emulator

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/test/emulator/moto"
)

// provision creates the stacks' resources that hold state, which is far quicker than CloudFormation on moto.
// Functions, mappings and policies are the emulator's own to act out.
func (c *Cloud) provision() error {
	// Each type comes after those that it refers to.
	creators := []struct {
		kind   string
		create func(aws.Config, *Resource) error
	}{
		{"DynamoDB::Table", c.createTable},
		{"SQS::Queue", c.createQueue},
		{"SNS::Topic", c.createTopic},
		{"SNS::Subscription", c.createSubscription},
		{"SSM::Parameter", c.createParameter},
		{"Events::Rule", c.createRule},
		{"IAM::Role", c.createRole},
	}
	for _, stack := range c.Stacks {
		cfg := c.Config(stack.Account, stack.Region)
		for _, creator := range creators {
			for _, r := range deadLetterQueuesFirst(stack.Of(creator.kind)) {
				if err := creator.create(cfg, r); err != nil {
					return fmt.Errorf("create %s: %w", r.ID, err)
				}
			}
		}
	}
	return nil
}

// provisionSubscriptions creates the audit stack's subscriptions, which moto's CloudFormation skips.
func (c *Cloud) provisionSubscriptions() error {
	for _, r := range c.auditStack().Of("SNS::Subscription") {
		if err := c.createSubscription(c.Config(moto.Account, c.Region), r); err != nil {
			return fmt.Errorf("create %s: %w", r.ID, err)
		}
	}
	return nil
}

// deadLetterQueuesFirst puts whatever names a dead-letter queue after whatever does not, and so might be one.
func deadLetterQueuesFirst(resources []*Resource) []*Resource {
	var first, later []*Resource
	for _, r := range resources {
		if r.RedrivePolicy == nil {
			first = append(first, r)
		} else {
			later = append(later, r)
		}
	}
	return slices.Concat(first, later)
}

func (c *Cloud) createTable(cfg aws.Config, r *Resource) error {
	var in dynamodb.CreateTableInput // CloudFormation's names are the API's
	if err := json.Unmarshal(r.Raw, &in); err != nil {
		return err
	}
	in.SSESpecification = nil // the key is not in moto
	_, err := dynamodb.NewFromConfig(cfg).CreateTable(c.ctx, &in)
	return err
}

// longestVisibility is SQS's limit, in seconds. The emulator counts visibility on its own clock, so moto must never
// show a message again first.
const longestVisibility = 12 * 3600

func (c *Cloud) createQueue(cfg aws.Config, r *Resource) error {
	attributes := map[string]string{"VisibilityTimeout": strconv.Itoa(longestVisibility)}
	if r.FifoQueue {
		attributes["FifoQueue"] = "true"
	}
	if r.RedrivePolicy != nil {
		attributes["RedrivePolicy"] = string(r.RedrivePolicy)
	}
	_, err := sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: &r.Name, Attributes: attributes})
	return err
}

func (c *Cloud) createTopic(cfg aws.Config, r *Resource) error {
	_, err := sns.NewFromConfig(cfg).CreateTopic(c.ctx, &sns.CreateTopicInput{Name: &r.Name})
	return err
}

func (c *Cloud) createSubscription(cfg aws.Config, r *Resource) error {
	in := &sns.SubscribeInput{TopicArn: &r.TopicARN, Protocol: &r.Protocol, Endpoint: &r.Endpoint}
	if r.RawMessageDelivery {
		in.Attributes = map[string]string{"RawMessageDelivery": "true"}
	}
	_, err := sns.NewFromConfig(cfg).Subscribe(c.ctx, in)
	return err
}

func (c *Cloud) createParameter(cfg aws.Config, r *Resource) error {
	in := &ssm.PutParameterInput{Name: &r.Name, Value: &r.Value, Type: "String"}
	_, err := ssm.NewFromConfig(cfg).PutParameter(c.ctx, in)
	return err
}

// createRule makes only the default bus's rules, for doctor to find. Put does the routing.
func (c *Cloud) createRule(cfg aws.Config, r *Resource) error {
	if r.EventBusName != "" || r.EventPattern == nil {
		return nil
	}
	_, err := eventbridge.NewFromConfig(cfg).PutRule(c.ctx, &eventbridge.PutRuleInput{
		Name: &r.Name, EventPattern: new(string(r.EventPattern)), State: eventtypes.RuleState(r.State),
	})
	return err
}

// createRole makes only the read role, for a snapshot to see its version. The proxy knows the others.
func (c *Cloud) createRole(cfg aws.Config, r *Resource) error {
	if r.Name != c.Settings.ReadRole() {
		return nil
	}
	in := &iam.CreateRoleInput{RoleName: &r.Name, AssumeRolePolicyDocument: new(string(r.AssumeRolePolicyDocument))}
	for _, tag := range r.Tags {
		in.Tags = append(in.Tags, iamtypes.Tag{Key: &tag.Key, Value: &tag.Value})
	}
	_, err := iam.NewFromConfig(cfg).CreateRole(c.ctx, in)
	return err
}

// arn is the ARN of something in the home region.
func (c *Cloud) arn(service, account, resource string) string {
	return fact.ARN{
		Partition: fact.Partition(c.Region), Service: service, Region: c.Region, Account: account, Resource: resource,
	}.String()
}

// Topic is the ARN of one of the audit stack's topics, such as settings.AlertTopic.
func (c *Cloud) Topic(name string) string { return c.arn("sns", moto.Account, c.Settings.Named(name)) }

// Subscribe makes a queue and subscribes it to one of the audit stack's topics, as a user's program would.
// The filter policy may be empty. It returns the queue's URL, for Take.
func (c *Cloud) Subscribe(queue, topic, filterPolicy string) (string, error) {
	cfg := c.Config(moto.Account, c.Region)
	if _, err := sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: &queue}); err != nil {
		return "", err
	}
	attributes := map[string]string{"RawMessageDelivery": "true"}
	if filterPolicy != "" {
		attributes["FilterPolicy"] = filterPolicy
	}
	_, err := sns.NewFromConfig(cfg).Subscribe(c.ctx, &sns.SubscribeInput{
		TopicArn: new(c.Topic(topic)), Protocol: new("sqs"), Endpoint: new(c.arn("sqs", moto.Account, queue)),
		Attributes: attributes,
	})
	return QueueURL(moto.Account, queue), err
}

// alertQueue is where Alerts are collected from.
const alertQueue = "subscriber"

func (c *Cloud) listenForAlerts() error {
	_, err := c.Subscribe(alertQueue, settings.AlertTopic, "")
	return err
}
