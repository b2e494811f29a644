package infra

import (
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
)

const (
	ingestTimeout   = 30 * time.Second
	dispatchTimeout = 25 * time.Second
	evaluateTimeout = 2 * time.Minute
	restoreTimeout  = 2 * time.Minute
	snapshotTimeout = 5 * time.Minute
	outletTimeout   = time.Minute

	// tick names the schedule's rule, and the queue that delays every second tick.
	tick = "tick"
)

// pipeline makes the functions and what joins them.
func (a *auditor) pipeline(bus awsevents.CfnEventBus) {
	a.ingest(bus)
	a.snapshot()
	jobQueues := map[string]awssqs.Queue{env.EvaluateQueue: a.evaluate()}
	if a.s.Restore.Mode != settings.RestoreOff {
		jobQueues[env.RestoreQueue] = a.restore()
	}
	if a.s.WorkloadLogs {
		jobQueues[env.SearchQueue] = a.search()
	}
	for _, spec := range a.outlets() {
		jobQueues[spec.variable] = a.outlet(spec)
	}
	a.dispatch(jobQueues)
}

func (a *auditor) ingest(bus awsevents.CfnEventBus) {
	letters := a.deadLetterQueue(settings.DeadLetters)
	changes := a.workQueue(queueSpec{name: settings.ChangesQueue, timeout: ingestTimeout, deadLetters: letters})
	denials := a.workQueue(queueSpec{name: settings.DenialsQueue, timeout: ingestTimeout, deadLetters: letters})
	a.route(bus, changes, denials, letters)
	a.function(functionSpec{
		name: "ingest", timeout: ingestTimeout, megabytes: 256,
		env: variables{env.DeadLetters: letters.QueueUrl()},
		may: []statement{a.putsFacts(), a.gets(store.Subjects()...), sendsTo(letters)},
		sources: []source{
			{queue: changes, batch: 10, concurrency: 20},
			{queue: denials, batch: 50, window: 5 * time.Second, concurrency: 2},
		},
	})
}

// evaluate returns its queue of jobs, as restore and outlet do.
func (a *auditor) evaluate() awssqs.Queue {
	jobs := a.jobQueue(settings.EvaluateQueue, evaluateTimeout)
	a.function(functionSpec{
		name: "evaluate", timeout: evaluateTimeout, megabytes: 512,
		env: variables{env.Topic: a.alerts.TopicArn()},
		may: []statement{
			a.reads(sourceAnd(
				store.Accounts, store.Findings, store.Incidents, store.Restores, store.Readers, store.Due, store.Mutes,
				store.NewsItems, store.Bulletins,
			)...),
			allow(*a.table.TableArn()+"/index/"+store.StatusIndex, "dynamodb:Query"),
			a.puts(subjectsAnd(store.Findings, store.Incidents, store.Readers, store.Due, store.NewsItems, store.Bulletins)...),
			a.deletes(subjectsAnd(store.Findings, store.Readers, store.Due, store.NewsItems)...),
			a.takesToken(),
			a.publishesAlerts(),
		},
		assumes: a.s.LookupRole(),
		sources: []source{{queue: jobs, batch: 1}},
	})
	return jobs
}

// dispatch takes the queues of jobs by the variables that name them. It ticks twice a minute. A schedule can fire only
// once a minute, so the rule's second target is a queue that delays its copy of the tick.
func (a *auditor) dispatch(jobQueues map[string]awssqs.Queue) {
	delayed := a.workQueue(queueSpec{
		name: tick, timeout: dispatchTimeout, delay: store.Tick,
		disposable: "A tick carries nothing, and another comes within a minute.",
	})
	acceptFrom(delayed, "events", a.ruleARN(defaultBus, tick))
	spec := functionSpec{
		name: "dispatch", timeout: dispatchTimeout, megabytes: 256,
		env:     variables{env.Topic: a.alarms.TopicArn()},
		may:     []statement{a.reads(store.Due), a.puts(store.Due), allow(*a.alarms.TopicArn(), "sns:Publish")},
		sources: []source{{queue: delayed, batch: 10}},
	}
	for _, variable := range slices.Sorted(maps.Keys(jobQueues)) {
		spec.env[variable] = jobQueues[variable].QueueUrl()
		spec.may = append(spec.may, sendsTo(jobQueues[variable]))
	}
	// Dispatch must not feed a queue that nothing reads, and takes an empty URL for no queue.
	for _, outlet := range a.outlets() {
		if isOn := a.given(outlet.parameter); isOn != nil {
			spec.env[outlet.variable] = new(either(isOn, *spec.env[outlet.variable], ""))
		}
	}
	everyMinute := &awsevents.CfnRuleProps{ScheduleExpression: new("rate(1 minute)")}
	later := &awsevents.CfnRule_TargetProperty{Id: new("later"), Arn: delayed.QueueArn()}
	a.trigger(a.function(spec), tick, everyMinute, later)
}

// trigger makes a rule on the default bus that invokes a function, and any other targets.
func (a *auditor) trigger(
	function awslambda.Function, name string, props *awsevents.CfnRuleProps, others ...*awsevents.CfnRule_TargetProperty,
) {
	invoke := &awsevents.CfnRule_TargetProperty{Id: new("function"), Arn: function.FunctionArn()}
	props.Name = new(a.s.Named(name))
	props.Targets = append(slices.Clone(others), invoke)
	rule := awsevents.NewCfnRule(a.stack, new(title(name)+"Rule"), props)
	function.AddPermission(new(title(name)), &awslambda.Permission{
		Principal: service("events"), SourceArn: rule.AttrArn(),
	})
}

// snapshot runs hourly, and when CloudFormation says that this stack has been deployed.
func (a *auditor) snapshot() {
	requests := a.workQueue(queueSpec{
		name: settings.SnapshotQueue, timeout: snapshotTimeout,
		disposable: "Every account is asked for again each hour, and an alarm covers stale snapshots.",
	})
	may := []statement{
		a.reads(store.Snapshots, store.Accounts),
		a.puts(store.Snapshots, store.Holders, store.Documents, store.Resources, store.Clusters, store.Journals, store.Due),
		a.deletes(store.Snapshots),
		sendsTo(requests),
	}
	may = append(may, a.readsOrganization()...)
	function := a.function(functionSpec{
		name: "snapshot", timeout: snapshotTimeout, megabytes: 256,
		env:     variables{env.SnapshotQueue: requests.QueueUrl()},
		may:     may,
		assumes: a.s.ReadRole(),
		sources: []source{{queue: requests, batch: 1, concurrency: float64(a.s.SnapshotConcurrency)}},
	})
	deployed := pattern{
		"source":      []string{"aws.cloudformation"},
		"detail-type": []string{"CloudFormation Stack Status Change"},
		"resources":   []string{*awscdk.Aws_STACK_ID()},
		"detail":      pattern{"status-details": pattern{"status": []string{"CREATE_COMPLETE", "UPDATE_COMPLETE"}}},
	}
	a.trigger(function, "hourly", &awsevents.CfnRuleProps{ScheduleExpression: new("rate(1 hour)")})
	a.trigger(function, "deployed", &awsevents.CfnRuleProps{EventPattern: deployed})
}

// readsOrganization allows what a snapshot needs to find the accounts under the units, and the policies above them.
func (a *auditor) readsOrganization() []statement {
	if len(a.chosen.Organization.Units) == 0 {
		return nil
	}
	reads := []statement{
		allow("*", "organizations:ListAccountsForParent", "organizations:ListOrganizationalUnitsForParent").
			because("The units below the chosen ones are not known in advance."),
		allow("*", inventory.Actions(inventory.Organization)...).
			because("The units above each account, and their policies, are not known in advance."),
	}
	if a.asks(organizationParameter) { // so that a stack which is given no organization can read none
		for i := range reads {
			reads[i] = reads[i].when("StringEquals", "aws:PrincipalOrgID", a.chosen.Organization.ID)
		}
	}
	return reads
}

func (a *auditor) pauseARN() string { return localARN("ssm", "parameter"+a.s.PauseParameter()) }

func (a *auditor) restore() awssqs.Queue {
	jobs := a.jobQueue(settings.RestoreQueue, restoreTimeout)
	// A change to any property, a tag included, would have CloudFormation write the value again. So none ever changes,
	// and a deploy leaves the switch where a person put it.
	pause := awsssm.NewCfnParameter(a.stack, new("PauseSwitch"), &awsssm.CfnParameterProps{
		Name: new(a.s.PauseParameter()), Type: new("String"), Value: new("false"),
		Description: new("Anything but false stops Holdfast's automatic restore"),
	})
	pause.AddPropertyDeletionOverride(new("Tags"))
	a.function(functionSpec{
		name: "restore", timeout: restoreTimeout, megabytes: 256,
		may: []statement{
			a.reads(sourceAnd(store.Findings, store.Restores, store.Snapshots, store.Due)...),
			a.puts(store.Restores, store.Due),
			a.deletes(store.Due),
			allow(a.pauseARN(), "ssm:GetParameter"),
		},
		assumes: a.s.RestoreRole(),
		sources: []source{{queue: jobs, batch: 1}},
	})
	return jobs
}
