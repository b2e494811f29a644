// Package detect holds the rules. Detection is a pure function of a set of facts, the settings and a time: it reads
// no clock and does not depend on the order in which facts arrived.
package detect

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Detector judges subjects at one moment. It is not safe for concurrent use.
type Detector struct {
	Book   *history.Book
	Owners *owner.Registry
	now    time.Time
}

// New returns a detector for the facts as they stand at a time.
func New(source fact.Source, s *settings.Settings, now time.Time) *Detector {
	book := history.NewBook(source, s)
	return &Detector{book, owner.New(book), now}
}

// Memory is what earlier evaluations concluded about a subject. The zero value judges all of history afresh.
type Memory struct {
	// Frozen is the time up to which removals keep the verdict that they have: the facts around them are folded away.
	Frozen time.Time
	// Final verdicts are over and can no longer change. Standing ones are all the others.
	Final, Standing []finding.Verdict
	// Shallow promises that no policy or group of the holder has changed lately, so that they need not be read.
	Shallow bool
}

// Result is the judgement of one subject.
type Result struct {
	// Verdicts replace the standing ones.
	Verdicts []finding.Verdict
	// Reads are the other subjects that, if they change, call for a new judgement.
	Reads       []fact.Subject
	Unexplained []finding.Removal
}

// Judge applies the rules to one subject.
func (d *Detector) Judge(subject fact.Subject, memory Memory) Result {
	j := &judge{Detector: d, subject: subject, memory: memory, windows: d.Book.Settings.Windows}
	for _, f := range d.Book.Source.Denials(subject) {
		if d.settled(f) {
			j.denials = append(j.denials, f)
		}
	}
	j.sampled = map[string]int{}
	for _, f := range j.denials {
		j.sampled[f.Refused()]++
	}
	j.denials = slices.DeleteFunc(j.denials, j.spent)
	switch {
	case subject.IsServiceAccount():
		j.serviceAccount()
	case subject.Kind == fact.OfHolder:
		j.holder()
	case subject.Kind == fact.OfCluster:
		j.cluster()
	}
	slices.SortFunc(j.result.Reads, fact.CompareSubjects)
	j.result.Reads = slices.Compact(j.result.Reads)
	return j.result
}

// settled reports whether a fact arrived long enough ago for what follows it to have arrived too.
func (d *Detector) settled(f *fact.Fact) bool {
	return !f.Arrived.Add(d.Book.Settings.Windows.Settle.D()).After(d.now)
}

// judge is the work on one subject.
type judge struct {
	*Detector
	subject fact.Subject
	memory  Memory
	windows settings.Windows
	denials []*fact.Fact
	sampled map[string]int
	losses  []*loss // of the life in hand
	result  Result
}

// spent reports whether a denial is already counted in a final verdict.
func (j *judge) spent(denial *fact.Fact) bool {
	return slices.ContainsFunc(j.memory.Final, func(v finding.Verdict) bool {
		return v.Denied[denial.Refused()] > 0 && !denial.Time.After(v.Seen)
	})
}

// emit adds a verdict to the result, unless it is about something that is over and done with.
func (j *judge) emit(v finding.Verdict) {
	v.Subject = j.subject
	current := v.OpenAt(j.memory.Frozen) || covering(j.memory.Standing, v.Edge(), v.First) != nil
	if current && covering(j.memory.Final, v.Edge(), v.First) == nil {
		j.result.Verdicts = append(j.result.Verdicts, v)
	}
}

func covering(verdicts []finding.Verdict, edge string, t time.Time) *finding.Verdict {
	for i := range verdicts {
		if verdicts[i].Covers(edge, t) {
			return &verdicts[i]
		}
	}
	return nil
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
