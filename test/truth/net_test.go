//go:build truth

package truth

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/scan"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// netTally adds up the applies.
type netTally struct {
	requests, lost, rows, missed, empty, overstated int
	// These differ by the limit that isBeyondReach describes.
	missedByLimit, overstatedByLimit int
	// teams counts the teams that had each edit alone, or several, and losing those of them that lost something.
	teams, losing map[string]int
}

func TestNetChangesAreTheEvaluators(t *testing.T) {
	tofu, err := moto.Tool(t.Context(), "tofu")
	if err != nil {
		t.Fatal(err)
	}
	server, err := moto.Start(t.Context(), moto.Quick())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()

	tally := &netTally{teams: map[string]int{}, losing: map[string]int{}}
	for seed := *firstSeed; seed < *firstSeed+uint64(*plans); seed++ {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { applyTwice(t, server, tofu, seed).compare(t, tally) })
	}
	t.Logf("%d requests, of which %d were lost; %d rows", tally.requests, tally.lost, tally.rows)
	t.Logf("%d lost requests are in no row, %d rows lose nothing, and %d requests in a row are still allowed",
		tally.missed, tally.empty, tally.overstated)
	t.Logf("because of a resource's policy that nothing which changed names, %d more are in no row and %d still allowed",
		tally.missedByLimit, tally.overstatedByLimit)
	for _, name := range slices.Sorted(maps.Keys(tally.teams)) {
		t.Logf("%4d of %4d teams lost something: %s", tally.losing[name], tally.teams[name], name)
	}
	if tally.lost == 0 {
		t.Error("nothing was lost, so nothing was compared")
	}
}

// apply is what came of the second of two applies.
type apply struct {
	teams []*team
	// firstCode has each team's code before its edits.
	firstCode map[*team]string
	rows      []finding.Access
	*verdicts
}

// applyTwice creates some teams, and a day later applies their edits. Each edit is in two teams: alone in one, and
// followed by two more in the other.
func applyTwice(t *testing.T, server *moto.Server, tofu string, seed uint64) *apply {
	account, log := newAccount(t, server), newTrail(t, server)
	account.must(nil, server.Reset(t.Context()))
	s := &stack{t: t, dir: t.TempDir(), tofu: tofu, endpointAt: log.URL}
	if *keep != "" {
		s.dir = filepath.Join(*keep, fmt.Sprint("net", seed))
		account.must(nil, os.RemoveAll(s.dir))
	}
	a := &apply{firstCode: map[*team]string{}}
	for i := range 2 * len(edits) {
		team := newTeam(seed, i)
		a.teams, a.firstCode[team] = append(a.teams, team), team.code()
		account.createChannel(team)
	}
	run := func(at time.Time) []emulator.Event {
		var code []string
		for _, team := range a.teams {
			code = append(code, team.code())
		}
		s.writeForJobsOf("example/teams", strings.Join(code, ""))
		s.initialize()
		return log.during(at, func() { s.apply("-refresh=false") })
	}
	first := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	second := first.AddDate(0, 0, 1)
	records, before := run(first), account.state(a.teams)
	for i, team := range a.teams {
		team.edit(edits[i%len(edits)])
		if i >= len(a.teams)-len(edits) {
			team.edit(oneOf(team, edits...))
			team.edit(oneOf(team, edits...))
		}
	}
	records = append(records, run(second)...)
	a.verdicts = judge(t, a.teams, before, account.state(a.teams))
	a.rows = lossesSince(s, records, second)
	return a
}

func (t *team) edit(e edit) {
	e.make(t)
	if e.isRefactor {
		e.name = "refactor: " + e.name
	}
	t.edits = append(t.edits, e.name)
}

// lossesSince lists every loss that Holdfast finds in a log from a time on, be it in a finding or not.
func lossesSince(s *stack, records []emulator.Event, since time.Time) []finding.Access {
	var lines []byte
	for _, record := range records {
		lines = append(append(lines, encode(record.Envelope)...), '\n')
	}
	result, err := scan.Paths(s.t.Context(), s.save("trail.jsonl", lines))
	if err != nil || len(result.Problems) > 0 {
		s.t.Fatalf("the log cannot be read: %v %q", err, result.Problems)
	}
	defaults := new(settings.Default())
	now := result.Coverage.To.Add(time.Hour)
	detector := detect.New(result.Facts, owner.NewSummarizer(result.Facts, defaults), defaults, now)
	detector.Listing = &detect.Listing{Since: since.Add(-time.Hour), Every: true, Runs: result.Facts}
	var all detect.Result
	for _, subject := range result.Facts.Subjects() {
		judged := detector.Judge(subject)
		all.Changes, all.Held = append(all.Changes, judged.Changes...), append(all.Held, judged.Held...)
		all.References = append(all.References, judged.References...)
	}
	var rows []finding.Access
	for _, change := range reconcile.Changes(all, true, defaults) {
		rows = append(rows, change.Lost...)
	}
	return rows
}

func (a *apply) compare(t *testing.T, tally *netTally) {
	left := slices.Clone(a.rows)
	for _, team := range a.teams {
		var rows []finding.Access
		left = slices.DeleteFunc(left, func(row finding.Access) bool {
			isTeams := strings.HasSuffix(string(row.Of), team.id) ||
				row.Of == "" && strings.HasSuffix(string(row.Holder), team.id)
			if isTeams {
				rows = append(rows, row)
			}
			return isTeams
		})
		problems := slices.Concat(a.missed(team, rows, tally), a.unfounded(team, rows, tally))
		if len(problems) > 0 {
			t.Errorf("team %s, where %s:\n%s\n--- rows\n%s\n--- before\n%s--- after\n%s", team.id,
				strings.Join(team.edits, ", "), strings.Join(problems[:min(len(problems), 5)], "\n"),
				encode(rows), a.firstCode[team], team.code())
		}
	}
	for _, row := range left {
		t.Errorf("a row is about no team: %s", encode(row))
	}
	tally.rows += len(a.rows)
}

// missed lists the lost requests that are in no row.
func (a *apply) missed(t *team, rows []finding.Access, tally *netTally) []string {
	var problems []string
	lost := 0
	for _, r := range a.requests[t] {
		if !a.isLost(r) {
			continue
		}
		lost++
		switch {
		case slices.ContainsFunc(rows, func(row finding.Access) bool { return says(row, r) }):
		case a.isBeyondReach[r]:
			tally.missedByLimit++
		default:
			problems = append(problems, fmt.Sprint("lost, and in no row: ", r))
		}
	}
	tally.requests += len(a.requests[t])
	tally.lost += lost
	tally.missed += len(problems)
	name := t.edits[0]
	if len(t.edits) > 1 {
		name = "three edits at once"
	}
	tally.teams[name]++
	tally.losing[name] += min(lost, 1)
	return problems
}

// unfounded lists the rows that lose nothing, and the requests that a row says its own holder has lost though they are
// still allowed.
func (a *apply) unfounded(t *team, rows []finding.Access, tally *netTally) []string {
	var problems []string
	for _, row := range rows {
		said := slices.DeleteFunc(slices.Clone(a.requests[t]), func(r request) bool { return !says(row, r) })
		isDeleted := row.Deleted && a.gone[string(row.Holder)] && !a.renamed[string(row.Holder)]
		if !isDeleted && !slices.ContainsFunc(said, a.isLost) {
			problems = append(problems, "loses nothing: "+row.Lost())
			tally.empty++
		}
		for _, r := range said {
			switch {
			case r.caller != string(row.Holder) || !a.after[r]:
			case a.isBeyondReach[r]:
				tally.overstatedByLimit++
			default:
				problems = append(problems, fmt.Sprint("still allowed: ", r, ", though ", row.Lost()))
				tally.overstated++
			}
		}
	}
	return problems
}
