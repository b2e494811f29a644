// Package simulate runs the deployed pipeline's real handlers on a virtual clock, against a model of IAM.
//
// Each seed is one organization: ordinary work, planted failures and random calls, delivered late, twice and out of
// order, to functions that fail, crash and stall at any call. Whenever the pipeline is idle its findings must equal
// scan's, as must its changes. In the end the findings must agree with the model, and each day's summary must have gone
// out once. The same world, with no faults, counts what things cost.
//
//	go test ./test/simulate -run Simulation -seeds 1000 -v -timeout 1h
//	go test ./test/simulate -run Simulation -seed 17 -v -about ROLE
package simulate

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

var (
	seeds   = flag.Uint64("seeds", 21, "how many seeds to simulate")
	from    = flag.Uint64("from", 1, "the first of those seeds")
	oneSeed = flag.Uint64("seed", 0, "simulate only this seed")
	only    = flag.String("plot", "", "tell only the plot with this title")
	about   = flag.String("about", "", "list the facts and alerts that mention this text")
)

// organization builds a seed's world. One seed in five is calm, one in three spans days, one in twelve spans
// weeks, and one in four restores.
func organization(seed uint64) *world {
	w := newWorld(seed, weather{delay: 5 * time.Second, repeats: 0.1})
	w.settings.Summary.Hour = int(seed * 7 % 24)
	span, snapshots := 2*time.Hour, time.Hour
	if seed%5 != 0 {
		w.weather = weather{
			faults:  []float64{0.01, 0.04, 0.1}[w.rand.IntN(3)],
			repeats: 0.1,
			delay:   40 * time.Second,
			lates:   0.1,
			late:    90 * time.Minute,
		}
	}
	if seed%10 > 5 { // each call is slow, so that jobs run out of time
		w.deadline = 700
	}
	if seed%3 == 0 {
		span, snapshots, w.late = 2*day, 8*time.Hour, 4*day
	}
	if seed%12 == 3 {
		// Weeks of random calls give the checkpoints something to leave out. Scan forgets no denial, so nor may the table.
		w.noiseLength, snapshots, w.settings.Retention.Denials = 8, 3*day, w.settings.Retention.History
		// A judgement of so long a history makes dozens of calls, and at a higher rate it would seldom finish.
		w.faults = min(w.faults, 0.01)
	}
	w.window = w.upTo(2 * time.Second)
	accounts := []*account{w.addAccount(), w.addAccount()}
	tell := func(p plot) { p.tell(accounts[w.rand.IntN(4)/3].story(p.title, epoch.Add(w.upTo(span)))) }
	if *only != "" {
		all := slices.Concat(ordinaryWork(), failures(), []plot{{"path-noise", pathNoise}, {"outside-noise", outsideNoise}})
		tell(all[slices.IndexFunc(all, func(p plot) bool { return p.title == *only })])
		w.addSlack()
		return w
	}
	w.tellSome(tell)
	w.addSlack()
	if w.calm() {
		tell(plot{"cleanup", cleanupByAnotherRole}) // the work that most needs the settle time
	}
	restores := seed%4 == 0
	if restores {
		rules := &w.settings.Restore
		rules.Mode, rules.DeployRoles, rules.HourlyCap = settings.RestoreAuto, []string{"role/deploy-*"}, 3
		w.paused = w.chance(0.1)
		tell(plot{"restorable", restorable})
	}
	end := w.steps[len(w.steps)-1].at
	if restores || w.chance(0.5) {
		for t := epoch.Add(w.upTo(time.Hour)); t.Before(end.Add(snapshots)); t = t.Add(snapshots) {
			w.at(t, w.planSnapshots)
		}
	}
	return w
}

// tellSome tells four ordinary plots, four failures and some noise.
func (w *world) tellSome(tell func(plot)) {
	for _, plots := range [][]plot{ordinaryWork(), failures()} {
		for _, i := range w.rand.Perm(len(plots))[:4] {
			tell(plots[i])
		}
	}
	tell([]plot{{"noise", noise}, {"noise", noise}, {"cluster-noise", clusterNoise}}[w.rand.IntN(3)])
	if w.chance(0.4) {
		tell(plot{"people-noise", peopleNoise})
	}
	if w.chance(0.5) {
		tell(plot{"path-noise", pathNoise})
	}
	if w.chance(0.25) {
		tell(plot{"outside-noise", outsideNoise})
	}
}

// totals add up what the seeds did.
type totals struct {
	counts  map[string]int
	faults  map[string]int
	slowest time.Duration
}

// simulate plays a world out, comparing it with scan along the way, and checks it at the end.
func (w *world) simulate() totals {
	w.isScheduled, w.wasStormy = true, !w.calm()
	calm, end, comparisons, changes := w.calm(), w.steps[len(w.steps)-1].at, 0, 0
	compare := func() {
		if len(w.problems) == 0 && w.idle() {
			w.checkAgainstScan()
			comparisons++
			if w.chance(0.2) {
				changes += w.checkChanges()
			}
		}
	}
	for stride := end.Sub(epoch) / 12; w.now.Before(end); compare() {
		w.runUntil(w.now.Add(w.upTo(2 * stride)))
		w.memory.Expire(w.now)
	}
	w.runUntil(w.now.Add(w.late + 10*time.Minute))
	w.faults, w.lates = 0, 0
	w.runUntil(w.now.Add(w.late + 10*time.Minute)) // for what the last faults held up
	if w.snapshotsUnfinished() {
		w.planSnapshots()
	}
	w.settle()
	compare()
	w.runUntil(w.now.Add(w.upTo(day))) // timers
	w.runUntil(w.settings.Summary.Next(w.now.Add(time.Hour)).Add(time.Hour))
	w.settle()
	compare()
	changes += w.checkChanges()

	t := totals{faults: w.injected, counts: map[string]int{
		"seeds": 1, "events": len(w.emitted), "alerts": len(w.alerts), "comparisons with scan": comparisons,
		"events lost": w.checkEvents(), "alerts lost": w.checkAlerts(),
		"findings wrong in Slack": w.checkSlack(), "Slack messages": w.slack.messages, "dismissals": len(w.dismissed),
		"findings that outlived their denials, and left the comparison": len(w.closedForGood),
		"changes compared": changes, "bulletins repeated after a fault": w.checkBulletins(),
		"summaries": w.count(store.DailyBulletin), "urgent posts": w.count(store.UrgentBulletin),
	}}
	t.counts["failures missed"], t.counts["false findings"] = w.checkTruth()
	for _, s := range w.stories {
		t.counts["failures planted"] += len(s.planted)
		switch {
		case s.unjudged:
			t.counts["random stories, held only to scan"]++
		case len(s.planted) == 0:
			t.counts["ordinary stories, held to the model"]++
		default:
			t.counts["failure stories, held to the model"]++
		}
	}
	for _, a := range w.accounts {
		t.counts["restores"] += len(a.restores)
	}
	if calm {
		t.slowest = w.checkPromptness()
	}
	return t
}

func TestSimulation(t *testing.T) {
	first, last := *from, *from+*seeds-1
	if *oneSeed != 0 {
		first, last = *oneSeed, *oneSeed
	}
	var mu sync.Mutex
	var workers sync.WaitGroup
	all := totals{counts: map[string]int{}, faults: map[string]int{}}
	const lanes = 2
	for lane := range uint64(lanes) {
		workers.Go(func() {
			for seed := first + lane; seed <= last; seed += lanes {
				w := organization(seed)
				one := w.simulate()
				if len(w.problems) > 0 {
					t.Errorf("seed %d (go test ./test/simulate -run Simulation -seed %[1]d):\n%s", seed,
						strings.Join(w.problems[:min(len(w.problems), 4)], "\n"))
				}
				if *about != "" {
					t.Log(w.diary(*about))
				}
				mu.Lock()
				all.add(one)
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	t.Log(all)
	for _, name := range []string{"restores", "dismissals", "Slack messages", "changes compared", "summaries"} {
		if last-first >= 20 && all.counts[name] == 0 {
			t.Errorf("there were no %s, so they were not put to the test", name)
		}
	}
}

// diary lists the facts and the alerts that mention some text, to explain a failing seed.
func (w *world) diary(text string) string {
	var out strings.Builder
	for _, f := range slices.SortedFunc(maps.Values(w.stored), fact.Compare) {
		if bytes.Contains(encode(f), []byte(text)) {
			fmt.Fprintln(&out, finding.Stamp(f.Time), "arrived",
				finding.Stamp(f.Arrived), f.ID, f.Event, f.Op, f.Holder, f.Grant.Name(), f.Actor.Tool, f.Actor.Session)
		}
	}
	for _, a := range w.alerts {
		if bytes.Contains(encode(a.Finding), []byte(text)) {
			fmt.Fprintln(&out, finding.Stamp(a.sent), "alert", a.ID, a.Revision, a.Status, label(a.Finding))
		}
	}
	return out.String()
}

func (t *totals) add(other totals) {
	for name, n := range other.counts {
		t.counts[name] += n
	}
	for name, n := range other.faults {
		t.faults[name] += n
		t.counts["faults injected"] += n
	}
	t.slowest = max(t.slowest, other.slowest)
}

func (t totals) String() string {
	var out strings.Builder
	for _, counts := range []map[string]int{t.counts, t.faults} {
		out.WriteString("\n")
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(&out, "%9d  %s\n", counts[name], name)
		}
	}
	return out.String() + fmt.Sprintf("\nslowest alert with nothing failing: %s", t.slowest)
}

func TestASeedAlwaysPlaysOutTheSameWay(t *testing.T) {
	play := func() []byte {
		w := organization(4)
		w.simulate()
		return bytes.Join(w.memory.Dump(), nil)
	}
	if first, second := play(), play(); !bytes.Equal(first, second) {
		t.Error("two runs of one seed left different tables, so a failing seed may not fail again")
	}
}
