package simulate

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/store"
)

// tableChanges asks a table what `holdfast changes` does.
func (w *world) tableChanges(table changes.Store, listing detect.Listing) []finding.RunChange {
	query := changes.Query{Listing: listing, Accounts: slices.Sorted(maps.Keys(w.accounts))}
	for _, subject := range w.facts.Subjects() {
		if subject.Kind == fact.OfRBAC { // the command has the clusters from the settings
			query.Also = append(query.Also, subject)
		}
	}
	result, err := query.Run(context.Background(), table, w.settings, w.now)
	w.must(err)
	return reconcile.Changes(result, listing.Every, w.settings)
}

// scannedChanges are those that scan lists, in order of time.
func (w *world) scannedChanges() []finding.RunChange {
	return reconcile.NewSurvey(w.facts, w.settings, time.Time{}, w.now).Changes
}

// loggedChanges is what `holdfast changes --from` makes of all the facts.
func (w *world) loggedChanges(listing detect.Listing) []finding.RunChange {
	detector := detect.New(w.facts, owner.NewSummarizer(w.facts, w.settings), w.settings, w.now)
	listing.Runs = w.facts
	detector.Listing = &listing
	var all detect.Result
	for _, subject := range w.facts.Subjects() {
		changes.Add(&all, detector.Judge(subject))
	}
	return reconcile.Changes(all, listing.Every, w.settings)
}

// checkChanges holds the table's changes to the logs': the lasting losses of all time to scan's, and every loss and
// gain of a window that is drawn at random. It returns how many it compared.
func (w *world) checkChanges() int {
	table := store.New(&w.memory, w.settings)
	scanned := w.scannedChanges()
	w.compareChanges("scan", scanned, w.tableChanges(table, detect.Listing{Since: epoch.Add(-day)}))

	window := detect.Listing{Since: epoch.Add(w.upTo(w.now.Sub(epoch))), Every: true}
	if w.chance(0.5) {
		window.Until = window.Since.Add(w.upTo(w.now.Sub(window.Since)))
	}
	logged := w.loggedChanges(window)
	w.compareChanges("the log from "+finding.Stamp(window.Since)+" to "+finding.Stamp(window.Until),
		logged, w.tableChanges(table, window))
	return len(scanned) + len(logged)
}

func (w *world) compareChanges(source string, want, got []finding.RunChange) {
	stored := map[string]finding.RunChange{}
	for _, c := range got {
		stored[c.ID] = c
	}
	for _, c := range want {
		if other, isStored := stored[c.ID]; !isStored {
			w.fail("%s has a change that the table does not, at %s: %s", source, finding.Stamp(c.Time), c.Summary)
		} else if !bytes.Equal(encode(c), encode(other)) {
			w.fail("a change differs (-%s +table): %s\n%s", source, c.Summary, cmp.Diff(c, other, cmpopts.EquateEmpty()))
		}
		delete(stored, c.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(stored)) {
		c := stored[id]
		w.fail("the table has a change that %s does not, at %s: %s", source, finding.Stamp(c.Time), c.Summary)
	}
}
