package cfn

import "holdfast/internal/core/fact"

// refKind is what Ref gives for a type.
type refKind int

const (
	refIsUnknown refKind = iota
	refIsName
	refIsARN
	refIsURL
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
	ref          refKind
	// holder is the kind of holder that the resource is, if it is one.
	holder string
}

// The custom resources of CDK's EKS module.
const (
	cdkCluster  = "Custom::AWSCDK-EKS-Cluster"
	cdkManifest = "Custom::AWSCDK-EKS-KubernetesResource"
)

// resourceTypes has the types that bear on access, and some that policies often name.
var resourceTypes = map[string]resourceType{
	"AWS::IAM::Role": {
		name: "RoleName", replacedBy: []string{"Path"}, arn: "iam::ACCOUNT:rolePATHNAME", ref: refIsName, holder: fact.Role,
	},
	"AWS::IAM::User":  {name: "UserName", arn: "iam::ACCOUNT:userPATHNAME", ref: refIsName, holder: fact.User},
	"AWS::IAM::Group": {name: "GroupName", arn: "iam::ACCOUNT:groupPATHNAME", ref: refIsName, holder: fact.Group},
	"AWS::IAM::ManagedPolicy": {
		name: "ManagedPolicyName", replacedBy: []string{"Description", "Path"},
		arn: "iam::ACCOUNT:policyPATHNAME", arnAttribute: "PolicyArn", ref: refIsARN,
	},
	"AWS::IAM::RolePolicy":  {name: "PolicyName", replacedBy: []string{"RoleName"}},
	"AWS::IAM::UserPolicy":  {name: "PolicyName", replacedBy: []string{"UserName"}},
	"AWS::IAM::GroupPolicy": {name: "PolicyName", replacedBy: []string{"GroupName"}},
	"AWS::IAM::InstanceProfile": {
		name: "InstanceProfileName", replacedBy: []string{"Path"},
		arn: "iam::ACCOUNT:instance-profilePATHNAME", ref: refIsName,
	},
	"AWS::IAM::OIDCProvider": {
		name: "Url", arn: "iam::ACCOUNT:oidc-provider/NAME", ref: refIsARN, holder: fact.OIDCProvider,
	},
	"Custom::AWSCDKOpenIdConnectProvider": {
		name: "Url", arn: "iam::ACCOUNT:oidc-provider/NAME", ref: refIsARN, holder: fact.OIDCProvider,
	},

	"AWS::S3::Bucket": {
		name: "BucketName", replacedBy: []string{"BucketNamePrefix", "BucketNamespace"}, arn: "s3:::NAME", ref: refIsName,
		holder: fact.Bucket,
	},
	"AWS::SQS::Queue": {
		name: "QueueName", replacedBy: []string{"FifoQueue"}, arn: "sqs:REGION:ACCOUNT:NAME", ref: refIsURL,
		holder: fact.Queue,
	},
	"AWS::SNS::Topic": {
		name: "TopicName", replacedBy: []string{"FifoTopic"}, arn: "sns:REGION:ACCOUNT:NAME", arnAttribute: "TopicArn",
		ref: refIsARN, holder: fact.Topic,
	},
	"AWS::KMS::Key": {arn: "kms:REGION:ACCOUNT:key/NAME", ref: refIsName, holder: fact.Key},
	// A secret's ARN ends in six random characters, for which "suffix" stands.
	"AWS::SecretsManager::Secret": {
		name: "Name", arn: "secretsmanager:REGION:ACCOUNT:secret:NAME-suffix", arnAttribute: "Id", ref: refIsARN,
		holder: fact.Secret,
	},
	"AWS::ECR::Repository": {
		name: "RepositoryName", replacedBy: []string{"EncryptionConfiguration"},
		arn: "ecr:REGION:ACCOUNT:repository/NAME", ref: refIsName, holder: fact.Repository,
	},
	"AWS::Lambda::Function": {
		name: "FunctionName", arn: "lambda:REGION:ACCOUNT:function:NAME", ref: refIsName, holder: fact.Function,
		replacedBy: []string{"PackageType", "TenancyConfig"}, mayBeReplacedBy: []string{"DurableConfig"},
	},
	"AWS::Events::EventBus": {
		name: "Name", arn: "events:REGION:ACCOUNT:event-bus/NAME", ref: refIsName, holder: fact.EventBus,
	},

	"AWS::S3::BucketPolicy":               {replacedBy: []string{"Bucket"}},
	"AWS::SQS::QueueInlinePolicy":         {replacedBy: []string{"Queue"}},
	"AWS::SNS::TopicInlinePolicy":         {replacedBy: []string{"TopicArn"}},
	"AWS::SecretsManager::ResourcePolicy": {replacedBy: []string{"SecretId"}},
	"AWS::Events::EventBusPolicy":         {name: "StatementId", replacedBy: []string{"EventBusName"}},
	"AWS::Lambda::Permission":             {immutable: true},

	"AWS::EKS::Cluster": {
		name: "Name", arn: "eks:REGION:ACCOUNT:cluster/NAME", ref: refIsName,
		replacedBy: []string{
			"RoleArn", "AccessConfig.BootstrapClusterCreatorAdminPermissions", "BootstrapSelfManagedAddons",
			"EncryptionConfig", "KubernetesNetworkConfig.IpFamily", "KubernetesNetworkConfig.ServiceIpv4Cidr", "OutpostConfig",
		},
	},
	cdkCluster: {
		name: "Config.name", replacedBy: []string{"Config.roleArn"}, arn: "eks:REGION:ACCOUNT:cluster/NAME", ref: refIsName,
	},
	"AWS::EKS::AccessEntry":            {replacedBy: []string{"ClusterName", "PrincipalArn", "Type"}},
	"AWS::EKS::PodIdentityAssociation": {replacedBy: []string{"ClusterName", "Namespace", "ServiceAccount"}},

	"AWS::DynamoDB::Table": {
		name: "TableName", arn: "dynamodb:REGION:ACCOUNT:table/NAME", ref: refIsName,
		replacedBy: []string{"KeySchema", "ImportSourceSpecification"},
	},
	"AWS::DynamoDB::GlobalTable": {
		name: "TableName", arn: "dynamodb:REGION:ACCOUNT:table/NAME", ref: refIsName,
		mayBeReplacedBy: []string{"KeySchema", "LocalSecondaryIndexes", "GlobalTableSourceArn"},
	},
	"AWS::Kinesis::Stream": {name: "Name", arn: "kinesis:REGION:ACCOUNT:stream/NAME", ref: refIsName},
	"AWS::Logs::LogGroup":  {name: "LogGroupName", arn: "logs:REGION:ACCOUNT:log-group:NAME:*", ref: refIsName},
	"AWS::SSM::Parameter":  {name: "Name", arn: "ssm:REGION:ACCOUNT:parameter/NAME", ref: refIsName},
	"AWS::StepFunctions::StateMachine": {
		name: "StateMachineName", arn: "states:REGION:ACCOUNT:stateMachine:NAME", ref: refIsARN,
		replacedBy: []string{"StateMachineType"},
	},
}
