// Package detect holds the rules. Detection is a pure function of a set of facts, the settings and a time: it reads
// no clock and does not depend on the order in which facts arrived. Rules return data, and package advice words it.
//
// In the deployment, each other subject that a rule reads and each question about a run costs a request, and has the
// subject judged again when the answer changes. So a rule reads only what can change its verdict.
package detect

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Detector judges subjects at one moment. It is not safe for concurrent use.
type Detector struct {
	Histories *history.Index
	Owners    *owner.Registry
	settings  *settings.Settings
	windows   *settings.Windows
	now       time.Time
}

// New returns a detector for the facts as they stand at a time.
func New(source fact.Source, runs owner.Runs, s *settings.Settings, now time.Time) *Detector {
	return &Detector{
		Histories: history.NewIndex(source, s),
		Owners:    owner.New(runs, s),
		settings:  s,
		windows:   &s.Windows,
		now:       now,
	}
}

// Result is the judgement of one subject.
type Result struct {
	Verdicts    []finding.Verdict
	Unexplained []finding.Removal
}

// Judge applies the rules to one subject.
func (d *Detector) Judge(subject fact.Subject) Result {
	j := &judgement{Detector: d, subject: subject, sampleSizes: map[string]int{}}
	var denials []*fact.Fact
	for _, f := range d.Histories.Source.Denials(subject) {
		if d.settled(f) {
			denials = append(denials, f)
			j.sampleSizes[f.Refused()]++
		}
	}
	switch {
	case subject.IsServiceAccount():
		j.reviewServiceAccount(denials)
	case subject.Kind == fact.OfHolder:
		j.reviewHolder(denials)
	case subject.Kind == fact.OfCluster:
		j.reviewCluster(denials)
	case subject.Kind == fact.OfRBAC:
		j.reviewRBAC()
	}
	return j.result
}

// settled reports whether a fact arrived long enough ago for what follows it to have arrived too.
func (d *Detector) settled(f *fact.Fact) bool {
	return !f.Arrived.Add(d.windows.Settle.D()).After(d.now)
}

// judgement is the work on one subject.
type judgement struct {
	*Detector
	subject fact.Subject
	// sampleSizes counts the denials at hand for each action. A full sample means that there were more.
	sampleSizes map[string]int
	result      Result
}
