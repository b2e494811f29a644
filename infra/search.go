package infra

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
)

// This file has all that workload_logs adds.

const searchTimeout = 2 * time.Minute

// search returns its queue of jobs. It is a function of its own so that a slow log delays no alert, and so that the
// code which sees a log's lines can write nothing but denials and tasks.
func (a *auditor) search() awssqs.Queue {
	jobs := a.jobQueue(settings.SearchQueue, searchTimeout)
	a.function(functionSpec{
		name: "search", timeout: searchTimeout, megabytes: 512,
		env: variables{env.Topic: a.alarms.TopicArn()},
		may: []statement{
			a.reads(sourceAnd(store.Due)...),
			a.puts(store.Denials, store.Due),
			a.deletes(store.Due),
			allow(*a.alarms.TopicArn(), "sns:Publish"),
		},
		assumes: a.s.ReadRole(),
		sources: []source{{queue: jobs, batch: 1}},
	})
	return jobs
}

// readRole makes a member's read role with some rights and, if the settings say so, the right to search its logs.
func (b *builder) readRole(scope constructs.Construct, home location, may ...statement) awsiam.Role {
	trusted := b.onlyFunction("snapshot", home)
	if !b.s.WorkloadLogs {
		return b.role(scope, "ReadRole", b.s.ReadRole(), trusted, may...)
	}
	trusted = awsiam.NewCompositePrincipal(trusted, b.onlyFunction("search", home))
	searches := allow(arn("logs", "*", *awscdk.Aws_ACCOUNT_ID(), "log-group:*"), "logs:FilterLogEvents").
		because("A workload may log to a group of any name, in any region.")
	role := b.role(scope, "ReadRole", b.s.ReadRole(), trusted, append(may, searches)...)
	awscdk.Tags_Of(role).Add(new(settings.WorkloadLogsTag), new(settings.OptIn), nil)
	return role
}
