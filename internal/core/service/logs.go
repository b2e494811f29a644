package service

// The kinds of a policy that has a name, and of a log group.
const (
	LogPolicy = "log-policy"
	LogGroup  = "log-group"
)

// CloudWatch Logs has policies of two scopes. A region has up to ten with names, each for all its log groups, and a
// log group can have one of its own. Both only let AWS services deliver logs.
func init() {
	policies := reads("logs:DescribeResourcePolicies", "logs:DescribeResourcePolicies")
	// A named policy has no ARN. The one that this Prefix makes only records its account and its region.
	named := &Kind{
		Name: LogPolicy, Prefix: "resource-policy:", AdmitsNoCaller: true, IsPolicy: true,
		Reads: policies,
		PutPolicy: func(m Mend) Command {
			return aws("logs", "put-resource-policy", "--policy-name", m.Name, "--policy-document", m.Policy)
		},
	}
	group := &Kind{
		Name: LogGroup, Prefix: "log-group:", InARN: upTo(":"), AdmitsNoCaller: true,
		Reads: policies, PutPolicy: putLogGroupPolicy,
	}
	add(Service{
		Name:  "logs",
		Kinds: []*Kind{named, group},
		Calls: []Call{
			{
				Event: "PutResourcePolicy", Does: Writes,
				Fields: group.policy("resourceArn", "policyDocument").when(has("resourceArn")),
			},
			{Event: "PutResourcePolicy", Does: Writes, Fields: named.policy("policyName", "policyDocument")},
			{Event: "DeleteResourcePolicy", Does: Removes, Fields: group.named("resourceArn").when(has("resourceArn"))},
			{Event: "DeleteResourcePolicy", Does: Removes, Fields: named.named("policyName")},
			{Event: "DeleteLogGroup", Does: Deletes, Fields: group.named("logGroupName")},
		},
		Terraform: []Type{
			{
				Type: "aws_cloudwatch_log_group", Is: true, Fields: group.named("name"),
				DeleteAction: "logs:DeleteLogGroup", StaysIf: "skip_destroy",
			},
			{
				Type:   "aws_cloudwatch_log_resource_policy",
				Fields: group.policy("resource_arn", "policy_document").when(has("resource_arn")),
			},
			{Type: "aws_cloudwatch_log_resource_policy", Fields: named.policy("policy_name", "policy_document")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::Logs::LogGroup", Is: true, Fields: group.policy("LogGroupName", "ResourcePolicyDocument"),
				Ref: RefIsName, ARNSuffix: ":*",
			},
			{
				Type: "AWS::Logs::ResourcePolicy", Fields: named.policy("PolicyName", "PolicyDocument"),
				ReplacedBy: []string{"PolicyName"},
			},
		},
	})
}

// putLogGroupPolicy must name the revision that it replaces, if there is one.
func putLogGroupPolicy(m Mend) Command {
	c := aws("logs", "put-resource-policy", "--resource-arn", m.ARN, "--policy-document", m.Policy)
	c.Lookup = []string{
		"logs", "describe-resource-policies", "--policy-scope", "RESOURCE", "--resource-arn", m.ARN,
		"--query", "resourcePolicies[].join('=', ['--expected-revision-id', revisionId]) || ''", "--output", "text",
	}
	return c
}
