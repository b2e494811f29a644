package service

import "strings"

// Queue is the kind of an SQS queue.
const Queue = "queue"

// policyAttribute is the policy among a queue's or a topic's attributes. SQS's older protocol has the second spelling.
const policyAttribute Path = "attributes.Policy|attribute.Policy"

func init() {
	queue := &Kind{
		Name: Queue, Parameter: "queueUrl",
		InText:  func(url string) string { return url[strings.LastIndexByte(url, '/')+1:] },
		Console: "/sqs/v3/home?region={region}#/queues/https%3A%2F%2Fsqs.{region}.{domain}%2F{account}%2F{name}",
		Reads:   reads("sqs:ListQueues", "sqs:GetQueueUrl", "sqs:GetQueueAttributes"),
		PutPolicy: func(m Mend) Command {
			return onQueue(m, "set-queue-attributes", "--attributes", asJSON(struct{ Policy string }{m.Policy}))
		},
		AddStatement: func(m Mend) Command {
			return onQueue(m, "add-permission", "--label", m.Permission.ID).
				with("--aws-account-ids").with(m.Permission.Principals...).
				with("--actions").with(m.Permission.verbs()...)
		},
	}
	labelled := Statement{ID: "label", Action: "actions", ActionPrefix: "sqs:", Principal: "aWSAccountIds"}
	add(Service{
		Name:  "sqs",
		Kinds: []*Kind{queue},
		Calls: []Call{
			// CreateQueue succeeds for a queue that exists, so it starts no new lifetime.
			{Event: "CreateQueue", Does: Writes, Fields: queue.policy("queueName", policyAttribute).when(has(policyAttribute))},
			{
				Event: "SetQueueAttributes", Does: Writes, Needs: "attributes|attribute",
				Fields: queue.policy("queueUrl", policyAttribute).when(has(policyAttribute)),
			},
			{
				Event: "SetQueueAttributes", Does: Removes,
				Fields: queue.named("queueUrl").when(Test{Path: policyAttribute, MayBeEmpty: true}),
			},
			{Event: "AddPermission", Does: Writes, Fields: queue.statement("queueUrl", labelled)},
			{Event: "RemovePermission", Does: Removes, Fields: queue.statement("queueUrl", Statement{ID: "label"})},
			{Event: "DeleteQueue", Does: Deletes, Fields: queue.named("queueUrl")},
		},
		Terraform: []Type{
			{Type: "aws_sqs_queue", Is: true, Fields: queue.policy("name", "policy"), DeleteAction: "sqs:DeleteQueue"},
			{Type: "aws_sqs_queue_policy", Fields: queue.policy("queue_url", "policy")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::SQS::Queue", Is: true, Fields: queue.named("QueueName"),
				ReplacedBy: []string{"FifoQueue"}, Ref: RefIsURL,
			},
			{Type: "AWS::SQS::QueuePolicy", Fields: queue.policy("Queues", "PolicyDocument")},
			{
				Type: "AWS::SQS::QueueInlinePolicy", Fields: queue.policy("Queue", "PolicyDocument"),
				ReplacedBy: []string{"Queue"},
			},
		},
	})
}

// onQueue is a call that names its queue by a URL, which is SQS's to give.
func onQueue(m Mend, words ...string) Command {
	c := aws("sqs").with(words...)
	c.LookupOption = "--queue-url"
	c.Lookup = []string{"sqs", "get-queue-url", "--queue-name", m.Name, "--query", "QueueUrl", "--output", "text"}
	return c
}
