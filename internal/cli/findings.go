package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// findingsCommand is `holdfast findings` with its flags.
type findingsCommand struct {
	*app
	deployed       deployed
	status, format *choice
	accounts       []string
	limit          int
	since          string
}

// everyStatus is the --status that stands for all the others.
const everyStatus = "all"

func statuses() []string {
	return []string{string(finding.Open), string(finding.Resolved), string(finding.Dismissed), string(finding.Withdrawn)}
}

func (a *app) findings() *cobra.Command {
	c := &findingsCommand{app: a}
	cmd := &cobra.Command{
		Use:   "findings [ID...]",
		Short: "List the findings in the deployed table, or show some in full",
		Example: `  holdfast findings
  holdfast findings --status all --since 24h --format json
  holdfast findings 5a81b7568381 --format html > incident.html`,
		RunE: c.run,
	}
	c.deployed.bind(cmd, nil)
	c.status = choose(cmd, "status", "which findings to list", string(finding.Open), append(statuses(), everyStatus)...)
	c.format = choose(cmd, "format", "how to print them", "text", report.Formats()...)
	cmd.Flags().StringSliceVar(&c.accounts, "account", nil, "list only these `accounts`, by id or name")
	cmd.Flags().StringVar(&c.since, "since", "",
		"list only those last seen since this `time`: 2026-03-02, 2026-03-02T09:00:00Z, or 36h or 7d ago")
	cmd.Flags().IntVar(&c.limit, "limit", 1000, "list at most this many of each status, the latest; 0 for all")
	return cmd
}

func (c *findingsCommand) run(cmd *cobra.Command, ids []string) error {
	since, err := parseMoment(c.since, c.now())
	if err != nil {
		return fmt.Errorf("--since: %w", err)
	}
	table, _, err := c.open(cmd.Context(), &c.deployed)
	if err != nil {
		return err
	}
	var found []finding.Finding
	if len(ids) > 0 {
		found, err = c.byID(cmd.Context(), table, ids)
	} else {
		found, err = c.byStatus(cmd, table, since)
	}
	if err != nil {
		return err
	}
	slices.SortFunc(found, finding.Worst)
	if len(ids) == 0 && c.format.value == "text" {
		return list(cmd, found)
	}
	return write(cmd, c.format.value, &finding.Report{Schema: finding.Schema, Findings: found, EvaluatedAt: c.now().UTC()})
}

func (c *findingsCommand) byID(ctx context.Context, table *store.Store, ids []string) ([]finding.Finding, error) {
	var found []finding.Finding
	for _, id := range ids {
		record, err := mustFind(ctx, table, id)
		if err != nil {
			return nil, err
		}
		found = append(found, record.At(c.settings, c.now()))
	}
	return found, nil
}

// byStatus never returns a nil list, which JSON would show as null.
func (c *findingsCommand) byStatus(
	cmd *cobra.Command, table *store.Store, since time.Time,
) ([]finding.Finding, error) {
	wanted := []string{c.status.value}
	if c.status.value == everyStatus {
		wanted = statuses()
	}
	found := []finding.Finding{}
	for _, status := range wanted {
		latest, err := table.Findings(cmd.Context(), finding.Status(status), max(0, c.limit))
		if err != nil {
			return nil, err
		}
		latest = slices.DeleteFunc(latest, func(f finding.Finding) bool { return f.LastSeen.Before(since) })
		if c.limit > 0 && len(latest) == c.limit {
			warn(cmd, fmt.Sprintf("only the latest %d %s findings were read: raise --limit for more", c.limit, status))
		}
		found = append(found, latest...)
	}
	inOtherAccount := func(f finding.Finding) bool {
		return len(c.accounts) > 0 && !slices.Contains(c.accounts, f.Account)
	}
	found = slices.DeleteFunc(found, inOtherAccount)
	return found, c.bringUpToDate(cmd.Context(), table, found)
}

// parallelReads is how many findings are read at once.
const parallelReads = 16

// bringUpToDate reads again the findings whose losses may last. The index has each as it was when it last changed, so
// its durations end then.
func (c *findingsCommand) bringUpToDate(ctx context.Context, table *store.Store, found []finding.Finding) error {
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelReads)
	now := c.now()
	for i := range found {
		if found[i].Status != finding.Open && found[i].Status != finding.Dismissed {
			continue
		}
		readers.Go(func() error {
			record, err := table.Record(ctx, found[i].ID)
			if record != nil {
				found[i] = record.At(c.settings, now).Alert()
			}
			return err
		})
	}
	return readers.Wait()
}

// mustFind reads a finding, and gives an error if there is none with the id.
func mustFind(ctx context.Context, table *store.Store, id string) (*reconcile.Record, error) {
	record, err := table.Record(ctx, id)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, fmt.Errorf("there is no finding %s: `holdfast findings --status all` lists them", id)
	}
	return record, nil
}

// list prints findings as a table, one to a line.
func list(cmd *cobra.Command, findings []finding.Finding) error {
	if len(findings) == 0 {
		say(cmd, "No findings.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tSTATUS\tSEVERITY\tKIND\tACCOUNT\tLAST SEEN\tSUMMARY")
	for _, f := range findings {
		cells := []string{
			f.ID, f.Standing(), string(f.Severity), string(f.Kind), f.Where(), finding.Stamp(f.LastSeen), f.Summary,
		}
		for i := range cells {
			cells[i] = finding.OneLine(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
