package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

func listRepositories(r *reading) error {
	in := &ecr.DescribeRepositoriesInput{NextToken: r.page()}
	out, err := ecr.NewFromConfig(r.config()).DescribeRepositories(r.ctx, in)
	if err != nil {
		return err
	}
	for _, repository := range out.Repositories {
		r.listed(aws.ToString(repository.RepositoryName))
	}
	return r.turnPage(out.NextToken)
}

func getRepository(r *reading) error {
	in := &ecr.GetRepositoryPolicyInput{RepositoryName: &r.query.Name}
	out, err := ecr.NewFromConfig(r.config()).GetRepositoryPolicy(r.ctx, in)
	switch {
	case hasCode(err, "RepositoryNotFoundException"):
		return r.gone()
	case hasCode(err, "RepositoryPolicyNotFoundException"):
		return r.foundPolicy(nil)
	case err != nil:
		return err
	case aws.ToString(out.PolicyText) == "":
		return empty("GetRepositoryPolicy")
	default:
		return r.foundPolicy(out.PolicyText)
	}
}
