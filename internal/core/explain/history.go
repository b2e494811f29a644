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
	Project   string      `json:"project,omitempty"` // that the CI job signed in from
	Person    string      `json:"person,omitempty"`
	Holder    fact.Holder `json:"holder,omitempty"`
	Grant     fact.Grant  `json:"grant,omitempty"`
	Note      string      `json:"note,omitempty"`
}

func eventOf(f *fact.Fact) Event {
	grant := f.Grant
	switch {
	case f.RBAC != nil:
		grant = f.RBAC.Grant()
	case f.Op == fact.OpSet: // its grant is only the prefix of those that it sets
		grant = ""
	}
	return Event{
		Time: f.Time, Account: f.Account, EventID: f.ID, EventName: f.Event, Actor: f.Actor.ARN(), Tool: f.Actor.Tool,
		Holder: f.Holder, Grant: grant, Note: noteOfFact(f), Project: f.Actor.Project, Person: f.Actor.Person,
	}
}

// noteOfFact words what a fact says beyond its call, its holder and its grant. It may be empty.
func noteOfFact(f *fact.Fact) string {
	switch {
	case f.Op == fact.OpReject:
		return "rejected: " + f.Error
	case f.Op == fact.OpDeny:
		return "denied " + f.Refused()
	case f.Op == fact.OpLookup:
		return "stack: " + cmp.Or(f.Stack, "none")
	case f.Op == fact.OpTag, f.Op == fact.OpUntag:
		return strings.Join(slices.Sorted(maps.Keys(f.Tags)), ", ")
	case f.Op == fact.OpObserve && f.Observed == nil:
		return "not found"
	case f.Op == fact.OpDefaultVersion, f.Op == fact.OpDeleteVersion:
		return f.Version
	case f.Op == fact.OpGrant && f.Policy != "":
		return "set to " + f.Policy
	default:
		return noteOfLink(f)
	}
}

// noteOfLink words a change to how a workload gets its role, or to what governs an account. It may be empty.
func noteOfLink(f *fact.Fact) string {
	switch {
	case f.Holder.Kind() == fact.ECSService && f.Via != "":
		return "runs " + fact.Grant(f.Via).Name()
	case f.Op == fact.OpSet && f.Observed != nil:
		var links []string
		for _, e := range f.Observed.Edges {
			links = append(links, join(" to ", e.Grant.Name(), e.Policy))
		}
		return "the whole list is set to: " + cmp.Or(finding.List(links, 5), "nothing")
	case f.Op == fact.OpGovern && f.Policy != "":
		return "for " + f.Policy
	case f.IsStackOperation() && f.Stack != "":
		return "the stack " + f.Stack
	case f.Op == fact.OpDeleteProfile:
		return "its role loses its place in it"
	default:
		return ""
	}
}

// Line is the event for a person.
func (e Event) Line() string {
	line := finding.Stamp(e.Time) + "  " + join(" ", e.EventName, string(e.Holder), string(e.Grant))
	if e.Actor != "unknown" {
		by := e.Actor
		if e.Tool != fact.UnknownTool {
			by = string(e.Tool) + " as " + by
		}
		line += ", by " + by + fact.Actor{Project: e.Project, Person: e.Person}.Behind()
	}
	if e.Note != "" {
		line += " (" + e.Note + ")"
	}
	return line
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// Holder lists what happened to a holder, what happened to its managed policies and groups while it had them, and a
// sample of what it was denied. It takes in the holders that it replaced or was replaced by under another name.
func Holder(histories *history.Index, subject fact.Subject) []Event {
	var steps []*history.Step
	var facts []*fact.Fact
	replacements := map[string]string{} // a note for each creation's event
	source := histories.Source
	for _, named := range namesOf(histories, subject) {
		var changes []*fact.Fact
		for _, lifetime := range histories.Timeline(named) {
			for _, s := range histories.Holdings(lifetime).Steps() {
				steps = append(steps, s)
				if s.Action != history.Seen {
					changes = append(changes, s.Fact)
				}
			}
			if old := histories.Predecessor(lifetime); old != nil {
				replacements[lifetime.Created.ID] = noteOfReplacement(histories.Holdings(lifetime), old)
			}
		}
		facts = fact.Merge(facts, source.History(named), source.Denials(named), changes)
	}
	events := annotate(withProjects(source, facts), steps)
	for i := range events {
		events[i].Note = join("; ", events[i].Note, replacements[events[i].EventID])
	}
	return events
}

// namesOf lists a subject, and those that its chain of replacements runs through. Only Identity Center's roles change
// their name on the way.
func namesOf(histories *history.Index, subject fact.Subject) []fact.Subject {
	names := []fact.Subject{subject}
	for i := 0; i < len(names); i++ {
		for _, lifetime := range histories.Timeline(names[i]) {
			for _, other := range []*history.Lifetime{histories.Predecessor(lifetime), histories.Successor(lifetime)} {
				if other == nil || other.Holder.Key() == lifetime.Holder.Key() {
					continue
				}
				if name := fact.HolderSubject(other.Account, other.Holder); !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

func tookThePlaceOf(old, next *history.Lifetime) string {
	if old.Holder.Key() == next.Holder.Key() {
		return "it took the place of an earlier one of this name"
	}
	return "it took the place of " + string(old.Holder)
}

func noteOfReplacement(next *history.Holdings, old *history.Lifetime) string {
	var missing []string
	for _, r := range next.LeftBehind(old) {
		if r.IsRemoval() && r.Back == nil {
			missing = append(missing, r.Grant.Short())
		}
	}
	note := tookThePlaceOf(old, next.Lifetime)
	if len(missing) > 0 {
		note += ", and never got " + finding.List(missing, 5)
	}
	return note
}

// Policy lists a managed policy's versions together with some facts about its use.
func Policy(histories *history.Index, account string, arn fact.Grant, uses []*fact.Fact) []Event {
	subject := fact.DocumentSubject(account, arn)
	facts := fact.Merge(histories.Source.History(subject), uses)
	return annotate(withProjects(histories.Source, facts), histories.Document(subject).Steps)
}

// annotate makes an event of each fact, and adds what its steps show that the record itself does not.
func annotate(facts []*fact.Fact, steps []*history.Step) []Event {
	notes := map[string][]string{} // by event id
	for _, s := range steps {
		note := noteOfStep(s)
		if note != "" && !slices.Contains(notes[s.Fact.ID], note) { // a policy can be held in two ways at once
			notes[s.Fact.ID] = append(notes[s.Fact.ID], note)
		}
	}
	events := make([]Event, len(facts))
	for i, f := range facts {
		events[i] = eventOf(f)
		events[i].Note = join("; ", events[i].Note, strings.Join(notes[f.ID], "; "))
	}
	return events
}

func noteOfStep(s *history.Step) string {
	switch {
	case s.IsDated():
		return "version " + s.Now.Version + ", by the date that IAM keeps"
	case s.Inferred():
		return fmt.Sprintf("%s is %s or has other text, and no event explains it", s.Grant().Short(), s.After)
	case s.Action == history.Removed && s.After == finding.Unknown:
		return "granted in the same second, so it may be there"
	case s.Action != history.Granted:
		return ""
	case changedNothing(s):
		return "changed nothing"
	}
	if lost := policy.Compare(s.Was.Document, s.Now.Document); lost.Any() {
		return "no longer allows " + finding.List(lost.Actions, 5) + " as it did"
	}
	return ""
}

// changedNothing reports whether a grant is known to have found the edge just as it left it.
func changedNothing(s *history.Step) bool {
	if s.Before != finding.Present {
		return false
	}
	if s.WritesContent() {
		return s.Now.Key() != "" && s.Now.Key() == s.Was.Key()
	}
	return true
}
