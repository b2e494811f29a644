package infra

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/store"
)

// auditor is the main stack while it is being built.
type auditor struct {
	*builder
	stack  awscdk.Stack
	key    awskms.IKey // nil without a customer key
	table  awsdynamodb.ITable
	alerts awssns.Topic
	// By name, for the alarms and the operators' policies.
	functions   map[string]awslambda.Function
	queues      map[string]awssqs.Queue
	deadLetters map[string]awssqs.Queue
}

func (b *builder) auditStack(app awscdk.App) awscdk.Stack {
	a := &auditor{
		builder: b, stack: b.stack(app, b.s.Name, b.Region, "Holdfast: notices when a deployment takes a permission away", false),
		functions: map[string]awslambda.Function{}, queues: map[string]awssqs.Queue{}, deadLetters: map[string]awssqs.Queue{},
	}
	if b.s.KMSKey != "" {
		a.key = awskms.Key_FromKeyArn(a.stack, new("Key"), &b.s.KMSKey)
	}
	a.table, a.alerts = a.newTable(), a.topic(settings.AlertTopic, b.s.Email)
	bus := a.bus()
	a.pipeline(bus)
	a.watch()
	a.operators()
	b.memberRoles(a.stack, b.audit())
	awscdk.NewCfnOutput(a.stack, new("AlertTopic"), &awscdk.CfnOutputProps{Value: a.alerts.TopicArn(), Description: new("Subscribe to this for alerts")})
	awscdk.NewCfnOutput(a.stack, new("TableName"), &awscdk.CfnOutputProps{Value: a.table.TableName()})
	a.deadLetters[settings.ForwardDeadLetters].Node().AddDependency(bus) // and so do the rules that use it
	if b.s.IsOrganization() {
		b.members(a.stack, bus)
	}
	return a.stack
}

// newTable makes the table, which outlives the stack. Its construct id, name and keys must never change: CloudFormation
// would replace it.
func (a *auditor) newTable() awsdynamodb.ITable {
	if a.s.ExistingTable {
		return awsdynamodb.Table_FromTableName(a.stack, new("Table"), &a.s.Name)
	}
	text := func(name string) *awsdynamodb.Attribute {
		return &awsdynamodb.Attribute{Name: &name, Type: awsdynamodb.AttributeType_STRING}
	}
	props := &awsdynamodb.TableProps{
		TableName: &a.s.Name, PartitionKey: text("pk"), SortKey: text("sk"), BillingMode: awsdynamodb.BillingMode_PAY_PER_REQUEST,
		TimeToLiveAttribute: new(store.ExpiryAttribute), RemovalPolicy: awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: new(true)},
	}
	if a.key != nil {
		props.Encryption, props.EncryptionKey = awsdynamodb.TableEncryption_CUSTOMER_MANAGED, a.key
	}
	table := awsdynamodb.NewTable(a.stack, new("Table"), props)
	table.AddGlobalSecondaryIndex(&awsdynamodb.GlobalSecondaryIndexProps{
		IndexName: new(store.StatusIndex), PartitionKey: text(store.StatusAttribute), SortKey: text(store.SeenAttribute),
	})
	return table
}

// topic makes a topic. As with the table, a new id or name would replace it, and lose its subscribers.
func (a *auditor) topic(name, email string) awssns.Topic {
	topic := awssns.NewTopic(a.stack, new(title(name)+"Topic"), &awssns.TopicProps{TopicName: new(a.s.Named(name)), EnforceSSL: new(true), MasterKey: a.key})
	if email != "" {
		awssns.NewSubscription(a.stack, new(title(name)+"Email"), &awssns.SubscriptionProps{Topic: topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: &email})
	}
	return topic
}

// bus makes the audit bus, open to the organization or to the listed accounts, and otherwise to its own account only.
func (a *auditor) bus() awsevents.CfnEventBus {
	bus := awsevents.NewCfnEventBus(a.stack, new("Bus"), &awsevents.CfnEventBusProps{Name: &a.s.Name})
	if !a.s.IsOrganization() {
		return bus
	}
	senders := allow(*bus.AttrArn(), "events:PutEvents").by("AWS", "*")
	if id := a.s.Organization.ID; id != "" {
		senders = senders.when("StringEquals", "aws:PrincipalOrgID", id)
	} else {
		senders = senders.when("StringEquals", "aws:PrincipalAccount", a.s.AccountIDs()...)
	}
	policy := awsevents.NewCfnEventBusPolicy(a.stack, new("BusPolicy"), &awsevents.CfnEventBusPolicyProps{
		EventBusName: bus.Ref(), StatementId: new("members"), Statement: senders.object(),
	})
	suppress(policy, suppression{"AwsSolutions-EVB1", "The principal is limited by a condition to the organization or to the listed accounts."})
	return bus
}

// route sends the audit bus's events to the two queues. Denials have their own, so that a flood never delays a change.
func (a *auditor) route(bus awsevents.CfnEventBus, changes, denials, letters awssqs.Queue) {
	type route struct {
		name, state, pattern string
		queue                awssqs.Queue
	}
	routes := []route{
		{"changes", allEvents, cloudtrail.ChangePattern(a.s.ReadRole()), changes},
		{"denials", allEvents, cloudtrail.DenialPattern(), denials},
	}
	var accounts []string
	for _, c := range a.s.Clusters {
		if c.Account == "" {
			c.Account = *awscdk.Aws_ACCOUNT_ID()
		}
		if !slices.Contains(accounts, c.Account) {
			accounts = append(accounts, c.Account)
		}
	}
	if list, _ := json.Marshal(accounts); len(accounts) > 0 {
		relayed := func(detailType string) string {
			return fmt.Sprintf(`{"source":[%q],"detail-type":[%q],"account":%s}`, fact.RelaySource, detailType, list)
		}
		routes = append(routes, route{"relayed-changes", "ENABLED", relayed(fact.RelayChanges), changes}, route{"relayed-denials", "ENABLED", relayed(fact.RelayDenials), denials})
	}
	var all []string
	for _, r := range routes {
		rule := a.rule(a.stack, r.name, a.s.Name, r.state, r.pattern, &awsevents.CfnRule_TargetProperty{Arn: r.queue.QueueArn(), DeadLetterConfig: deadLettersTo(letters)})
		rule.Node().AddDependency(bus)
		acceptFrom(r.queue, "events", a.ruleARN(a.s.Name, r.name))
		all = append(all, a.ruleARN(a.s.Name, r.name))
	}
	acceptFrom(letters, "events", all...)
}
