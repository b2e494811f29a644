package infra

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	cfn "github.com/aws/aws-cdk-go/awscdk/v2/awscloudformation"
	"github.com/aws/jsii-runtime-go"
)

// rollout says which of the units' accounts a StackSet deploys to, and in which regions.
type rollout struct {
	units []string
	// callAs is CloudFormation's word for what the audit account is to the organization.
	callAs string
	// filter is CloudFormation's word for what accounts means: DIFFERENCE leaves them out, and INTERSECTION the rest.
	filter            string
	accounts, regions []string
	// followsUnits deploys to an account when it joins the units, and removes the stack when it leaves.
	followsUnits bool
}

const (
	asManagementAccount      = "SELF"
	asDelegatedAdministrator = "DELEGATED_ADMIN"
)

// toUnits starts a rollout to the units that the settings name.
func (b *builder) toUnits(filter string) rollout {
	to := rollout{units: b.s.Organization.Units, callAs: asDelegatedAdministrator, filter: filter}
	if b.s.Organization.ManagementAccount {
		to.callAs = asManagementAccount
	}
	return to
}

// everyMember leaves out the excluded accounts, and the audit account, whose own stacks hold the same resources.
func (a *auditor) everyMember() rollout {
	audit := *awscdk.Aws_ACCOUNT_ID()
	to := a.toUnits("DIFFERENCE")
	to.accounts = append([]string{audit}, a.s.Organization.Exclude...)
	to.regions = a.regions()
	to.followsUnits = true
	if a.isRelease() {
		to.regions = a.releaseRegions()
	}
	if a.asks(organizationParameter) {
		to.units = a.chosen.Organization.Units
		to.accounts = splitAtCommas(audit + a.commaAndItems(excludedParameter))
	}
	if a.asks(managementParameter) {
		to.callAs = either(a.given(managementParameter), asManagementAccount, asDelegatedAdministrator)
	}
	return to
}

// releaseRegions is what regions gives, worked out by CloudFormation. A StackSet takes no region twice, and any of
// those in the settings may turn out to be the home region.
func (a *auditor) releaseRegions() []string {
	home := a.home().region
	parts := []string{home}
	for _, region := range a.regions() {
		isHome := a.condition("HomeIs"+title(region), awscdk.Fn_ConditionEquals(home, region))
		parts = append(parts, either(isHome, "", ","+region))
	}
	if a.asks(regionsParameter) {
		parts = append(parts, a.commaAndItems(regionsParameter))
	}
	return splitAtCommas(strings.Join(parts, ""))
}

func (b *builder) oneMember(account, region string) rollout {
	to := b.toUnits("INTERSECTION")
	to.accounts = []string{account}
	to.regions = []string{region}
	return to
}

// stackSet deploys a template's body to accounts in the organization's units.
func (b *builder) stackSet(stack awscdk.Stack, home location, name, body string, to rollout) cfn.CfnStackSet {
	automatic := &cfn.CfnStackSet_AutoDeploymentProperty{Enabled: to.followsUnits}
	if to.followsUnits {
		automatic.RetainStacksOnAccountRemoval = false
	}
	return cfn.NewCfnStackSet(stack, new(title(name)+"StackSet"), &cfn.CfnStackSetProps{
		StackSetName:    new(b.s.Named(name)),
		PermissionModel: new("SERVICE_MANAGED"),
		CallAs:          &to.callAs,
		TemplateBody:    &body,
		Capabilities:    jsii.Strings("CAPABILITY_NAMED_IAM"),
		AutoDeployment:  automatic,
		Parameters: []*cfn.CfnStackSet_ParameterProperty{
			{ParameterKey: new(accountParameter), ParameterValue: &home.account},
			{ParameterKey: new(regionParameter), ParameterValue: &home.region},
		},
		OperationPreferences: &cfn.CfnStackSet_OperationPreferencesProperty{
			RegionConcurrencyType:      new("PARALLEL"),
			MaxConcurrentPercentage:    new(25.0),
			FailureTolerancePercentage: new(25.0),
		},
		StackInstancesGroup: []*cfn.CfnStackSet_StackInstancesProperty{{
			Regions: jsii.Strings(to.regions...),
			DeploymentTargets: &cfn.CfnStackSet_DeploymentTargetsProperty{
				OrganizationalUnitIds: jsii.Strings(to.units...),
				AccountFilterType:     &to.filter,
				Accounts:              jsii.Strings(to.accounts...),
			},
		}},
	})
}
