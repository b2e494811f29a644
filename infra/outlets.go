package infra

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
)

// outletSpec describes a function that takes alerts from the topic to a service.
type outletSpec struct {
	settings.Outlet
	routing *settings.Routing
	// items is the prefix of its threads in the table.
	items store.Prefix
	// alsoReads has what others write for it to send.
	alsoReads []store.Prefix
	// variable names its ordered queue, to itself and to dispatch.
	variable string
}

// outlets lists those that the settings turn on.
func (a *auditor) outlets() []outletSpec {
	all := []outletSpec{
		{settings.SlackOutlet, &a.s.Slack, store.Posts, []store.Prefix{store.Bulletins}, env.SlackQueue},
		{settings.PagerDutyOutlet, a.s.PagerDuty.Routing(), store.Pages, nil, env.PagerDutyQueue},
	}
	return slices.DeleteFunc(all, func(spec outletSpec) bool { return !spec.routing.IsOn() })
}

// outlet reads alerts from an inbox that subscribes to the topic, and sends them from a queue that keeps them in order.
// Each outlet has its own queues and role, so a service that is down delays no other, and no role reads two services'
// secrets.
func (a *auditor) outlet(spec outletSpec) awssqs.Queue {
	name := string(spec.Outlet)
	inboxLetters := a.deadLetterQueue(spec.InboxLetters())
	letters := a.deadLetterQueue(spec.Letters())
	inbox := a.workQueue(queueSpec{name: spec.Inbox(), timeout: outletTimeout, deadLetters: inboxLetters})
	ordered := a.workQueue(queueSpec{name: spec.Queue(), timeout: outletTimeout, deadLetters: letters})
	acceptFrom(inbox, "sns", *a.alerts.TopicArn())
	acceptFrom(inboxLetters, "sns", *a.alerts.TopicArn())
	awssns.NewCfnSubscription(a.stack, new(title(name)+"Subscription"), &awssns.CfnSubscriptionProps{
		TopicArn: a.alerts.TopicArn(), Protocol: new("sqs"), Endpoint: inbox.QueueArn(), RawMessageDelivery: true,
		RedrivePolicy: map[string]*string{"deadLetterTargetArn": inboxLetters.QueueArn()},
	})
	a.function(functionSpec{
		name: name, timeout: outletTimeout, megabytes: 128,
		env: variables{spec.variable: ordered.QueueUrl(), env.DeadLetters: letters.QueueUrl()},
		may: []statement{
			a.reads(append(spec.alsoReads, spec.items)...),
			a.puts(spec.items, store.Due),
			a.deletes(spec.items, store.Due),
			sendsTo(ordered),
			sendsTo(letters),
			allowEach(secretARNs(spec.routing.Secrets()), "secretsmanager:GetSecretValue"),
		},
		sources: []source{{queue: inbox, batch: 10, concurrency: 2}, {queue: ordered, batch: 1}},
	})
	return ordered
}

// secretARNs takes secrets by name or by ARN.
func secretARNs(secrets []string) []string {
	var arns []string
	for _, secret := range secrets {
		if !strings.HasPrefix(secret, "arn:") {
			secret = localARN("secretsmanager", "secret:"+secret+"-??????") // Secrets Manager adds six characters
		}
		arns = append(arns, secret)
	}
	return arns
}
