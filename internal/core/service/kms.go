package service

// Key is the kind of a KMS key.
const Key = "key"

func init() {
	key := &Kind{
		Name: Key, Prefix: "key/", OwnerActions: "kms:*",
		Console: "/kms/home?region={region}#/kms/keys/{name}",
		Reads:   reads("kms:ListKeys", "kms:DescribeKey", "kms:GetKeyPolicy"),
		PutPolicy: func(m Mend) Command {
			return aws("kms", "put-key-policy", "--key-id", m.Name, "--policy-name", "default", "--policy", m.Policy)
		},
	}
	const newKey = "response.keyMetadata.arn|response.keyMetadata.keyId|resources.AWS::KMS::Key"
	add(Service{
		Name:  "kms",
		Kinds: []*Kind{key},
		Calls: []Call{
			{Event: "CreateKey", Does: Creates, Fields: key.policy(newKey, "policy")},
			{Event: "PutKeyPolicy", Does: Writes, Fields: key.policy("keyId", "policy")},
			{Event: "ScheduleKeyDeletion", Does: Deletes, Fields: key.named("keyId")},
			{Event: "CancelKeyDeletion", Does: Undeletes, Fields: key.named("keyId")},
			{
				Event: "CreateGrant", Does: Writes, Grantee: "granteePrincipal",
				Fields: key.named("resources.AWS::KMS::Key|keyId").when(Test{Path: "granteePrincipal", Prefix: "arn:"}),
			},
		},
		Terraform: []Type{
			{Type: "aws_kms_key", Is: true, Fields: key.policy("key_id", "policy"), DeleteAction: "kms:ScheduleKeyDeletion"},
			{Type: "aws_kms_key_policy", Fields: key.policy("key_id", "policy"), StaysIf: "bypass_policy_lockout_safety_check"},
		},
		CloudFormation: []Type{
			{Type: "AWS::KMS::Key", Is: true, Fields: key.policy("", "KeyPolicy"), Ref: RefIsName},
		},
	})
}
