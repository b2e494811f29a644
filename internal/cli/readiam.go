package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/s3trail"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/inventory"
)

const (
	// iamTimeout bounds the reading of IAM, since the logs give an answer without it.
	iamTimeout = 2 * time.Minute
	// iamAttempts is how often a throttled call is tried.
	iamAttempts = 6

	withoutIAM = "What was granted before the logs begin is not known, so a loss of it may be missed."
)

// readsAWS reports whether any of the logs come from AWS and not from this machine.
func (in *input) readsAWS(paths []string) bool {
	inS3 := func(path string) bool { return strings.HasPrefix(path, s3trail.Scheme) }
	return in.eventHistory || len(in.eks) > 0 || slices.ContainsFunc(paths, inS3)
}

// readIAM adds to some facts a snapshot of the caller's own account. Nothing that goes wrong is an error: it returns
// notes that say what it read and what it could not.
func (in *input) readIAM(ctx context.Context, facts *fact.Set, accounts []string) []string {
	ctx, cancel := context.WithTimeout(ctx, iamTimeout)
	defer cancel()
	client, account, err := in.ownIAM(ctx)
	if err != nil {
		return []string{fmt.Sprintf("IAM was not read: %s. %s", err, withoutIAM)}
	}

	var notes []string
	if slices.Contains(accounts, account) {
		notes = in.snapshotAccount(ctx, client, account, facts)
	}
	others := slices.DeleteFunc(slices.Clone(accounts), func(id string) bool { return id == account })
	if len(others) > 0 {
		notes = append(notes, fmt.Sprintf("IAM was not read in %s, since the credentials are for %s. %s "+
			"Give one account's IAM with --snapshot.", finding.List(others, 5), account, withoutIAM))
	}
	return notes
}

func (in *input) ownIAM(ctx context.Context) (*iamapi.Client, string, error) {
	region := ""
	if len(in.regions) > 0 {
		region = in.regions[0] // it decides the partition
	}
	cfg, err := loadAWS(ctx, in.profile, region)
	if err != nil {
		return nil, "", err
	}
	client := iamapi.New(cfg, iamAttempts)
	account, err := client.Account(ctx)
	return client, account, err
}

func (in *input) snapshotAccount(ctx context.Context, client *iamapi.Client, account string, facts *fact.Set) []string {
	details, err := client.Whole(ctx)
	if err != nil {
		return []string{fmt.Sprintf("IAM was not read in %s, which needs iam:GetAccountAuthorizationDetails: %s. %s",
			account, err, withoutIAM)}
	}
	policies, unread := client.Policies(ctx, awsManagedIn(details, facts, account))
	details.Policies = append(details.Policies, policies...)

	// Logs reach AWS's stores minutes late, and a prefix or --until can end them long ago. So the snapshot only fills
	// in the past, and the findings stay as of the last record.
	now := time.Now()
	for _, f := range details.Facts(account, now) {
		f.Recall.Only = true
		facts.Add(f)
	}

	note := fmt.Sprintf("Read IAM in %s at %s, to fill in what the logs do not go back to.", account, finding.Stamp(now))
	if in.until != "" {
		note += " A grant made after --until may be taken for an old one."
	}
	if unread != nil {
		return []string{note, fmt.Sprintf("Some AWS-managed policies were not read, which needs iam:GetPolicy and "+
			"iam:GetPolicyVersion: %s.", unread)}
	}
	return []string{note}
}

// awsManagedIn lists the AWS-managed policies that an account's holders have now, or that its log names.
func awsManagedIn(details *inventory.Details, facts *fact.Set, account string) []fact.Grant {
	var grants []fact.Grant
	for _, h := range slices.Concat(details.RoleDetailList, details.UserDetailList, details.GroupDetailList) {
		for _, edge := range h.Observation().Edges {
			grants = append(grants, edge.Grant, fact.Grant(edge.Policy))
		}
	}
	for _, subject := range facts.Subjects() {
		if subject.Account != account || subject.Kind != fact.OfHolder {
			continue
		}
		for _, f := range facts.History(subject) {
			if f.Op == fact.OpRemove {
				grants = append(grants, f.Grant)
			}
		}
	}
	grants = slices.DeleteFunc(grants, func(g fact.Grant) bool { return !g.IsManaged() || g.IsCustomerManaged() })
	slices.Sort(grants)
	return slices.Compact(grants)
}
