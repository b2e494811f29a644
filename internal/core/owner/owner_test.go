package owner

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
)

const (
	account            = "123456789012"
	storage fact.Grant = "arn:aws:iam::aws:policy/S3"
)

func ci(role, session string) fact.Actor {
	return fact.Actor{Principal: "arn:aws:iam::" + account + ":role/" + role, Session: session, Tool: fact.Terraform}
}

// log is a list of calls, a second apart unless a test waits.
type log struct {
	facts    *fact.Set
	settings settings.Settings
	now      time.Time
}

func newLog() *log {
	return &log{fact.NewSet(), settings.Default(), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
}

func (l *log) wait(d time.Duration) { l.now = l.now.Add(d) }

func (l *log) call(by fact.Actor, op fact.Op, holder fact.Holder, grant fact.Grant) *fact.Fact {
	l.wait(time.Second)
	f := &fact.Fact{ID: l.now.Format(time.RFC3339), Time: l.now, Account: account, Actor: by, Op: op}
	f.Holder, f.Grant = holder, grant
	l.facts.Add(f)
	return f
}

// setUp has a run create a role with the policy, and then lets a day pass.
func (l *log) setUp(by fact.Actor, holder fact.Holder, stack string) {
	create := l.call(by, fact.OpCreate, holder, "")
	if stack != "" {
		create.Tags = map[string]string{"Stack": stack}
	}
	l.call(by, fact.OpGrant, holder, storage)
	l.wait(24 * time.Hour)
}

func (l *log) destroy(by fact.Actor, holder fact.Holder) {
	l.call(by, fact.OpRemove, holder, storage)
	l.call(by, fact.OpDelete, holder, "")
}

// assess outlines the assessment of role/app's last removal.
func (l *log) assess() string {
	life := history.NewTimeline(l.facts.History(fact.HolderSubject(account, "role/app")), &l.settings)[0]
	a := New(NewSummarizer(l.facts, &l.settings), &l.settings).Assess(life, life.Edge(storage).Last())
	words := []string{string(a.Confidence)}
	for word, holds := range map[string]bool{
		"named": a.NamedStacks, "role": a.OtherRole != nil, "swap": a.Swapped,
		"listing": a.Listing != nil, "deleted": a.Deleted != nil,
	} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func TestAssess(t *testing.T) {
	first, second, other := ci("ci", "1"), ci("ci", "2"), ci("ci-new", "1")
	for name, c := range map[string]struct {
		tell func(*log)
		want string
	}{
		"one role and no other sign": {func(l *log) { l.call(second, fact.OpRemove, "role/app", storage) }, ""},
		"another role":               {func(l *log) { l.call(other, fact.OpRemove, "role/app", storage) }, "likely role"},
		"another role that the settings say is the same": {func(l *log) {
			l.settings.SameRoles = [][]string{{"role/ci", "role/ci-new"}}
			l.call(other, fact.OpRemove, "role/app", storage)
		}, ""},
		"another role that grants something else": {func(l *log) {
			l.call(other, fact.OpRemove, "role/app", storage)
			l.call(other, fact.OpGrant, "role/app", fact.Inline("main"))
		}, "possible role swap"},
		"a listing in the remover's session": {func(l *log) {
			l.call(second, fact.OpList, "", storage)
			l.call(second, fact.OpRemove, "role/app", storage)
		}, "likely listing"},
		"a listing in another session": {func(l *log) {
			l.call(ci("ci", "plan"), fact.OpList, "", storage)
			l.call(second, fact.OpRemove, "role/app", storage)
		}, "possible listing"},
		"a run that deletes another holder of the policy": {func(l *log) {
			l.setUp(ci("ci", "3"), "role/own", "")
			l.call(second, fact.OpRemove, "role/app", storage)
			l.destroy(second, "role/own")
		}, "possible deleted"},
		"a run that deletes another stack's role": {func(l *log) {
			l.setUp(ci("ci", "3"), "role/own", "data")
			l.call(second, fact.OpRemove, "role/app", storage)
			l.destroy(second, "role/own")
		}, "confirmed deleted named"},
		"a run that deletes its own stack's role": {func(l *log) {
			l.setUp(other, "role/own", "WEB")
			l.call(other, fact.OpRemove, "role/app", storage)
			l.destroy(other, "role/own")
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLog()
			l.setUp(first, "role/app", "web")
			c.tell(l)
			if got := l.assess(); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestARunEndsAtAPause(t *testing.T) {
	l, by := newLog(), ci("ci", "1")
	first := l.call(by, fact.OpGrant, "role/a", storage)
	l.wait(2*time.Minute - time.Second)
	l.call(ci("ci", "2"), fact.OpGrant, "role/b", storage)
	l.wait(-time.Second)
	second := l.call(by, fact.OpGrant, "role/c", storage)
	l.wait(2 * time.Minute)
	third := l.call(by, fact.OpGrant, "role/d", storage)
	for probe, want := range map[*fact.Fact][]*fact.Fact{first: {first, second}, second: {first, second}, third: {third}} {
		if run := FindRun(l.facts, probe, l.settings.Windows); !slices.Equal(run.Facts, want) {
			t.Errorf("the run of %s has %d facts from %s, want %d", probe.ID, len(run.Facts), run.ID(), len(want))
		}
	}
}

func TestActivityThatNeverPausesIsCutAtEachHour(t *testing.T) {
	l := newLog()
	var calls []*fact.Fact
	for range 300 {
		calls = append(calls, l.call(ci("controller", "1"), fact.OpGrant, "role/a", storage))
		l.wait(59 * time.Second)
	}
	for i, f := range calls {
		run := FindRun(l.facts, f, l.settings.Windows)
		if want := calls[i/60*60:][:60]; !slices.Equal(run.Facts, want) {
			t.Fatalf("the run of %s is from %s to %s", f.ID, run.Start(), run.End())
		}
	}
}

func TestAFactThatTheSourceLacksIsARunByItself(t *testing.T) {
	l := newLog()
	expired := *l.call(ci("ci", "1"), fact.OpRemove, "role/a", storage)
	expired.ID = "expired"
	summary := NewSummarizer(l.facts, &l.settings).Summarize(Question{Change: &expired})
	if !summary.Alone || summary.ID != expired.ID {
		t.Errorf("got %+v", summary)
	}
}

// The deployment judges a holder again whenever its summary changes, so a sweep's cost rests on this.
func TestOneMoreRemovalChangesNobodysSummary(t *testing.T) {
	l, by := newLog(), ci("ci", "1")
	l.call(by, fact.OpList, "", storage)
	question := Question{Change: l.call(by, fact.OpRemove, "role/first", storage)}
	before := NewSummarizer(l.facts, &l.settings).Summarize(question)
	for i := range 2 * shortRun {
		l.call(by, fact.OpRemove, fact.Holder(fmt.Sprint("role/", i)), storage)
	}
	if after := NewSummarizer(l.facts, &l.settings).Summarize(question); !reflect.DeepEqual(before, after) {
		t.Errorf("the summary went from %+v to %+v", before, after)
	}
}
