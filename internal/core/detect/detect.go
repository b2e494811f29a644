// Package detect holds the rules. Detection is a pure function of a set of facts, the settings and a time: it reads
// no clock and does not depend on the order in which facts arrived.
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
	now       time.Time
}

// New returns a detector for the facts as they stand at a time.
func New(source fact.Source, runs owner.Runs, s *settings.Settings, now time.Time) *Detector {
	return &Detector{history.NewIndex(source, s), owner.New(runs, s), now}
}

// Result is the judgement of one subject.
type Result struct {
	Verdicts    []finding.Verdict
	Unexplained []finding.Removal
}

// Judge applies the rules to one subject.
func (d *Detector) Judge(subject fact.Subject) Result {
	j := &judge{Detector: d, subject: subject, windows: d.Histories.Settings.Windows}
	for _, f := range d.Histories.Source.Denials(subject) {
		if d.settled(f) {
			j.denials = append(j.denials, f)
		}
	}
	j.sampled = map[string]int{}
	for _, f := range j.denials {
		j.sampled[f.Refused()]++
	}
	switch {
	case subject.IsServiceAccount():
		j.serviceAccount()
	case subject.Kind == fact.OfHolder:
		j.holder()
	case subject.Kind == fact.OfCluster:
		j.cluster()
	}
	return j.result
}

// settled reports whether a fact arrived long enough ago for what follows it to have arrived too.
func (d *Detector) settled(f *fact.Fact) bool {
	return !f.Arrived.Add(d.Histories.Settings.Windows.Settle.D()).After(d.now)
}

// judge is the work on one subject.
type judge struct {
	*Detector
	subject fact.Subject
	windows settings.Windows
	denials []*fact.Fact
	sampled map[string]int
	losses  []*loss // of the life in hand
	result  Result
}

// emit adds a verdict to the result.
func (j *judge) emit(v finding.Verdict) {
	v.Subject = j.subject
	j.result.Verdicts = append(j.result.Verdicts, v)
}

// impact counts denials against a verdict.
func (j *judge) impact(v *finding.Verdict, denials []*fact.Fact) {
	for _, f := range denials {
		if v.Denied == nil {
			v.Denied = map[string]int{}
		}
		v.Denied[f.Refused()]++
		v.Sampled = v.Sampled || j.sampled[f.Refused()] >= 2*fact.SampleSize
		v.Imported = v.Imported && f.Origin == fact.OriginImport
	}
	v.Cite(denials...)
}

// ofDenials starts a verdict that no removal is known for.
func (j *judge) ofDenials(kind finding.Kind, denials []*fact.Fact) finding.Verdict {
	first, last := denials[0], denials[len(denials)-1]
	v := finding.Verdict{
		Kind: kind, Holder: first.Holder, Grant: first.Cluster.Grant(), Cluster: first.Cluster, State: finding.Unknown,
		Event: first.ID, First: first.Time, LastEvent: last.ID, Latest: last.Time, Imported: true,
		Explanation: finding.Explanation{Confidence: finding.Confirmed, Actor: last.Actor},
	}
	j.impact(&v, denials)
	return v
}
