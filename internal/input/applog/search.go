package applog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Group is a log group in CloudWatch Logs.
type Group struct{ Account, Region, Name string }

// Logs reads CloudWatch Logs.
type Logs interface {
	// Filter visits, in order, a group's events from one time to another that fact.RefusalFilter passes. It returns nil
	// if it has visited them all.
	Filter(ctx context.Context, group Group, from, to time.Time, visit func(at time.Time, message string)) *Failure
}

// Failure is why a log was not searched to its end. Its Detail is in Holdfast's words, and has nothing of an answer but
// the error's code.
type Failure struct {
	Cause  Cause
	Detail string
}

// Cause is the sort of a Failure.
type Cause int

// The causes.
const (
	// Unknown means that Holdfast does not know where to look.
	Unknown Cause = iota
	// Missing means that there is no such group, as is so until a function first runs.
	Missing
	Refused
	// TooLong means that the search reached its limit of pages.
	TooLong
	// Transient is throttling, or no usable answer. Another try may do better.
	Transient
)

// Gap is something that a search leaves open.
type Gap struct {
	Failure
	// What names the log.
	What string
}

// String is a sentence.
func (g Gap) String() string { return "Not searched in full: " + g.What + ": " + g.Detail + "." }

// Found is the result of searching the logs of one role's workloads.
type Found struct {
	// Pinned has a sample of the refusals that a loss explains, as they may be kept, by where they are filed.
	Pinned map[fact.Subject]fact.Samples
	// Unpinned has a sample of the role's other refusals, without their resources.
	Unpinned fact.Samples
	// Vague counts the refusals that name no action.
	Vague int
	// Searched lists the groups that were read to their end.
	Searched []Group
	Gaps     []Gap
}

// Search looks for an exposed role's refusals in its workloads' log groups, from one time to another.
func Search(ctx context.Context, logs Logs, d *detect.Detector, e detect.Exposure, from, to time.Time) *Found {
	s := &search{
		Found: Found{Pinned: map[fact.Subject]fact.Samples{}, Unpinned: fact.Samples{}}, detector: d, role: e.Role,
	}
	role := e.Role.Name + " in " + e.Role.Account
	var groups []Group
	for _, w := range e.Workloads.Some {
		if len(w.LogGroups) == 0 {
			what := fmt.Sprintf("the log of %s, which runs as %s", w.Holder, role)
			s.Gaps = append(s.Gaps, Gap{Failure{Unknown, "its log group is not known"}, what})
		}
		for _, name := range w.LogGroups {
			if group := (Group{w.Account, w.Region, name}); !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	for _, group := range groups {
		visit := func(at time.Time, message string) { s.read(group, at, message) }
		if failure := logs.Filter(ctx, group, from, to, visit); failure != nil {
			s.Gaps = append(s.Gaps, Gap{*failure, fmt.Sprintf("%s in %s, for %s", group.Name, group.Region, role)})
		} else {
			s.Searched = append(s.Searched, group)
		}
	}
	if n := e.Workloads.Unchecked; n > 0 {
		what := "the logs of " + finding.Count(n, "earlier workload") + " of " + role
		s.Gaps = append(s.Gaps, Gap{Failure{Unknown, "only a role's latest are looked at"}, what})
	}
	return &s.Found
}

type search struct {
	Found
	detector *detect.Detector
	role     fact.Subject
}

// read takes one event. The group is the role's own, so a refusal that names no caller is the role's. One that names
// another is passed over: several workloads may share a group, and none speaks for another's role.
func (s *search) read(group Group, at time.Time, message string) {
	refusal, isRefusal := Parse(message)
	if !isRefusal {
		return
	}
	if refusal.Caller == "" {
		refusal.Caller = s.roleARN(group)
	}
	if refusal.Action == "" {
		s.Vague++
		return
	}
	refusal.Time.UTC = at.UTC()
	f := refusal.Fact()
	if f == nil || f.Subject() != s.role || IsInTrail(f, s.detector.Histories.Source.Denials(s.role)) {
		return
	}
	pinned := s.detector.Pin(f)
	if pinned == nil {
		f.Denial.Resource, f.Denial.ByName = "", false
		s.Unpinned.Add(f)
		return
	}
	if s.Pinned[pinned.Subject()] == nil {
		s.Pinned[pinned.Subject()] = fact.Samples{}
	}
	s.Pinned[pinned.Subject()].Add(pinned)
}

// roleARN spells the role as its history does, since a subject's name is in lower case.
func (s *search) roleARN(group Group) string {
	partition := fact.Partition(group.Region)
	arn := fact.ARN{Partition: partition, Service: "iam", Account: s.role.Account, Resource: s.role.Name}
	if facts := s.detector.Histories.Source.History(s.role); len(facts) > 0 {
		if spelled := string(facts[0].Holder); strings.EqualFold(spelled, s.role.Name) {
			arn.Resource = spelled
		}
	}
	return arn.String()
}
