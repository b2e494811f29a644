package infra

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cw "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
)

const (
	// shortPeriod suits what is reported all the time, and longPeriod always holds one of the hourly reports.
	shortPeriod = 5 * time.Minute
	longPeriod  = 2 * time.Hour
	// longestWait is how long an event or a task may wait before somebody hears of it.
	longestWait = 15 * time.Minute
)

// alarmSpec describes an alarm. Each has an entry in docs/runbook.md under its name.
type alarmSpec struct {
	name, description string
	metric            cw.IMetric
	// The alarm fires when the metric is above the threshold for this many periods, or for one if none is given.
	threshold, periods float64
	// scheduled marks a metric that a schedule reports, so that its absence is a fault too.
	scheduled bool
}

// watch makes the alarms and the dashboard.
func (a *auditor) watch() {
	specs := []alarmSpec{
		{
			name: "dead-letters", description: "A message could not be handled",
			metric: worst(a.deadLetterCounts()),
		},
		{
			name: "queue-age", description: "Events or alerts have waited 15 minutes",
			metric: worst(a.queueAges()), threshold: longestWait.Seconds(),
		},
		{
			name: "function-errors", description: "A function crashed or timed out",
			metric: worst(a.functionErrors()),
		},
		{
			name: "failures", description: "Work keeps failing and being retried",
			metric: a.sum(telemetry.Failures), periods: 3,
		},
		{
			name: "overdue", description: "Due work has waited 15 minutes, or the tick has stopped",
			metric: a.highest(telemetry.DueAge, shortPeriod), threshold: longestWait.Seconds(), periods: 2, scheduled: true,
		},
		{
			name: "stale-snapshots", description: "An account has had no snapshot for 3 hours, or snapshots have stopped",
			metric: a.highest(telemetry.StaleSnapshots, longPeriod), scheduled: true,
		},
		{
			name: "silent-accounts", description: "An account's events have stopped arriving",
			metric: a.highest(telemetry.SilentAccounts, longPeriod),
		},
		{
			name: "newly-failing", description: "An account that was healthy an hour ago is now stale or silent",
			metric: a.sum(telemetry.NewlyFailing),
		},
	}
	for _, spec := range specs {
		a.alarm(spec, a.alarms)
	}
	a.dashboard(specs)
}

// alarmTopic has no function of Holdfast's behind it, so alarms reach people whatever has broken.
func (a *auditor) alarmTopic() awssns.Topic {
	topic := a.topic(settings.AlarmTopic)
	readers := a.subscribeEmails(topic, settings.AlarmTopic, a.chosen.AlarmEmails(), nil)
	onlyIf(a.alarmsAreEmailed(), readers...)
	topic.AddToResourcePolicy(allow(*topic.TopicArn(), "sns:Publish").
		by("Service", "cloudwatch.amazonaws.com").
		when("ArnLike", "aws:SourceArn", localARN("cloudwatch", "alarm:"+a.s.Named("*"))).
		cdk())
	if len(a.chosen.AlarmEmails()) == 0 {
		advice := "Nobody hears Holdfast's own alarms yet: set email or alarm_email in holdfast.yaml, or subscribe to "
		awscdk.Annotations_Of(a.stack).AddInfo(new(advice + a.s.Named(settings.AlarmTopic)))
	}
	return topic
}

// alarm makes one alarm.
//
// Missing data must not count as breaching, even for a scheduled metric: a new alarm looks back at the time before the
// stack existed, and would fire at once. Such an alarm notifies when it falls to INSUFFICIENT_DATA instead. A new alarm
// starts in that state, so it can fall to it only after the metric has been reported and has then stopped.
func (a *auditor) alarm(spec alarmSpec, topic awssns.Topic) {
	whenMissing := cw.TreatMissingData_NOT_BREACHING
	if spec.scheduled {
		whenMissing = cw.TreatMissingData_MISSING
	}
	alarm := cw.NewAlarm(a.stack, new(title(spec.name)+"Alarm"), &cw.AlarmProps{
		AlarmName:          new(a.s.Named(spec.name)),
		AlarmDescription:   new(spec.description + ". Run `holdfast doctor`, and see docs/runbook.md#" + spec.name),
		Metric:             spec.metric,
		ComparisonOperator: cw.ComparisonOperator_GREATER_THAN_THRESHOLD,
		Threshold:          &spec.threshold,
		EvaluationPeriods:  new(max(1, spec.periods)),
		TreatMissingData:   whenMissing,
	})
	notify := awscloudwatchactions.NewSnsAction(topic)
	alarm.AddAlarmAction(notify)
	if spec.scheduled {
		alarm.AddInsufficientDataAction(notify)
	}
}

func (a *auditor) dashboard(specs []alarmSpec) {
	var alarms []interfacesawscloudwatch.IAlarmRef
	for _, spec := range specs {
		// By name, since the emulator has no alarms for a reference to find.
		alarm := cw.Alarm_FromAlarmName(a.stack, new(title(spec.name)+"Widget"), new(a.s.Named(spec.name)))
		alarms = append(alarms, alarm)
	}
	const fullWidth = 24.0
	graph := func(name string, metrics ...cw.IMetric) cw.IWidget {
		return cw.NewGraphWidget(&cw.GraphWidgetProps{Title: &name, Left: &metrics, Width: new(fullWidth / 3)})
	}
	rows := []*[]cw.IWidget{
		{cw.NewAlarmStatusWidget(&cw.AlarmStatusWidgetProps{Alarms: &alarms, Width: new(fullWidth)})},
		{
			graph("Events", a.sum(telemetry.Events), a.sum(telemetry.Rejects), a.sum(telemetry.Inferred)),
			graph("Delay, seconds", a.highest(telemetry.Lag, shortPeriod), a.highest(telemetry.DueAge, shortPeriod)),
			graph("Alerts and restores", a.sum(telemetry.Findings), a.sum(telemetry.Restores), a.sum(telemetry.Refusals)),
		},
		{
			graph("Dead letters", a.deadLetterCounts()...),
			graph("Oldest message, seconds", a.queueAges()...),
			graph("Errors", append(a.functionErrors(), a.sum(telemetry.Failures))...),
		},
		{graph("Lambda throttles", each(a.functions, awslambda.Function.MetricThrottles)...)},
	}
	name := a.s.Named(a.home().region)
	cw.NewDashboard(a.stack, new("Dashboard"), &cw.DashboardProps{DashboardName: &name, Widgets: &rows})
}

func (a *auditor) sum(name telemetry.Metric) cw.IMetric { return a.metric(name, "Sum", shortPeriod) }

func (a *auditor) highest(name telemetry.Metric, period time.Duration) cw.IMetric {
	return a.metric(name, "Maximum", period)
}

func (a *auditor) metric(name telemetry.Metric, statistic string, period time.Duration) cw.IMetric {
	return cw.NewMetric(&cw.MetricProps{
		Namespace:     new(telemetry.Namespace),
		MetricName:    new(string(name)),
		DimensionsMap: &map[string]*string{telemetry.Dimension: &a.s.Name},
		Statistic:     &statistic,
		Period:        duration(period),
	})
}

func (a *auditor) deadLetterCounts() []cw.IMetric {
	return each(a.deadLetters, awssqs.Queue.MetricApproximateNumberOfMessagesVisible)
}

func (a *auditor) functionErrors() []cw.IMetric {
	return each(a.functions, awslambda.Function.MetricErrors)
}

// queueAges leaves out two queues: a snapshot request may wait long for its turn, and a late tick does not matter.
func (a *auditor) queueAges() []cw.IMetric {
	urgent := maps.Clone(a.queues)
	delete(urgent, settings.SnapshotQueue)
	delete(urgent, tick)
	return each(urgent, awssqs.Queue.MetricApproximateAgeOfOldestMessage)
}

// each gives one metric for each resource, in order of name.
func each[T any](resources map[string]T, metric func(T, *cw.MetricOptions) cw.Metric) []cw.IMetric {
	var metrics []cw.IMetric
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		metrics = append(metrics, metric(resources[name], &cw.MetricOptions{Label: &name}))
	}
	return metrics
}

// worst is the highest of some metrics.
func worst(metrics []cw.IMetric) cw.IMetric {
	byID := map[string]cw.IMetric{}
	var ids []string
	for i, metric := range metrics {
		id := "m" + strconv.Itoa(i)
		byID[id] = metric
		ids = append(ids, id)
	}
	return cw.NewMathExpression(&cw.MathExpressionProps{
		Expression: new("MAX([" + strings.Join(ids, ", ") + "])"), UsingMetrics: &byID, Label: new("worst"),
	})
}
