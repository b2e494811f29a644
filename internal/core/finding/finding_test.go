package finding

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// turn draws the i-th verdict of a flap.
func turn(t *rapid.T, i int) *Verdict {
	at, id := start.Add(time.Duration(i)*time.Hour), fmt.Sprint("event-", i)
	v := &Verdict{
		Holder: "role/app", Grant: "inline/work", Event: id, LastEvent: id, First: at, Latest: at, Seen: at, Removals: 1,
		Spans: []Span{{From: at}}, Evidence: []Evidence{{Time: at, EventID: id}}, Imported: rapid.Bool().Draw(t, "imported"),
	}
	v.Severity = rapid.SampledFrom([]Severity{Low, Medium, High}).Draw(t, "severity")
	v.Confidence = rapid.SampledFrom([]Confidence{Possible, Confirmed}).Draw(t, "confidence")
	if rapid.Bool().Draw(t, "explained") {
		v.Basis = &Basis{Earlier: &Event{Name: id}}
	}
	if rapid.Bool().Draw(t, "ended") {
		v.End, v.Seconds = at.Add(time.Minute), 60
	}
	if rapid.Bool().Draw(t, "denied") {
		v.CountDenied(rapid.SampledFrom([]string{"a:A", "a:B"}).Draw(t, "action"), 1)
	}
	return v
}

func asJSON(t rapid.TB, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestASumStandsForItsPartsAndChangesNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		turns := make([]*Verdict, rapid.IntRange(2, 90).Draw(t, "turns"))
		for i := range turns {
			turns[i] = turn(t, i)
		}
		before := asJSON(t, turns)
		cut := rapid.IntRange(1, len(turns)-1).Draw(t, "cut")
		if diff := cmp.Diff(Total(turns), Sum(Total(turns[:cut]), Total(turns[cut:]))); diff != "" {
			t.Fatalf("(-whole +in two parts):\n%s", diff)
		}
		if asJSON(t, turns) != before {
			t.Fatal("summing changed a verdict")
		}
	})
}

func TestAnIncidentKeepsItsStoredSpelling(t *testing.T) {
	for text, want := range map[string]Incident{
		`"run event-1"`:             {RunScope, "event-1"},
		`"holder role/app event-1"`: {HolderScope, "role/app event-1"},
		`"cluster eu-west-1/prod"`:  {ClusterScope, "eu-west-1/prod"},
		`""`:                        {},
	} {
		var got Incident
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want || asJSON(t, got) != text {
			t.Errorf("%s is read as %#v (%v), and written as %s", text, got, err, asJSON(t, got))
		}
	}
}

func TestWithinKeepsBlocksWholeAndWithTheirWarnings(t *testing.T) {
	steps := Steps{{Kind: ProseStep, Text: "First."}, {Kind: WarningStep, Text: "Careful."},
		{Kind: CommandStep, Text: "do it all"}}
	const cut = "The rest is too long to show here."
	for limit, want := range map[int]string{
		23: "First.\nWarning: Careful.\n  do it all",
		22: "First.\n" + cut,
		5:  "Fi...\n" + cut,
	} {
		if got := steps.Within(limit).String(); got != want {
			t.Errorf("within %d: %q, want %q", limit, got, want)
		}
	}
}

func TestAnAlertFitsAndNeverCutsACommand(t *testing.T) {
	for _, size := range []int{10, 5 << 10, 20 << 10, 100 << 10} {
		command := "aws " + strings.Repeat("<", size) + " end"
		f := Finding{Losses: []Loss{{Holder: "role/mended"}}}
		f.SetFix(Steps{{Kind: ProseStep, Text: "Run:"}, {Kind: CommandStep, Text: command}})
		for range 200 {
			f.Losses = append(f.Losses, Loss{Holder: "role/lasting", Command: command})
		}
		alert := f.Alert()
		text := asJSON(t, alert)
		if len(text) > maxAlertBytes || strings.Count(text, "aws ") != strings.Count(text, " end") {
			t.Errorf("commands of %d bytes give an alert of %d, or one that is cut", size, len(text))
		}
		if len(alert.Losses)+alert.MoreLosses != 201 || !alert.Losses[0].Lasts() || f.Losses[1].Command != command {
			t.Errorf("commands of %d bytes leave %d losses and %d more", size, len(alert.Losses), alert.MoreLosses)
		}
	}
}
