calls:
  - event: SetTopicAttributes
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t', attributeName: Policy, attributeValue: POLICY}
    fact:
      op: grant
      holder: topic/t
      holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t'
      grant: resource-policy
      document: POLICY
  - event: SetTopicAttributes
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t', attributeName: DisplayName, attributeValue: x}
  - event: CreateTopic
    request: {name: t, attributes: {Policy: POLICY}}
    fact:
      op: grant
      holder: topic/t
      holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t'
      grant: resource-policy
      document: POLICY
  - event: AddPermission
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t', label: s, actionName: [Publish], aWSAccountId: ['1']}
    fact:
      op: grant
      holder: topic/t
      holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t'
      grant: statement/s
      document: '{"Version":"2012-10-17","Statement":[{"Sid":"s","Effect":"Allow","Principal":{"AWS":["1"]},"Action":["sns:Publish"],"Resource":["arn:aws:sns:eu-west-1:123456789012:t"]}]}'
  # Without its parts, the text is not known.
  - event: AddPermission
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t', label: s}
    fact: {op: grant, holder: topic/t, holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t', grant: statement/s}
  - event: RemovePermission
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t', label: s}
    fact: {op: remove, holder: topic/t, holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t', grant: statement/s}
  - event: DeleteTopic
    request: {topicArn: 'arn:aws:sns:eu-west-1:123456789012:t'}
    fact: {op: delete, holder: topic/t, holder_arn: 'arn:aws:sns:eu-west-1:123456789012:t'}

terraform:
  - type: aws_sns_topic
    values: {name: t, policy: POLICY}
    gives: [topic/t, 'topic/t resource-policy POLICY']
  - type: aws_sns_topic_policy
    values: {arn: 'arn:aws:sns:eu-west-1:123456789012:t', policy: POLICY}
    gives: ['topic/t resource-policy POLICY']

cloudformation:
  - type: AWS::SNS::Topic
    values: {TopicName: t}
    gives: [topic/t]
  - type: AWS::SNS::TopicPolicy
    values: {Topics: ['arn:aws:sns:eu-west-1:123456789012:t'], PolicyDocument: POLICY}
    gives: ['topic/t resource-policy POLICY']
  - type: AWS::SNS::TopicInlinePolicy
    values: {TopicArn: 'arn:aws:sns:eu-west-1:123456789012:t', PolicyDocument: POLICY}
    gives: ['topic/t resource-policy POLICY']
