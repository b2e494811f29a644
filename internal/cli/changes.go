package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
)

// changesCommand is `holdfast changes` with its flags.
type changesCommand struct {
	*app
	records  records
	format   *choice
	lookback string
}

func (a *app) changes() *cobra.Command {
	c := &changesCommand{app: a}
	cmd := &cobra.Command{
		Use:   "changes [HOLDER] --since TIME",
		Short: "List what each run took away and gave, in some window of time",
		Example: `  holdfast changes --account prod --since 2h
  holdfast changes role/checkout --since 2026-03-03
  holdfast changes --from ./cloudtrail --since 2026-03-07 --until 2026-03-07 --format json`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	c.records.bind(cmd)
	c.format = choose(cmd, "format", "how to print the changes", "text", report.ListingFormats()...)
	cmd.Flags().Bool("full", false, "also print each change's lasting fix and evidence")
	cmd.Flags().StringVar(&c.lookback, "lookback", "7d",
		"read logs in AWS from this `long` before --since, for what the changes replaced")
	return cmd
}

func (c *changesCommand) run(cmd *cobra.Command, args []string) error {
	listing, err := c.window()
	if err != nil {
		return err
	}
	if err := c.widenReading(listing); err != nil {
		return err
	}
	ar, holder, subjects, err := c.openFor(cmd, args)
	if err != nil {
		return err
	}
	result, err := ar.list(listing, subjects)
	if err != nil {
		return err
	}
	if holder != "" {
		result.Changes = bearingOn(holder, result.Changes)
		result.Unread = unreadOf(subjects, listing, ar)
	}

	out := &report.Listing{
		Schema: finding.Schema, Since: listing.Since, Until: cmp.Or(listing.Until, ar.end).Truncate(time.Second),
		Changes: reconcile.Changes(result, true, c.settings), Notes: c.notesOn(result, listing, ar),
	}
	if holder != "" && len(subjects)+len(out.Changes) == 0 {
		return errors.Join(ar.readError(), fmt.Errorf("the history has nothing on %s", holder))
	}
	for _, subject := range subjects {
		out.Net = append(out.Net, netOf(holder, subject, listing, ar))
	}
	if ar.isTable && ar.readError() != nil { // what was worked out from a failed read may be wrong
		return ar.readError()
	}
	writeErr := report.WriteListing(cmd.OutOrStdout(), c.format.value, out, optionsFor(cmd))
	return errors.Join(writeErr, ar.readError())
}

// window asks for every change from --since to --until.
func (c *changesCommand) window() (detect.Listing, error) {
	options, err := c.records.options(c.now())
	if err != nil {
		return detect.Listing{}, err
	}
	if options.Scope.Since.IsZero() {
		return detect.Listing{}, errors.New("give --since, with a time such as 2026-03-02, 2026-03-02T09:00:00Z or 2h")
	}
	listing := detect.Listing{Since: options.Scope.Since.Truncate(time.Second), Every: true}
	if until := options.Scope.Until; !until.IsZero() {
		listing.Until = until.Add(-time.Nanosecond) // a scope leaves its end out
	}
	return listing, nil
}

// widenReading has more of the logs read than the window, since a change is measured against what came before it. Files
// are read whole. Logs in AWS are read from the lookback on, and to the end of any run that the window ends in.
func (c *changesCommand) widenReading(listing detect.Listing) error {
	var lookback settings.Duration
	if err := lookback.UnmarshalText([]byte(c.lookback)); err != nil {
		return fmt.Errorf("--lookback: %w", err)
	}
	r := &c.records
	r.since, r.until = "", ""
	if !r.readsAWS(r.from) {
		return nil
	}
	r.since = listing.Since.Add(-lookback.D()).Format(time.RFC3339)
	if !listing.Until.IsZero() {
		r.until = listing.Until.Add(owner.RunSpan(c.settings.Windows)).Format(time.RFC3339)
	}
	return nil
}

// openFor opens the archive, and finds the histories of the holder that the arguments name, if they name one. A
// resource can have several, in different regions.
func (c *changesCommand) openFor(cmd *cobra.Command, args []string) (*archive, fact.Holder, []fact.Subject, error) {
	if len(args) == 0 {
		ar, err := c.openArchive(cmd, &c.records, "")
		return ar, "", nil, err
	}
	if resource, isResource := resourceOrWorkload(args[0]); isResource {
		ar, err := c.openArchive(cmd, &c.records, resource.Account)
		if err != nil {
			return nil, "", nil, err
		}
		isUnknown := func(s fact.Subject) bool { return !ar.knows(s) }
		return ar, resource.Holder, slices.DeleteFunc(ar.subjectsOf(resource), isUnknown), nil
	}
	ar, account, holder, err := c.openHolder(cmd, &c.records, args[0])
	if err != nil {
		return nil, "", nil, err
	}
	subject := fact.HolderSubject(account, holder)
	ar.accounts = []string{account}
	if !ar.knows(subject) {
		return ar, holder, nil, nil
	}
	return ar, holder, []fact.Subject{subject}, nil
}

// bearingOn keeps what a holder lost or gained, and what others did through the holder's own policy.
func bearingOn(holder fact.Holder, parts []finding.HolderChange) []finding.HolderChange {
	isOthers := func(row finding.Access) bool { return row.Holder.Key() != holder.Key() && row.Of.Key() != holder.Key() }
	for i := range parts {
		part := &parts[i]
		part.Lost = slices.DeleteFunc(part.Lost, func(row finding.LostAccess) bool { return isOthers(row.Access) })
		part.Gained = slices.DeleteFunc(part.Gained, isOthers)
	}
	return parts
}

// unreadOf lists the writes over a text that is not known, on some subjects or on what they draw on.
func unreadOf(subjects []fact.Subject, listing detect.Listing, ar *archive) []string {
	var ids []string
	for _, subject := range subjects {
		ids = append(ids, ar.detector(subject, listing).Judge(subject).Unread...)
	}
	return ids
}

func netOf(holder fact.Holder, subject fact.Subject, listing detect.Listing, ar *archive) report.NetDifference {
	end := listing.Until
	if end.IsZero() {
		end = finding.Later(ar.end, listing.Since)
	}
	lost, gained := ar.detector(subject, listing).Difference(subject, listing.Since.Add(-time.Nanosecond), end)
	return report.NetDifference{Account: subject.Account, Holder: holder, Lost: withLists(lost), Gained: withLists(gained)}
}

// withLists keeps the rows and their lists from being null in JSON.
func withLists(rows []finding.Access) []finding.Access {
	for i := range rows {
		rows[i].Actions = append([]string{}, rows[i].Actions...)
		rows[i].Resources = append([]string{}, rows[i].Resources...)
	}
	return append([]finding.Access{}, rows...)
}

// notesOn says what the list cannot show.
func (c *changesCommand) notesOn(result detect.Result, listing detect.Listing, ar *archive) []string {
	var notes []string
	if count := len(distinct(result.Unread)); count > 0 {
		notes = append(notes, finding.Count(count, "write")+
			" of a policy replaced a text that the history does not show, so what was lost is not known.")
	}
	if ar.end.Before(listing.Since) {
		notes = append(notes, "The history ends at "+finding.Stamp(ar.end)+", before the window begins.")
	}
	if kept := ar.end.Add(-c.settings.Retention.History.D()); ar.isTable && listing.Since.Before(kept) {
		notes = append(notes, "The table keeps no event that arrived before "+finding.Stamp(kept)+".")
	}
	return notes
}
