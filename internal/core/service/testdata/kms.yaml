calls:
  - event: CreateKey
    request: {policy: POLICY}
    response: {keyMetadata: {keyId: k}}
    fact: {op: create, holder: key/k, holder_arn: 'arn:aws:kms:eu-west-1:123456789012:key/k', document: POLICY}
  - event: PutKeyPolicy
    request: {keyId: 'arn:aws:kms:eu-west-1:123456789012:key/k', policy: POLICY}
    fact:
      op: grant
      holder: key/k
      holder_arn: 'arn:aws:kms:eu-west-1:123456789012:key/k'
      grant: resource-policy
      document: POLICY
  - event: PutKeyPolicy
    request: {policy: POLICY}
    error: has no keyId
  - event: ScheduleKeyDeletion
    request: {keyId: k}
    fact: {op: delete, holder: key/k, holder_arn: 'arn:aws:kms:eu-west-1:123456789012:key/k'}
  - event: CancelKeyDeletion
    request: {keyId: k}
    fact: {op: undelete, holder: key/k, holder_arn: 'arn:aws:kms:eu-west-1:123456789012:key/k'}
  - event: CreateGrant
    request: {keyId: 'arn:aws:kms:eu-west-1:123456789012:key/k', granteePrincipal: 'arn:aws:sts::123456789012:assumed-role/app/run'}
    fact: {op: grant, holder: role/app, grant: kms-grant/k}
  - event: CreateGrant
    request: {keyId: k, granteePrincipal: ec2.eu-west-1.amazonaws.com}

terraform:
  - type: aws_kms_key
    values: {policy: POLICY}
    gives: ['key/<x>', 'key/<x> resource-policy POLICY']
  - type: aws_kms_key_policy
    values: {key_id: k, policy: POLICY}
    gives: ['key/k resource-policy POLICY']

cloudformation:
  - type: AWS::KMS::Key
    values: {KeyPolicy: POLICY}
    gives: ['key/<X>', 'key/<X> resource-policy POLICY']
