package advice

import "holdfast/internal/core/fact"

// forMemberships is the advice where a tool took a user out of a group that something else had put it in. It takes the
// place of the advice on policies, whose resources have no part in that.
var forMemberships = map[fact.Tool]toolText{
	fact.Terraform: {
		reason: "An aws_iam_group_membership likely names $grant and leaves out $holder. That resource owns the " +
			"group's whole list of users, so it takes out those that anything else adds.",
		fix: "Keep one aws_iam_group_membership for $grant with every user in it, or use an " +
			"aws_iam_user_group_membership for each user. Drop the old resources with `terraform state rm`, because " +
			"destroying one takes its users out.",
	},
	fact.Pulumi: {
		reason: "An aws.iam.GroupMembership likely names $grant and leaves out $holder. That resource owns the " +
			"group's whole list of users, so it takes out those that anything else adds.",
		fix: "Keep one GroupMembership for $grant with every user in it, or use a UserGroupMembership for each user. " +
			"Drop the old resources with `pulumi state delete`, then run `pulumi refresh` and `pulumi up`.",
	},
	fact.Crossplane: {
		reason: "A GroupMembership object likely names $grant and leaves out $holder. It owns the group's whole list " +
			"of users, so it takes out those that anything else adds.",
		fix: "Keep one GroupMembership for $grant with every user in it, or use a UserGroupMembership for each user.",
	},
}
