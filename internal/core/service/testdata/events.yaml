calls:
  - event: PutPermission
    request: {policy: POLICY}
    fact:
      op: grant
      holder: event-bus/default
      holder_arn: 'arn:aws:events:eu-west-1:123456789012:event-bus/default'
      grant: resource-policy
      document: POLICY
  - event: PutPermission
    request: {statementId: s, action: 'events:PutEvents', principal: '*', condition: {type: StringEquals, key: 'aws:PrincipalOrgID', value: o-1}}
    fact:
      op: grant
      holder: event-bus/default
      holder_arn: 'arn:aws:events:eu-west-1:123456789012:event-bus/default'
      grant: statement/s
      document: '{"Version":"2012-10-17","Statement":[{"Sid":"s","Effect":"Allow","Principal":{"AWS":["*"]},"Action":["events:PutEvents"],"Resource":["arn:aws:events:eu-west-1:123456789012:event-bus/default"],"Condition":{"StringEquals":{"aws:PrincipalOrgID":["o-1"]}}}]}'
  - event: RemovePermission
    request: {removeAllPermissions: true}
    fact:
      op: remove
      holder: event-bus/default
      holder_arn: 'arn:aws:events:eu-west-1:123456789012:event-bus/default'
      grant: resource-policy
  - event: RemovePermission
    request: {statementId: s, removeAllPermissions: false}
    fact:
      op: remove
      holder: event-bus/default
      holder_arn: 'arn:aws:events:eu-west-1:123456789012:event-bus/default'
      grant: statement/s
  - event: DeleteEventBus
    request: {name: default}
    fact:
      op: delete
      holder: event-bus/default
      holder_arn: 'arn:aws:events:eu-west-1:123456789012:event-bus/default'
  - event: DeleteEventBus
    request: {}
    error: has no name

terraform:
  - type: aws_cloudwatch_event_bus
    values: {name: b}
    gives: [event-bus/b]
  - type: aws_cloudwatch_event_bus_policy
    values: {policy: POLICY}
    gives: ['event-bus/default resource-policy POLICY']
  - type: aws_cloudwatch_event_permission
    values: {statement_id: s, principal: '*', condition: [{type: StringEquals, key: 'aws:PrincipalOrgID', value: o-1}]}
    gives:
      - 'event-bus/default statement/s {"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":["*"]},"Action":["events:PutEvents"],"Resource":["*"],"Condition":{"StringEquals":{"aws:PrincipalOrgID":["o-1"]}}}]}'

cloudformation:
  - type: AWS::Events::EventBus
    values: {Name: b, Policy: POLICY}
    gives: [event-bus/b, 'event-bus/b resource-policy POLICY']
  - type: AWS::Events::EventBusPolicy
    values: {StatementId: s, Action: 'events:PutEvents', Principal: '*', Condition: {Type: StringEquals, Key: 'aws:PrincipalOrgID', Value: o-1}}
    gives:
      - 'event-bus/default statement/s {"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":["*"]},"Action":["events:PutEvents"],"Resource":["*"],"Condition":{"StringEquals":{"aws:PrincipalOrgID":["o-1"]}}}]}'
  - type: AWS::Events::EventBusPolicy
    values: {StatementId: s, Statement: {Effect: Allow}}
    gives: ['event-bus/default statement/s {"Version":"2012-10-17","Statement":{"Effect":"Allow"}}']
