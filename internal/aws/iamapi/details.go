// Package iamapi reads and writes one account's IAM.
package iamapi

import (
	"context"
	"errors"
	"slices"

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
func holder(
	arn *string, inline []types.PolicyDetail, attached []types.AttachedPolicy,
	boundary *types.AttachedPermissionsBoundary, tags []types.Tag,
) inventory.Holder {
	h := inventory.Holder{ARN: aws.ToString(arn)}
	for _, p := range inline {
		own := inventory.Inline{PolicyName: aws.ToString(p.PolicyName), PolicyDocument: text(p.PolicyDocument)}
		h.RolePolicyList = append(h.RolePolicyList, own)
	}
	for _, p := range attached {
		attachment := inventory.Attachment{PolicyARN: aws.ToString(p.PolicyArn)}
		h.AttachedManagedPolicies = append(h.AttachedManagedPolicies, attachment)
	}
	for _, tag := range tags {
		h.Tags = append(h.Tags, inventory.Tag{Key: aws.ToString(tag.Key), Value: aws.ToString(tag.Value)})
	}
	if boundary != nil {
		h.PermissionsBoundary.PermissionsBoundaryARN = aws.ToString(boundary.PermissionsBoundaryArn)
	}
	return h
}

// detailsPage is how many holders and policies are asked for at once. IAM may give fewer.
const detailsPage = 200

// Details returns one page of holders and customer policies. Its Marker is empty on the last.
func (c *Client) Details(ctx context.Context, marker string) (*inventory.Details, error) {
	in := &iam.GetAccountAuthorizationDetailsInput{
		MaxItems: new(int32(detailsPage)),
		Filter: []types.EntityType{
			types.EntityTypeRole, types.EntityTypeUser, types.EntityTypeGroup, types.EntityTypeLocalManagedPolicy,
		},
	}
	if marker != "" {
		in.Marker = &marker
	}
	out, err := c.iam.GetAccountAuthorizationDetails(ctx, in)
	if err != nil {
		return nil, err
	}
	d := &inventory.Details{Policies: customerPolicies(out.Policies)}
	if out.IsTruncated {
		d.Marker = aws.ToString(out.Marker)
		if d.Marker == "" {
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
	return d, nil
}

// customerPolicies keeps the default version of each customer-managed policy.
func customerPolicies(details []types.ManagedPolicyDetail) []inventory.Policy {
	var policies []inventory.Policy
	for _, p := range details {
		arn := aws.ToString(p.Arn)
		i := slices.IndexFunc(p.PolicyVersionList, func(v types.PolicyVersion) bool { return v.IsDefaultVersion })
		if i < 0 || !fact.Grant(arn).IsCustomerManaged() {
			continue
		}
		v := p.PolicyVersionList[i]
		version := inventory.Version{VersionID: aws.ToString(v.VersionId), IsDefaultVersion: true, Document: text(v.Document)}
		policies = append(policies, inventory.Policy{ARN: arn, PolicyVersionList: []inventory.Version{version}})
	}
	return policies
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
	in := &iam.GetPolicyVersionInput{PolicyArn: new(string(arn)), VersionId: &version.VersionID}
	out, err := c.iam.GetPolicyVersion(ctx, in)
	if err != nil {
		return inventory.Version{}, err
	}
	version.Document = text(out.PolicyVersion.Document)
	return version, nil
}
