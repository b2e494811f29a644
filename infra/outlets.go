package infra

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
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
	// parameter is the one that gives its secret, in a release whose settings do not.
	parameter string
}

// outlets lists those that the settings turn on, or that a parameter may.
func (a *auditor) outlets() []outletSpec {
	all := []outletSpec{
		{
			Outlet: settings.SlackOutlet, routing: &a.chosen.Slack, items: store.Posts,
			alsoReads: []store.Prefix{store.Bulletins}, variable: env.SlackQueue, parameter: slackSecretParameter,
		},
		{
			Outlet: settings.PagerDutyOutlet, routing: a.chosen.PagerDuty.Routing(), items: store.Pages,
			variable: env.PagerDutyQueue, parameter: pagerDutySecretParameter,
		},
	}
	return slices.DeleteFunc(all, func(spec outletSpec) bool { return !spec.routing.IsOn() })
}

// outlet reads alerts from an inbox that subscribes to the topic, and sends them from a queue that keeps them in order.
// Each outlet has its own queues and role, so a service that is down delays no other, and no role reads two services'
// secrets.
//
// Where the secret is a parameter, the queues and the function are always made, since alarms and policies name them.
// With no secret they have no subscription and no mapping, so nothing runs and nothing is polled.
func (a *auditor) outlet(spec outletSpec) awssqs.Queue {
	name := string(spec.Outlet)
	inboxLetters := a.deadLetterQueue(spec.InboxLetters())
	letters := a.deadLetterQueue(spec.Letters())
	inbox := a.workQueue(queueSpec{name: spec.Inbox(), timeout: outletTimeout, deadLetters: inboxLetters})
	ordered := a.workQueue(queueSpec{name: spec.Queue(), timeout: outletTimeout, deadLetters: letters})
	acceptFrom(inbox, "sns", *a.alerts.TopicArn())
	acceptFrom(inboxLetters, "sns", *a.alerts.TopicArn())
	id := title(name) + "Subscription"
	subscription := awssns.NewCfnSubscription(a.stack, &id, &awssns.CfnSubscriptionProps{
		TopicArn: a.alerts.TopicArn(), Protocol: new("sqs"), Endpoint: inbox.QueueArn(), RawMessageDelivery: true,
		RedrivePolicy: map[string]*string{"deadLetterTargetArn": inboxLetters.QueueArn()},
	})
	isOn := a.given(spec.parameter)
	onlyIf(isOn, subscription)
	a.function(functionSpec{
		name: name, timeout: outletTimeout, megabytes: 128,
		env: variables{spec.variable: ordered.QueueUrl(), env.DeadLetters: letters.QueueUrl()},
		may: []statement{
			a.reads(append(spec.alsoReads, spec.items)...),
			a.puts(spec.items, store.Due),
			a.deletes(spec.items, store.Due),
			sendsTo(ordered),
			sendsTo(letters),
			allowEach(a.secretARNs(spec), "secretsmanager:GetSecretValue"),
		},
		sources: []source{
			{queue: inbox, batch: 10, concurrency: 2, onlyIf: isOn},
			{queue: ordered, batch: 1, onlyIf: isOn},
		},
	})
	return ordered
}

// secretARNs gives the ARNs of an outlet's secrets, each of which is known by its name or by its ARN.
func (a *auditor) secretARNs(spec outletSpec) []string {
	var arns []string
	for _, secret := range spec.routing.Secrets() {
		byName := localARN("secretsmanager", "secret:"+secret+"-??????") // Secrets Manager adds six characters
		switch {
		case a.asks(spec.parameter): // only CloudFormation will know which it is
			firstPart := awscdk.Fn_Select(new(0.0), awscdk.Fn_Split(new(":"), &secret, nil))
			isARN := a.condition(spec.parameter+"IsARN", awscdk.Fn_ConditionEquals(firstPart, "arn"))
			arns = append(arns, either(isARN, secret, byName))
		case strings.HasPrefix(secret, "arn:"):
			arns = append(arns, secret)
		default:
			arns = append(arns, byName)
		}
	}
	return arns
}
