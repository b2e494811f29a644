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
	// Opened is the time of a log's first record. It is zero where the facts are taken to go back far enough.
	Opened time.Time
	// Listing is nil unless the runs' changes are wanted too.
	Listing *Listing

	settings *settings.Settings
	windows  *settings.Windows
	now      time.Time
	// journals has the pages that were read, by term. targets has the losses of the roles and resources that were asked
	// for.
	journals map[journalPage]map[string][]*fact.Fact
	targets  map[*history.Lifetime]*lossIndex
	// pins has the reviews that logged refusals were held to.
	pins map[*history.Lifetime]*review
	// creations has the principals that each session created, where that was asked.
	creations map[sessionHour][]*fact.Fact
}

// New returns a detector for the facts as they stand at a time.
func New(source fact.Source, runs owner.Runs, s *settings.Settings, now time.Time) *Detector {
	return &Detector{
		Histories: history.NewIndex(source, s),
		Owners:    owner.New(runs, s),
		settings:  s,
		windows:   &s.Windows,
		now:       now,
		journals:  map[journalPage]map[string][]*fact.Fact{},
		targets:   map[*history.Lifetime]*lossIndex{},
		pins:      map[*history.Lifetime]*review{},
		creations: map[sessionHour][]*fact.Fact{},
	}
}

// Result is the judgement of one subject.
type Result struct {
	Verdicts    []finding.Verdict
	Unexplained []finding.Removal
	Denials     []finding.UnexplainedDenials
	Absences    []Absence
	// These four are set for a Listing. Held has the ids of the calls on a managed policy or a group that reached the
	// subject, and Unread those of the writes over a text that is not known.
	Changes      []finding.HolderChange
	References   []finding.Reference
	Held, Unread []string
	// Wake is when the judgement may change with no new fact, other than by a verdict's end. It is usually zero.
	Wake time.Time
	// RBAC says which new writes to a cluster's roles and bindings could alter the judgement, if it read any.
	RBAC Interest
}

// IsEmpty reports whether the result has nothing for a report.
func (r Result) IsEmpty() bool {
	listed := len(r.Changes) + len(r.References) + len(r.Held) + len(r.Unread)
	return listed+len(r.Verdicts)+len(r.Unexplained)+len(r.Denials) == 0
}

// Interest is the part of a cluster's RBAC that a judgement rests on. The whole is read at once, and most of it is
// about other service accounts.
type Interest struct {
	Cluster fact.Subject
	// Any write that is dated up to Until may matter. A later one matters only if it is in one of the Journals.
	Until    time.Time
	Journals []fact.Subject
}

// Judge applies the rules to one subject.
func (d *Detector) Judge(subject fact.Subject) Result {
	j := &judgement{Detector: d, subject: subject}
	denials := j.readDenials()
	switch {
	case subject.IsInCluster():
		j.reviewCaller(denials)
	case subject.Kind == fact.OfHolder, subject.Kind == fact.OfResource:
		j.reviewHolder(denials)
	case subject.Kind == fact.OfCluster:
		j.reviewCluster(denials)
	case subject.Kind == fact.OfRBAC:
		j.reviewRBAC()
		j.listRBAC()
	case subject.Kind == fact.OfDocument:
		j.listNarrowings()
		j.listVersions(j.Histories.Document(subject).Steps)
	}
	j.listUnexplained(denials)
	return j.result
}

// readDenials returns the subject's denials that have settled. Most subjects have none, and need no ledger.
func (j *judgement) readDenials() []*fact.Fact {
	all := j.Histories.Source.Denials(j.subject)
	if len(all) == 0 {
		return nil
	}
	j.ledger = ledger{
		sampleSizes: map[string]int{}, followsUnread: map[*fact.Fact]bool{}, accounted: map[*fact.Fact]bool{},
		lastUnexplained: map[string]time.Time{}, alwaysDenied: map[string]time.Time{},
		reported: map[*fact.Fact]bool{}, others: map[*history.Lifetime]*review{},
	}
	var denials []*fact.Fact
	for _, f := range all {
		if j.settled(f) && !j.settings.IsReader(f.Actor) {
			denials = append(denials, f)
			j.sampleSizes[f.Refused()]++
		}
	}
	seen := map[string]int{}
	for _, f := range denials {
		if seen[f.Refused()] == fact.SampleSize && j.isSampled(f) {
			j.followsUnread[f] = true
		}
		seen[f.Refused()]++
	}
	return denials
}

// settled reports whether a fact arrived long enough ago for what follows it to have arrived too.
func (d *Detector) settled(f *fact.Fact) bool {
	return !f.Arrived.Add(d.windows.Settle.D()).After(d.now)
}

// judgement is the work on one subject.
type judgement struct {
	*Detector
	subject fact.Subject
	ledger
	fallbacks []fallback
	// bindings is set only for a caller in a cluster.
	bindings *history.Bindings
	result   Result
}

// ledger is what is known of a subject's denials, over all its lifetimes.
type ledger struct {
	// sampleSizes counts the denials at hand for each action. A full sample means that there were more, and
	// followsUnread marks the denial that comes after those.
	sampleSizes   map[string]int
	followsUnread map[*fact.Fact]bool
	// accounted marks the denials that have a known cause, and reported those that are in a verdict, be it their target's.
	accounted, reported map[*fact.Fact]bool
	// lastUnexplained is when each action was last denied for no known reason, in this lifetime or an earlier one.
	lastUnexplained map[string]time.Time
	// alwaysDenied gives the time until which an action counts as one that is always denied.
	alwaysDenied map[string]time.Time
	// others holds the reviews of other holders that the denials have led to.
	others map[*history.Lifetime]*review
}

// aside starts the work on another subject, whose result is not wanted, for the light that it sheds on this one's.
func (j *judgement) aside(subject fact.Subject) *judgement {
	return &judgement{Detector: j.Detector, subject: subject, ledger: j.ledger}
}
