// Package iamapi reads and writes one account's IAM.
package iamapi

import (
	"context"
	"errors"
	"time"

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

func date(t *time.Time) inventory.Date { return inventory.Date{Time: aws.ToTime(t)} }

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
		h.CreateDate = date(r.CreateDate)
		if r.RoleLastUsed != nil {
			h.RoleLastUsed.LastUsedDate = date(r.RoleLastUsed.LastUsedDate)
		}
		for _, p := range r.InstanceProfileList {
			profile := inventory.Profile{InstanceProfileName: aws.ToString(p.InstanceProfileName)}
			h.InstanceProfileList = append(h.InstanceProfileList, profile)
		}
		d.RoleDetailList = append(d.RoleDetailList, h)
	}
	for _, u := range out.UserDetailList {
		h := holder(u.Arn, u.UserPolicyList, u.AttachedManagedPolicies, u.PermissionsBoundary, u.Tags)
		h.UserID, h.GroupList, h.CreateDate = aws.ToString(u.UserId), u.GroupList, date(u.CreateDate)
		d.UserDetailList = append(d.UserDetailList, h)
	}
	for _, g := range out.GroupDetailList {
		h := holder(g.Arn, g.GroupPolicyList, g.AttachedManagedPolicies, nil, nil)
		h.GroupID, h.CreateDate = aws.ToString(g.GroupId), date(g.CreateDate)
		d.GroupDetailList = append(d.GroupDetailList, h)
	}
	return d, nil
}

// customerPolicies keeps the customer-managed policies, each with the five versions at most that IAM holds.
func customerPolicies(details []types.ManagedPolicyDetail) []inventory.Policy {
	var policies []inventory.Policy
	for _, p := range details {
		kept := inventory.Policy{ARN: aws.ToString(p.Arn)}
		if !fact.Grant(kept.ARN).IsCustomerManaged() {
			continue
		}
		for _, v := range p.PolicyVersionList {
			kept.PolicyVersionList = append(kept.PolicyVersionList, inventory.Version{
				VersionID: aws.ToString(v.VersionId), IsDefaultVersion: v.IsDefaultVersion,
				Document: text(v.Document), CreateDate: date(v.CreateDate),
			})
		}
		policies = append(policies, kept)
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
	version.Document, version.CreateDate = text(out.PolicyVersion.Document), date(out.PolicyVersion.CreateDate)
	return version, nil
}
