package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/internal/core/service"
	"holdfast/internal/input/inventory"
)

func listSecrets(r *reading) error {
	in := &secretsmanager.ListSecretsInput{MaxResults: new(int32(100)), NextToken: r.page()}
	out, err := secretsmanager.NewFromConfig(r.config()).ListSecrets(r.ctx, in)
	if err != nil {
		return err
	}
	for _, secret := range out.SecretList {
		r.listed(aws.ToString(secret.Name))
	}
	return r.turnPage(out.NextToken)
}

// getSecret takes a secret that waits for its deletion to be gone, as its history does.
func getSecret(r *reading) error {
	client := secretsmanager.NewFromConfig(r.config())
	described, err := client.DescribeSecret(r.ctx, &secretsmanager.DescribeSecretInput{SecretId: &r.query.Name})
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case described.ARN == nil:
		return empty("DescribeSecret")
	case described.DeletedDate != nil:
		return r.gone()
	}
	out, err := client.GetResourcePolicy(r.ctx, &secretsmanager.GetResourcePolicyInput{SecretId: described.ARN})
	switch {
	case err != nil:
		return err
	case out.ARN == nil:
		return empty("GetResourcePolicy")
	}
	policy := inventory.Text(aws.ToString(out.ResourcePolicy))
	return r.found(inventory.Resource{Suffix: service.SecretSuffix(*out.ARN), Policy: policy})
}
