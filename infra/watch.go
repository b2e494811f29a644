package infra

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cw "github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
)

func (a *auditor) metric(name telemetry.Metric, statistic string, period time.Duration) cw.Metric {
	return cw.NewMetric(&cw.MetricProps{
		Namespace: new(telemetry.Namespace), MetricName: new(string(name)), Statistic: &statistic, Period: duration(period),
		DimensionsMap: &map[string]*string{telemetry.Dimension: &a.s.Name},
	})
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
	using := map[string]cw.IMetric{}
	for i, m := range metrics {
		using["m"+strconv.Itoa(i)] = m
	}
	return cw.NewMathExpression(&cw.MathExpressionProps{Expression: new("MAX([" + strings.Join(slices.Sorted(maps.Keys(using)), ", ") + "])"), UsingMetrics: &using, Label: new("worst")})
}

// watch makes the alarms and the dashboard. Alarms have a topic of their own, which no function of Holdfast's stands
// behind, so they reach people whatever has broken. Each has an entry in docs/runbook.md under its name.
func (a *auditor) watch() {
	email := cmp.Or(a.s.AlarmEmail, a.s.Email)
	topic := a.topic(settings.AlarmTopic, email)
	topic.AddToResourcePolicy(allow(*topic.TopicArn(), "sns:Publish").by("Service", "cloudwatch.amazonaws.com").
		when("ArnLike", "aws:SourceArn", local("cloudwatch", "alarm:"+a.s.Named("*"))).cdk())
	if email == "" {
		awscdk.Annotations_Of(a.stack).AddInfo(new("Nobody hears Holdfast's own alarms yet: set email or alarm_email in holdfast.yaml, or subscribe to " + a.s.Named(settings.AlarmTopic)))
	}
	const fiveMinutes = 5 * time.Minute
	letters := each(a.deadLetters, awssqs.Queue.MetricApproximateNumberOfMessagesVisible)
	errors := each(a.functions, awslambda.Function.MetricErrors)
	kept := maps.Clone(a.queues) // a snapshot request may wait long for its turn, and a tick does not matter
	maps.DeleteFunc(kept, func(name string, _ awssqs.Queue) bool { return name == settings.SnapshotQueue || name == "tick" })
	ages := each(kept, awssqs.Queue.MetricApproximateAgeOfOldestMessage)
	var alarms []interfacesawscloudwatch.IAlarmRef
	for _, spec := range []struct {
		name, description string
		metric            cw.IMetric
		above, periods    float64
		missing           cw.TreatMissingData
	}{
		{"dead-letters", "A message could not be handled", worst(letters), 0, 1, cw.TreatMissingData_NOT_BREACHING},
		{"queue-age", "Events or posts have waited 15 minutes", worst(ages), 900, 1, cw.TreatMissingData_NOT_BREACHING},
		{"function-errors", "A function crashed or timed out", worst(errors), 0, 1, cw.TreatMissingData_NOT_BREACHING},
		{"failures", "Work keeps failing and being retried", a.metric(telemetry.Failures, "Sum", fiveMinutes), 0, 3, cw.TreatMissingData_NOT_BREACHING},
		{"overdue", "Due work has waited 15 minutes, or the tick has stopped", a.metric(telemetry.DueAge, "Maximum", fiveMinutes), 900, 2, cw.TreatMissingData_BREACHING},
		{"stale-snapshots", "An account has had no snapshot for 3 hours", a.metric(telemetry.StaleSnapshots, "Maximum", 2*time.Hour), 0, 1, cw.TreatMissingData_BREACHING},
		{"silent-accounts", "An account's events have stopped arriving", a.metric(telemetry.SilentAccounts, "Maximum", 2*time.Hour), 0, 1, cw.TreatMissingData_NOT_BREACHING},
	} {
		alarm := cw.NewAlarm(a.stack, new(title(spec.name)+"Alarm"), &cw.AlarmProps{
			AlarmName: new(a.s.Named(spec.name)), Metric: spec.metric, Threshold: &spec.above, EvaluationPeriods: &spec.periods,
			ComparisonOperator: cw.ComparisonOperator_GREATER_THAN_THRESHOLD, TreatMissingData: spec.missing,
			AlarmDescription: new(spec.description + ". Run `holdfast doctor`, and see docs/runbook.md#" + spec.name),
		})
		alarm.AddAlarmAction(awscloudwatchactions.NewSnsAction(topic))
		// By name, since the emulator has no alarms for a reference to find.
		alarms = append(alarms, cw.Alarm_FromAlarmName(a.stack, new(title(spec.name)+"Widget"), new(a.s.Named(spec.name))))
	}
	graph := func(name string, metrics ...cw.IMetric) cw.IWidget {
		return cw.NewGraphWidget(&cw.GraphWidgetProps{Title: &name, Left: &metrics, Width: new(8.0)})
	}
	sum := func(m telemetry.Metric) cw.IMetric { return a.metric(m, "Sum", fiveMinutes) }
	most := func(m telemetry.Metric) cw.IMetric { return a.metric(m, "Maximum", fiveMinutes) }
	cw.NewDashboard(a.stack, new("Dashboard"), &cw.DashboardProps{DashboardName: new(a.s.Named(a.Region)), Widgets: &[]*[]cw.IWidget{
		{cw.NewAlarmStatusWidget(&cw.AlarmStatusWidgetProps{Alarms: &alarms, Width: new(24.0)})},
		{
			graph("Events", sum(telemetry.Events), sum(telemetry.Rejects), sum(telemetry.Inferred)),
			graph("Delay, seconds", most(telemetry.Lag), most(telemetry.DueAge)),
			graph("Alerts and restores", sum(telemetry.Findings), sum(telemetry.Restores), sum(telemetry.Refusals)),
		},
		{graph("Dead letters", letters...), graph("Oldest message, seconds", ages...), graph("Errors", append(errors, sum(telemetry.Failures))...)},
	}})
}
