// Package scratch makes the IAM calls of `holdfast doctor --canary`.
package scratch

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/smithy-go"

	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
)

// IAM is a doctor.ScratchIAM.
type IAM struct {
	client   *iam.Client
	boundary *string // an ARN, or nil
}

// New returns a client for the account that some credentials are for. Boundary is the name of the permissions boundary
// that new roles must have there, or empty.
func New(cfg aws.Config, account, boundary string) *IAM {
	c := &IAM{client: iam.NewFromConfig(cfg, iam.WithAPIOptions(middleware.AddUserAgentKey(canary.UserAgent)))}
	if boundary != "" {
		partition := fact.Partition(cfg.Region)
		arn := fact.ARN{Partition: partition, Service: "iam", Account: account, Resource: "policy/" + boundary}
		c.boundary = new(arn.String())
	}
	return c
}

// CreateRole creates a role that nobody can assume.
func (c *IAM) CreateRole(ctx context.Context, role string) error {
	_, err := c.client.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName:                 &role,
		AssumeRolePolicyDocument: new(canary.Trust),
		PermissionsBoundary:      c.boundary,
		Description:              new("Made by holdfast doctor --canary. Nobody can assume it, and it is safe to delete."),
	})
	if refusal, refused := errors.AsType[smithy.APIError](err); refused && refusal.ErrorCode() == "AccessDenied" {
		return fmt.Errorf("%w: %s", doctor.ErrDenied, refusal.ErrorMessage())
	}
	return err
}

// PutPolicy puts the empty policy on the role.
func (c *IAM) PutPolicy(ctx context.Context, role string) error {
	_, err := c.client.PutRolePolicy(ctx, &iam.PutRolePolicyInput{
		RoleName: &role, PolicyName: new(canary.PolicyName), PolicyDocument: new(canary.EmptyPolicy),
	})
	return err
}

// DeletePolicy takes the empty policy off the role.
func (c *IAM) DeletePolicy(ctx context.Context, role string) error {
	in := &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: new(canary.PolicyName)}
	_, err := c.client.DeleteRolePolicy(ctx, in)
	return unlessMissing(err)
}

// DeleteRole deletes the role.
func (c *IAM) DeleteRole(ctx context.Context, role string) error {
	_, err := c.client.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &role})
	return unlessMissing(err)
}

func unlessMissing(err error) error {
	if _, missing := errors.AsType[*types.NoSuchEntityException](err); missing {
		return nil
	}
	return err
}
