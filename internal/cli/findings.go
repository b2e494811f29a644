package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

func (a *app) findings() *cobra.Command {
	var (
		d        deployed
		accounts []string
		limit    int
	)
	cmd := &cobra.Command{
		Use:     "findings [ID...]",
		Short:   "List the findings in the deployed table, or show some in full",
		Example: "  holdfast findings\n  holdfast findings --status all --format json\n  holdfast findings 5a81b7568381 --format html > incident.html",
	}
	d.bind(cmd, nil)
	statuses := []string{string(finding.Open), string(finding.Resolved), string(finding.Dismissed), string(finding.Withdrawn)}
	status := choose(cmd, "status", "which findings to list", statuses[0], append(statuses, "all")...)
	format := choose(cmd, "format", "how to print them", "text", report.Formats()...)
	cmd.Flags().StringSliceVar(&accounts, "account", nil, "list only these account `ids`")
	cmd.Flags().IntVar(&limit, "limit", 1000, "list at most this many of each status, the latest; 0 for all")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		table, _, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		r := &finding.Report{Schema: finding.Schema, Findings: []finding.Finding{}, EvaluatedAt: a.now().UTC()}
		for _, id := range ids {
			record, err := mustFind(cmd.Context(), table, id)
			if err != nil {
				return err
			}
			r.Findings = append(r.Findings, record.At(a.settings, a.now()))
		}
		for _, s := range statuses {
			if len(ids) > 0 || status.value != s && status.value != "all" {
				continue
			}
			found, err := table.Findings(cmd.Context(), finding.Status(s), max(0, limit))
			if err != nil {
				return err
			}
			if len(found) == limit && limit > 0 {
				warn(cmd, fmt.Sprintf("only the latest %d %s findings were read: raise --limit for more", limit, s))
			}
			r.Findings = append(r.Findings, slices.DeleteFunc(found, func(f finding.Finding) bool {
				return len(accounts) > 0 && !slices.Contains(accounts, f.Account)
			})...)
		}
		if slices.SortFunc(r.Findings, finding.Worst); len(ids) == 0 && format.value == "text" {
			return list(cmd, r.Findings)
		}
		return write(cmd, format.value, r)
	}
	return cmd
}

func mustFind(ctx context.Context, table *store.Store, id string) (*reconcile.Record, error) {
	record, err := table.Record(ctx, id)
	if err == nil && record == nil {
		err = fmt.Errorf("there is no finding %s: `holdfast findings --status all` lists them", id)
	}
	return record, err
}

func list(cmd *cobra.Command, findings []finding.Finding) error {
	if len(findings) == 0 {
		say(cmd, "No findings.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tSTATUS\tSEVERITY\tKIND\tACCOUNT\tLAST SEEN\tSUMMARY")
	for _, f := range findings {
		cells := []string{f.ID, f.Standing(), string(f.Severity), string(f.Kind), f.Where(), finding.Stamp(f.LastSeen), f.Summary}
		for i := range cells {
			cells[i] = finding.OneLine(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
