// Package iamapi reads and writes one account's IAM.
package iamapi

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/inventory"
)

// Client is one account's IAM.
type Client struct {
	cfg aws.Config
	iam *iam.Client
}

// New returns a client that, when it is throttled, backs off and tries some number of times in all.
func New(cfg aws.Config, attempts int) *Client {
	return &Client{cfg, iam.NewFromConfig(cfg, func(o *iam.Options) { o.RetryMaxAttempts = attempts })}
}

func text(document *string) inventory.Text {
	return inventory.Text(policy.Plain(aws.ToString(document)))
}

func isMissing(err error) bool {
	_, missing := errors.AsType[*types.NoSuchEntityException](err)
	return missing
}

// holder gathers what roles, users and groups have in common.
func holder(arn *string, inline []types.PolicyDetail, attached []types.AttachedPolicy, boundary *types.AttachedPermissionsBoundary, tags []types.Tag) inventory.Holder {
	h := inventory.Holder{ARN: aws.ToString(arn)}
	for _, p := range inline {
		h.RolePolicyList = append(h.RolePolicyList, inventory.Inline{PolicyName: aws.ToString(p.PolicyName), PolicyDocument: text(p.PolicyDocument)})
	}
	for _, p := range attached {
		h.AttachedManagedPolicies = append(h.AttachedManagedPolicies, inventory.Attachment{PolicyARN: aws.ToString(p.PolicyArn)})
	}
	for _, tag := range tags {
		h.Tags = append(h.Tags, inventory.Tag{Key: aws.ToString(tag.Key), Value: aws.ToString(tag.Value)})
	}
	if boundary != nil {
		h.PermissionsBoundary.PermissionsBoundaryARN = aws.ToString(boundary.PermissionsBoundaryArn)
	}
	return h
}

// Details returns one page of holders and customer policies. Its Marker is empty on the last.
func (c *Client) Details(ctx context.Context, marker string) (*inventory.Details, error) {
	in := &iam.GetAccountAuthorizationDetailsInput{
		MaxItems: new(int32(200)),
		Filter:   []types.EntityType{types.EntityTypeRole, types.EntityTypeUser, types.EntityTypeGroup, types.EntityTypeLocalManagedPolicy},
	}
	if marker != "" {
		in.Marker = &marker
	}
	out, err := c.iam.GetAccountAuthorizationDetails(ctx, in)
	if err != nil {
		return nil, err
	}
	d := &inventory.Details{}
	if out.IsTruncated {
		if d.Marker = aws.ToString(out.Marker); d.Marker == "" {
			return nil, errors.New("IAM cut a page short and gave no marker")
		}
	}
	for _, r := range out.RoleDetailList {
		h := holder(r.Arn, r.RolePolicyList, r.AttachedManagedPolicies, r.PermissionsBoundary, r.Tags)
		h.RoleID, h.AssumeRolePolicyDocument = aws.ToString(r.RoleId), text(r.AssumeRolePolicyDocument)
		d.RoleDetailList = append(d.RoleDetailList, h)
	}
	for _, u := range out.UserDetailList {
		h := holder(u.Arn, u.UserPolicyList, u.AttachedManagedPolicies, u.PermissionsBoundary, u.Tags)
		h.UserID, h.GroupList = aws.ToString(u.UserId), u.GroupList
		d.UserDetailList = append(d.UserDetailList, h)
	}
	for _, g := range out.GroupDetailList {
		h := holder(g.Arn, g.GroupPolicyList, g.AttachedManagedPolicies, nil, nil)
		h.GroupID = aws.ToString(g.GroupId)
		d.GroupDetailList = append(d.GroupDetailList, h)
	}
	for _, p := range out.Policies {
		for _, v := range p.PolicyVersionList {
			if v.IsDefaultVersion && fact.Grant(aws.ToString(p.Arn)).IsCustomerManaged() {
				version := inventory.Version{VersionID: aws.ToString(v.VersionId), IsDefaultVersion: true, Document: text(v.Document)}
				d.Policies = append(d.Policies, inventory.Policy{ARN: aws.ToString(p.Arn), PolicyVersionList: []inventory.Version{version}})
			}
		}
	}
	return d, nil
}

// Policy returns a managed policy's default version, without its text if that version is the known one.
func (c *Client) Policy(ctx context.Context, arn fact.Grant, known string) (inventory.Version, error) {
	described, err := c.iam.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: new(string(arn))})
	if err != nil {
		return inventory.Version{}, err
	}
	version := inventory.Version{VersionID: aws.ToString(described.Policy.DefaultVersionId), IsDefaultVersion: true}
	if version.VersionID == known {
		return version, nil
	}
	out, err := c.iam.GetPolicyVersion(ctx, &iam.GetPolicyVersionInput{PolicyArn: new(string(arn)), VersionId: &version.VersionID})
	if err == nil {
		version.Document = text(out.PolicyVersion.Document)
	}
	return version, err
}
