package checkpoint

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

const (
	account             = "123456789012"
	app     fact.Holder = "role/app"
	s3      fact.Grant  = "arn:aws:iam::aws:policy/S3"
	shared  fact.Grant  = "arn:aws:iam::123456789012:policy/shared"
	day                 = 24 * time.Hour
)

var (
	role      = fact.HolderSubject(account, app)
	terraform = fact.Actor{Principal: "arn:aws:iam::123456789012:role/ci", Session: "apply", Tool: fact.Terraform}
	person    = fact.Actor{Principal: "arn:aws:iam::123456789012:user/kim", Tool: fact.CLI}
)

// table holds facts, and the checkpoint of one role. It counts how often that role's whole history is read.
type table struct {
	*fact.Set
	settings   settings.Settings
	now        time.Time
	serial     int
	checkpoint Checkpoint
	news       []*fact.Fact
	wholeReads int
	runReads   int
}

func newTable() *table {
	return &table{Set: fact.NewSet(), settings: settings.Default(), now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
}

func (tb *table) HistorySince(subject fact.Subject, since time.Time) []*fact.Fact {
	all := tb.History(subject)
	if subject != role || tb.checkpoint.Folded.IsZero() {
		return all
	}
	if tb.checkpoint.Folded.After(since) {
		tb.wholeReads++
		return all
	}
	return fact.Merge(tb.checkpoint.FactsOf(role), fact.Between(all, tb.checkpoint.Folded, tb.now))
}

func (tb *table) DenialsOf(subject fact.Subject, _ []string) []*fact.Fact { return tb.Denials(subject) }

func (tb *table) Activity(c fact.Caller, from, to time.Time) []*fact.Fact {
	tb.runReads++
	return tb.Set.Activity(c, from, to)
}

// add stores a fact that happens now, unless it has a time, and lets a minute pass.
func (tb *table) add(by fact.Actor, f fact.Fact) *fact.Fact {
	tb.serial++
	f.ID, f.Account, f.Actor, f.Arrived = fmt.Sprint("event-", tb.serial), account, by, tb.now
	if f.Time.IsZero() {
		f.Time = tb.now
	}
	tb.Add(&f)
	tb.news, tb.now = append(tb.news, &f), tb.now.Add(time.Minute)
	return &f
}

func (tb *table) attach(by fact.Actor, g fact.Grant) {
	tb.add(by, fact.Fact{Op: fact.OpGrant, Holder: app, Grant: g})
}

func (tb *table) detach(by fact.Actor, g fact.Grant) *fact.Fact {
	return tb.add(by, fact.Fact{Op: fact.OpRemove, Holder: app, Grant: g})
}

// judge judges the role on what is new, and requires the verdicts that the rules give on everything.
func (tb *table) judge(t *testing.T) Outcome {
	t.Helper()
	judge := Judge{Source: tb, Runs: NewRunRecorder(tb, &tb.settings), Settings: &tb.settings, Now: tb.now}
	outcome := judge.Subject(role, &tb.checkpoint, Trigger{Facts: tb.news})
	tb.checkpoint, tb.news = outcome.Checkpoint, nil

	want := detect.New(tb.Set, owner.NewSummarizer(tb.Set, &tb.settings), &tb.settings, tb.now).Judge(role).Verdicts
	want = slices.DeleteFunc(want, func(v finding.Verdict) bool { return !v.OpenAt(outcome.Settled) })
	if digestOf(want) != digestOf(outcome.Verdicts) && len(want)+len(outcome.Verdicts) > 0 {
		t.Fatalf("at %s the checkpoint gives %d verdicts, and they differ from the whole history's %d",
			tb.now, len(outcome.Verdicts), len(want))
	}
	return outcome
}

// flap has a tool take a policy off and put it back every six hours, with a judgement after each time.
func (tb *table) flap(t *testing.T, days int) {
	t.Helper()
	for range 4 * days {
		tb.detach(terraform, s3)
		tb.attach(terraform, s3)
		tb.judge(t)
		tb.now = tb.now.Add(6 * time.Hour)
	}
}

func TestALongFlapIsNeverReadWhole(t *testing.T) {
	tb := newTable()
	tb.flap(t, 10)
	young := len(tb.checkpoint.Facts)
	tb.flap(t, 30)
	if old := len(tb.checkpoint.Facts); tb.checkpoint.Folded.IsZero() || old > young || tb.wholeReads > 0 {
		t.Errorf("it keeps %d facts after 10 days and %d after 40, and was read whole %d times", young, old, tb.wholeReads)
	}
}

func TestWhatCanChangeTheSettledPastHasItReadWhole(t *testing.T) {
	denial := &fact.Denial{Action: "s3:GetObject", Reason: fact.ReasonIdentity}
	for name, news := range map[string]func(*table){
		"a late fact": func(tb *table) {
			tb.add(person, fact.Fact{Op: fact.OpRemove, Holder: app, Grant: shared, Time: tb.now.Add(-9 * day)})
		},
		"a new denial": func(tb *table) {
			tb.add(person, fact.Fact{Op: fact.OpDeny, Holder: app, Denial: denial})
		},
		"the first snapshot": func(tb *table) {
			tb.add(fact.Actor{}, fact.Fact{Op: fact.OpObservePolicy, Grant: s3, Version: "v1", Document: `{"Statement":[]}`})
		},
		"a checkpoint with no digest":                func(tb *table) { tb.checkpoint.Digest = "" },
		"a setting that gives an old loss a verdict": func(tb *table) { tb.settings.Watch = []string{string(app)} },
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable()
			tb.detach(person, fact.Inline("old"))
			tb.flap(t, 10)
			news(tb)
			tb.judge(t)
			tb.flap(t, 3)
			if tb.wholeReads != 1 {
				t.Errorf("it was read whole %d times, want once", tb.wholeReads)
			}
		})
	}
}

func TestADenialThatResumesHasItReadWholeAndOneThatGoesOnDoesNot(t *testing.T) {
	tb := newTable()
	deny := func() {
		tb.add(terraform, fact.Fact{Op: fact.OpDeny, Holder: app, Denial: &fact.Denial{Action: "sqs:SendMessage"}})
		tb.judge(t)
	}
	tb.detach(person, fact.Inline("old"))
	tb.flap(t, 10)
	deny()
	tb.wholeReads = 0
	deny()
	goingOn := tb.wholeReads
	tb.flap(t, 2)
	tb.wholeReads = 0
	deny()
	if goingOn != 0 || tb.wholeReads != 1 {
		t.Errorf("it was read whole %d times while they went on, and %d times when they resumed", goingOn, tb.wholeReads)
	}
}

func TestASecondGrantIsStillKnownWhenItsEdgeIsRemovedDaysLater(t *testing.T) {
	tb := newTable()
	tb.settings.Watch = []string{string(app)}
	tb.attach(terraform, s3)
	tb.attach(terraform, s3)
	for range 3 {
		tb.now = tb.now.Add(3 * day)
		tb.judge(t)
	}
	tb.detach(terraform, s3)
	if signs := tb.judge(t).Verdicts[0].Basis.Signs; signs == nil || signs.Repeat == nil {
		t.Errorf("got %+v, want the second grant", signs)
	}
}

func TestAnImportIsReviewedOnceAndNotForEachOfItsFacts(t *testing.T) {
	tb := newTable()
	tb.flap(t, 10)
	var imported []*fact.Fact
	for i := range 5 {
		old := fact.Fact{Op: fact.OpGrant, Holder: app, Grant: shared, Origin: fact.OriginImport}
		old.Time = tb.now.Add(-time.Duration(100+i) * day)
		imported = append(imported, tb.add(terraform, old))
	}
	tb.now = tb.now.Add(time.Hour)
	for _, f := range imported {
		tb.news = []*fact.Fact{f}
		tb.judge(t)
	}
	if tb.wholeReads != 1 {
		t.Errorf("it was read whole %d times, want once", tb.wholeReads)
	}
}

func TestASettledRunIsNotReadAgain(t *testing.T) {
	tb := newTable()
	tb.add(terraform, fact.Fact{Op: fact.OpList, Grant: s3})
	tb.detach(terraform, s3)
	tb.judge(t)
	tb.now = tb.now.Add(5 * day)
	tb.judge(t)
	tb.runReads = 0
	verdicts := tb.judge(t).Verdicts
	if len(verdicts) != 1 || verdicts[0].Kind != finding.CrossStackDetach || tb.runReads > 0 {
		t.Errorf("got %d verdicts after %d reads of runs, want the cross-stack-detach after none", len(verdicts), tb.runReads)
	}
}

// withoutUses leaves out the one or two pages of a role's uses that any recent loss reads.
func withoutUses(reads []Read) []Read {
	return slices.DeleteFunc(slices.Clone(reads), func(r Read) bool { return strings.Contains(string(r.Topic), "#uses#") })
}

func TestShortLivedGrantsDoNotPileUp(t *testing.T) {
	tb := newTable()
	for i := range 200 {
		grant := fact.Grant(fmt.Sprint(shared, i))
		tb.attach(person, grant)
		tb.detach(person, grant)
		tb.now = tb.now.Add(12 * time.Hour)
		tb.judge(t)
	}
	const recent = 5 // within two flap windows and the hours around them
	if kept, used := len(tb.checkpoint.Facts), len(withoutUses(tb.checkpoint.Reads)); kept > 2*recent || used > recent+1 {
		t.Errorf("the checkpoint keeps %d facts and reads %d policies", kept, used)
	}
}

func TestItRecordsTheHistoriesThatTheRulesRead(t *testing.T) {
	tb := newTable()
	tb.add(terraform, fact.Fact{Op: fact.OpGrant, Holder: app, Grant: fact.Boundary, Policy: string(shared)})
	want := []Read{{Topic: HistoryTopic(fact.DocumentSubject(account, shared))}}
	if diff := cmp.Diff(want, withoutUses(tb.judge(t).Checkpoint.Reads)); diff != "" {
		t.Errorf("reads (-want +got):\n%s", diff)
	}
	deletion := tb.add(terraform, fact.Fact{Op: fact.OpDelete, Holder: app})
	if until := tb.judge(t).Checkpoint.Reads[0].To; !until.Equal(deletion.Time) {
		t.Errorf("a deleted role reads its boundary until %s, want %s", until, deletion.Time)
	}
}

func TestARunsReadsIncludeWhatWouldChangeIt(t *testing.T) {
	tb := newTable()
	removal := tb.detach(terraform, s3)
	runs := NewRunRecorder(tb, &tb.settings)
	reads := runs.Reads(runs.Summarize(owner.Question{Change: removal}).ID)
	otherSession := terraform
	otherSession.Session = "plan"
	for name, c := range map[string]struct {
		by   fact.Actor
		op   fact.Op
		age  time.Duration
		want bool
	}{
		"an earlier call":                  {terraform, fact.OpGrant, time.Minute, true},
		"a call before a pause":            {terraform, fact.OpGrant, 3 * time.Minute, false},
		"another session's call":           {otherSession, fact.OpGrant, time.Minute, false},
		"another session's listing":        {otherSession, fact.OpList, 50 * time.Minute, true},
		"a listing more than an hour back": {otherSession, fact.OpList, 2 * time.Hour, false},
	} {
		f := &fact.Fact{Account: account, Actor: c.by, Op: c.op, Grant: s3, Time: removal.Time.Add(-c.age)}
		got := false
		for _, filing := range FilingsOf(f, tb.settings.Windows) {
			got = got || slices.ContainsFunc(reads, func(r Read) bool { return r.Topic == filing.Topic && r.Includes(f.Time) })
		}
		if got != c.want {
			t.Errorf("%s is in the run's reads: %t, want %t", name, got, c.want)
		}
	}
}
