// Package noise measures how often ordinary work is reported.
//
// Each seed is an organization in which nothing goes wrong for some weeks. Its CloudTrail and audit records go through
// `holdfast scan`, so every finding is a false one. The model shares no code with the parsers or the rules.
//
//	go test ./test/noise -v -runs 100000
//	go test ./test/noise -v -seed 17 -keep /tmp/log.jsonl
package noise

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/finding"
)

var (
	leastRuns = flag.Int("runs", 3000, "simulate organizations until they have made this many runs")
	from      = flag.Uint64("from", 1, "the first organization's seed")
	oneSeed   = flag.Uint64("seed", 0, "simulate only this organization")
	keep      = flag.String("keep", "", "write the last organization's log to this file")
)

// scan runs the command on an organization's log.
func scan(t *testing.T, o *organization, flags ...string) finding.Report {
	t.Helper()
	log := o.log()
	if *keep != "" {
		if err := os.WriteFile(*keep, log, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stdout, stderr bytes.Buffer
	args := []string{"scan", "--format", "json", "--cluster", arn("eks", "cluster/"+cluster), "-"}
	args = append(args, flags...)
	now := func() time.Time { return epoch.AddDate(1, 0, 0) }
	status := cli.Run(t.Context(), args, bytes.NewReader(log), &stdout, &stderr, now)
	if status != 0 {
		t.Fatalf("seed %d: scan exited with %d: %s", o.seed, status, &stderr)
	}
	var report finding.Report
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		t.Fatal(err)
	}
	for _, note := range report.Notes {
		if strings.HasPrefix(note, "Could not") {
			t.Errorf("seed %d: what is not read cannot be noise, and the scan says: %s", o.seed, note)
		}
	}
	return report
}

// tally adds up the organizations.
type tally struct {
	organizations, runs, records, denials int
	runsByWork                            map[string]int
	bySeverity                            map[finding.Severity]int
	// changes counts the runs that are listed as changes, and changesByWork those of each kind of work.
	changes       int
	changesByWork map[string]int
	// byCause counts findings by severity, kind and the work that they cite. Examples has the first of each.
	byCause  map[string]int
	examples map[string]string
}

// measure scans one organization after another, until they have made some number of runs.
func measure(t *testing.T, runs int, simulate func(seed uint64) *organization, flags ...string) *tally {
	all := &tally{
		runsByWork: map[string]int{}, bySeverity: map[finding.Severity]int{}, changesByWork: map[string]int{},
		byCause: map[string]int{}, examples: map[string]string{},
	}
	for seed := cmp.Or(*oneSeed, *from); all.runs < runs; seed++ {
		o := simulate(seed)
		all.add(o, scan(t, o, flags...))
		if *oneSeed != 0 {
			break
		}
	}
	t.Log(all)
	return all
}

func (all *tally) add(o *organization, report finding.Report) {
	all.organizations++
	all.records += report.Read.Records
	workOf := map[string]string{}
	for _, r := range o.visible() {
		workOf[r.id] = r.work
		if r.opensRun {
			all.runs++
			all.runsByWork[r.work]++
		}
		if r.denied {
			all.denials++
		}
	}
	for _, c := range report.Changes {
		name := workOf[c.Evidence[len(c.Evidence)-1].EventID]
		all.changes++
		all.changesByWork[name]++
		all.examples[name] = cmp.Or(all.examples[name], fmt.Sprintf("\n           -seed %d: %s", o.seed, c.Summary))
	}
	for _, f := range report.Findings {
		cited := map[string]bool{}
		for _, e := range f.Evidence {
			cited[workOf[e.EventID]] = true
		}
		cause := fmt.Sprintf("%s %s: %s", f.Severity, f.Kind, strings.Join(slices.Sorted(maps.Keys(cited)), "; "))
		all.bySeverity[f.Severity]++
		all.byCause[cause]++
		if all.examples[cause] == "" {
			all.examples[cause] = fmt.Sprintf("\n           -seed %d: %s", o.seed, f.Summary)
		}
	}
}

func (all *tally) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d runs in %d organizations, with %d records and %d denials\n",
		all.runs, all.organizations, all.records, all.denials)
	for _, name := range slices.Sorted(maps.Keys(all.runsByWork)) {
		fmt.Fprintf(&out, "%9d  %s\n", all.runsByWork[name], name)
	}
	fmt.Fprintf(&out, "\nfindings: %d high, %d medium, %d low\n",
		all.bySeverity[finding.High], all.bySeverity[finding.Medium], all.bySeverity[finding.Low])
	for _, cause := range slices.Sorted(maps.Keys(all.byCause)) {
		fmt.Fprintf(&out, "%9d  %s%s\n", all.byCause[cause], cause, all.examples[cause])
	}
	fmt.Fprintf(&out, "\nchanges: %d, or %.0f in 1,000 runs\n", all.changes, 1000*float64(all.changes)/float64(all.runs))
	for _, name := range slices.Sorted(maps.Keys(all.changesByWork)) {
		fmt.Fprintf(&out, "%9d  %s%s\n", all.changesByWork[name], name, all.examples[name])
	}
	return out.String()
}

// fullRuns is the size at which the rate of medium findings is measured.
const fullRuns = 100_000

// mediumLimit is one in a thousand runs. A smaller sample is also allowed what chance can add to so small a count.
func mediumLimit(runs int) float64 {
	limit := float64(runs) / 1000
	if runs < fullRuns {
		limit += 3 * math.Sqrt(limit)
	}
	return limit
}

func TestOrdinaryWorkIsSeldomReported(t *testing.T) {
	all := measure(t, *leastRuns, simulate)
	if high := all.bySeverity[finding.High]; high > 0 {
		t.Errorf("%d findings are high, want none", high)
	}
	if medium := all.bySeverity[finding.Medium]; float64(medium) >= mediumLimit(all.runs) {
		t.Errorf("%d findings in %d runs are medium, want fewer than 1 in 1,000", medium, all.runs)
	}
	for _, w := range slices.Concat(stackWork, platformWork) {
		if *oneSeed == 0 && all.runsByWork[w.name] == 0 {
			t.Errorf("no run was of the kind %q", w.name)
		}
	}
}

// A log that opens late lacks the text that a refactor moved, so there a loss is possible. These logs are whole.
func TestLosslessWorkGivesNothingThoughEveryRoleIsWatched(t *testing.T) {
	lossless := func(seed uint64) *organization {
		o := simulateStacks(seed, losslessWork)
		o.opens = epoch
		return o
	}
	all := measure(t, *leastRuns/4, lossless, "--watch", "role/*")
	if len(all.byCause) > 0 || all.changes > 0 {
		t.Error("lossless work is reported")
	}
}

// The same watch does hear a loss.
func TestALossBesideARefactorIsReportedOnAWatchedRole(t *testing.T) {
	o := newOrganization(1)
	s := o.newStack()
	s.begin("set up")
	w := s.newWorkload(onLambda)
	w.actions = []string{"s3:GetObject", "sns:Publish", "sqs:SendMessage"}
	s.create(w)
	s.nextRun(3*time.Hour, 4*time.Hour)
	s.split(w)
	s.narrow(w)
	found := scan(t, o, "--watch", "role/*").Findings
	if len(found) != 1 || !strings.Contains(found[0].Summary, "sqs:SendMessage") ||
		strings.Contains(found[0].Summary, "sns") {
		t.Errorf("the findings are %+v, want one for sqs:SendMessage alone", found)
	}
}

// The model's records could be quiet because they are not understood. So each of these does harm with the same records.
func TestHarmInTheSameRecordsIsReported(t *testing.T) {
	harms := map[string]func(*stack, *workload){
		"another pipeline detaches a policy": func(s *stack, w *workload) {
			s.by.role, s.by.agent = "other-deploy", terraformAgent
			s.detach(w, w.attached[0])
		},
		"a role comes back without its instance profile": func(s *stack, w *workload) {
			s.leaveProfile(w)
			s.deleteRole(w)
			s.createRole(w)
		},
		"a dropped action is denied": func(s *stack, w *workload) {
			used := w.actions[0]
			w.actions = []string{"sts:GetCallerIdentity"}
			s.putActions(w)
			s.denyWorkload(w, used, 3, time.Minute)
		},
		"another pipeline takes away an IRSA annotation": func(s *stack, _ *workload) {
			w := s.newWorkload(withIRSA)
			s.create(w)
			s.nextRun(time.Hour, time.Hour)
			s.by.role = "other-deploy"
			s.writeObjects("patch", w.name, object{}, w.readable)
			s.denyWorkload(&workload{role: "nodes", name: "i-0a1b2c3d4e5f60718"}, w.actions[0], 3, time.Minute)
		},
	}
	for _, kind := range services {
		harms["two writers of a policy for "+kind.read] = func(s *stack, _ *workload) {
			partners := []string{s.partner(), s.partner()}
			r := &resource{service: kind, name: "shared"}
			for turn := range 5 {
				r.partners = partners[turn%2:][:1]
				s.putPolicy(r)
				s.nextRun(time.Hour, 2*time.Hour)
			}
		}
	}
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			o := newOrganization(1)
			s := o.newStack()
			s.tool, s.deployRole, s.repository = terraform, "web-deploy", ""
			s.begin("set up")
			w := s.newWorkload(onEC2)
			s.create(w)
			s.wait(3*time.Hour, 4*time.Hour)
			s.begin("harm")
			harm(s, w)
			s.nextRun(2*time.Hour, 2*time.Hour)
			s.call("iam:ListRoles", nil)
			isHeard := func(f finding.Finding) bool { return f.Severity != finding.Low }
			if !slices.ContainsFunc(scan(t, o).Findings, isHeard) {
				t.Error("nothing was reported")
			}
		})
	}
}
