package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
)

// members writes the member template and, where there are units, rolls it out to them once the bus exists.
func (a *auditor) members(bus constructs.IDependable) {
	name := a.s.Named("member-v" + settings.TemplateVersion)
	description := "Holdfast member, version " + a.s.MemberVersion() +
		": forwards this account's events, and lets Holdfast read it"
	body := a.template(name, description, a.fillMember)
	if len(a.chosen.Organization.Units) == 0 {
		return
	}
	set := a.stackSet(a.stack, a.home(), settings.MemberStackSet, body, a.everyMember())
	set.Node().AddDependency(bus)
	onlyIf(a.given(unitsParameter), set)
}

func (b *builder) fillMember(stack awscdk.Stack, home location) {
	b.forwarder(stack, home)
	// Roles are global, so only one region's stack makes them.
	inIAMRegion := awscdk.NewCfnCondition(stack, new("IsIAMRegion"), &awscdk.CfnConditionProps{
		Expression: awscdk.Fn_ConditionEquals(awscdk.Aws_REGION(), fact.IAMRegion(b.Region)),
	})
	for _, role := range b.memberRoles(stack, home) {
		onlyIf(inIAMRegion, role)
	}
}

// memberRoles makes the roles that the functions act through in an audited account.
func (b *builder) memberRoles(scope constructs.Construct, home location) []awsiam.Role {
	read := b.readRole(scope, home,
		allow("*", "iam:GetAccountAuthorizationDetails").
			because("GetAccountAuthorizationDetails takes no resource."),
		allow(arn("iam", "", "aws", "policy/*"), "iam:GetPolicy", "iam:GetPolicyVersion").
			because("A snapshot reads whichever AWS-managed policies are attached."),
		allow("*", "iam:GenerateServiceLastAccessedDetails", "iam:GetServiceLastAccessedDetails").
			because("The daily record of use is of every role, and a report is read by its id alone."),
		allow("*", inventory.AccountActions()...).
			because("The daily reading is of every resource of these kinds, in every region."),
		// Lambda then leaves a function's environment out of its answers, whichever key that is under.
		deny([]string{"*"}, "kms:Decrypt"))
	awscdk.Tags_Of(read).Add(new(settings.TemplateTag), new(b.s.MemberVersion()), nil)

	lookup := b.role(scope, "LookupRole", b.s.LookupRole(), b.onlyFunction("evaluate", home),
		allow("*", "cloudformation:DescribeStackResources", "cloudformation:DescribeStacks").
			because("A lookup by physical id does not know its stack in advance."))

	if b.s.Restore.Mode == settings.RestoreOff {
		return []awsiam.Role{read, lookup}
	}
	restore := b.role(scope, "RestoreRole", b.s.RestoreRole(), b.onlyFunction("restore", home), b.restorePolicy()...)
	return []awsiam.Role{read, lookup, restore}
}

// onlyFunction trusts one function's role. It names that role in a condition, and not as the principal: IAM refuses a
// principal that does not exist yet, and stops trusting one that has been made again.
func (b *builder) onlyFunction(function string, home location) awsiam.IPrincipal {
	role := arn("iam", "", home.account, "role/"+b.s.FunctionRole(function))
	condition := map[string]any{"ArnEquals": map[string]any{"aws:PrincipalArn": role}}
	return awsiam.NewAccountPrincipal(home.account).WithConditions(&condition)
}

// restorePolicy enforces the allow-list and the opt-in tag by itself, so that the worst a bug in the function can do
// is attach a listed policy to a tagged role. In dry-run mode it only reads.
func (b *builder) restorePolicy() []statement {
	restore := b.s.Restore
	anyRole := localARN("iam", "role/*")
	reads := []statement{
		allow(anyRole, "iam:GetRole", "iam:ListAttachedRolePolicies").
			because("Any role may lose a policy; attaching is limited by tag and by policy."),
		allowEach(restore.Policies, "iam:GetPolicy", "iam:GetPolicyVersion"),
	}
	if restore.Mode != settings.RestoreAuto {
		return reads
	}
	ownRoles := []string{localARN("iam", "role/"+b.s.Named("*")), localARN("iam", "role/"+b.s.Name+"/*")}
	return append(reads,
		deny(ownRoles, "iam:AttachRolePolicy"),
		allow(anyRole, "iam:AttachRolePolicy").
			when("ArnEquals", "iam:PolicyARN", restore.Policies...).
			when("StringEquals", "aws:ResourceTag/"+restore.Tag, settings.OptIn))
}
