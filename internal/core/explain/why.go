// Package explain answers an investigator's questions from a history: what happened to a holder or a policy, and
// why a call was or was not allowed.
package explain

import (
	"fmt"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// Answer says whether a holder could make a call at a time. Its JSON is a public contract.
type Answer struct {
	Schema   int         `json:"schema"`
	Account  string      `json:"account"`
	Holder   fact.Holder `json:"holder"`
	Action   string      `json:"action"`
	Resource string      `json:"resource,omitempty"`
	At       time.Time   `json:"at"`
	Ruling
	// Change is the last change that altered the answer, and Before is the answer until then.
	Change *Event  `json:"change,omitempty"`
	Before *Ruling `json:"before,omitempty"`
	// NotKnown lists what the history lacks that could alter the answer.
	NotKnown []string `json:"not_known,omitempty"`
}

// Ruling is a decision and the statement behind it.
type Ruling struct {
	Decision  policy.Decision   `json:"decision"`
	Policy    string            `json:"policy,omitempty"`
	Statement *policy.Statement `json:"statement,omitempty"`
}

// Why decides a request by the holder's identity policies and boundary as they stood at a time.
func Why(histories *history.Index, account string, h fact.Holder, req policy.Request, at time.Time) (*Answer, error) {
	life := histories.Timeline(fact.HolderSubject(account, h)).At(at)
	switch {
	case life == nil:
		return nil, fmt.Errorf("the history has nothing on %s in account %s up to %s", h, account, finding.Stamp(at))
	case life.Ended != nil && !life.Ended.Time.After(at):
		return nil, fmt.Errorf("%s was gone by %s: ask about an earlier time with --at", h, finding.Stamp(life.Ended.Time))
	}
	holdings := histories.Holdings(life)
	now := holdings.Rights(at, nil).Evaluate(req)
	a := &Answer{Schema: finding.Schema, Account: account, Holder: life.Holder, Action: req.Action, Resource: req.Resource, At: at, Ruling: ruling(now)}
	for _, name := range now.Unread {
		a.NotKnown = append(a.NotKnown, "the text of "+name)
	}
	if !life.Complete(at) {
		a.NotKnown = append(a.NotKnown, "what else the holder had before the history begins")
	}
	// What is not known may allow the call. It may deny it too, but an allowing statement is still worth showing as such.
	if now.Decision == policy.NotAllowed && now.Policy == "" && len(a.NotKnown) > 0 {
		a.Decision = policy.Undecided
	}
	for _, s := range slices.Backward(holdings.Steps()) {
		if s.Time().After(at) || s.Action == history.Rejected || s.Action == history.Seen {
			continue
		}
		before, after := holdings.Rights(s.Time(), s).Evaluate(req), holdings.Rights(s.Time(), nil).Evaluate(req)
		if before.Decision != after.Decision && after.Decision == now.Decision {
			a.Change, a.Before = new(eventOf(s.Fact)), new(ruling(before))
			break
		}
	}
	return a, nil
}

func ruling(a policy.Answer) Ruling { return Ruling{a.Decision, a.Policy, a.Statement} }

// Lines is the answer for a person.
func (a *Answer) Lines() []string {
	call := a.Action
	if a.Resource != "" {
		call += " on " + a.Resource
	}
	lines := append([]string{fmt.Sprintf("%s, %s, at %s: %s", a.Holder, call, finding.Stamp(a.At), a.Decision)}, a.lines()...)
	switch {
	case a.Decision == policy.Undecided && a.Statement != nil:
		lines = append(lines, "  It depends on a condition or a variable that a log does not hold, or on a resource that was not given.")
	case a.Policy == "":
		lines = append(lines, "  No statement that is known allows it.")
	}
	if a.Change == nil {
		lines = append(lines, "No change in the history altered this answer.")
	} else {
		lines = append(lines, "Last altered by "+a.Change.Line(), "Until then: "+string(a.Before.Decision))
		lines = append(lines, a.Before.lines()...)
	}
	for _, gap := range a.NotKnown {
		lines = append(lines, "Not known: "+gap+".")
	}
	return append(lines, "Only identity policies and the boundary were counted: SCPs, resource policies and session policies were not.")
}

func (r Ruling) lines() []string {
	switch {
	case r.Statement != nil:
		return []string{"  by " + r.Policy + ": " + r.Statement.String()}
	case r.Policy != "":
		return []string{"  because " + r.Policy + " does not allow it"}
	default:
		return nil
	}
}
