package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Event is one line of a history. Its JSON is a public contract.
type Event struct {
	Time      time.Time   `json:"time"`
	Account   string      `json:"account"`
	EventID   string      `json:"event_id"`
	EventName string      `json:"event_name"`
	Actor     string      `json:"actor"`
	Tool      fact.Tool   `json:"tool,omitempty"`
	Holder    fact.Holder `json:"holder,omitempty"`
	Grant     fact.Grant  `json:"grant,omitempty"`
	Note      string      `json:"note,omitempty"`
}

func eventOf(f *fact.Fact) Event {
	e := Event{f.Time, f.Account, f.ID, f.Event, f.Actor.ARN(), f.Actor.Tool, f.Holder, f.Grant, ""}
	switch f.Op {
	case fact.OpReject:
		e.Note = "rejected: " + f.Error
	case fact.OpDeny:
		e.Note = "denied " + f.Refused()
	case fact.OpLookup:
		e.Note = "stack: " + cmp.Or(f.Stack, "none")
	case fact.OpTag, fact.OpUntag:
		e.Note = strings.Join(slices.Sorted(maps.Keys(f.Tags)), ", ")
	case fact.OpObserve:
		if f.Observed == nil {
			e.Note = "not found"
		}
	}
	return e
}

// Line is the event for a person.
func (e Event) Line() string {
	words := slices.DeleteFunc([]string{e.EventName, string(e.Holder), string(e.Grant)}, func(w string) bool { return w == "" })
	line := finding.Stamp(e.Time) + "  " + strings.Join(words, " ")
	if e.Actor != "unknown" {
		line += fmt.Sprintf(", by %s as %s", e.Tool, e.Actor)
	}
	if e.Note != "" {
		line += " (" + e.Note + ")"
	}
	return line
}

// Holder lists what happened to a holder, and a sample of what it was denied.
func Holder(histories *history.Index, subject fact.Subject) []Event {
	var steps []*history.Step
	for _, life := range histories.Timeline(subject) {
		for _, e := range life.Edges {
			steps = append(steps, e.Steps...)
		}
	}
	return annotate(fact.Merge(histories.Source.History(subject), histories.Source.Denials(subject)), steps)
}

// Policy lists a managed policy's versions together with some facts about its use.
func Policy(histories *history.Index, account string, arn fact.Grant, uses []*fact.Fact) []Event {
	subject := fact.DocumentSubject(account, arn)
	return annotate(fact.Merge(histories.Source.History(subject), uses), histories.Document(subject).Steps)
}

// annotate adds to each fact what its steps show that the record itself does not.
func annotate(facts []*fact.Fact, steps []*history.Step) []Event {
	notes := map[string][]string{}
	for _, s := range steps {
		note := ""
		switch lost := policy.Compare(s.Was.Document, s.Now.Document); {
		case s.Inferred():
			note = fmt.Sprintf("%s is %s or has other text, and no event explains it", s.Grant().Short(), s.After)
		case s.Action == history.Removed && s.After == finding.Unknown:
			note = "granted in the same second, so it may be there"
		case s.Action != history.Granted:
		case lost.Any():
			note = "no longer allows " + finding.List(lost.Actions, 5) + " as it did"
		case s.Before == finding.Present && s.Was.Key() == s.Now.Key() && (s.Now.Key() != "" || s.Fact.Holder != "" && s.Grant().IsManaged()):
			note = "changed nothing"
		}
		if note != "" {
			notes[s.Fact.ID] = append(notes[s.Fact.ID], note)
		}
	}
	events := make([]Event, len(facts))
	for i, f := range facts {
		events[i] = eventOf(f)
		events[i].Note = cmp.Or(events[i].Note, strings.Join(notes[f.ID], "; "))
	}
	return events
}
