// Package awsprovider knows what each resource type of Terraform's AWS and Kubernetes providers does to access, which
// is often not what a plan shows. Pulumi's providers are made from the same code, so it serves both readers.
//
// A service's resources and their policies are described in package service. Any other new type is a row in types.
//
// What is taken into account, by type:
//
//   - aws_iam_{role,user,group}: Trust policy and boundary. A role's managed_policy_arns and inline_policy are
//     exclusive only if the code sets them. A replaced role loses everything, even what shows as unchanged.
//   - aws_iam_policy: Its text. IAM will not delete one that others hold, which stops the apply.
//   - aws_iam_*_policy_attachment, aws_iam_*_policy, aws_iam_user_group_membership: AWS counts no references, so one
//     delete undoes every grant. A create overwrites an inline policy of the same name.
//   - aws_iam_policy_attachment, aws_iam_group_membership: Their state adopts every holder, and the next apply or
//     destroy strips those.
//   - aws_iam_*_exclusive: Even a create strips what it does not list. A delete does nothing.
//   - aws_eks_access_entry, aws_eks_access_policy_association, aws-auth in kubernetes_config_map*, a cluster's
//     authentication_mode: Counted together, so moving a mapping to an entry loses nothing. A replaced entry loses
//     its policies.
//   - The policy of a bucket, queue, topic, key, secret, repository, event bus or function;
//     aws_cloudwatch_log_resource_policy, aws_lambda_permission, aws_cloudwatch_event_permission: Compared by
//     meaning, with Principal. A create overwrites the live text, and a bus's or a function's removes the permissions
//     whose ids it lacks. Deleting a policy with its resource loses nothing.
//   - aws_iam_instance_profile, aws_iam_openid_connect_provider, Pod Identity, add-ons, IRSA annotations: A
//     workload's link is lost if nothing takes its place. An association that stays and drops its target role is not
//     checked.
//   - aws_ecs_service, aws_ecs_task_definition: A service has the roles of the definition that it runs, so a new
//     revision with the same roles loses nothing. A role that is dropped from a definition which no service in the
//     plan moves to is lost by task-definition/FAMILY. A move to or from a definition that the plan does not show is
//     not checked.
package awsprovider

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
)

// Change is one resource's planned change, in Terraform's spelling of types and attributes.
type Change struct {
	Type   string
	Action plan.Action
	// Name stands in for whatever name the resource gets only at the apply. It is unique among the plans.
	Name string
	// Key is the instance's index or for_each key, or empty.
	Key string
	// Before and After are objects. Either is the zero Value where the action has none.
	Before, After attribute.Value
	// Stored is Before as it was until the refresh. It is the zero Value where the two are the same, or not known.
	Stored attribute.Value
	// Asked is what the code asked for when Before was applied, where the plan says: Pulumi's old inputs. An argument
	// that it lacks or has as unknown tells nothing.
	Asked attribute.Value
	// Imported means that the stack takes over an object that it did not make.
	Imported bool

	// Sets reports whether the code gives an argument a value. It tells an argument that is optional and computed from
	// the same attribute that a refresh has filled in.
	Sets func(argument string) bool
	// CodeIsGone means that the resource has left the code, so that Sets can no longer tell.
	CodeIsGone bool
	// Unchanged lists the arguments that the tool says it leaves as they are, whatever Before and After hold.
	Unchanged []string
	// Targets lists the resources of a type, created or replaced by the plan, that an argument may refer to. With no
	// type, it lists those of every type. It may be nil.
	Targets func(argument, targetType string) []*Change

	// Partition, Account and Region say where the resource is. Each may be empty.
	Partition, Account, Region string
	// Cluster is the cluster that a Kubernetes resource is in. It is a plan.Symbol if that is not known.
	Cluster string
}

// Description is what a change stands for.
type Description struct {
	Before, After *plan.State
	Needs         []plan.Need
	// Secrets are the sensitive values that were read.
	Secrets []string
	// Unchecked is why the change could not be understood, where it bears on access. It is otherwise empty.
	Unchecked string

	// read lists the arguments that were looked at.
	read []string
}

// types has the function that describes one side of a change, for each type that is understood.
var types = map[string]func(*side){
	"aws_iam_role":                               role,
	"aws_iam_user":                               holder(fact.User),
	"aws_iam_group":                              holder(fact.Group),
	"aws_iam_policy":                             managedPolicy,
	"aws_iam_policy_attachment":                  accountWideAttachment,
	"aws_iam_role_policy_attachment":             attachment(fact.Role),
	"aws_iam_user_policy_attachment":             attachment(fact.User),
	"aws_iam_group_policy_attachment":            attachment(fact.Group),
	"aws_iam_role_policy":                        inlinePolicy(fact.Role),
	"aws_iam_user_policy":                        inlinePolicy(fact.User),
	"aws_iam_group_policy":                       inlinePolicy(fact.Group),
	"aws_iam_role_policy_attachments_exclusive":  exclusiveAttachments(fact.Role),
	"aws_iam_user_policy_attachments_exclusive":  exclusiveAttachments(fact.User),
	"aws_iam_group_policy_attachments_exclusive": exclusiveAttachments(fact.Group),
	"aws_iam_role_policies_exclusive":            exclusivePolicies(fact.Role),
	"aws_iam_user_policies_exclusive":            exclusivePolicies(fact.User),
	"aws_iam_group_policies_exclusive":           exclusivePolicies(fact.Group),
	"aws_iam_group_membership":                   groupMembership,
	"aws_iam_user_group_membership":              userGroupMembership,
	"aws_iam_instance_profile":                   instanceProfile,
	"aws_iam_openid_connect_provider":            oidcProvider,

	"aws_eks_cluster":                   cluster,
	"aws_eks_access_entry":              accessEntry,
	"aws_eks_access_policy_association": accessPolicy,
	"aws_eks_pod_identity_association":  podIdentity,
	"aws_eks_addon":                     addon,
	"kubernetes_config_map":             wholeConfigMap,
	"kubernetes_config_map_v1":          wholeConfigMap,
	"kubernetes_config_map_v1_data":     configMapData,
	"kubernetes_service_account":        serviceAccount,
	"kubernetes_service_account_v1":     serviceAccount,
}

// NeedsValues reports whether Describe may look at the attributes of a change, so that a reader need not decode the
// others. Those of any resource that is written may hold a policy, or name what a policy is put on.
func NeedsValues(c *Change) bool { return Reads(c.Type) || c.Action.Writes() }

// Reads reports whether a type is one that is understood, in whole or in part.
func Reads(resourceType string) bool {
	return types[resourceType] != nil || deleteActions[resourceType] != "" || isManifest(resourceType)
}

// Describe says what a change stands for. It has no states if the type has nothing to do with access.
func Describe(c *Change) Description {
	var d Description
	if action := deleteActions[c.Type]; action != "" && c.Action.Deletes() {
		s := &side{Change: c, description: &d, values: c.Before}
		if arn := s.text("arn"); arn != "" {
			d.Needs = append(d.Needs, plan.Need{Action: action, Resource: arn, ToDelete: true})
		}
	}
	if describe := types[c.Type]; describe != nil {
		d.Before = d.state(c, describe, false)
		d.After = d.state(c, describe, true)
	}
	if d.Unchecked == "" {
		d.Unchecked = whyUnchecked(c, d.read)
	}
	return d
}

func (d *Description) state(c *Change, describe func(*side), isAfter bool) *plan.State {
	s := &side{Change: c, description: d, values: c.Before, isAfter: isAfter}
	if isAfter {
		s.values = c.After
	}
	if s.values.Fields == nil {
		return nil
	}
	describe(s)
	if s.isUnrelated {
		return nil
	}
	return &s.state
}

// deleteActions has the action that deletes a resource by its arn, for the common types outside IAM.
var deleteActions = map[string]string{
	"aws_cloudwatch_event_rule": "events:DeleteRule",
	"aws_db_instance":           "rds:DeleteDBInstance",
	"aws_dynamodb_table":        "dynamodb:DeleteTable",
	"aws_eks_cluster":           "eks:DeleteCluster",
	"aws_eks_node_group":        "eks:DeleteNodegroup",
	"aws_iam_instance_profile":  "iam:DeleteInstanceProfile",
	"aws_instance":              "ec2:TerminateInstances",
	"aws_kinesis_stream":        "kinesis:DeleteStream",
	"aws_rds_cluster":           "rds:DeleteDBCluster",
	"aws_sfn_state_machine":     "states:DeleteStateMachine",
	"aws_ssm_parameter":         "ssm:DeleteParameter",
}
