package cli

import (
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
)

// eventsBy lists the changes that a principal, project or person made since a time, account by account.
func (a *app) eventsBy(
	cmd *cobra.Command, r *records, name string, since time.Time,
) (*archive, []explain.Event, error) {
	ar, err := a.openArchive(cmd, r, "")
	if err != nil {
		return nil, nil, err
	}
	doer := explain.ParseDoer(name)
	var events []explain.Event
	for _, account := range ar.accounts {
		events = append(events, explain.By(ar.histories.Source, ar.changes(account, since), doer)...)
	}
	return ar, events, nil
}

// changesIn lists, in order, all that some logs show of an account but its denials.
func changesIn(facts *fact.Set, account string) []*fact.Fact {
	var changes []*fact.Fact
	for _, s := range facts.Subjects() {
		for _, f := range facts.Own(s) {
			if f.Account == account {
				changes = append(changes, f)
			}
		}
	}
	return fact.Merge(changes)
}
