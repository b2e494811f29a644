package cli

import (
	"context"
	"errors"
	"time"

	"github.com/aws/smithy-go"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/present"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

const (
	// readTimeout bounds each reading of the present that a command can answer without.
	readTimeout = 2 * time.Minute
	// readAttempts is how often a throttled call is tried.
	readAttempts = 6
)

// ownAccount reads the present of the account that the caller's credentials are for.
type ownAccount struct {
	id      string
	iam     *iamapi.Client
	present *present.Reader
	now     func() time.Time
}

func (in *input) ownAccount(ctx context.Context, now func() time.Time) (*ownAccount, error) {
	region := ""
	if len(in.regions) > 0 {
		region = in.regions[0] // it decides the partition
	}
	cfg, err := loadAWS(ctx, in.profile, region)
	if err != nil {
		return nil, err
	}
	client := iamapi.New(cfg, readAttempts)
	id, err := client.Account(ctx)
	if err != nil {
		return nil, err
	}
	reader := &present.Reader{
		Account: id, Config: cfg, Organization: cfg, Regions: []string{cfg.Region}, Attempts: readAttempts, Now: now,
	}
	return &ownAccount{id, client, reader, now}, nil
}

// readIAM starts a snapshot with every holder and customer policy.
func (a *ownAccount) readIAM(ctx context.Context) (*inventory.Snapshot, error) {
	details, err := a.iam.Whole(ctx)
	if err != nil {
		return nil, err
	}
	return &inventory.Snapshot{Account: a.id, Taken: a.now().UTC().Truncate(time.Second), Details: *details}, nil
}

// addPolicies adds the texts of some managed policies to a snapshot, or the reason why it cannot.
func (a *ownAccount) addPolicies(ctx context.Context, snapshot *inventory.Snapshot, arns []fact.Grant) {
	policies, err := a.iam.Policies(ctx, arns)
	snapshot.Policies = append(snapshot.Policies, policies...)
	if err == nil {
		return
	}
	unread := unreadOfIAM("some managed policies", err)
	unread.Action = "needs iam:GetPolicy and iam:GetPolicyVersion"
	snapshot.Unread = append(snapshot.Unread, unread)
}

// unreadOfIAM describes a failed read by its call and its code, and keeps none of AWS's message.
func unreadOfIAM(what string, err error) inventory.Unread {
	unread := inventory.Unread{What: what, Action: "IAM", Reason: "no usable answer"}
	if failed, isCall := errors.AsType[*smithy.OperationError](err); isCall {
		unread.Action = "iam:" + failed.OperationName
	}
	if api, isFromAWS := errors.AsType[smithy.APIError](err); isFromAWS {
		unread.Reason = api.ErrorCode()
	}
	return unread
}

// add asks some queries, for a bounded time, and adds their answers to a snapshot.
func (a *ownAccount) add(ctx context.Context, snapshot *inventory.Snapshot, queries []inventory.Query) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	snapshot.Gather(ctx, a.present, queries)
}
