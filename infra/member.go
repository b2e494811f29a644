package infra

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudformation"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
)

const (
	maxPattern = 2048
	// allEvents is the rule state under which read-only calls match too. CDK's own Rule cannot set it.
	allEvents = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"
)

// rule makes a rule with one target. An empty bus is the default one.
func (b *builder) rule(scope constructs.Construct, name, bus, state, pattern string, target *awsevents.CfnRule_TargetProperty) awsevents.CfnRule {
	if len(pattern) > maxPattern {
		b.fail(fmt.Errorf("the pattern of the rule %s is %d characters, and EventBridge takes %d: name fewer accounts", name, len(pattern), maxPattern))
	}
	target.Id = new("target")
	props := &awsevents.CfnRuleProps{
		Name: new(b.s.Named(name)), State: &state, EventPattern: object([]byte(pattern)), Targets: []*awsevents.CfnRule_TargetProperty{target},
	}
	if bus != "" {
		props.EventBusName = &bus
	}
	return awsevents.NewCfnRule(scope, new(title(name)+"Rule"), props)
}

// ruleARN is built from the name: a queue's policy and the rule that targets the queue would otherwise need each other.
func (b *builder) ruleARN(bus, name string) string {
	if bus != "" {
		bus += "/"
	}
	return local("events", "rule/"+bus+b.s.Named(name))
}

func deadLettersTo(queue awssqs.Queue) *awsevents.CfnRule_DeadLetterConfigProperty {
	return &awsevents.CfnRule_DeadLetterConfigProperty{Arn: queue.QueueArn()}
}

// forwarder sends one account's events in one region from the default bus to the audit bus.
func (b *builder) forwarder(scope constructs.Construct, a audit) awssqs.Queue {
	letters := b.queue(scope, queueSpec{name: settings.ForwardDeadLetters})
	acceptFrom(letters, "events", b.ruleARN("", settings.ForwardChanges), b.ruleARN("", settings.ForwardDenials))
	role := b.role(scope, "ForwardRole", "", service("events"), allow(b.busARN(a), "events:PutEvents"))
	target := &awsevents.CfnRule_TargetProperty{Arn: new(b.busARN(a)), RoleArn: role.RoleArn(), DeadLetterConfig: deadLettersTo(letters)}
	b.rule(scope, settings.ForwardChanges, "", allEvents, cloudtrail.ChangePattern(b.s.ReadRole()), target)
	if pattern := b.denialPattern(); pattern != "" {
		b.rule(scope, settings.ForwardDenials, "", allEvents, pattern, target)
	}
	return letters
}

// denialPattern leaves out the accounts whose denials are turned off. It is empty if that is all of them.
func (b *builder) denialPattern() string {
	exceptions := slices.DeleteFunc(b.s.AccountIDs(), func(id string) bool { return b.s.KeepsDenials(id) == b.s.Denials })
	list, _ := json.Marshal(exceptions)
	switch pattern := cloudtrail.DenialPattern(); {
	case len(exceptions) == 0 && b.s.Denials:
		return pattern
	case len(exceptions) == 0:
		return ""
	case b.s.Denials:
		return fmt.Sprintf(`{"account":[{"anything-but":%s}],%s`, list, pattern[1:])
	default:
		return fmt.Sprintf(`{"account":%s,%s`, list, pattern[1:])
	}
}

// memberRoles are what the functions act through in an audited account. Each trusts one function's role. The trust
// names that role in a condition, so that it outlives a reinstall.
func (b *builder) memberRoles(scope constructs.Construct, a audit) []awsiam.Role {
	role := func(id, name, function string, statements ...statement) awsiam.Role {
		caller := arn("iam", "", a.account, "role/"+b.s.FunctionRole(function))
		only := object(fmt.Appendf(nil, `{"ArnEquals":{"aws:PrincipalArn":%q}}`, caller))
		return b.role(scope, id, name, awsiam.NewAccountPrincipal(a.account).WithConditions(&only), statements...)
	}
	read := role("ReadRole", b.s.ReadRole(), "snapshot",
		allow("*", "iam:GetAccountAuthorizationDetails").because("GetAccountAuthorizationDetails takes no resource."),
		allow(arn("iam", "", "aws", "policy/*"), "iam:GetPolicy", "iam:GetPolicyVersion").because("A snapshot reads whichever AWS-managed policies are attached."))
	awscdk.Tags_Of(read).Add(new(settings.TemplateTag), new(b.s.MemberVersion()), nil)
	roles := []awsiam.Role{read, role("LookupRole", b.s.LookupRole(), "evaluate",
		allow("*", "cloudformation:DescribeStackResources", "cloudformation:DescribeStacks").because("A lookup by physical id does not know its stack in advance."))}
	if b.s.Restore.Mode != settings.RestoreOff {
		roles = append(roles, role("RestoreRole", b.s.RestoreRole(), "restore", b.restorePolicy()...))
	}
	return roles
}

// restorePolicy enforces the allow-list and the opt-in tag by itself, so that the worst a bug in the function can do
// is attach a listed policy to a tagged role. In dry-run mode it only reads.
func (b *builder) restorePolicy() []statement {
	r, anyRole := b.s.Restore, local("iam", "role/*")
	statements := []statement{
		allow(anyRole, "iam:GetRole", "iam:ListAttachedRolePolicies").because("Any role may lose a policy; attaching is limited by tag and by policy."),
		allow(r.Policies[0], "iam:GetPolicy", "iam:GetPolicyVersion").also(r.Policies[1:]...),
	}
	if r.Mode != settings.RestoreAuto {
		return statements
	}
	own := allow(local("iam", "role/"+b.s.Named("*")), "iam:AttachRolePolicy").also(local("iam", "role/"+b.s.Name+"/*"))
	own.Effect = "Deny"
	return append(statements, own,
		allow(anyRole, "iam:AttachRolePolicy").when("ArnEquals", "iam:PolicyARN", r.Policies...).when("StringEquals", "aws:ResourceTag/"+r.Tag, settings.OptIn))
}

// members writes the member template and, where the settings name units, rolls it out to them.
func (b *builder) members(main awscdk.Stack, after constructs.IDependable) {
	name := b.s.Named("member-v" + settings.TemplateVersion)
	body := b.template(name, "Holdfast member, version "+b.s.MemberVersion()+": forwards this account's events, and lets Holdfast read it", func(stack awscdk.Stack, a audit) {
		b.forwarder(stack, a)
		// Roles are global, so only one region's stack makes them.
		once := awscdk.NewCfnCondition(stack, new("IsIAMRegion"), &awscdk.CfnConditionProps{
			Expression: awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), fact.IAMRegion(b.Region)),
		})
		for _, role := range b.memberRoles(stack, a) {
			resourceOf(role).CfnOptions().SetCondition(once)
		}
	})
	if len(b.s.Organization.Units) > 0 {
		// The audit account's own stacks already hold these resources.
		b.stackSet(main, "members", body, "DIFFERENCE", *awscdk.Aws_ACCOUNT_ID(), b.regions()).Node().AddDependency(after)
	}
}

// stackSet deploys a template to the units' accounts, with or without one account, as a filter says.
func (b *builder) stackSet(stack awscdk.Stack, name, body, filter, account string, regions []string) awscloudformation.CfnStackSet {
	type set = awscloudformation.CfnStackSet_ParameterProperty
	callAs := "DELEGATED_ADMIN"
	if b.s.Organization.ManagementAccount {
		callAs = "SELF"
	}
	deployment := &awscloudformation.CfnStackSet_AutoDeploymentProperty{Enabled: false}
	if filter == "DIFFERENCE" {
		deployment.Enabled, deployment.RetainStacksOnAccountRemoval = true, false
	}
	return awscloudformation.NewCfnStackSet(stack, new(title(name)+"StackSet"), &awscloudformation.CfnStackSetProps{
		StackSetName: new(b.s.Named(name)), PermissionModel: new("SERVICE_MANAGED"), CallAs: &callAs, TemplateBody: &body,
		Capabilities: jsii.Strings("CAPABILITY_NAMED_IAM"), AutoDeployment: deployment,
		Parameters: []*set{
			{ParameterKey: new("AuditAccount"), ParameterValue: awscdk.Aws_ACCOUNT_ID()},
			{ParameterKey: new("AuditRegion"), ParameterValue: &b.Region},
		},
		OperationPreferences: &awscloudformation.CfnStackSet_OperationPreferencesProperty{
			RegionConcurrencyType: new("PARALLEL"), MaxConcurrentPercentage: new(25.0), FailureTolerancePercentage: new(25.0),
		},
		StackInstancesGroup: []*awscloudformation.CfnStackSet_StackInstancesProperty{{
			Regions: jsii.Strings(regions...),
			DeploymentTargets: &awscloudformation.CfnStackSet_DeploymentTargetsProperty{
				OrganizationalUnitIds: jsii.Strings(b.s.Organization.Units...), AccountFilterType: &filter, Accounts: jsii.Strings(account),
			},
		}},
	})
}
