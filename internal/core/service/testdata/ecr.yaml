calls:
  - event: SetRepositoryPolicy
    request: {repositoryName: a/b, policyText: POLICY}
    fact:
      op: grant
      holder: repository/a/b
      holder_arn: 'arn:aws:ecr:eu-west-1:123456789012:repository/a/b'
      grant: resource-policy
      document: POLICY
  - event: DeleteRepositoryPolicy
    request: {repositoryName: a/b}
    fact:
      op: remove
      holder: repository/a/b
      holder_arn: 'arn:aws:ecr:eu-west-1:123456789012:repository/a/b'
      grant: resource-policy
  - event: DeleteRepository
    request: {repositoryName: a/b}
    fact: {op: delete, holder: repository/a/b, holder_arn: 'arn:aws:ecr:eu-west-1:123456789012:repository/a/b'}

terraform:
  - type: aws_ecr_repository
    values: {name: a/b}
    gives: [repository/a/b]
  - type: aws_ecr_repository_policy
    values: {repository: a/b, policy: POLICY}
    gives: ['repository/a/b resource-policy POLICY']

cloudformation:
  - type: AWS::ECR::Repository
    values: {RepositoryName: a/b, RepositoryPolicyText: POLICY}
    gives: [repository/a/b, 'repository/a/b resource-policy POLICY']
