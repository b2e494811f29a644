calls:
  - event: PutResourcePolicy
    request: {policyName: p, policyDocument: POLICY}
    fact:
      op: grant
      holder: log-policy/p
      holder_arn: 'arn:aws:logs:eu-west-1:123456789012:resource-policy:p'
      grant: resource-policy
      document: POLICY
  - event: DeleteResourcePolicy
    request: {policyName: p}
    fact:
      op: remove
      holder: log-policy/p
      holder_arn: 'arn:aws:logs:eu-west-1:123456789012:resource-policy:p'
      grant: resource-policy
  - event: PutResourcePolicy
    request: {policyDocument: POLICY}
    error: has no policyName
  - event: PutResourcePolicy
    request: {resourceArn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web', policyDocument: POLICY}
    fact:
      op: grant
      holder: log-group//app/web
      holder_arn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web'
      grant: resource-policy
      document: POLICY
  - event: DeleteResourcePolicy
    request: {resourceArn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web:*'}
    fact:
      op: remove
      holder: log-group//app/web
      holder_arn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web'
      grant: resource-policy
  - event: DeleteLogGroup
    request: {logGroupName: '/app/web'}
    fact:
      op: delete
      holder: log-group//app/web
      holder_arn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web'

terraform:
  - type: aws_cloudwatch_log_resource_policy
    values: {policy_name: p, policy_document: POLICY}
    gives: ['log-policy/p resource-policy POLICY']
  - type: aws_cloudwatch_log_resource_policy
    values: {resource_arn: 'arn:aws:logs:eu-west-1:123456789012:log-group:/app/web', policy_document: POLICY}
    gives: ['log-group//app/web resource-policy POLICY']
  - type: aws_cloudwatch_log_group
    values: {name: '/app/web'}
    gives: [log-group//app/web]

cloudformation:
  - type: AWS::Logs::ResourcePolicy
    values: {PolicyName: p, PolicyDocument: POLICY}
    gives: ['log-policy/p resource-policy POLICY']
  - type: AWS::Logs::LogGroup
    values: {LogGroupName: '/app/web', ResourcePolicyDocument: POLICY}
    gives: [log-group//app/web, 'log-group//app/web resource-policy POLICY']
