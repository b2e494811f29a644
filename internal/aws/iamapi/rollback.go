package iamapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"holdfast/internal/core/fact"
)

// VersionText returns the text of one version of a managed policy, or "" if IAM no longer has that version.
func (c *Client) VersionText(ctx context.Context, arn fact.Grant, version string) (string, error) {
	out, err := c.iam.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: new(string(arn)), VersionId: &version})
	if isMissing(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return string(text(out.PolicyVersion.Document)), nil
}

// SetDefaultVersion puts an earlier version of a managed policy back in force.
func (c *Client) SetDefaultVersion(ctx context.Context, arn fact.Grant, version string) error {
	in := &iam.SetDefaultPolicyVersionInput{PolicyArn: new(string(arn)), VersionId: &version}
	_, err := c.iam.SetDefaultPolicyVersion(ctx, in)
	return err
}

// AddDefaultVersion gives a managed policy a new version, and puts it in force.
func (c *Client) AddDefaultVersion(ctx context.Context, arn fact.Grant, document string) error {
	in := &iam.CreatePolicyVersionInput{PolicyArn: new(string(arn)), PolicyDocument: &document, SetAsDefault: true}
	_, err := c.iam.CreatePolicyVersion(ctx, in)
	if _, isFull := errors.AsType[*types.LimitExceededException](err); isFull {
		return fmt.Errorf("%w\nIf the policy has five versions, delete one with `aws iam delete-policy-version` "+
			"and run restore again", err)
	}
	return err
}
