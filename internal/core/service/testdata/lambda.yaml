calls:
  - event: CreateFunction20150331
    request: {functionName: f, role: 'arn:aws:iam::123456789012:role/app'}
    fact:
      op: create
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      policy: 'arn:aws:iam::123456789012:role/app'
  - event: UpdateFunctionConfiguration20150331v2
    request: {functionName: f, role: 'arn:aws:iam::123456789012:role/app'}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: execution-role
      policy: 'arn:aws:iam::123456789012:role/app'
  - event: UpdateFunctionConfiguration20150331v2
    request: {functionName: f, loggingConfig: {logFormat: JSON, logGroup: /shop/api}}
    response: {role: 'arn:aws:iam::123456789012:role/app', loggingConfig: {logFormat: JSON, logGroup: /shop/api}}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: execution-role
      policy: 'arn:aws:iam::123456789012:role/app'
      log_groups: [/shop/api]
  - event: UpdateFunctionConfiguration20150331v2
    request: {functionName: f, loggingConfig: {logGroup: /shop/api}}
  - event: UpdateFunctionConfiguration20150331v2
    request: {functionName: f, memorySize: 128}
  - event: UpdateFunctionCode20150331v2
    request: {functionName: f, publish: false}
    fact: {op: release, holder: function/f, holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'}
  - event: DeleteFunction20150331
    request: {functionName: '123456789012:function:f'}
    fact: {op: delete, holder: function/f, holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'}
  - event: DeleteFunction20150331
    request: {functionName: f, qualifier: '7'}
  - event: AddPermission20150331
    request: {functionName: 'f:live', statementId: s, action: 'lambda:InvokeFunction', principal: s3.amazonaws.com}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: 'statement/live:s'
      document: '{"Version":"2012-10-17","Statement":[{"Sid":"live:s","Effect":"Allow","Principal":{"Service":["s3.amazonaws.com"]},"Action":["lambda:InvokeFunction"],"Resource":["arn:aws:lambda:eu-west-1:123456789012:function:f:live"]}]}'
  - event: AddPermission20150331v2
    request: {functionName: f, statementId: s, action: 'lambda:InvokeFunction', principal: s3.amazonaws.com, sourceArn: 'arn:aws:s3:::b', invokedViaFunctionUrl: true}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: statement/s
      document: '{"Version":"2012-10-17","Statement":[{"Sid":"s","Effect":"Allow","Principal":{"Service":["s3.amazonaws.com"]},"Action":["lambda:InvokeFunction"],"Resource":["arn:aws:lambda:eu-west-1:123456789012:function:f"],"Condition":{"ArnLike":{"AWS:SourceArn":["arn:aws:s3:::b"]},"Bool":{"lambda:InvokedViaFunctionUrl":["true"]}}}]}'
  - event: AddPermission20150331v2
    request: {functionName: 'f:7', statementId: s}
  - event: RemovePermission20150331
    request: {functionName: f, statementId: s}
    fact:
      op: remove
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: statement/s
  - event: RemovePermission20150331v2
    request: {functionName: f, statementId: s, qualifier: live}
    fact:
      op: remove
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: 'statement/live:s'
  - event: PutResourcePolicy20260709
    request: {resourceArn: 'arn:aws:lambda:eu-west-1:123456789012:function:f', policy: POLICY}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: resource-policy
      document: POLICY
  # No record of these two has been seen, so any date is taken, and an ARN as it is in the URL.
  - event: PutResourcePolicy
    request: {ResourceArn: 'arn%3Aaws%3Alambda%3Aeu-west-1%3A123456789012%3Afunction%3Af%3Alive', Policy: POLICY}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: 'resource-policy:live'
      document: POLICY
  - event: PutResourcePolicy20270101v2
    request: {resourceArn: 'arn:aws:lambda:eu-west-1:123456789012:function:f', policy: POLICY}
    fact:
      op: grant
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: resource-policy
      document: POLICY
  - event: PutResourcePolicy
    request: {resourceArn: 'arn:aws:lambda:eu-west-1:123456789012:function:f:7', policy: POLICY}
  - event: DeleteResourcePolicy20260709
    request: {resourceArn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'}
    fact:
      op: remove
      holder: function/f
      holder_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f'
      grant: resource-policy

terraform:
  - type: aws_lambda_function
    values: {function_name: f, role: 'arn:aws:iam::123456789012:role/app'}
    gives: [function/f, 'function/f execution-role arn:aws:iam::123456789012:role/app']
  - type: aws_lambda_resource_policy
    values: {resource_arn: 'arn:aws:lambda:eu-west-1:123456789012:function:f:live', policy: POLICY}
    gives: ['function/f resource-policy:live POLICY']
  - type: aws_lambda_permission
    values: {function_name: f, qualifier: live, statement_id: s, action: 'lambda:InvokeFunction', principal: s3.amazonaws.com, source_arn: 'arn:aws:s3:::b', invoked_via_function_url: false}
    gives:
      - 'function/f statement/live:s {"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":["s3.amazonaws.com"]},"Action":["lambda:InvokeFunction"],"Resource":["*"],"Condition":{"ArnLike":{"AWS:SourceArn":["arn:aws:s3:::b"]}}}]}'

cloudformation:
  - type: AWS::Lambda::Function
    values: {FunctionName: f, Role: 'arn:aws:iam::123456789012:role/app'}
    gives: [function/f, 'function/f execution-role arn:aws:iam::123456789012:role/app']
  - type: AWS::Lambda::ResourcePolicy
    values: {ResourceArn: 'arn:aws:lambda:eu-west-1:123456789012:function:f', PolicyDocument: POLICY}
    gives: ['function/f resource-policy POLICY']
  - type: AWS::Lambda::Permission
    values: {FunctionName: 'arn:aws:lambda:eu-west-1:123456789012:function:f', Action: 'lambda:InvokeFunction', Principal: s3.amazonaws.com, SourceArn: 'arn:aws:s3:::b'}
    gives:
      - 'function/f statement/<X> {"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":["s3.amazonaws.com"]},"Action":["lambda:InvokeFunction"],"Resource":["*"],"Condition":{"ArnLike":{"AWS:SourceArn":["arn:aws:s3:::b"]}}}]}'
