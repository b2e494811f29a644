package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/hazard"
	"holdfast/internal/core/history"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/manifest"
)

// hazardSources is all that `holdfast hazards` has read, with the report's account of it.
type hazardSources struct {
	hazard.Input
	report finding.Report

	hasIAM, hasHistory, hasManifests bool
}

// read gathers every source. IAM comes last, since its snapshot is dated after the logs.
func (c *hazardsCommand) read(cmd *cobra.Command, manifests []string) (*hazardSources, error) {
	if c.snapshotTime != "" && c.snapshot == "" {
		return nil, errTimeAlone
	}
	if _, err := c.input.options(c.now()); err != nil {
		return nil, err
	}
	s := &hazardSources{
		Input:  hazard.Input{Facts: fact.NewSet(), Snapshots: map[string]time.Time{}, Settings: c.settings},
		report: finding.Report{Schema: finding.Schema, EvaluatedAt: c.now().UTC().Truncate(time.Second)},
	}
	if err := c.readLogs(cmd, s); err != nil {
		return nil, err
	}
	if err := s.readManifests(cmd, manifests); err != nil {
		return nil, err
	}
	if err := c.readTable(cmd.Context(), s); err != nil {
		return nil, err
	}
	if err := c.readIAM(cmd.Context(), s); err != nil {
		return nil, err
	}
	coverage := &s.report.Coverage
	coverage.Accounts = append([]string{}, distinct(coverage.Accounts)...) // never null
	coverage.Regions = append([]string{}, coverage.Regions...)
	return s, nil
}

func (c *hazardsCommand) readLogs(cmd *cobra.Command, s *hazardSources) error {
	if len(c.from) == 0 && !c.input.eventHistory && len(c.input.eks) == 0 {
		return nil
	}
	result, err := c.input.read(cmd, c.from)
	if err != nil && result != nil { // the problems may say why there was no record
		return errors.Join(err, unreadable(cmd, result))
	}
	if err != nil {
		return err
	}
	s.Facts, s.hasHistory = result.Facts, true
	s.report.Read, s.report.Coverage, s.report.Problems = result.Read, result.Coverage, result.Problems
	s.report.Notes = slices.Concat(result.Warnings, []string{
		"The logs show only the stacks that ran in their time. One that did not may hold a hazard too.",
	})
	return nil
}

func (s *hazardSources) readManifests(cmd *cobra.Command, paths []string) error {
	const others = "\nGive logs with --from, and the output of get-account-authorization-details with --snapshot"
	var set manifest.Set
	for _, path := range distinct(paths) {
		var err error
		if path != "-" {
			err = set.AddPath(path)
		} else if !set.Add("standard input", cmd.InOrStdin()) {
			err = fmt.Errorf("standard input: %w", manifest.ErrNoObjects)
		}
		if errors.Is(err, manifest.ErrNoObjects) {
			return fmt.Errorf("%w"+others, err)
		}
		if err != nil {
			return err
		}
	}
	if len(paths) == 0 {
		return nil
	}
	s.Objects, s.hasManifests = set.Objects, true
	r := &s.report
	r.Read.Files += set.Files
	r.Read.Records += set.Seen
	r.Read.Skipped += set.Skipped
	r.Read.Unreadable += set.Unreadable
	for _, problem := range set.Problems {
		r.Problems = append(r.Problems, finding.OneLine(problem))
	}
	s.note("The manifests have %s for IAM from Crossplane or ACK.", finding.Count(len(set.Objects), "object"))
	if set.Compositions > 0 {
		s.note("What %s will make was not checked. Give the output of `kubectl get managed -A -o yaml` or of "+
			"`crossplane render`.", finding.Count(set.Compositions, "Composition"))
	}
	unreconciled := func(o hazard.Object) bool {
		return o.Kind == hazard.RoleObject && o.Tool == fact.Crossplane && o.ARN == ""
	}
	if slices.ContainsFunc(set.Objects, unreconciled) {
		s.note("Providers before 1.3.0 filled in a Role's lists by themselves, and such a list is in the cluster but " +
			"not in git. Check the output of `kubectl get managed -A -o yaml` too.")
	}
	return nil
}

func (s *hazardSources) note(format string, args ...any) {
	s.report.Notes = append(s.report.Notes, finding.OneLine(fmt.Sprintf(format, args...)))
}

// readIAM adds the snapshot in a file, or takes one. It asks AWS only if it is told to, has nothing else to read, or
// has read its logs from there; in that last case the logs give an answer without it.
func (c *hazardsCommand) readIAM(ctx context.Context, s *hazardSources) error {
	if c.snapshot != "" {
		return c.readSnapshotFile(s)
	}
	isRequired := c.liveIAM || !s.hasHistory && !s.hasManifests
	if !isRequired && (c.table || !c.input.readsAWS(c.from)) {
		return nil
	}
	err := c.takeSnapshot(ctx, s)
	switch {
	case err == nil:
		return nil
	case isRequired:
		return fmt.Errorf("read IAM: %w\nSign in with the right to iam:GetAccountAuthorizationDetails, or give "+
			"--snapshot FILE, --from LOGS, --table or a manifest", err)
	default:
		s.note("IAM could not be read: %s.", err)
		return nil
	}
}

func (c *hazardsCommand) takeSnapshot(ctx context.Context, s *hazardSources) error {
	own, err := c.input.ownAccount(ctx, c.now)
	if err != nil {
		return err
	}
	if err := c.checkAccount(own.id, s); err != nil {
		return fmt.Errorf("the credentials are for %w", err)
	}
	snapshot, err := own.readIAM(ctx)
	if err != nil {
		return err
	}
	// Only a holder with a stopgap needs the text of its AWS-managed policies.
	own.addPolicies(ctx, snapshot, besideStopgaps(&snapshot.Details))
	s.report.Notes = append(s.report.Notes, inventory.Explain(snapshot.Unread)...)
	s.addSnapshot(snapshot, s.afterLogs(), "with your credentials")
	return nil
}

// besideStopgaps lists the AWS-managed policies of the holders that have a mend- policy.
func besideStopgaps(details *inventory.Details) []fact.Grant {
	var grants []fact.Grant
	for _, h := range slices.Concat(details.RoleDetailList, details.UserDetailList, details.GroupDetailList) {
		edges := h.Observation().Edges
		if !slices.ContainsFunc(edges, func(e fact.ObservedEdge) bool { return hazard.IsMend(e.Grant) }) {
			continue
		}
		for _, e := range edges {
			if e.Grant.IsManaged() && !e.Grant.IsCustomerManaged() && !slices.Contains(grants, e.Grant) {
				grants = append(grants, e.Grant)
			}
		}
	}
	return grants
}

func (c *hazardsCommand) readSnapshotFile(s *hazardSources) error {
	at, err := parseMoment(c.snapshotTime, c.now())
	if err != nil {
		return fmt.Errorf("--snapshot-time: %w", err)
	}
	if at.After(s.afterLogs().Add(fact.ClockSkew)) {
		return fmt.Errorf("--snapshot-time: %s is in the future", finding.Stamp(at))
	}
	snapshot, err := readSnapshot(c.snapshot)
	if err != nil {
		return err
	}
	if err := c.checkAccount(snapshot.Account, s); err != nil {
		return fmt.Errorf("--snapshot %s is of %w", c.snapshot, err)
	}
	s.addSnapshot(snapshot, cmp.Or(snapshot.Taken, at, s.afterLogs()), "from "+c.snapshot)
	return nil
}

// checkAccount refuses the IAM of an account that was not asked for, or that the history is not of.
func (c *hazardsCommand) checkAccount(account string, s *hazardSources) error {
	known := s.report.Coverage.Accounts
	switch {
	case len(c.input.accounts) > 0 && !slices.Contains(c.input.accounts, account):
		return fmt.Errorf("account %s, and --account asks for %s", account, finding.List(c.input.accounts, 5))
	case len(known) > 0 && !slices.Contains(known, account):
		return fmt.Errorf("account %s, and the logs are of %s", account, finding.List(known, 5))
	default:
		return nil
	}
}

// afterLogs dates a snapshot that shows how things stand. One taken just after a change is not believed where the two
// disagree, so it is kept clear of the last record.
func (s *hazardSources) afterLogs() time.Time {
	return finding.Later(s.report.EvaluatedAt, s.report.Coverage.To.Add(history.Staleness+time.Second))
}

// addSnapshot adds a snapshot's IAM, which is all of it that a hazard can be in.
func (s *hazardSources) addSnapshot(snapshot *inventory.Snapshot, at time.Time, how string) {
	account := snapshot.Account
	at = at.UTC().Truncate(time.Second)
	for _, f := range snapshot.IAMFacts(at) {
		s.Facts.Add(f)
	}
	s.Snapshots[account], s.hasIAM = at, true
	s.report.Coverage.Accounts = append(s.report.Coverage.Accounts, account)
	s.note("Read IAM in %s %s: %s and %s.", account, how,
		finding.Count(len(snapshot.RoleDetailList), "role"), finding.Count(len(snapshot.UserDetailList), "user"))
}

// missing says what could not be looked for without the sources that were not given.
func (s *hazardSources) missing() []string {
	var notes []string
	if !s.hasIAM {
		notes = append(notes, "IAM was not read, so only what the other input mentions was checked. Add --iam or "+
			"--snapshot FILE.")
	}
	if !s.hasHistory {
		notes = append(notes, "No logs were read, so account-wide attachments, exclusive writers and shared deploy "+
			"roles were not looked for. Add `--event-history --since 90d`, --from PATH or --table.")
	}
	if s.hasHistory && !s.hasListings() {
		notes = append(notes, "The history has no ListEntitiesForPolicy call, which is the sign of an account-wide "+
			"attachment. Either none ran, or the trail holds only writes; --event-history has reads too.")
	}
	if !s.hasManifests {
		notes = append(notes, "No manifests were read. If Crossplane or ACK manages roles, give the output of "+
			"`kubectl get -o yaml` for its IAM objects.")
	}
	return notes
}

func (s *hazardSources) hasListings() bool {
	isListing := func(f *fact.Fact) bool { return f.Op == fact.OpList }
	return slices.ContainsFunc(s.Facts.Subjects(), func(subject fact.Subject) bool {
		return subject.Kind == fact.OfDocument && slices.ContainsFunc(s.Facts.History(subject), isListing)
	})
}
