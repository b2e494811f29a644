package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/scan"
	"holdfast/internal/store"
)

// checkSources is all that `holdfast check` has read beside the plans.
type checkSources struct {
	predict.Input
	predict.Judgement
	usedWithin time.Duration

	logs scan.Result
	// end is when the logs or the snapshot end, whichever is later.
	end          time.Time
	tableSource  *store.Source
	lastAccessed plan.UseFinder
	// rolesUsed has when each role of the snapshot was last assumed.
	rolesUsed []plan.Use
}

func (s *checkSources) had(format string, args ...any) {
	s.Sources = append(s.Sources, fmt.Sprintf(format, args...))
}

func (s *checkSources) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// refuse records that a source was asked for and could not be read, so that --strict does not pass without it.
func (s *checkSources) refuse(source, format string, args ...any) {
	s.Refused = append(s.Refused, plan.Unchecked{Resource: source, Reason: fmt.Sprintf(format, args...)})
}

// accounts lists the accounts that the plans are known to touch.
func (s *checkSources) accounts() []string {
	all := []string{s.Account}
	for _, p := range s.Plans {
		all = append(all, p.Account)
		for _, r := range p.Resources {
			all = append(all, r.Account)
		}
	}
	return distinct(slices.DeleteFunc(slices.Compact(all), func(id string) bool { return !fact.IsAccount(id) }))
}

// checkAccount refuses a source of another account, which would make every plan look safe.
func (s *checkSources) checkAccount(accounts ...string) error {
	own := s.accounts()
	isOwn := func(account string) bool { return slices.Contains(own, account) }
	if len(own) == 0 || len(accounts) == 0 || slices.ContainsFunc(accounts, isOwn) {
		return nil
	}
	return fmt.Errorf("account %s, and the plan is for %s", finding.List(accounts, 5), finding.List(own, 5))
}

func (c *checkCommand) readSources(cmd *cobra.Command, s *checkSources) error {
	s.logs.Facts = fact.NewSet()
	c.input.usage = &scan.Usage{}
	if err := c.readLogs(cmd, s); err != nil {
		return err
	}
	if err := c.readIAM(cmd.Context(), s); err != nil {
		return err
	}
	if err := c.readTable(cmd.Context(), s); err != nil {
		return fmt.Errorf("--table: %w", err)
	}
	if s.History != nil {
		s.Subjects = s.logs.Facts.Subjects()
	}
	s.Uses = lately(append(c.input.usage.All(), s.rolesUsed...), s.end, s.usedWithin)
	return nil
}

func (c *checkCommand) readLogs(cmd *cobra.Command, s *checkSources) error {
	if len(c.from) == 0 && !c.input.eventHistory && len(c.input.eks) == 0 {
		return nil
	}
	result, err := c.input.read(cmd, c.from)
	if err != nil && result != nil { // the problems may say why there was no record
		return errors.Join(fmt.Errorf("--from: %w", err), unreadable(cmd, result))
	}
	if err != nil {
		return err
	}
	if err := s.checkAccount(result.Coverage.Accounts...); err != nil {
		return fmt.Errorf("the logs are of %w", err)
	}
	s.logs, s.History, s.end, s.UseKnown = *result, result.Facts, result.Coverage.To, len(c.from) > 0
	s.had("logs from %s to %s", finding.Stamp(result.Coverage.From), finding.Stamp(result.Coverage.To))
	return nil
}

// readIAM reads the snapshot in a file, or takes one. It asks AWS only if it is told to, or has read its logs from
// there; in that case the logs give an answer without it.
func (c *checkCommand) readIAM(ctx context.Context, s *checkSources) error {
	if c.snapshot != "" {
		return c.readSnapshotFile(s)
	}
	if !c.liveIAM && !c.input.readsAWS(c.from) {
		return nil
	}
	err := c.takeSnapshot(ctx, s)
	if err != nil && c.liveIAM {
		return fmt.Errorf("--iam: %w\nSign in with the right to iam:GetAccountAuthorizationDetails, or give --snapshot", err)
	}
	if err != nil {
		s.refuse("IAM", "could not be read: %s", err)
	}
	return nil
}

func (c *checkCommand) readSnapshotFile(s *checkSources) error {
	at, err := parseMoment(c.snapshotTime, c.now())
	if err != nil {
		return fmt.Errorf("--snapshot-time: %w", err)
	}
	if at.After(finding.Later(c.now(), s.end).Add(fact.ClockSkew)) {
		return fmt.Errorf("--snapshot-time: %s is in the future", finding.Stamp(at))
	}
	snapshot, err := readSnapshot(c.snapshot)
	if err != nil {
		return err
	}
	if err := s.checkAccount(snapshot.Account); err != nil {
		return fmt.Errorf("--snapshot %s is of %w", c.snapshot, err)
	}
	at = cmp.Or(snapshot.Taken, at)
	s.see(snapshot, at, "from "+c.snapshot)
	s.Notes = append(s.Notes, inventory.Explain(snapshot.Unread)...)
	s.end = finding.Later(s.end, at)
	return nil
}

func (s *checkSources) see(snapshot *inventory.Snapshot, at time.Time, how string) {
	s.Snapshot, s.Resources = snapshot.IAMFacts(at), snapshot.ResourceFacts()
	s.rolesUsed = snapshot.RolesUsed(snapshot.Account)
	s.had("IAM in %s%s, %s", snapshot.Account, andResources(snapshot), how)
}

func (c *checkCommand) takeSnapshot(ctx context.Context, s *checkSources) error {
	bounded, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	own, err := c.input.ownAccount(bounded, c.now)
	if err != nil {
		return err
	}
	if err := s.checkAccount(own.id); err != nil {
		return fmt.Errorf("the credentials are for %w", err)
	}
	snapshot, err := own.readIAM(bounded)
	if err != nil {
		return err
	}
	s.Snapshot = snapshot.IAMFacts(snapshot.Taken)

	// An account can hold hundreds of AWS's policies and thousands of resources, so a first run finds the few that can
	// matter.
	first := predict.Simulate(s.Input)
	own.addPolicies(bounded, snapshot, first.UnreadPolicies())
	first.Judge(predict.Judgement{Uses: c.input.usage.All(), Now: s.Now}) // which asks for the policies of what is used
	own.add(ctx, snapshot, inventory.Lookups(own.id, first.UnreadResources()...))
	s.see(snapshot, snapshot.Taken, "with your credentials")
	s.rolesUsed = lately(s.rolesUsed, s.Now, s.usedWithin)
	for _, unread := range snapshot.Unread {
		s.refuse(unread.What, "could not be read (%s: %s)", unread.Action, unread.Reason)
	}
	s.lastAccessed = own.iam.LastAccessed(own.id)
	return nil
}

// readLastAccessed asks IAM what the holders that lose something have used. The logs give an answer without it.
func (s *checkSources) readLastAccessed(ctx context.Context, losers []plan.Principal) {
	losers = slices.DeleteFunc(losers, func(p plan.Principal) bool { return plan.HasSymbol(string(p.Holder)) })
	if s.lastAccessed == nil || len(losers) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	uses, err := s.lastAccessed(ctx, losers)
	if err != nil {
		s.refuse(string(plan.FromLastAccessed), "was not all read, which needs iam:GenerateServiceLastAccessedDetails "+
			"and iam:GetServiceLastAccessedDetails: %s", err)
	}
	if err == nil || len(uses) > 0 {
		s.Uses, s.UseKnown = append(s.Uses, lately(uses, s.Now, s.usedWithin)...), s.UseKnown || err == nil
		s.had("%s", plan.FromLastAccessed)
	}
}

// readTable copies the table's facts on IAM beside those of the logs, and leaves the rest to be read on demand.
func (c *checkCommand) readTable(ctx context.Context, s *checkSources) error {
	if !c.table {
		return nil
	}
	accounts := s.accounts()
	if len(accounts) == 0 {
		return errors.New("the plan does not show its account: name it with --account")
	}
	table, _, err := c.open(ctx, &c.deployed)
	if err != nil {
		return err
	}
	copied := &hazardSources{}
	copied.Facts = s.logs.Facts
	for _, account := range accounts {
		if err := copied.readAccount(ctx, table, account); err != nil {
			return fmt.Errorf("account %s: %w", account, err)
		}
	}
	s.tableSource = store.NewWholeSource(ctx, table)
	s.History, s.HistoryIsWhole = withTable{s.logs.Facts, s.tableSource}, copied.hasIAM
	s.Notes, s.end = append(s.Notes, copied.report.Notes...), s.Now
	c.input.usage.Add(changesAsUses(s.logs.Facts)...)
	s.had("the deployed table, whose only successful calls are changes to access")
	return nil
}

// withTable is a set of facts that has IAM's, with the table behind it for clusters and resources.
type withTable struct {
	*fact.Set
	table *store.Source
}

func (w withTable) History(subject fact.Subject) []*fact.Fact {
	if subject.Kind == fact.OfHolder || subject.Kind == fact.OfDocument {
		return w.Set.History(subject)
	}
	return fact.Merge(w.Set.History(subject), w.table.History(subject))
}

// changesAsUses reads each change to a role as a call that its actor was allowed.
func changesAsUses(facts *fact.Set) []plan.Use {
	var uses []plan.Use
	for _, subject := range facts.Subjects() {
		for _, f := range facts.History(subject) {
			caller, isHolder := fact.HolderOfARN(f.Actor.Principal)
			isOnRole := subject.Kind == fact.OfHolder && f.Holder.Kind() == fact.Role && strings.Contains(f.Event, "Role")
			if !isHolder || !isOnRole || !f.InRun() || f.Op == fact.OpReject || f.Grant.Type().Effect == fact.Assigns {
				continue
			}
			arn, _ := fact.ParseARN(f.Actor.Principal)
			target := fact.ARN{Partition: arn.Partition, Service: "iam", Account: f.Account, Resource: string(f.Holder)}
			uses = append(uses, plan.Use{
				Account: arn.Account, Holder: caller, Service: "iam", Action: "iam:" + f.Event, Resource: target.String(),
				ByName: true, Last: f.Time, Source: plan.FromLogs, Evidence: finding.Cite(f),
			})
		}
	}
	return uses
}
