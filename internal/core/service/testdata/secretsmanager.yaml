calls:
  - event: PutResourcePolicy
    request: {secretId: a/b, resourcePolicy: POLICY}
    fact:
      op: grant
      holder: secret/a/b
      holder_arn: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b'
      grant: resource-policy
      document: POLICY
  - event: DeleteResourcePolicy
    request: {secretId: a/b}
    response: {aRN: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b-AbC123'}
    fact:
      op: remove
      holder: secret/a/b
      holder_arn: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b'
      grant: resource-policy
      holder_id: '-AbC123'
  - event: DeleteSecret
    request: {secretId: a/b}
    fact: {op: delete, holder: secret/a/b, holder_arn: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b'}
  - event: RestoreSecret
    request: {secretId: a/b}
    fact: {op: undelete, holder: secret/a/b, holder_arn: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b'}

terraform:
  - type: aws_secretsmanager_secret
    values: {name: a/b, policy: POLICY}
    gives: [secret/a/b, 'secret/a/b resource-policy POLICY']
  - type: aws_secretsmanager_secret_policy
    values: {secret_arn: 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:a/b-AbC123', policy: POLICY}
    gives: ['secret/a/b resource-policy POLICY']

cloudformation:
  - type: AWS::SecretsManager::Secret
    values: {Name: a/b}
    gives: [secret/a/b]
  - type: AWS::SecretsManager::ResourcePolicy
    values: {SecretId: a/b, ResourcePolicy: POLICY}
    gives: ['secret/a/b resource-policy POLICY']
