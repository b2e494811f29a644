package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/aws/s3trail"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/scan"
)

const withoutIAM = "What was granted before the logs begin is not known, so a loss of it may be missed."

// readsAWS reports whether any of the logs come from AWS and not from this machine.
func (in *input) readsAWS(paths []string) bool {
	inS3 := func(path string) bool { return strings.HasPrefix(path, s3trail.Scheme) }
	return in.eventHistory || len(in.eks) > 0 || slices.ContainsFunc(paths, inS3)
}

// take reads the present of the caller's own account, where the logs come from AWS and no file stands in. Nothing that
// goes wrong is an error: it returns notes that say what it read and what it could not.
func (s *snapshotFiles) take(ctx context.Context, in *input, paths []string, logs *scan.Result) []string {
	onlyClusters, accounts := len(paths) == 0 && !in.eventHistory, logs.Coverage.Accounts
	if s.none || len(s.paths) > 0 || !in.readsAWS(paths) || onlyClusters || len(accounts) == 0 {
		return nil
	}
	own, err := in.ownAccount(ctx, time.Now)
	if err != nil {
		return []string{finding.OneLine(fmt.Sprintf("IAM was not read: %s. %s", err, withoutIAM))}
	}

	var notes []string
	if slices.Contains(accounts, own.id) {
		notes = s.fillIn(ctx, own, logs)
	}
	if len(notes) > 0 && in.until != "" {
		notes = append(notes, "A grant made after --until may be taken for an old one.")
	}
	others := slices.DeleteFunc(slices.Clone(accounts), func(id string) bool { return id == own.id })
	if len(others) > 0 {
		notes = append(notes, fmt.Sprintf("IAM was not read in %s, since the credentials are for %s. %s "+
			"Give each account's `holdfast snapshot` with --snapshot.", finding.List(others, 5), own.id, withoutIAM))
	}
	return notes
}

// fillIn adds IAM, and what else the command needs, to the logs' facts.
func (s *snapshotFiles) fillIn(ctx context.Context, own *ownAccount, logs *scan.Result) []string {
	bounded, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	snapshot, err := own.readIAM(bounded)
	if err != nil {
		const format = "IAM was not read in %s, which needs iam:GetAccountAuthorizationDetails: %s. %s"
		return []string{finding.OneLine(fmt.Sprintf(format, own.id, err, withoutIAM))}
	}
	own.addPolicies(bounded, snapshot, awsManagedIn(&snapshot.Details, logs.Facts, own.id))
	if s.needs != nil {
		own.add(ctx, snapshot, s.needs(own.id, logs))
	}

	// Logs reach AWS's stores minutes late, and a prefix or --until can end them long ago. So the snapshot only fills
	// in the past, and the findings stay as of the last record.
	for _, f := range slices.Concat(snapshot.IAMFacts(snapshot.Taken), snapshot.ResourceFacts()) {
		f.Recall.Only = true
		logs.Facts.Add(f)
	}
	note := fmt.Sprintf("Read IAM in %s%s at %s, to fill in what the logs do not go back to.",
		own.id, andResources(snapshot), finding.Stamp(snapshot.Taken))
	notes := append([]string{note}, inventory.Explain(snapshot.Unread)...)
	for _, q := range snapshot.Gone {
		notes = append(notes, finding.OneLine(fmt.Sprintf("There is no %s now.", q)))
	}
	return notes
}

// andResources goes after "IAM in ACCOUNT". It is empty if the snapshot has nothing else.
func andResources(snapshot *inventory.Snapshot) string {
	if len(snapshot.Resources) == 0 {
		return ""
	}
	return " and " + finding.Count(len(snapshot.Resources), "resource")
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
