package iamapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// The waits between two looks at a report, which IAM usually has ready within seconds.
const (
	firstPoll   = 100 * time.Millisecond
	longestPoll = 3 * time.Second
)

// LastAccessed returns a plan.UseFinder for the client's own account, whose id it is given. A principal gets one Use
// for each action that IAM tracks, and one with no action for each service. IAM tracks no data-plane action, such as
// sqs:SendMessage, so there the service is all that is known. It counts attempts that were denied, too.
func (c *Client) LastAccessed(account string) plan.UseFinder {
	return func(ctx context.Context, principals []plan.Principal) ([]plan.Use, error) {
		uses, failures := make([][]plan.Use, len(principals)), make([]error, len(principals))
		var group errgroup.Group
		group.SetLimit(parallelReads)
		for i, p := range principals {
			isPrincipal := p.Holder.Kind() == fact.Role || p.Holder.Kind() == fact.User
			switch {
			case !isPrincipal:
			case plan.HasSymbol(string(p.Holder)):
				failures[i] = fmt.Errorf("%s: its name is not known", p.Holder)
			case p.Account != "" && p.Account != account:
				failures[i] = fmt.Errorf("%s: it is in %s, and the credentials are for %s", p.Holder, p.Account, account)
			default:
				group.Go(func() error {
					uses[i], failures[i] = c.usesOf(ctx, p)
					return nil
				})
			}
		}
		_ = group.Wait() // each failure is in its own place, so that one does not stop the others
		return slices.Concat(uses...), summarize(failures)
	}
}

// summarize gives the first failure and counts the rest, which mostly have the same cause.
func summarize(failures []error) error {
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if len(failures) > 1 {
		return fmt.Errorf("%w; and %d more", failures[0], len(failures)-1)
	}
	return errors.Join(failures...)
}

func (c *Client) usesOf(ctx context.Context, p plan.Principal) ([]plan.Use, error) {
	job, err := c.startReport(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Holder, err)
	}
	services, err := c.awaitReport(ctx, job)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.Holder, err)
	}
	var uses []plan.Use
	for _, service := range services {
		use := plan.Use{
			Account: p.Account, Holder: p.Holder, Service: aws.ToString(service.ServiceNamespace),
			Source: plan.FromLastAccessed,
		}
		if service.LastAuthenticated != nil {
			use.Last = service.LastAuthenticated.UTC()
			uses = append(uses, use)
		}
		for _, action := range service.TrackedActionsLastAccessed {
			if action.LastAccessedTime != nil {
				use.Action, use.Last = use.Service+":"+aws.ToString(action.ActionName), action.LastAccessedTime.UTC()
				uses = append(uses, use)
			}
		}
	}
	return uses, nil
}

// startReport asks for the principal's real ARN only if IAM does not know the one given, which may lack its path.
func (c *Client) startReport(ctx context.Context, p plan.Principal) (job *string, err error) {
	start := func(arn string) (*string, error) {
		in := &iam.GenerateServiceLastAccessedDetailsInput{
			Arn: &arn, Granularity: types.AccessAdvisorUsageGranularityTypeActionLevel,
		}
		out, err := c.iam.GenerateServiceLastAccessedDetails(ctx, in)
		if err != nil {
			return nil, err
		}
		return out.JobId, nil
	}
	if arn, _ := fact.ParseARN(p.ARN); fact.IsAccount(arn.Account) && !plan.HasSymbol(p.ARN) {
		job, err = start(p.ARN)
		if !isMissing(err) {
			return job, err
		}
	}
	arn, err := c.arnOf(ctx, p.Holder)
	if err != nil {
		return nil, err
	}
	return start(arn)
}

func (c *Client) arnOf(ctx context.Context, h fact.Holder) (string, error) {
	if h.Kind() == fact.User {
		out, err := c.iam.GetUser(ctx, &iam.GetUserInput{UserName: new(h.Name())})
		if err != nil {
			return "", err
		}
		return aws.ToString(out.User.Arn), nil
	}
	out, err := c.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: new(h.Name())})
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Role.Arn), nil
}

// awaitReport reads every page of a report once it is ready. Only the session that asked for it may.
func (c *Client) awaitReport(ctx context.Context, job *string) ([]types.ServiceLastAccessed, error) {
	var services []types.ServiceLastAccessed
	in := &iam.GetServiceLastAccessedDetailsInput{JobId: job, MaxItems: new(int32(1000))}
	for wait := firstPoll; ; {
		out, err := c.iam.GetServiceLastAccessedDetails(ctx, in)
		switch {
		case err != nil:
			return nil, err
		case out.JobStatus == types.JobStatusTypeInProgress:
			select {
			case <-ctx.Done():
				return nil, fmt.Errorf("IAM's report was not ready in time: %w", ctx.Err())
			case <-time.After(wait):
			}
			wait = min(2*wait, longestPoll)
			continue
		case out.JobStatus != types.JobStatusTypeCompleted:
			return nil, fmt.Errorf("IAM could not make its report: %s", reasonOf(out.Error))
		}
		services = append(services, out.ServicesLastAccessed...)
		if !out.IsTruncated {
			return services, nil
		}
		if out.Marker == nil {
			return nil, errors.New("IAM cut a page short and gave no marker")
		}
		in.Marker = out.Marker
	}
}

func reasonOf(details *types.ErrorDetails) string {
	if details == nil {
		return "it gave no reason"
	}
	return aws.ToString(details.Message)
}
