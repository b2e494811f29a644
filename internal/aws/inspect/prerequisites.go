package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	stacktypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	orgtypes "github.com/aws/aws-sdk-go-v2/service/organizations/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/orgs"
	"holdfast/internal/aws/present"
	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// controlsAttempts is how often a throttled call for SCPs is tried. They are read for one account after another, and
// Organizations takes few calls a second.
const controlsAttempts = 8

// Principal is the ARN of the role or user that the credentials are for. A session's ARN lacks its role's path, so
// that is read from IAM.
func (a Account) Principal(ctx context.Context) (string, error) {
	arn, err := iamapi.New(a.Config, 3).Caller(ctx)
	if err != nil {
		return "", err
	}
	holder, _ := fact.HolderOfARN(arn)
	if holder.Kind() != fact.Role {
		return arn, nil
	}
	out, err := iam.NewFromConfig(a.Config).GetRole(ctx, &iam.GetRoleInput{RoleName: new(holder.Name())})
	if err != nil {
		return "", err
	}
	if out.Role == nil {
		return "", errors.New("the answer from IAM gives no role")
	}
	return aws.ToString(out.Role.Arn), nil
}

// HasSecret reports whether a secret exists and is not marked for deletion. It does not read the value.
func (a Account) HasSecret(ctx context.Context, name string) (bool, error) {
	in := &secretsmanager.DescribeSecretInput{SecretId: &name}
	out, err := secretsmanager.NewFromConfig(a.Config).DescribeSecret(ctx, in)
	if _, missing := errors.AsType[*secrettypes.ResourceNotFoundException](err); missing {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if out.ARN == nil {
		return false, errors.New("the answer from Secrets Manager gives no secret")
	}
	return out.DeletedDate == nil, nil
}

// Membership is the organization that the account is in, if any.
func (a Account) Membership(ctx context.Context) (doctor.Membership, error) {
	out, err := organizations.NewFromConfig(a.Config).DescribeOrganization(ctx, nil)
	if _, isAlone := errors.AsType[*orgtypes.AWSOrganizationsNotInUseException](err); isAlone {
		return doctor.Membership{}, nil
	}
	if err != nil {
		return doctor.Membership{}, err
	}
	found := out.Organization
	if found == nil {
		return doctor.Membership{}, errors.New("the answer from Organizations gives no organization")
	}
	return doctor.Membership{ID: aws.ToString(found.Id), Management: aws.ToString(found.MasterAccountId)}, nil
}

// AccountsIn lists the accounts that a StackSet reaches through some units.
func (a Account) AccountsIn(ctx context.Context, units []string) ([]string, error) {
	return orgs.Members(ctx, a.Config, units)
}

// Controls reads the policies over one of the organization's accounts, as a snapshot does.
func (a Account) Controls(ctx context.Context, account string) (*fact.Organization, []inventory.Unread) {
	reader := &present.Reader{Account: account, Organization: a.Config, Attempts: controlsAttempts, Now: time.Now}
	answer := reader.Ask(ctx, inventory.Query{Kind: inventory.Organization})
	if len(answer.Resources) == 0 {
		return nil, answer.Unread
	}
	return answer.Resources[0].Organization, answer.Unread
}

// StackSetAdministrators lists the accounts that are delegated administrators for StackSets.
func (a Account) StackSetAdministrators(ctx context.Context) ([]string, error) {
	in := &organizations.ListDelegatedAdministratorsInput{ServicePrincipal: new(doctor.StackSetsPrincipal)}
	pages := organizations.NewListDelegatedAdministratorsPaginator(organizations.NewFromConfig(a.Config), in)
	var ids []string
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, administrator := range page.DelegatedAdministrators {
			ids = append(ids, aws.ToString(administrator.Id))
		}
	}
	return ids, nil
}

// TrustsStackSets reports whether the organization has trusted access for StackSets turned on.
func (a Account) TrustsStackSets(ctx context.Context, delegated bool) (bool, error) {
	in := &cloudformation.DescribeOrganizationsAccessInput{CallAs: callAs(delegated)}
	out, err := cloudformation.NewFromConfig(a.Config).DescribeOrganizationsAccess(ctx, in)
	if err != nil {
		return false, err
	}
	if out.Status == "" {
		return false, errors.New("the answer from CloudFormation gives no status")
	}
	return out.Status == stacktypes.OrganizationStatusEnabled, nil
}
