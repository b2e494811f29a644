package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"holdfast/internal/core/settings"
)

// auditor is the audit stack while it is being built.
type auditor struct {
	*builder
	stack awscdk.Stack
	// chosen is the settings with a CDK token in place of each one that a release leaves to a parameter, and
	// parameters has those by name. Outside a release, chosen equals the settings and there are no parameters.
	chosen     settings.Settings
	parameters map[string]*parameter

	key   awskms.IKey // nil without a customer key
	table awsdynamodb.ITable
	// alerts carries each alert as JSON, and texts carries it as text.
	alerts, texts awssns.Topic
	alarms        awssns.Topic // for Holdfast's own faults
	// By name, for the alarms and the operators' policies.
	functions   map[string]awslambda.Function
	queues      map[string]awssqs.Queue
	deadLetters map[string]awssqs.Queue
}

func (b *builder) auditStack(app awscdk.App) awscdk.Stack {
	spec := stackSpec{
		name: b.s.Name, hasAssets: true, description: "Holdfast: notices when a deployment takes a permission away",
	}
	if !b.isRelease() {
		spec.region = b.Region
	}
	stack := b.stack(app, spec)
	a := &auditor{
		builder: b, stack: stack, chosen: *b.s,
		parameters:  map[string]*parameter{},
		functions:   map[string]awslambda.Function{},
		queues:      map[string]awssqs.Queue{},
		deadLetters: map[string]awssqs.Queue{},
	}
	if b.isRelease() {
		a.askForSettings()
		a.refuseBadParameters()
	}
	for _, warning := range b.s.Warnings() {
		awscdk.Annotations_Of(stack).AddWarning(&warning)
	}
	if b.s.KMSKey != "" {
		a.key = awskms.Key_FromKeyArn(stack, new("Key"), &b.s.KMSKey)
	}
	a.table = a.newTable()
	a.alerts = a.topic(settings.AlertTopic)
	a.texts = a.topic(settings.TextTopic)
	readers := a.subscribeEmails(a.texts, settings.TextTopic, a.chosen.Email, a.severityFilter())
	onlyIf(a.given(emailParameter), readers...)
	a.alarms = a.alarmTopic()
	bus := a.bus()

	// The audit account is audited like any member. Its rules depend on their dead-letter queue, and so on the bus.
	forwardLetters := b.forwarder(stack, b.home())
	forwardLetters.Node().AddDependency(bus)
	a.deadLetters[settings.ForwardDeadLetters] = forwardLetters
	b.memberRoles(stack, b.home())

	a.pipeline(bus)
	a.watch()
	a.operators()
	a.outputs()
	if a.chosen.IsOrganization() {
		a.members(bus)
	}
	return stack
}

// topic makes a topic. A new construct id or name would replace it, and lose its subscribers.
func (a *auditor) topic(name string) awssns.Topic {
	return awssns.NewTopic(a.stack, new(title(name)+"Topic"), &awssns.TopicProps{
		TopicName: new(a.s.Named(name)), EnforceSSL: new(true), MasterKey: a.key,
	})
}

func (a *auditor) publishesAlerts() statement {
	return allow(*a.alerts.TopicArn(), "sns:Publish").also(*a.texts.TopicArn())
}

func (a *auditor) outputs() {
	awscdk.NewCfnOutput(a.stack, new("AlertTopic"), &awscdk.CfnOutputProps{
		Value: a.alerts.TopicArn(), Description: new("Subscribe programs to this for alerts as JSON"),
	})
	awscdk.NewCfnOutput(a.stack, new("TextTopic"), &awscdk.CfnOutputProps{
		Value: a.texts.TopicArn(), Description: new("Subscribe people to this for alerts as text"),
	})
	awscdk.NewCfnOutput(a.stack, new("TableName"), &awscdk.CfnOutputProps{Value: a.table.TableName()})
	if len(a.parameters) > 0 {
		awscdk.NewCfnOutput(a.stack, new("Settings"), &awscdk.CfnOutputProps{
			Value: new(a.parametersAsSettings()), Description: new("The parameters, as the CLI's settings file has them"),
		})
	}
}
