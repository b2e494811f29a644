package simulate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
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

// countedChanges lists every change since a time from the table, and returns what that cost.
func (w *world) countedChanges(since time.Time) ([]finding.RunChange, usage) {
	before := w.used
	listed := w.tableChanges(w.store, detect.Listing{Since: since, Every: true})
	return listed, w.used.since(before)
}

// busyAccount is a story with some roles, each of which got an inline policy in a run of its own.
func busyAccount(roles int) *story {
	s := newWorld(1, weather{}).addAccount().story("test", epoch)
	for i := range roles {
		name := fmt.Sprint("app-", i)
		by := s.run(name, terraform)
		s.create(by, name)
		s.put(by, name, inline, s3Action)
	}
	s.wait(time.Hour, time.Hour)
	return s
}

// churn has some runs, at a pace, each take an action from the next of the account's roles and give it a new one.
func (s *story) churn(roles, runs int, pace time.Duration) {
	for i := range runs {
		start := s.cursor
		s.put(s.sharedRun(terraform), fmt.Sprint("app-", i%roles), inline, s3Action, s.w.id("sqs:Action"))
		s.cursor = start.Add(pace)
	}
}

// windowCosts has five roles changed in turn, every four hours. It returns the cost of listing the last day, which
// their checkpoints reach back to, and the last week, which they do not. Before that comes a longer past, in which the
// runs take turns among some number of roles.
func windowCosts(t *testing.T, past time.Duration, roles int) (lastDay, lastWeek usage) {
	t.Helper()
	const pace = 4 * time.Hour
	s := busyAccount(roles)
	s.churn(roles, int(past/pace), pace)
	s.churn(5, int(21*day/pace), pace)
	end := s.cursor
	s.backfill()
	costOf := func(window time.Duration) usage {
		listed, cost := s.w.countedChanges(end.Add(-window))
		if len(listed) != int(window/pace) || len(s.w.problems) > 0 {
			t.Fatalf("%d changes in %s: %v", len(listed), window, s.w.problems)
		}
		return cost
	}
	return costOf(day), costOf(7 * day)
}

// A window that is older than the checkpoints has the changed holders' own histories read whole, a megabyte to a
// request. So there the bytes do grow, and only the requests are held level.
func TestCostOfChangesDoesNotGrowWithTheHistoryOutsideTheWindow(t *testing.T) {
	shortDay, shortWeek := windowCosts(t, 30*day, 5)
	t.Logf("after 51 days: the last day, %v; the last week, %v", shortDay, shortWeek)
	for _, roles := range []int{5, 100} {
		lastDay, lastWeek := windowCosts(t, 130*day, roles)
		t.Logf("after 151 days, among %d roles: the last day, %v; the last week, %v", roles, lastDay, lastWeek)
		within(t, lastDay, 1.1, shortDay)
		if lastDay.requests > shortDay.requests || lastWeek.requests > shortWeek.requests {
			t.Error("a longer history takes more requests")
		}
	}
}

// BenchmarkChanges lists ever longer windows of one table, in which 200 roles have had a run every 3 minutes for 10
// days. The figures are for one run in the window, so they stay level if the work is linear.
func BenchmarkChanges(b *testing.B) {
	const roles, pace = 200, 3 * time.Minute
	s := busyAccount(roles)
	s.churn(roles, int(10*day/pace), pace)
	end := s.cursor
	s.backfill()
	for _, runs := range []int{40, 400, 4000} {
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			var listed []finding.RunChange
			var cost usage
			for b.Loop() {
				listed, cost = s.w.countedChanges(end.Add(-time.Duration(runs) * pace))
			}
			if len(listed) != runs {
				b.Fatalf("%d changes", len(listed))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*runs), "µs/run")
			b.ReportMetric(float64(cost.requests)/float64(runs), "requests/run")
			b.ReportMetric(float64(cost.readUnits)/float64(runs), "read-units/run")
		})
	}
}
