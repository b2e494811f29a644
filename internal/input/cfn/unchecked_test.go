package cfn_test

import "testing"

func TestAPolicyThatIsNotReadIsInDoubtOnlyIfItChanges(t *testing.T) {
	const listed = "unchecked X"
	two, one := admit("['111111111111', '222222222222']"), admit("'111111111111'")
	x := func(resourceType, properties string, attributes ...string) []string {
		return lines(resource("X", "AWS::"+resourceType, properties, attributes...))
	}
	key := func(text string) []string { return x("KMS::ReplicaKey", "KeyPolicy: "+text) }
	replicas := func(text string) []string {
		return x("DynamoDB::GlobalTable", "Replicas: [{Region: a, ResourcePolicy: {PolicyDocument: "+text+"}}]")
	}
	const pod = "ClusterName: c, Namespace: n, ServiceAccount: s, RoleArn: r"
	const byRegion = "Conditions: {On: !Equals [!Ref 'AWS::Region', eu-west-1]}"
	switchedOff := lines("Conditions: {On: !Equals [!Ref P, a]}", "Parameters: {P: {Type: String, Default: b}}")
	check(t, []change{
		{"it is narrowed", nil, key(two), key(one), listed},
		{"it is deep in a list", nil, replicas(two), replicas(one), listed},
		{"its name does not say", nil, x("New::Thing", "Rules: "+two), x("New::Thing", "Rules: "+one), listed},
		{"its type is read", nil, x("EKS::PodIdentityAssociation", pod),
			x("EKS::PodIdentityAssociation", pod+", Policy: a"), listed},
		{"a bucket's ACL", nil, x("S3::Bucket", "AccessControl: PublicRead"), x("S3::Bucket", ""), listed},
		{"a provider drops an audience", nil, x("IAM::OIDCProvider", "ClientIdList: [a, b]"),
			x("IAM::OIDCProvider", "ClientIdList: [a]"), listed},
		{"it comes to depend on the region", lines(byRegion), key(two),
			key("!If [On, " + two + ", !Ref 'AWS::NoValue']"), listed},
		{"it changes while a default has it off", switchedOff, x("KMS::ReplicaKey", "KeyPolicy: "+two, "Condition: On"),
			x("KMS::ReplicaKey", "KeyPolicy: "+one, "Condition: On"), listed},

		{"it comes with its resource", nil, nil, key(two), ""},
		{"it goes with its resource", nil, key(two), nil, ""},
		{"another property changes", nil, key(two), key(two + ", Enabled: true"), ""},
		{"it is respelled", nil, key(one),
			key(`'{"Statement": {"Effect": "Allow", "Action": ["*"], "Principal": {"AWS": "111111111111"}}}'`), ""},
		{"a provider gets an audience", nil, x("IAM::OIDCProvider", "ClientIdList: [a]"),
			x("IAM::OIDCProvider", "ClientIdList: [a, b]"), ""},
		{"it is about retries", nil, x("SQS::Queue", "RedrivePolicy: {maxReceiveCount: 1}"), x("SQS::Queue", ""), ""},
	})
}

func TestAWriteOverAPolicyThatNoSourceShowsIsInDoubt(t *testing.T) {
	const listed = "unchecked P"
	text := admit("'111111111111'")
	topic, stream := resource("T", "AWS::SNS::Topic", ""), resource("S", "AWS::Kinesis::Stream", "")
	onTopics := func(topics string) string {
		return resource("P", "AWS::SNS::TopicPolicy", "Topics: ["+topics+" ], PolicyDocument: "+text)
	}
	onStream := resource("P", "AWS::Kinesis::ResourcePolicy", "ResourceArn: !GetAtt S.Arn, ResourcePolicy: "+text)
	const theirs = "'arn:aws:sns:eu-west-1:123456789012:t'"
	check(t, []change{
		{"another stack's topic", nil, nil, lines(onTopics(theirs)), listed},
		{"an imported one", nil, nil, lines(onTopics("!ImportValue t")), listed},
		{"one more topic", lines(topic), lines(onTopics("!Ref T")), lines(onTopics("!Ref T, " + theirs)), listed},
		{"an old topic of its own", lines(topic), nil, lines(onTopics("!Ref T")), listed},
		{"an old stream", lines(stream), nil, lines(onStream), listed},

		{"a new topic", nil, nil, lines(topic, onTopics("!Ref T")), ""},
		{"a new stream", nil, nil, lines(stream, onStream), ""},
		{"a bucket, which refuses", nil, nil,
			lines(resource("P", "AWS::S3::BucketPolicy", "Bucket: b, PolicyDocument: "+text)), ""},
	})
}

func TestAReplacedFunctionGetsAnotherARN(t *testing.T) {
	function := func(properties string) []string { return lines(resource("F", "AWS::Lambda::Function", properties)) }
	grant := lines(inline("Reads", "reads", "worker", allow("'lambda:InvokeFunction'", "!GetAtt F.Arn ")))
	check(t, []change{
		{"its package type", grant, function("PackageType: Zip"), function("PackageType: Image"),
			"role/worker reads narrowed"},
		{"its memory", grant, function("MemorySize: 1"), function("MemorySize: 2"), ""},
	})
}
