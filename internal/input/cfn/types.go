package cfn

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// resourceType says how a type's resources are named, and when CloudFormation replaces one.
type resourceType struct {
	// name is the property that names it. A change to it is a replacement.
	name string
	// replacedBy lists the other properties whose change is, and immutable means that every change is.
	replacedBy []string
	immutable  bool
	// mayBeReplacedBy lists those for which the service decides at the update.
	mayBeReplacedBy []string
	// arn is what follows the partition, with REGION, ACCOUNT, PATH and NAME to be filled in.
	arn string
	// arnAttribute is the attribute that gives the ARN, where that is not Arn.
	arnAttribute string
	ref          service.Ref
	// holder is the kind of holder that the resource is, if it is one.
	holder string
	// parent is the property that names what the holder's name is unique within. It is usually empty.
	parent string
}

// The custom resources of CDK's EKS module.
const (
	cdkCluster  = "Custom::AWSCDK-EKS-Cluster"
	cdkManifest = "Custom::AWSCDK-EKS-KubernetesResource"
)

// resourceTypes has the types that bear on access, and some that policies often name. Those that package service
// describes are added in resources.go.
var resourceTypes = map[string]resourceType{
	"AWS::IAM::Role": {
		name: "RoleName", replacedBy: []string{"Path"}, arn: "iam::ACCOUNT:rolePATHNAME", ref: service.RefIsName,
		holder: fact.Role,
	},
	"AWS::IAM::User":  {name: "UserName", arn: "iam::ACCOUNT:userPATHNAME", ref: service.RefIsName, holder: fact.User},
	"AWS::IAM::Group": {name: "GroupName", arn: "iam::ACCOUNT:groupPATHNAME", ref: service.RefIsName, holder: fact.Group},
	"AWS::IAM::ManagedPolicy": {
		name: "ManagedPolicyName", replacedBy: []string{"Description", "Path"},
		arn: "iam::ACCOUNT:policyPATHNAME", arnAttribute: "PolicyArn", ref: service.RefIsARN,
	},
	"AWS::IAM::RolePolicy":  {name: "PolicyName", replacedBy: []string{"RoleName"}},
	"AWS::IAM::UserPolicy":  {name: "PolicyName", replacedBy: []string{"UserName"}},
	"AWS::IAM::GroupPolicy": {name: "PolicyName", replacedBy: []string{"GroupName"}},
	"AWS::IAM::InstanceProfile": {
		name: "InstanceProfileName", replacedBy: []string{"Path"},
		arn: "iam::ACCOUNT:instance-profilePATHNAME", ref: service.RefIsName,
	},

	"AWS::EKS::Cluster": {
		name: "Name", arn: "eks:REGION:ACCOUNT:cluster/NAME", ref: service.RefIsName,
		replacedBy: []string{
			"RoleArn", "AccessConfig.BootstrapClusterCreatorAdminPermissions", "BootstrapSelfManagedAddons",
			"EncryptionConfig", "KubernetesNetworkConfig.IpFamily", "KubernetesNetworkConfig.ServiceIpv4Cidr", "OutpostConfig",
		},
	},
	cdkCluster: {
		name: "Config.name", replacedBy: []string{"Config.roleArn"}, arn: "eks:REGION:ACCOUNT:cluster/NAME",
		ref: service.RefIsName,
	},
	"AWS::EKS::AccessEntry":            {replacedBy: []string{"ClusterName", "PrincipalArn", "Type"}},
	"AWS::EKS::PodIdentityAssociation": {replacedBy: []string{"ClusterName", "Namespace", "ServiceAccount"}},

	"AWS::DynamoDB::Table": {
		name: "TableName", arn: "dynamodb:REGION:ACCOUNT:table/NAME", ref: service.RefIsName,
		replacedBy: []string{"KeySchema", "ImportSourceSpecification"},
	},
	"AWS::DynamoDB::GlobalTable": {
		name: "TableName", arn: "dynamodb:REGION:ACCOUNT:table/NAME", ref: service.RefIsName,
		mayBeReplacedBy: []string{"KeySchema", "LocalSecondaryIndexes", "GlobalTableSourceArn"},
	},
	"AWS::Kinesis::Stream": {name: "Name", arn: "kinesis:REGION:ACCOUNT:stream/NAME", ref: service.RefIsName},
	"AWS::SSM::Parameter":  {name: "Name", arn: "ssm:REGION:ACCOUNT:parameter/NAME", ref: service.RefIsName},
	"AWS::StepFunctions::StateMachine": {
		name: "StateMachineName", arn: "states:REGION:ACCOUNT:stateMachine:NAME", ref: service.RefIsARN,
		replacedBy: []string{"StateMachineType"},
	},
}
