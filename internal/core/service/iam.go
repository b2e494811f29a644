package service

import "strings"

// OIDCProvider is the kind of an OIDC provider, which has no policy, and on which trust policies rely.
const OIDCProvider = "oidc-provider"

// IAM's roles, users, groups and policies, and EKS's ways into a cluster, are no resources of this package's sort. The
// parsers have code of their own for those.
func init() {
	provider := &Kind{
		Name: OIDCProvider, Prefix: "oidc-provider/", NoRegion: true,
		InText: func(url string) string { return strings.TrimPrefix(url, "https://") },
	}
	add(Service{
		Name:  "iam",
		Kinds: []*Kind{provider},
		Calls: []Call{
			{Event: "CreateOpenIDConnectProvider", Does: Creates, Fields: provider.named("url")},
			{Event: "DeleteOpenIDConnectProvider", Does: Deletes, Fields: provider.named("openIDConnectProviderArn")},
		},
		CloudFormation: []Type{
			{Type: "AWS::IAM::OIDCProvider", Is: true, Fields: provider.named("Url"), Ref: RefIsARN},
			{Type: "Custom::AWSCDKOpenIdConnectProvider", Is: true, Fields: provider.named("Url"), Ref: RefIsARN},
		},
	})
}
