package infra

import (
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// operators makes the two policies for people. They are attached to nobody, and neither can write to IAM.
func (a *auditor) operators() {
	var letters []string
	for _, name := range slices.Sorted(maps.Keys(a.deadLetters)) {
		letters = append(letters, *a.deadLetters[name].QueueArn())
	}
	table := *a.table.TableArn()
	a.managedPolicy("operator", "Read Holdfast's table, dismiss findings, pause restore and run doctor",
		allow(table, "dynamodb:GetItem", "dynamodb:Query", "dynamodb:DescribeTable").also(table+"/index/"+store.StatusIndex),
		a.puts(store.Findings, store.Due), a.deletes(store.Findings), a.takesToken(),
		allow(a.pauseARN(), "ssm:GetParameter", "ssm:PutParameter"),
		allow(*a.alerts.TopicArn(), "sns:Publish"),
		allow(*a.alerts.TopicArn(), "sns:ListSubscriptionsByTopic").also(local("sns", a.s.Named(settings.AlarmTopic))),
		allow("*", "cloudtrail:DescribeTrails", "cloudtrail:GetTrailStatus", "cloudtrail:GetEventSelectors", "events:DescribeRule",
			"eks:DescribeCluster", "logs:DescribeSubscriptionFilters", "sqs:GetQueueUrl", "sqs:GetQueueAttributes").
			because("Doctor reads the configuration of trails, rules, queues and clusters in several regions."))

	// Whoever can write facts or send to ingest can make up a removal, so these are kept apart from everyday rights.
	targets := []string{*a.queues[settings.ChangesQueue].QueueArn()}
	if inbox := a.queues[settings.SlackInbox]; inbox != nil {
		targets = append(targets, *inbox.QueueArn())
	}
	a.managedPolicy("maintainer", "Import logs into Holdfast's table and send dead letters back",
		a.putsFacts(),
		allow(letters[0], "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:GetQueueAttributes").also(letters[1:]...),
		allow(targets[0], "sqs:SendMessage", "sqs:GetQueueUrl").also(targets[1:]...))
}

func (a *auditor) managedPolicy(name, description string, statements ...statement) {
	statements = append(statements, a.useKey()...)
	explainWildcards(awsiam.NewManagedPolicy(a.stack, new(title(name)+"Policy"), &awsiam.ManagedPolicyProps{
		ManagedPolicyName: new(a.s.Named(name)), Description: &description, Document: document(statements),
	}), statements)
}
