calls:
  - event: PutBucketPolicy
    request: {bucketName: b, policy: '', bucketPolicy: POLICY}
    fact: {op: grant, holder: bucket/b, holder_arn: 'arn:aws:s3:::b', grant: resource-policy, document: POLICY}
  # S3 logs the text as an object.
  - event: PutBucketPolicy
    request: {bucketName: b, bucketPolicy: {a: 1}}
    fact: {op: grant, holder: bucket/b, holder_arn: 'arn:aws:s3:::b', grant: resource-policy, document: '{"a":1}'}
  - event: PutBucketPolicy
    request: {name: b}
    error: has no bucketName
  - event: DeleteBucketPolicy
    request: {bucketName: b, policy: ['']}
    fact: {op: remove, holder: bucket/b, holder_arn: 'arn:aws:s3:::b', grant: resource-policy}
  - event: DeleteBucket
    request: {bucketName: b}
    fact: {op: delete, holder: bucket/b, holder_arn: 'arn:aws:s3:::b'}

terraform:
  - type: aws_s3_bucket
    values: {bucket: b, policy: POLICY}
    gives: [bucket/b, 'bucket/b resource-policy POLICY']
  - type: aws_s3_bucket_policy
    values: {bucket: b, policy: POLICY}
    gives: ['bucket/b resource-policy POLICY']

cloudformation:
  - type: AWS::S3::Bucket
    values: {BucketName: b}
    gives: [bucket/b]
  - type: AWS::S3::BucketPolicy
    values: {Bucket: b, PolicyDocument: POLICY}
    gives: ['bucket/b resource-policy POLICY']
