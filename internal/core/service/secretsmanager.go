package service

import (
	"regexp"
	"strings"
)

// Secret is the kind of a secret in Secrets Manager.
const Secret = "secret"

// secretSuffix matches the six random characters that follow a secret's name in its ARN.
var secretSuffix = regexp.MustCompile(`-[A-Za-z0-9]{6}$`)

// SecretSuffix returns what is taken for the suffix of a secret's ARN, with its hyphen, or "". A caller may leave the
// suffix out, so it can also be the end of a name such as db-master.
func SecretSuffix(arn string) string {
	if !strings.HasPrefix(arn, "arn:") {
		return ""
	}
	return secretSuffix.FindString(arn)
}

func init() {
	secret := &Kind{
		Name: Secret, Prefix: "secret:", Parameter: "secretId",
		InARN:   func(rest string) string { return secretSuffix.ReplaceAllString(rest, "") },
		Console: "/secretsmanager/secret?name={name}&region={region}",
		Reads:   reads("secretsmanager:ListSecrets", "secretsmanager:DescribeSecret", "secretsmanager:GetResourcePolicy"),
		PutPolicy: func(m Mend) Command {
			return aws("secretsmanager", "put-resource-policy", "--secret-id", m.ARN, "--resource-policy", m.Policy)
		},
	}
	const id = "response.arn|secretId" // the answer's ARN is whole, however the caller named the secret
	add(Service{
		Name:  "secretsmanager",
		Kinds: []*Kind{secret},
		Calls: []Call{
			{Event: "PutResourcePolicy", Does: Writes, Fields: secret.policy(id, "resourcePolicy")},
			{Event: "DeleteResourcePolicy", Does: Removes, Fields: secret.named(id)},
			{Event: "DeleteSecret", Does: Deletes, Fields: secret.named(id)},
			{Event: "RestoreSecret", Does: Undeletes, Fields: secret.named(id)},
		},
		Terraform: []Type{
			{
				Type: "aws_secretsmanager_secret", Is: true, Fields: secret.policy("name", "policy"),
				DeleteAction: "secretsmanager:DeleteSecret",
			},
			{Type: "aws_secretsmanager_secret_policy", Fields: secret.policy("secret_arn", "policy")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::SecretsManager::Secret", Is: true, Fields: secret.named("Name"),
				Ref: RefIsARN, ARNAttribute: "Id", ARNSuffix: "-suffix", // which stands for the six random characters
			},
			{
				Type: "AWS::SecretsManager::ResourcePolicy", Unique: true, Fields: secret.policy("SecretId", "ResourcePolicy"),
				ReplacedBy: []string{"SecretId"},
			},
		},
	})
}
