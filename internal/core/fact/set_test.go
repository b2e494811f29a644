package fact

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

var setStart = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func changeAt(id string, second int, session string) *Fact {
	return &Fact{
		ID: id, Time: setStart.Add(time.Duration(second) * time.Second), Op: OpGrant, Holder: "role/web",
		Actor: Actor{Principal: "arn:aws:iam::123456789012:role/ci", Session: session},
	}
}

func TestASetSortsItsFactsAndKeepsTheFirstOfTwoCopies(t *testing.T) {
	first, second, sameIDLater := changeAt("a", 1, "x"), changeAt("b", 2, "y"), changeAt("a", 3, "x")
	set := NewSet(second, first, changeAt("a", 1, "x"))
	if got := set.History(first.Subject()); !slices.Equal(got, []*Fact{first, second}) {
		t.Errorf("the history is %v", got)
	}
	set.Add(sameIDLater)
	set.Add(changeAt("a", 3, "x"))
	if got := set.History(first.Subject()); !slices.Equal(got, []*Fact{first, second, sameIDLater}) {
		t.Errorf("after two more, the history is %v", got)
	}
	got := set.Activity(first.Caller(), setStart, setStart.Add(time.Hour))
	if !slices.Equal(got, []*Fact{first, sameIDLater}) {
		t.Errorf("one session's activity is %v", got)
	}
}

func TestASetKeepsTheTwoEndsOfAFloodOfDenials(t *testing.T) {
	var flood []*Fact
	for i := range 5 * SampleSize {
		denial := changeAt(fmt.Sprint(i), 60*i, "x")
		denial.Op, denial.Denial = OpDeny, &Denial{Action: "s3:GetObject"}
		flood = append(flood, denial)
	}
	want := slices.Concat(flood[:SampleSize], flood[len(flood)-SampleSize:])
	slices.Reverse(flood)
	if got := NewSet(flood...).Denials(flood[0].Subject()); !slices.Equal(got, want) {
		t.Errorf("the sample is %v", got)
	}
}
