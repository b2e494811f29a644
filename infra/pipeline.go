package infra

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
)

const (
	ingestTimeout   = 30 * time.Second
	dispatchTimeout = 25 * time.Second
	evaluateTimeout = 2 * time.Minute
	restoreTimeout  = 2 * time.Minute
	snapshotTimeout = 5 * time.Minute
	slackTimeout    = time.Minute

	jobsAreMarks = "A job only points to marks in the table, which stay until the work is done and are queued again at the next tick."
)

func (a *auditor) newQueue(spec queueSpec) awssqs.Queue {
	spec.key = a.key
	queue := a.queue(a.stack, spec)
	if spec.timeout == 0 {
		a.deadLetters[spec.name] = queue
	} else {
		a.queues[spec.name] = queue
	}
	return queue
}

// pipeline makes the functions and what joins them.
func (a *auditor) pipeline(bus awsevents.CfnEventBus) {
	a.deadLetters[settings.ForwardDeadLetters] = a.forwarder(a.stack, a.audit())
	a.ingest(bus)
	a.snapshot()
	lanes := map[string]awssqs.Queue{env.EvaluateQueue: a.evaluate()}
	if a.s.Restore.Mode != settings.RestoreOff {
		lanes[env.RestoreQueue] = a.restore()
	}
	if a.s.Slack.Secret != "" {
		lanes[env.SlackQueue] = a.slack()
	}
	a.dispatch(lanes)
}

func (a *auditor) ingest(bus awsevents.CfnEventBus) {
	letters := a.newQueue(queueSpec{name: settings.DeadLetters})
	changes := a.newQueue(queueSpec{name: settings.ChangesQueue, timeout: ingestTimeout, deadLetters: letters, receives: 10})
	denials := a.newQueue(queueSpec{name: settings.DenialsQueue, timeout: ingestTimeout, deadLetters: letters, receives: 10})
	a.route(bus, changes, denials, letters)
	a.function(functionSpec{
		name: "ingest", timeout: ingestTimeout, memory: 256,
		env:     map[string]*string{env.DeadLetters: letters.QueueUrl()},
		may:     []statement{a.putsFacts(), a.onItems([]string{"dynamodb:GetItem"}, store.Subjects()...), sendTo(letters)},
		sources: []source{{queue: changes, batch: 10, most: 20}, {queue: denials, batch: 50, window: 5 * time.Second, most: 2}},
	})
}

func (a *auditor) evaluate() awssqs.Queue {
	jobs := a.newQueue(queueSpec{name: settings.EvaluateQueue, timeout: evaluateTimeout, disposable: jobsAreMarks})
	a.function(functionSpec{
		name: "evaluate", timeout: evaluateTimeout, memory: 512,
		env: map[string]*string{env.Topic: a.alerts.TopicArn()},
		may: []statement{
			a.reads(subjectsAnd(
				store.Actors, store.Accounts, store.Denials, store.Findings, store.Incidents, store.Restores,
				store.Readers, store.Due,
			)...),
			a.puts(subjectsAnd(store.Findings, store.Incidents, store.Readers, store.Due)...),
			a.deletes(subjectsAnd(store.Findings, store.Readers, store.Due)...),
			a.takesToken(),
			allow(*a.alerts.TopicArn(), "sns:Publish"), a.assumes(a.s.LookupRole()),
		},
		sources: []source{{queue: jobs, batch: 1}},
	})
	return jobs
}

// dispatch ticks twice a minute. A schedule cannot, so its second target is a queue that holds the tick back.
func (a *auditor) dispatch(lanes map[string]awssqs.Queue) {
	halves := a.newQueue(queueSpec{name: "tick", timeout: dispatchTimeout, delay: store.Tick, disposable: "A tick carries nothing, and another comes within a minute."})
	spec := functionSpec{
		name: "dispatch", timeout: dispatchTimeout, memory: 256, env: map[string]*string{},
		may: []statement{a.reads(store.Due), a.puts(store.Due), a.deletes(store.Due)}, sources: []source{{queue: halves, batch: 10}},
	}
	for _, variable := range []string{env.EvaluateQueue, env.RestoreQueue, env.SlackQueue} {
		if queue := lanes[variable]; queue != nil {
			spec.env[variable], spec.may = queue.QueueUrl(), append(spec.may, sendTo(queue))
		}
	}
	acceptFrom(halves, "events", a.ruleARN("", "tick"))
	a.trigger(a.function(spec), "tick", &awsevents.CfnRuleProps{ScheduleExpression: new("rate(1 minute)")},
		&awsevents.CfnRule_TargetProperty{Id: new("later"), Arn: halves.QueueArn()})
}

// trigger makes a rule on the default bus that invokes a function.
func (a *auditor) trigger(function awslambda.Function, name string, props *awsevents.CfnRuleProps, others ...*awsevents.CfnRule_TargetProperty) {
	props.Name = new(a.s.Named(name))
	props.Targets = append(slices.Clone(others), &awsevents.CfnRule_TargetProperty{Id: new("function"), Arn: function.FunctionArn()})
	rule := awsevents.NewCfnRule(a.stack, new(title(name)+"Rule"), props)
	function.AddPermission(new(title(name)), &awslambda.Permission{Principal: service("events"), SourceArn: rule.AttrArn()})
}

// snapshot runs hourly, and when CloudFormation says that this stack has been deployed.
func (a *auditor) snapshot() {
	requests := a.newQueue(queueSpec{name: settings.SnapshotQueue, timeout: snapshotTimeout, disposable: "Every account is asked for again each hour, and an alarm covers stale snapshots."})
	may := []statement{
		a.reads(store.Snapshots, store.Accounts), a.puts(store.Snapshots, store.Holders, store.Documents, store.Due), a.deletes(store.Snapshots), sendTo(requests), a.assumes(a.s.ReadRole()),
	}
	if len(a.s.Organization.Units) > 0 {
		may = append(may, allow("*", "organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent").
			because("The units below the chosen ones are not known in advance."))
	}
	function := a.function(functionSpec{
		name: "snapshot", timeout: snapshotTimeout, memory: 256, env: map[string]*string{env.SnapshotQueue: requests.QueueUrl()},
		may: may, sources: []source{{queue: requests, batch: 1, most: 50}},
	})
	a.trigger(function, "hourly", &awsevents.CfnRuleProps{ScheduleExpression: new("rate(1 hour)")})
	a.trigger(function, "deployed", &awsevents.CfnRuleProps{EventPattern: object(fmt.Appendf(nil,
		`{"source":["aws.cloudformation"],"detail-type":["CloudFormation Stack Status Change"],"resources":[%q],`+
			`"detail":{"status-details":{"status":["CREATE_COMPLETE","UPDATE_COMPLETE"]}}}`, *awscdk.Aws_STACK_ID()))})
}

func (a *auditor) pauseARN() string { return local("ssm", "parameter"+a.s.PauseParameter()) }

func (a *auditor) restore() awssqs.Queue {
	jobs := a.newQueue(queueSpec{name: settings.RestoreQueue, timeout: restoreTimeout, disposable: jobsAreMarks})
	// The value here never changes, so a deploy leaves the switch where a person put it.
	awsssm.NewCfnParameter(a.stack, new("PauseSwitch"), &awsssm.CfnParameterProps{
		Name: new(a.s.PauseParameter()), Type: new("String"), Value: new("false"), Description: new("Anything but false stops Holdfast's automatic restore"),
	})
	a.function(functionSpec{
		name: "restore", timeout: restoreTimeout, memory: 256, env: map[string]*string{},
		may: []statement{
			a.reads(store.Findings, store.Restores, store.Snapshots, store.Holders, store.Actors), a.puts(store.Restores, store.Due), a.deletes(store.Due),
			allow(a.pauseARN(), "ssm:GetParameter"), a.assumes(a.s.RestoreRole()),
		},
		sources: []source{{queue: jobs, batch: 1}},
	})
	return jobs
}

func (a *auditor) slack() awssqs.Queue {
	inboxLetters, letters := a.newQueue(queueSpec{name: settings.SlackInboxLetters}), a.newQueue(queueSpec{name: settings.SlackDeadLetters})
	inbox := a.newQueue(queueSpec{name: settings.SlackInbox, timeout: slackTimeout, deadLetters: inboxLetters, receives: 10})
	lane := a.newQueue(queueSpec{name: settings.SlackQueue, timeout: slackTimeout, deadLetters: letters, receives: 10})
	acceptFrom(inbox, "sns", *a.alerts.TopicArn())
	acceptFrom(inboxLetters, "sns", *a.alerts.TopicArn())
	awssns.NewCfnSubscription(a.stack, new("SlackSubscription"), &awssns.CfnSubscriptionProps{
		TopicArn: a.alerts.TopicArn(), Protocol: new("sqs"), Endpoint: inbox.QueueArn(), RawMessageDelivery: true,
		RedrivePolicy: map[string]*string{"deadLetterTargetArn": inboxLetters.QueueArn()},
	})
	var secrets []string
	for _, route := range append([]settings.Route{{Secret: a.s.Slack.Secret}}, a.s.Slack.Routes...) {
		secret := route.Secret
		if secret != "" && !strings.HasPrefix(secret, "arn:") {
			secret = local("secretsmanager", "secret:"+secret+"-??????") // Secrets Manager adds six characters
		}
		if secret != "" && !slices.Contains(secrets, secret) {
			secrets = append(secrets, secret)
		}
	}
	a.function(functionSpec{
		name: "slack", timeout: slackTimeout, memory: 128,
		env: map[string]*string{env.SlackQueue: lane.QueueUrl(), env.DeadLetters: letters.QueueUrl()},
		may: []statement{
			a.reads(store.Posts), a.puts(store.Posts, store.Due), a.deletes(store.Posts, store.Due), sendTo(lane), sendTo(letters),
			allow(secrets[0], "secretsmanager:GetSecretValue").also(secrets[1:]...),
		},
		sources: []source{{queue: inbox, batch: 10, most: 2}, {queue: lane, batch: 1}},
	})
	return lane
}
