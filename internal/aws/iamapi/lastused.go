package iamapi

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// usedRolesPage is small, since IAM then makes a report for each role on it that is in use.
const usedRolesPage = 25

// RolesLastUsed returns one page of roles, each with the last time that it was assumed, which may be zero. ListRoles
// leaves that out. The marker is empty after the last page.
func (c *Client) RolesLastUsed(ctx context.Context, marker string) ([]plan.UsedRole, string, error) {
	in := &iam.GetAccountAuthorizationDetailsInput{
		MaxItems: new(int32(usedRolesPage)), Filter: []types.EntityType{types.EntityTypeRole},
	}
	if marker != "" {
		in.Marker = &marker
	}
	out, err := c.iam.GetAccountAuthorizationDetails(ctx, in)
	if err != nil {
		return nil, "", err
	}
	if out.IsTruncated && out.Marker == nil {
		return nil, "", errors.New("IAM cut a page short and gave no marker")
	}
	var roles []plan.UsedRole
	for _, detail := range out.RoleDetailList {
		arn, _ := fact.ParseARN(aws.ToString(detail.Arn))
		holder, _ := fact.HolderOfARN(aws.ToString(detail.Arn))
		role := plan.UsedRole{Principal: plan.Principal{Account: arn.Account, Holder: holder, ARN: arn.String()}}
		if detail.RoleLastUsed != nil {
			role.Last = aws.ToTime(detail.RoleLastUsed.LastUsedDate).UTC()
		}
		roles = append(roles, role)
	}
	return roles, aws.ToString(out.Marker), nil
}
