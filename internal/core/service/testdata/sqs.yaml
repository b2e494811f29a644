calls:
  - event: SetQueueAttributes
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', attributes: {Policy: POLICY}}
    fact:
      op: grant
      holder: queue/q
      holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q'
      grant: resource-policy
      document: POLICY
  - event: SetQueueAttributes
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', attributes: {Policy: '', DelaySeconds: 1}}
    fact: {op: remove, holder: queue/q, holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q', grant: resource-policy}
  - event: SetQueueAttributes
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', attributes: {VisibilityTimeout: '30'}}
  - event: SetQueueAttributes
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q'}
    error: has no attributes
  - event: SetQueueAttributes
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', attributes: text}
    error: attributes is not an object
  - event: CreateQueue
    request: {queueName: q, attribute: {Policy: POLICY}}
    fact:
      op: grant
      holder: queue/q
      holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q'
      grant: resource-policy
      document: POLICY
  - event: CreateQueue
    request: {queueName: q, attributes: {Policy: ''}}
  - event: CreateQueue
    request: {queueName: q}
  - event: AddPermission
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', label: s, actions: [SendMessage], AWSAccountIds: ['1']}
    fact:
      op: grant
      holder: queue/q
      holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q'
      grant: statement/s
      document: '{"Version":"2012-10-17","Statement":[{"Sid":"s","Effect":"Allow","Principal":{"AWS":["1"]},"Action":["sqs:SendMessage"],"Resource":["arn:aws:sqs:eu-west-1:123456789012:q"]}]}'
  - event: RemovePermission
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q', label: s}
    fact: {op: remove, holder: queue/q, holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q', grant: statement/s}
  - event: DeleteQueue
    request: {queueUrl: 'https://sqs.eu-west-1.amazonaws.com/1/q'}
    fact: {op: delete, holder: queue/q, holder_arn: 'arn:aws:sqs:eu-west-1:123456789012:q'}

terraform:
  - type: aws_sqs_queue
    values: {name: q, policy: POLICY}
    gives: [queue/q, 'queue/q resource-policy POLICY']
  - type: aws_sqs_queue_policy
    values: {queue_url: 'https://sqs.eu-west-1.amazonaws.com/1/q', policy: POLICY}
    gives: ['queue/q resource-policy POLICY']

cloudformation:
  - type: AWS::SQS::Queue
    values: {QueueName: q}
    gives: [queue/q]
  - type: AWS::SQS::QueuePolicy
    values: {Queues: ['https://sqs.eu-west-1.amazonaws.com/1/q', r], PolicyDocument: POLICY}
    gives: ['queue/q resource-policy POLICY', 'queue/r resource-policy POLICY']
  - type: AWS::SQS::QueueInlinePolicy
    values: {Queue: 'https://sqs.eu-west-1.amazonaws.com/1/q', PolicyDocument: POLICY}
    gives: ['queue/q resource-policy POLICY']
