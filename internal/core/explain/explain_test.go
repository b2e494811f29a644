package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
)

const (
	account              = "123456789012"
	ana      fact.Holder = "user/ana"
	ours     fact.Grant  = "arn:aws:iam::123456789012:policy/app"
	readOnly fact.Grant  = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func allowing(action string) string {
	return fmt.Sprintf(`{"Statement":{"Effect":"Allow","Action":%q,"Resource":"*"}}`, action)
}

// historyOf indexes some facts, an hour apart. Each has its event's name as its id.
func historyOf(facts ...fact.Fact) *history.Index {
	set := fact.NewSet()
	for i, f := range facts {
		f.ID, f.Account, f.Time = f.Event, account, start.Add(time.Duration(i)*time.Hour)
		set.Add(&f)
	}
	return history.NewIndex(set, new(settings.Default()))
}

func create(event string) fact.Fact { return fact.Fact{Event: event, Op: fact.OpCreate, Holder: ana} }

func grant(event string, g fact.Grant, text string) fact.Fact {
	return fact.Fact{Event: event, Op: fact.OpGrant, Holder: ana, Grant: g, Document: text}
}

func remove(event string, g fact.Grant) fact.Fact {
	return fact.Fact{Event: event, Op: fact.OpRemove, Holder: ana, Grant: g}
}

func version(event, text string) fact.Fact {
	return fact.Fact{Event: event, Op: fact.OpVersion, Grant: ours, Default: true, Document: text}
}

// summary words an answer as "DECISION; CHANGE, before DECISION; perhaps CHANGE".
func summary(a *Answer) string {
	parts := []string{string(a.Decision)}
	if a.Change != nil {
		parts = append(parts, fmt.Sprintf("%s, before %s", a.Change.EventID, a.Before.Decision))
	}
	for _, e := range a.PossibleChanges {
		parts = append(parts, "perhaps "+e.EventID)
	}
	return strings.Join(parts, "; ")
}

func TestWhyNamesTheChange(t *testing.T) {
	put := grant("put", "inline/a", allowing("s3:*"))
	attach, detach := grant("attach", readOnly, ""), remove("detach", readOnly)
	for want, facts := range map[string][]fact.Fact{
		"not allowed":                       {create("create")},
		"allowed; put, before not allowed":  {create("create"), put},
		"allowed; put, before unknown":      {create("create"), attach, put, detach},
		"not allowed; drop, before allowed": {create("create"), put, remove("drop", "inline/a")},
		"not allowed; perhaps detach":       {create("create"), attach, detach},
		"unknown":                           {create("create"), attach, detach, grant("again", readOnly, "")},
		"unknown; perhaps v2":               {grant("attach", ours, ""), version("v2", allowing("sqs:*"))},
		"not allowed; v2, before allowed": {
			create("create"), version("v1", allowing("s3:*")), grant("attach", ours, ""), version("v2", allowing("sqs:*")),
		},
		"not allowed; drop, before allowed; perhaps detach": {
			create("create"), attach, put, remove("drop", "inline/a"), detach,
		},
		"not allowed; again, before allowed": {
			create("create"), put, remove("drop", "inline/a"), {Event: "delete", Op: fact.OpDelete, Holder: ana},
			create("again"),
		},
	} {
		request := access.Request{Action: "s3:ListBuckets", Resource: "*"}
		answer, err := why(historyOf(facts...), ana, request, start.AddDate(0, 0, 1))
		if err != nil {
			t.Fatal(err)
		}
		if got := summary(answer); got != want || answer.Action != "s3:ListAllMyBuckets" {
			t.Errorf("got %q for %s, want %q", got, answer.Action, want)
		}
		text := strings.Join(answer.Lines(), "\n")
		if isSure := want == "not allowed"; strings.Contains(text, "No change in the history") != isSure {
			t.Errorf("for %q it says:\n%s", want, text)
		}
	}
}

func TestWhyNeedsAHolderThatExists(t *testing.T) {
	histories := historyOf(create("create"), fact.Fact{Event: "delete", Op: fact.OpDelete, Holder: ana})
	for hours, want := range map[time.Duration]string{-1: "has nothing on user/ana", 1: "was gone by"} {
		_, err := why(histories, ana, access.Request{Action: "s3:GetObject"}, start.Add(hours*time.Hour))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAHistoryHasTheChangesToPoliciesAndGroupsWhileTheyWereHeld(t *testing.T) {
	inGroup := func(event string) fact.Fact {
		return fact.Fact{Event: event, Op: fact.OpRemove, Holder: "group/devs", Grant: readOnly}
	}
	histories := historyOf(
		version("too early", allowing("s3:*")),
		inGroup("before joining"),
		grant("attach", ours, ""),
		grant("repeat", ours, ""),
		grant("join", "group/devs", ""),
		version("narrow", allowing("s3:Get*")),
		inGroup("group's detach"),
		remove("detach", ours),
		fact.Fact{Event: "bound", Op: fact.OpGrant, Holder: ana, Grant: fact.Boundary, Policy: string(ours)},
		version("widen", allowing("*")),
		remove("unbound", fact.Boundary),
		version("too late", allowing("sqs:*")),
	)
	var got []string
	for _, e := range Holder(histories, fact.HolderSubject(account, ana)) {
		got = append(got, join(": ", e.EventID, e.Note))
	}
	want := []string{
		"attach", "repeat: changed nothing", "join", "narrow: no longer allows s3:* as it did", "group's detach", "detach",
		"bound: set to " + string(ours), "widen", "unbound",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func why(histories *history.Index, h fact.Holder, request access.Request, at time.Time) (*Answer, error) {
	return Why(histories, Question{Account: account, Holder: h, Request: request, At: at})
}
