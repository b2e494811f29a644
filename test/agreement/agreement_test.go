// Package agreement makes seeded changes to an account, and holds three accounts of each to one another: what check
// predicts from its plan, what access.Diff finds in its log, and what why answers before and after.
package agreement

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	holdfast "holdfast/internal/core/settings"
	"holdfast/internal/input/terraform"
)

var (
	from    = flag.Uint64("from", 1, "the first seed")
	changes = flag.Uint64("changes", 250, "how many changes to make, one for each seed")
)

var principals = []fact.Requester{{ARN: appARN}, {ARN: partnerARN}}

// requests is the sample that each principal is asked about.
func requests(principal fact.Requester) []access.Request {
	var all []access.Request
	add := func(actions string, resources ...string) {
		for action := range strings.FieldsSeq(actions) {
			for _, resource := range resources {
				all = append(all, access.Request{Principal: principal, Action: action, Resource: resource, Owner: home})
			}
		}
	}
	add("s3:GetObject s3:PutObject s3:GetObjectTagging", bucketARN+"/in/a.txt", bucketARN+"/in/b", bucketARN+"/c.txt")
	add("sqs:SendMessage sqs:ReceiveMessage sqs:PurgeQueue", queueARN)
	add("kms:Decrypt kms:GenerateDataKey", keyARN)
	add("sts:AssumeRole", deployARN)
	return all
}

var targets = []fact.Resource{
	fact.NewResource(fact.Bucket, "data", region, home),
	fact.NewResource(fact.Queue, "jobs", region, home),
	fact.NewResource(fact.Key, keyID, region, home),
	{Holder: "role/deploy", Partition: "aws", Account: home},
}

// trial is one change, as a plan and as a log.
type trial struct {
	*testing.T
	trail *trail
	// input is what check has before the apply.
	input predict.Input
	// before and after are the log's graphs.
	before, after history.Graph
	// counts adds up what all the trials have shown.
	counts map[string]int
}

func newTrial(t *testing.T, seed uint64, counts map[string]int) *trial {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	before := g.account()
	after := g.change(before)
	t.Cleanup(func() {
		for _, s := range settings {
			if t.Failed() {
				t.Logf("%s %s\n    was %s\n    is  %s", s.kind, s.name, before[s], after[s])
			}
		}
	})
	p, err := terraform.Read("plan", planOf(before, after, g.oneIn(2)), false)
	if err != nil {
		t.Fatal(err)
	}
	l := newTrail(t, before)
	known, planned := fact.NewSet(l.facts...), l.now.Add(time.Hour)
	l.now = planned.Add(time.Hour)
	l.change(before, after)

	defaults := new(holdfast.Default())
	index := history.NewIndex(fact.NewSet(l.facts...), defaults)
	return &trial{
		T: t, trail: l, counts: counts,
		input: predict.Input{
			Plans: []*plan.Plan{p}, Settings: defaults, Account: home, History: known, Subjects: known.Subjects(),
		},
		before: history.Graph{Index: index, At: planned}, after: history.Graph{Index: index, At: l.now.Add(time.Hour)},
	}
}

// why gives that command's decision, at the time of a graph.
func (t *trial) why(g history.Graph, r access.Request) access.Decision {
	caller, _ := fact.ParseARN(r.Principal.ARN)
	question := explain.Question{Account: caller.Account, Holder: fact.Holder(caller.Resource), Request: r, At: g.At}
	answer, err := explain.Why(g.Index, question)
	if err != nil {
		t.Fatal(err)
	}
	return answer.Decision
}

func TestCheckDiffAndWhyAgree(t *testing.T) {
	counts := map[string]int{}
	for seed := *from; seed < *from+*changes; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			trial := newTrial(t, seed, counts)
			trial.checkAgreesWithWhy()
			for _, principal := range principals {
				diff := access.Diff(trial.before, trial.after, principal, targets...)
				trial.diffAgreesWithWhy(principal, diff.Lost)
				trial.planAgreesWithLog(principal, diff)
			}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d %s", counts[name], name)
	}
	// Each is wanted at least so many times in 100 changes.
	for name, least := range map[string]int{
		"calls refused": 70, "calls kept": 400, "calls left undecided": 5, "permissions lost": 40, "losses covered": 80,
		"refused by inline": 8, "refused by arn": 8, "refused by boundary": 8, "refused by resource-policy": 8,
		"refused by trust": 2,
	} {
		if counts[name]*100 < least*int(*changes) {
			t.Errorf("only %d %s in %d changes, so the test shows little", counts[name], name, *changes)
		}
	}
}

// checkAgreesWithWhy has each request made that may have been allowed. Check must then report just those that why
// refuses afterwards, each in a finding.
func (t *trial) checkAgreesWithWhy() {
	var uses []plan.Use
	var refused []string
	for _, r := range slices.Concat(requests(principals[0]), requests(principals[1])) {
		was, is := t.why(t.before, r), t.why(t.after, r)
		if was.Refuses() {
			continue
		}
		uses = append(uses, t.trail.uses(r)...)
		switch {
		case is.Refuses():
			refused = append(refused, r.Principal.ARN+" "+r.Action+" "+r.Resource)
			t.counts["calls refused"]++
		case is == access.Allowed:
			t.counts["calls kept"]++
		default:
			t.counts["calls left undecided"]++
		}
	}
	report := predict.Check(t.input, predict.Judgement{Uses: uses, UseKnown: true})
	var predicted []string
	for _, e := range report.Effects {
		for _, u := range e.Used {
			if u.Caller == "" {
				u.Caller = iam + string(e.Holder)
			}
			predicted = append(predicted, u.Caller+" "+u.Action+" "+u.Resource)
			t.counts["refused by "+strings.FieldsFunc(string(e.Grant), isSeparator)[0]]++
		}
	}
	slices.Sort(predicted)
	slices.Sort(refused)
	if !slices.Equal(predicted, refused) {
		t.Errorf("check predicts the refusal of\n%q\nand why refuses\n%q", predicted, refused)
	}
	if len(refused) > 0 && len(report.Standing()) == 0 {
		t.Error("check has no finding")
	}
}

func isSeparator(r rune) bool { return r == '/' || r == ':' }

// diffAgreesWithWhy wants each request that is no longer allowed, from either address, to be among the losses. A loss
// that names one request must be one that why no longer allows from some address.
func (t *trial) diffAgreesWithWhy(principal fact.Requester, lost []access.Permission) {
	t.counts["permissions lost"] += len(lost)
	for _, r := range requests(principal) {
		isLost := false
		for _, address := range []string{"192.0.2.1", "198.51.100.1"} {
			asked := r.With("aws:sourceip", []string{address})
			isLost = isLost || t.why(t.before, asked) == access.Allowed && t.why(t.after, asked) != access.Allowed
		}
		isCovered := slices.ContainsFunc(lost, func(p access.Permission) bool { return p.Covers(r) })
		isNamed := slices.ContainsFunc(lost, func(p access.Permission) bool {
			return p.Action == r.Action && p.Resource == r.Resource && p.Has.Decision.Refuses()
		})
		switch {
		case isLost && !isCovered:
			t.Errorf("%s loses %s on %s, which is not in %q", principal.ARN, r.Action, r.Resource, words(lost))
		case isLost:
			t.counts["losses covered"]++
		case isNamed:
			t.Errorf("%s does not lose %s on %s, which is in %q", principal.ARN, r.Action, r.Resource, words(lost))
		}
	}
}

// planAgreesWithLog wants the plan's two graphs to differ just as the log's do.
func (t *trial) planAgreesWithLog(principal fact.Requester, logged access.Change) {
	before, after := predict.Simulate(t.input).Graphs()
	planned := access.Diff(before, after, principal, targets...)
	if got, want := words(planned.Lost), words(logged.Lost); !slices.Equal(got, want) {
		t.Errorf("by the plan %s loses\n%q\nand by the log\n%q", principal.ARN, got, want)
	}
	if got, want := words(planned.Gained), words(logged.Gained); !slices.Equal(got, want) {
		t.Errorf("by the plan %s gains\n%q\nand by the log\n%q", principal.ARN, got, want)
	}
}

func words(permissions []access.Permission) []string {
	var all []string
	for _, p := range permissions {
		all = append(all, strings.TrimSpace(p.Action+" "+p.Resource+" "+p.Given))
	}
	return all
}
