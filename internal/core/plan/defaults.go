package plan

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// DefaultPolicy is what deleting the policy of a topic or a key leaves: its own account's access, and no other. It is
// empty for any other kind of holder.
func DefaultPolicy(kind, partition, account string) string {
	action := map[string]string{fact.Topic: "sns:*", fact.Key: "kms:*"}[kind]
	if action == "" {
		return ""
	}
	owner := policy.Allow([]string{action}, []string{"*"})
	root := fact.ARN{Partition: cmp.Or(partition, "aws"), Service: "iam", Account: account, Resource: "root"}
	owner.Principal = policy.Principal{"AWS": {root.String()}}
	return owner.Text()
}
