package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	cfn "github.com/aws/aws-cdk-go/awscdk/v2/awscloudformation"
	"github.com/aws/jsii-runtime-go"
)

// rollout says which of the units' accounts a StackSet deploys to, and in which regions.
type rollout struct {
	// filter is CloudFormation's word for what accounts means: DIFFERENCE leaves them out, and INTERSECTION the rest.
	filter            string
	accounts, regions []string
	// followsUnits deploys to an account when it joins the units, and removes the stack when it leaves.
	followsUnits bool
}

// everyMember leaves out the excluded accounts, and the audit account, whose own stacks hold the same resources.
func (b *builder) everyMember() rollout {
	leftOut := append([]string{*awscdk.Aws_ACCOUNT_ID()}, b.s.Organization.Exclude...)
	return rollout{filter: "DIFFERENCE", accounts: leftOut, regions: b.regions(), followsUnits: true}
}

func oneMember(account, region string) rollout {
	return rollout{filter: "INTERSECTION", accounts: []string{account}, regions: []string{region}}
}

// stackSet deploys a template's body to accounts in the organization's units.
func (b *builder) stackSet(stack awscdk.Stack, name, body string, to rollout) cfn.CfnStackSet {
	callAs := "DELEGATED_ADMIN"
	if b.s.Organization.ManagementAccount {
		callAs = "SELF"
	}
	automatic := &cfn.CfnStackSet_AutoDeploymentProperty{Enabled: to.followsUnits}
	if to.followsUnits {
		automatic.RetainStacksOnAccountRemoval = false
	}
	return cfn.NewCfnStackSet(stack, new(title(name)+"StackSet"), &cfn.CfnStackSetProps{
		StackSetName:    new(b.s.Named(name)),
		PermissionModel: new("SERVICE_MANAGED"),
		CallAs:          &callAs,
		TemplateBody:    &body,
		Capabilities:    jsii.Strings("CAPABILITY_NAMED_IAM"),
		AutoDeployment:  automatic,
		Parameters: []*cfn.CfnStackSet_ParameterProperty{
			{ParameterKey: new(accountParameter), ParameterValue: awscdk.Aws_ACCOUNT_ID()},
			{ParameterKey: new(regionParameter), ParameterValue: &b.Region},
		},
		OperationPreferences: &cfn.CfnStackSet_OperationPreferencesProperty{
			RegionConcurrencyType:      new("PARALLEL"),
			MaxConcurrentPercentage:    new(25.0),
			FailureTolerancePercentage: new(25.0),
		},
		StackInstancesGroup: []*cfn.CfnStackSet_StackInstancesProperty{{
			Regions: jsii.Strings(to.regions...),
			DeploymentTargets: &cfn.CfnStackSet_DeploymentTargetsProperty{
				OrganizationalUnitIds: jsii.Strings(b.s.Organization.Units...),
				AccountFilterType:     &to.filter,
				Accounts:              jsii.Strings(to.accounts...),
			},
		}},
	})
}
