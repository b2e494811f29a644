package service

// Repository is the kind of an ECR repository.
const Repository = "repository"

func init() {
	repository := &Kind{
		Name: Repository, Prefix: "repository/", Parameter: "repositoryName",
		Console: "/ecr/repositories/private/{account}/{path}?region={region}",
		Reads:   reads("ecr:DescribeRepositories", "ecr:GetRepositoryPolicy"),
		PutPolicy: func(m Mend) Command {
			return aws("ecr", "set-repository-policy", "--repository-name", m.Name, "--policy-text", m.Policy)
		},
	}
	add(Service{
		Name:  "ecr",
		Kinds: []*Kind{repository},
		Calls: []Call{
			{Event: "SetRepositoryPolicy", Does: Writes, Fields: repository.policy("repositoryName", "policyText")},
			{Event: "DeleteRepositoryPolicy", Does: Removes, Fields: repository.named("repositoryName")},
			{Event: "DeleteRepository", Does: Deletes, Fields: repository.named("repositoryName")},
		},
		Terraform: []Type{
			{Type: "aws_ecr_repository", Is: true, Fields: repository.named("name"), DeleteAction: "ecr:DeleteRepository"},
			{Type: "aws_ecr_repository_policy", Fields: repository.policy("repository", "policy")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::ECR::Repository", Is: true, Fields: repository.policy("RepositoryName", "RepositoryPolicyText"),
				ReplacedBy: []string{"EncryptionConfiguration"}, Ref: RefIsName,
			},
		},
	})
}
