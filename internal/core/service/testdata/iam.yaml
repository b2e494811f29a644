calls:
  - event: CreateOpenIDConnectProvider
    request: {url: 'https://h/id'}
    fact: {op: create, holder: oidc-provider/h/id, holder_arn: 'arn:aws:iam::123456789012:oidc-provider/h/id'}
  - event: DeleteOpenIDConnectProvider
    request: {openIDConnectProviderArn: 'arn:aws:iam::123456789012:oidc-provider/h/id'}
    fact: {op: delete, holder: oidc-provider/h/id, holder_arn: 'arn:aws:iam::123456789012:oidc-provider/h/id'}

cloudformation:
  - type: AWS::IAM::OIDCProvider
    values: {Url: 'https://h/id'}
    gives: [oidc-provider/h/id]
  - type: Custom::AWSCDKOpenIdConnectProvider
    values: {Url: 'https://h/id'}
    gives: [oidc-provider/h/id]
