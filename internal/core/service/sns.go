package service

// Topic is the kind of an SNS topic.
const Topic = "topic"

func init() {
	topic := &Kind{
		Name: Topic, InARN: upTo(":"), Parameter: "topicArn", OwnerActions: "sns:*",
		Console: "/sns/v3/home?region={region}#/topic/arn:{partition}:sns:{region}:{account}:{name}",
		Reads:   reads("sns:ListTopics", "sns:GetTopicAttributes"),
		PutPolicy: func(m Mend) Command {
			return aws("sns", "set-topic-attributes", "--topic-arn", m.ARN,
				"--attribute-name", "Policy", "--attribute-value", m.Policy)
		},
		AddStatement: func(m Mend) Command {
			return aws("sns", "add-permission", "--topic-arn", m.ARN, "--label", m.Permission.ID).
				with("--aws-account-id").with(m.Permission.Principals...).
				with("--action-name").with(m.Permission.verbs()...)
		},
	}
	labelled := Statement{ID: "label", Action: "actionName", ActionPrefix: "sns:", Principal: "aWSAccountId"}
	add(Service{
		Name:  "sns",
		Kinds: []*Kind{topic},
		Calls: []Call{
			// CreateTopic succeeds for a topic that exists, so it starts no new lifetime.
			{Event: "CreateTopic", Does: Writes, Fields: topic.policy("name", policyAttribute).when(has(policyAttribute))},
			// A topic always has a policy, so a tool deletes one by writing SNS's default.
			{
				Event: "SetTopicAttributes", Does: Writes, Needs: "attributeName",
				Fields: topic.policy("topicArn", "attributeValue").when(Test{Path: "attributeName", Value: "Policy"}),
			},
			{Event: "AddPermission", Does: Writes, Fields: topic.statement("topicArn", labelled)},
			{Event: "RemovePermission", Does: Removes, Fields: topic.statement("topicArn", Statement{ID: "label"})},
			{Event: "DeleteTopic", Does: Deletes, Fields: topic.named("topicArn")},
		},
		Terraform: []Type{
			{Type: "aws_sns_topic", Is: true, Fields: topic.policy("name", "policy"), DeleteAction: "sns:DeleteTopic"},
			{Type: "aws_sns_topic_policy", Fields: topic.policy("arn", "policy")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::SNS::Topic", Is: true, Fields: topic.named("TopicName"),
				ReplacedBy: []string{"FifoTopic"}, Ref: RefIsARN, ARNAttribute: "TopicArn",
			},
			{Type: "AWS::SNS::TopicPolicy", Fields: topic.policy("Topics", "PolicyDocument")},
			{
				Type: "AWS::SNS::TopicInlinePolicy", Fields: topic.policy("TopicArn", "PolicyDocument"),
				ReplacedBy: []string{"TopicArn"},
			},
		},
	})
}
