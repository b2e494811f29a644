package infra

import (
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"

	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// operators makes the two policies for people. They are attached to nobody, and neither can write to IAM.
// A new description would replace a policy, which fails while somebody holds it.
func (a *auditor) operators() {
	a.managedPolicy("operator", "Read Holdfast's table, dismiss findings, pause restore and run doctor", a.operates())
	a.managedPolicy("maintainer", "Import logs into Holdfast's table and send dead letters back", a.maintains())
}

func (a *auditor) operates() []statement {
	table := *a.table.TableArn()
	topics := []string{*a.alerts.TopicArn(), *a.texts.TopicArn(), localARN("sns", a.s.Named(settings.AlarmTopic))}
	return []statement{
		allow(table, "dynamodb:GetItem", "dynamodb:Query", "dynamodb:DescribeTable").
			also(table + "/index/" + store.StatusIndex),
		a.puts(store.Findings, store.Due, store.Mutes),
		a.deletes(store.Findings, store.Mutes),
		a.takesToken(),
		allow(a.pauseARN(), "ssm:GetParameter", "ssm:PutParameter"),
		a.publishesAlerts(),
		allowEach(topics, "sns:ListSubscriptionsByTopic"),
		allow("*",
			"cloudtrail:DescribeTrails", "cloudtrail:GetTrailStatus", "cloudtrail:GetEventSelectors",
			"events:DescribeRule", "eks:DescribeCluster", "logs:DescribeSubscriptionFilters",
			"sqs:GetQueueUrl", "sqs:GetQueueAttributes", "lambda:GetAccountSettings",
			"cloudformation:ListStackInstances", "organizations:ListDelegatedAdministrators",
			"organizations:ListAccounts",
		).because("Doctor reads trails, rules, queues, clusters, quotas and StackSets in several regions."),
	}
}

// maintains is kept apart from everyday rights, since whoever can write facts or send to ingest can make up a removal.
func (a *auditor) maintains() []statement {
	var letters []string
	for _, name := range slices.Sorted(maps.Keys(a.deadLetters)) {
		letters = append(letters, *a.deadLetters[name].QueueArn())
	}
	targets := []string{*a.queues[settings.ChangesQueue].QueueArn()}
	for _, outlet := range a.outlets() {
		targets = append(targets, *a.queues[outlet.Inbox()].QueueArn())
	}
	return []statement{
		a.putsFacts(),
		allowEach(letters, "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:GetQueueAttributes"),
		allowEach(targets, "sqs:SendMessage", "sqs:GetQueueUrl"),
	}
}

func (a *auditor) managedPolicy(name, description string, statements []statement) {
	statements = slices.Concat(statements, a.usesKeyForData())
	policy := awsiam.NewManagedPolicy(a.stack, new(title(name)+"Policy"), &awsiam.ManagedPolicyProps{
		ManagedPolicyName: new(a.s.Named(name)), Description: &description, Document: document(statements),
	})
	explainWildcards(policy, statements)
}
