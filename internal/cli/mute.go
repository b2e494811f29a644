package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/internal/pipeline/mute"
	"holdfast/internal/store"
)

// muteCommand is `holdfast mute` with its flags.
type muteCommand struct {
	*app
	deployed      deployed
	wanted        settings.Mute
	kind, expires string
}

func (a *app) mute() *cobra.Command {
	c := &muteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "mute [FINDING] --reason TEXT --expires TIME",
		Short: "Silence findings with a known cause for a while, with no deploy",
		Long: "Mute stores a mute in the table. It covers the findings that fit all of its flags, now and until it " +
			"expires. With a finding's id it selects that finding's kind and account, and its one holder or policy.",
		Example: `  holdfast mute 5a81b7568381 --reason "fixed by Tuesday's upgrade" --expires 7d
  holdfast mute --kind flap --policy AmazonEKS_CNI_Policy --reason "known" --expires 2027-04-01`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.deployed.bind(cmd, nil)
	flags := cmd.Flags()
	flags.StringVar(&c.kind, "kind", "", "mute only this `kind` of finding")
	flags.StringVar(&c.wanted.Account, "account", "", "mute only in this `account`, by id or name")
	flags.StringVar(&c.wanted.Holder, "holder", "", "mute where every holder fits this `pattern`, such as 'role/ci-*'")
	flags.StringVar(&c.wanted.Policy, "policy", "", "mute where every lost policy fits this `pattern`, by name or ARN")
	flags.StringVar(&c.wanted.Actor, "actor", "", "mute where the remover fits this `pattern`, as role/NAME or an ARN")
	flags.StringVar(&c.wanted.Reason, "reason", "", "why, which is shown with each muted finding")
	flags.StringVar(&c.expires, "expires", "", "when the mute ends: a `time` such as 2027-04-01, or 12h or 7d from now")
	return cmd
}

func (c *muteCommand) run(cmd *cobra.Command, args []string) error {
	if err := c.readFlags(); err != nil {
		return err
	}
	table, cfg, err := c.open(cmd.Context(), &c.deployed)
	if err != nil {
		return err
	}
	if len(args) == 1 {
		if err := c.selectLike(cmd.Context(), table, args[0]); err != nil {
			return err
		}
	}
	if err := settingsfile.CheckMute(c.wanted); err != nil {
		return err
	}
	caller, err := iamapi.New(cfg, 3).Caller(cmd.Context())
	if err != nil {
		return err
	}
	covered, err := c.muter(table).Set(cmd.Context(), c.wanted, caller)
	if err != nil {
		return err
	}
	id := mute.ID(c.wanted)
	say(cmd, finding.OneLine(fmt.Sprintf("Muted %s until %s. `holdfast unmute %s` ends it sooner.",
		selection(c.wanted), finding.Stamp(c.wanted.Expires.Time), id)))
	say(cmd, "It covers "+openFindings(covered)+".")
	return nil
}

func (c *muteCommand) readFlags() error {
	c.wanted.Kind, c.wanted.Reason = finding.Kind(c.kind), strings.TrimSpace(c.wanted.Reason)
	if err := checkReason(c.wanted.Reason); err != nil {
		return err
	}
	var length settings.Duration
	if length.UnmarshalText([]byte(c.expires)) == nil {
		c.wanted.Expires.Time = c.now().UTC().Add(length.D())
	} else if c.wanted.Expires.UnmarshalText([]byte(c.expires)) != nil {
		return errors.New("give --expires as a date such as 2027-04-01, or a length such as 12h or 7d: every mute ends")
	}
	if !c.wanted.Expires.Time.After(c.now()) {
		return fmt.Errorf("--expires: %s has passed", c.expires)
	}
	return nil
}

// selectLike fills in what the flags leave open from a finding, as narrowly as still covers all of its losses.
func (c *muteCommand) selectLike(ctx context.Context, table *store.Store, id string) error {
	record, err := mustFind(ctx, table, id)
	if err != nil {
		return err
	}
	f := record.At(c.settings, c.now())
	var holders, grants []string
	for _, loss := range f.Losses {
		holders, grants = append(holders, string(loss.Holder)), append(grants, string(loss.Grant))
	}
	m := &c.wanted
	m.Kind, m.Account = cmp.Or(m.Kind, f.Kind), cmp.Or(m.Account, f.Account)
	if len(distinct(holders)) == 1 {
		m.Holder = cmp.Or(m.Holder, holders[0])
	}
	if len(distinct(grants)) == 1 {
		m.Policy = cmp.Or(m.Policy, grants[0])
	}
	switch {
	case m.Holder == "" && m.Policy == "" && m.Actor == "":
		return fmt.Errorf("finding %s has several holders and policies: add --holder, --policy or --actor, "+
			"or dismiss it", id)
	case !m.Covers(&f):
		return fmt.Errorf("a mute of %s does not cover finding %s", selection(*m), id)
	default:
		return nil
	}
}

func (a *app) muter(table *store.Store) *mute.Muter {
	return &mute.Muter{Store: table, Settings: a.settings, Now: a.now().UTC()}
}

// selection says what a mute covers, as "kind flap, holder role/web".
func selection(m settings.Mute) string {
	parts := []string{
		"kind " + string(m.Kind), "account " + m.Account, "holder " + m.Holder, "policy " + m.Policy, "actor " + m.Actor,
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.HasSuffix(part, " ") }), ", ")
}

func openFindings(ids []string) string {
	if len(ids) == 0 {
		return "no open finding"
	}
	return finding.Count(len(ids), "open finding") + ": " + finding.List(ids, 10)
}

func (a *app) unmute() *cobra.Command {
	var d deployed
	cmd := &cobra.Command{
		Use:     "unmute ID...",
		Short:   "End mutes that `holdfast mute` set",
		Long:    "Unmute ends a mute early. The open findings that it kept silent then alert, within about a minute.",
		Example: `  holdfast unmute m-3fa9c210`,
		Args:    cobra.MinimumNArgs(1),
	}
	d.bind(cmd, nil)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		table, _, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		var failures []error
		for _, id := range distinct(ids) {
			covered, err := a.muter(table).Lift(cmd.Context(), id)
			if err == nil {
				say(cmd, "Ended "+id+", which covered "+openFindings(covered)+".")
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	}
	return cmd
}

func (a *app) mutes() *cobra.Command {
	var d deployed
	cmd := &cobra.Command{
		Use:     "mutes",
		Short:   "List the mutes in force, from the table and the settings",
		Example: `  holdfast mutes`,
		Args:    cobra.NoArgs,
	}
	d.bind(cmd, nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		table, _, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		all, err := table.Mutes(cmd.Context(), a.now())
		if err != nil {
			return err
		}
		for _, m := range a.settings.Mutes {
			if a.now().Before(m.Expires.Time) {
				all = append(all, store.Mute{ID: "-", Mute: m, By: "the settings"})
			}
		}
		return listMutes(cmd, all)
	}
	return cmd
}

func listMutes(cmd *cobra.Command, mutes []store.Mute) error {
	if len(mutes) == 0 {
		say(cmd, "No mutes.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tCOVERS\tEXPIRES\tSET BY\tREASON")
	for _, m := range mutes {
		cells := []string{m.ID, selection(m.Mute), finding.Stamp(m.Expires.Time), m.By, m.Reason}
		for i := range cells {
			cells[i] = finding.OneLine(cells[i])
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
