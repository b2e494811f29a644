package cfn_test

import "testing"

const (
	basic = "!Sub 'arn:${AWS::Partition}:iam::aws:policy/Basic'"
	gone  = "role/worker reads removed"
)

func TestIAM(t *testing.T) {
	all := allow("'s3:*'", "'*'")
	managed := func(id, properties string) string {
		return resource(id, "AWS::IAM::ManagedPolicy", "Roles: [!Ref Worker], "+properties)
	}
	rolePolicy := func(id string) string {
		return resource(id, "AWS::IAM::RolePolicy", "RoleName: worker, PolicyName: reads, PolicyDocument: "+all)
	}
	user := resource("Ana", "AWS::IAM::User", "UserName: ana")
	check(t, []change{
		{"a policy is deleted", lines(worker), lines(reads), nil, gone},
		{"it is retained", lines(worker), lines(inline("Reads", "reads", "worker", all, "DeletionPolicy: Retain")), nil, ""},
		{"it goes with its role", nil, lines(worker, reads), nil, ""},
		{"it is widened", lines(worker), lines(reads), lines(inline("Reads", "reads", "worker", all)), ""},
		{"it is narrowed", lines(worker), lines(inline("Reads", "reads", "worker", all)), lines(reads),
			"role/worker reads narrowed"},
		{"it drops a role", nil, lines(inline("Reads", "reads", "worker, api", all)),
			lines(inline("Reads", "reads", "api", all)), gone},
		{"its logical id changes", lines(worker), lines(inline("Reads", "reads", "worker", all)),
			lines(inline("Moved", "reads", "worker", all)), gone + "; self-erase"},
		{"it moves into its role", nil, lines(worker, inline("Reads", "reads", "!Ref Worker", all)),
			lines(role("Worker", "RoleName: worker, Policies: [{PolicyName: reads, PolicyDocument: "+all+"}]")),
			gone + "; self-erase"},
		{"a RolePolicy's logical id changes", nil, lines(rolePolicy("A")), lines(rolePolicy("B")), "unchecked B"},
		{"a role drops a managed policy", nil, lines(role("Worker", "ManagedPolicyArns: ["+basic+"]")),
			lines(role("Worker", "")), "role/<Worker> Basic removed"},
		{"a role's list leaves others alone", lines(reads), lines(worker),
			lines(role("Worker", "RoleName: worker, ManagedPolicyArns: ["+basic+"]")), ""},
		{"a role is renamed", lines(reads), lines(worker), lines(role("Worker", "RoleName: other")), ""},
		{"a generated role is replaced", lines(reads), lines(role("Worker", "")), lines(role("Worker", "Path: /a/")), ""},
		{"a named role cannot be", lines(reads), lines(worker), lines(role("Worker", "RoleName: worker, Path: /a/")),
			"unchecked Worker"},
		{"nor can its logical id change", nil, lines(worker), lines(role("Moved", "RoleName: worker")), "unchecked Moved"},
		{"a trust policy is narrowed", nil,
			lines(resource("R", "AWS::IAM::Role",
				"RoleName: r, AssumeRolePolicyDocument: "+admit("['111111111111', '222222222222']"))),
			lines(resource("R", "AWS::IAM::Role", "RoleName: r, AssumeRolePolicyDocument: "+admit("'111111111111'"))),
			"role/r trust narrowed"},
		{"a managed policy is narrowed", lines(worker), lines(managed("P", "ManagedPolicyName: p, PolicyDocument: "+all)),
			lines(managed("P", "ManagedPolicyName: p, PolicyDocument: "+allow("'s3:Get*'", "'*'"))), "role/worker p narrowed"},
		{"its description replaces it", lines(worker), lines(managed("P", "PolicyDocument: "+all)),
			lines(managed("P", "Description: d, PolicyDocument: "+all)), "role/worker <P> removed"},
		{"a user leaves a group", lines(user),
			lines(resource("In", "AWS::IAM::UserToGroupAddition", "GroupName: ops, Users: [!Ref Ana]")), nil,
			"user/ana ops removed"},
		{"a profile drops its role", lines(worker),
			lines(resource("P", "AWS::IAM::InstanceProfile", "InstanceProfileName: p, Roles: [worker]")),
			lines(resource("P", "AWS::IAM::InstanceProfile", "InstanceProfileName: p, Roles: []")), "role/worker p removed"},
	})
}

func TestResourcePolicies(t *testing.T) {
	two, one := admit("['111111111111', '222222222222']"), admit("'111111111111'")
	bucket, queue := resource("B", "AWS::S3::Bucket", "BucketName: b"), resource("Q", "AWS::SQS::Queue", "QueueName: q")
	onBucket := func(id, text string) string {
		return resource(id, "AWS::S3::BucketPolicy", "Bucket: !Ref B, PolicyDocument: "+text)
	}
	onQueue := func(id string) string {
		return resource(id, "AWS::SQS::QueuePolicy", "Queues: [!Ref Q], PolicyDocument: "+two)
	}
	permission := resource("Invoke", "AWS::Lambda::Permission",
		"FunctionName: f, Action: 'lambda:InvokeFunction', Principal: sns.amazonaws.com")
	check(t, []change{
		{"a bucket drops a principal", lines(bucket), lines(onBucket("P", two)), lines(onBucket("P", one)),
			"bucket/b resource-policy narrowed"},
		{"a bucket goes with its policy", nil, lines(bucket, onBucket("P", two)), nil, ""},
		{"a bucket refuses a second policy", lines(bucket), lines(onBucket("P", two)), lines(onBucket("Moved", two)),
			"unchecked Moved"},
		{"a queue takes one, and then loses it", lines(queue), lines(onQueue("P")), lines(onQueue("Moved")),
			"queue/q resource-policy removed; self-erase"},
		{"a topic gets its default", lines(resource("T", "AWS::SNS::Topic", "TopicName: t")),
			lines(resource("P", "AWS::SNS::TopicPolicy", "Topics: [!Ref T], PolicyDocument: "+two)), nil,
			"topic/t resource-policy narrowed"},
		{"a key", nil, lines(resource("K", "AWS::KMS::Key", "KeyPolicy: "+two)),
			lines(resource("K", "AWS::KMS::Key", "KeyPolicy: "+one)), "key/<K> resource-policy narrowed"},
		{"a secret", lines(resource("S", "AWS::SecretsManager::Secret", "Name: db/main")),
			lines(resource("P", "AWS::SecretsManager::ResourcePolicy", "SecretId: !Ref S, ResourcePolicy: "+two)), nil,
			"secret/db/main resource-policy removed"},
		{"a function", nil, lines(permission), nil, "function/f <Invoke> removed"},
		{"a bus", nil, lines(resource("P", "AWS::Events::EventBusPolicy",
			"StatementId: in, Action: 'events:PutEvents', Principal: '111111111111'")), nil, "event-bus/default in removed"},
	})
}

func TestClusters(t *testing.T) {
	entry := func(id, properties string) string {
		return resource(id, "AWS::EKS::AccessEntry", "ClusterName: prod, PrincipalArn: !GetAtt Worker.Arn, "+properties)
	}
	const admin = "AccessPolicies: [{PolicyArn: 'arn:aws:eks::aws:cluster-access-policy/Admin', " +
		"AccessScope: {Type: cluster}}]"
	manifest := func(objects string) string {
		return resource("Auth", "Custom::AWSCDK-EKS-KubernetesResource", "ClusterName: prod, Manifest: !Sub '["+objects+"]'")
	}
	auth := func(mappings string) string {
		return manifest(`{"kind":"ConfigMap","metadata":{"name":"aws-auth"},"data":{"mapRoles":"[` + mappings + `]"}}`)
	}
	check(t, []change{
		{"an entry is deleted", lines(worker), lines(entry("E", admin)), nil, "role/worker prod removed; cluster-lockout"},
		{"it drops a group", lines(worker), lines(entry("E", "KubernetesGroups: [a, b]")),
			lines(entry("E", "KubernetesGroups: [a]")), "role/worker prod narrowed"},
		{"aws-auth drops a role", lines(worker), lines(auth(`{\"rolearn\":\"${Worker.Arn}\",\"groups\":[\"a\"]}`)),
			lines(auth("")), "role/worker prod removed; cluster-lockout"},
		{"a binding changes", nil, lines(manifest(`{"kind":"RoleBinding"}`)), nil, "unchecked Auth"},
		{"a deployment changes", nil, lines(manifest(`{"kind":"Deployment"}`)), nil, ""},
	})
}

// cleaner is a custom resource with a handler whose own policy names what it cleans up.
func cleaner(resourceType, properties, actions, target string) []string {
	return lines(
		role("Role", "RoleName: cleaner, Policies: [{PolicyName: own, PolicyDocument: "+allow(actions, target)+"}]"),
		resource("Handler", "AWS::Lambda::Function", "Role: !GetAtt Role.Arn"),
		resource("Cleanup", resourceType, "ServiceToken: !GetAtt Handler.Arn, "+properties),
	)
}

func TestACleanupNeedsTheOldName(t *testing.T) {
	repository := func(name, target string) []string {
		return append(cleaner("Custom::ECRAutoDeleteImages", "RepositoryName: !Ref Repo", "'ecr:BatchDeleteImage'", target),
			resource("Repo", "AWS::ECR::Repository", "RepositoryName: "+name))
	}
	parameter := func(name string) []string {
		call := `Delete: '{"service":"SSM","action":"deleteParameter","parameters":{"Name":"` + name + `"}}'`
		return cleaner("Custom::AWS", call, "'ssm:*'", "'arn:aws:ssm:*:*:parameter"+name+"'")
	}
	exports := func(consumer string) []string {
		return cleaner("Custom::CrossRegionExportWriter", "WriterProps: {exports: {/cdk/"+consumer+"/x: v}}",
			"'ssm:DeleteParameters'", "'arn:aws:ssm:*:*:parameter/cdk/"+consumer+"/*'")
	}
	reader := func(name string) []string {
		return cleaner("Custom::Reader", "Table: "+name, "'dynamodb:GetItem'", "'arn:aws:dynamodb:*:*:table/"+name+"'")
	}
	const own, broken = "!GetAtt Repo.Arn", "role/cleaner own narrowed; revoked-in-use"
	check(t, []change{
		{"a repository", nil, repository("old", own), repository("new", own), broken},
		{"both are listed", nil, repository("old", own), repository("new",
			"['arn:aws:ecr:*:*:repository/old', "+own+"]"), ""},
		{"a parameter", nil, parameter("/app/old"), parameter("/app/new"), broken},
		{"an export", nil, exports("Old"), exports("New"), broken},
		{"a handler that deletes nothing", nil, reader("old"), reader("new"), "role/cleaner own narrowed"},
		{"all of it is deleted", nil, repository("old", own), nil, ""},
	})
}

func TestWhatIsNotUnderstoodIsListed(t *testing.T) {
	one := func(resourceType, properties string) []string { return lines(resource("X", resourceType, properties)) }
	const listed = "unchecked X"
	check(t, []change{
		{"a permission set changes", nil, one("AWS::SSO::PermissionSet", "A: a"), one("AWS::SSO::PermissionSet",
			"A: b"), listed},
		{"it stays", one("AWS::SSO::PermissionSet", "A: a"), nil, nil, ""},
		{"an SCP is added", nil, nil, one("AWS::Organizations::Policy", ""), listed},
		{"a scaling policy goes", nil, one("AWS::AutoScaling::ScalingPolicy", ""), nil, ""},
		{"a domain's policy changes", nil, one("AWS::OpenSearchService::Domain", "AccessPolicies: a"),
			one("AWS::OpenSearchService::Domain", "AccessPolicies: b"), listed},
		{"an add-on loses its role", nil, one("AWS::EKS::Addon", "ServiceAccountRoleArn: a"),
			one("AWS::EKS::Addon", ""), listed},
		{"SAM's policies change", nil, one("AWS::Serverless::Function", "Policies: [a]"),
			one("AWS::Serverless::Function", ""), listed},
		{"SAM's code changes", nil, one("AWS::Serverless::Function", "CodeUri: a"), one("AWS::Serverless::Function", ""), ""},
		{"a custom call on IAM", nil, nil, one("Custom::AWS", `Create: '{"action":"detachRolePolicy"}'`), listed},
		{"a type changes", nil, one("AWS::IAM::Role", ""), one("AWS::IAM::User", ""), listed},
		{"a macro", lines("Transform: Mine"), nil, lines(worker), "unchecked Transform"},
		{"a loop", nil, lines("'Fn::ForEach::A': [N, [a, b], {}]"), lines("'Fn::ForEach::A': [N, [a], {}]"),
			"unchecked Fn::ForEach::A"},
		{"a nested stack with no template", nil, one("AWS::CloudFormation::Stack", "TemplateURL: a"),
			one("AWS::CloudFormation::Stack", "TemplateURL: b"), listed},
	})
}
