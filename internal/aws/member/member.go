// Package member gives credentials for a role that has the same name in every audited account.
package member

import (
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"holdfast/internal/core/fact"
)

// Role returns a function from an account to a configuration that acts as the role there.
// The role is assumed at the first call that needs it, and again when its session runs out.
func Role(cfg aws.Config, name string) func(account string) aws.Config {
	var mu sync.Mutex
	sessions := map[string]*aws.CredentialsCache{}
	return func(account string) aws.Config {
		mu.Lock()
		defer mu.Unlock()
		if sessions[account] == nil {
			sessions[account] = newSession(cfg, account, name)
		}
		assumed := cfg.Copy()
		assumed.Credentials = sessions[account]
		return assumed
	}
}

// newSession names the session after the role, so that CloudTrail shows whose it is.
func newSession(cfg aws.Config, account, role string) *aws.CredentialsCache {
	arn := fact.ARN{Partition: fact.Partition(cfg.Region), Service: "iam", Account: account, Resource: "role/" + role}
	nameSession := func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = role }
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), arn.String(), nameSession))
}
