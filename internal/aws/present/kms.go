package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/kms/types"
)

func listKeys(r *reading) error {
	out, err := kms.NewFromConfig(r.config()).ListKeys(r.ctx, &kms.ListKeysInput{Marker: r.page()})
	if err != nil {
		return err
	}
	for _, key := range out.Keys {
		r.listed(aws.ToString(key.KeyId))
	}
	return r.turnPage(out.NextMarker)
}

// getKey takes a key that waits for its deletion to be gone, as its history does. It leaves out AWS's own keys, whose
// policies nobody can edit.
func getKey(r *reading) error {
	client := kms.NewFromConfig(r.config())
	described, err := client.DescribeKey(r.ctx, &kms.DescribeKeyInput{KeyId: &r.query.Name})
	switch {
	case hasCode(err, "NotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case described.KeyMetadata == nil:
		return empty("DescribeKey")
	case described.KeyMetadata.KeyManager == types.KeyManagerTypeAws:
		return nil
	case described.KeyMetadata.KeyState == types.KeyStatePendingDeletion,
		described.KeyMetadata.KeyState == types.KeyStatePendingReplicaDeletion:
		return r.gone()
	}
	out, err := client.GetKeyPolicy(r.ctx, &kms.GetKeyPolicyInput{KeyId: &r.query.Name, PolicyName: new("default")})
	switch {
	case err != nil:
		return err
	case aws.ToString(out.Policy) == "": // a key always has one
		return empty("GetKeyPolicy")
	default:
		return r.foundPolicy(out.Policy)
	}
}
