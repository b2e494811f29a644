package checkpoint

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/settings"
)

// Topic names one list of facts that can be read: a subject's history, a caller's activity, or a principal's listings
// of one policy. A run's summary is a topic too, though it is worked out and not filed.
type Topic string

// HistoryTopic names a subject's history.
func HistoryTopic(s fact.Subject) Topic { return Topic(s.String()) }

// ReferencesTopic is read by whatever runs as a principal or names it, so that those can be found from the principal.
// No fact is part of it, so it has nobody judged again.
func ReferencesTopic(principal fact.Subject) Topic { return Topic("references#" + principal.String()) }

func (t Topic) isAWSPolicy() bool { return strings.Contains(string(t), ":iam::aws:policy/") }

// SummaryTopic names the summary of a run.
func SummaryTopic(account, run string) Topic { return Topic("run#" + account + "#" + run) }

func activityTopic(c fact.Caller) Topic {
	return hashedTopic("activity", c.Account, c.Principal, c.Session, string(c.Tool), c.Stack, fmt.Sprint(c.Kubernetes))
}

func listingsTopic(c fact.Caller, policy fact.Grant) Topic {
	return hashedTopic("listings", c.Account, c.Principal, policy.Key())
}

// hashedTopic keeps a topic short enough for a key, whatever a log has in a name.
func hashedTopic(kind, account string, parts ...string) Topic {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return Topic(fmt.Sprintf("%s#%s#%x", kind, account, sum[:12]))
}

// Filing is one of the topics that a fact is part of.
type Filing struct {
	Topic Topic
	// LongestRead bounds the range of time in one read of the topic, so that a search for its readers can stop.
	// It is zero for a history, which is read from its start.
	LongestRead time.Duration
}

// FilingsOf lists the topics that a fact is part of. A denial is in none, since only its own subject reads it.
func FilingsOf(f *fact.Fact, w settings.Windows) []Filing {
	var filings []Filing
	if !f.IsDenial() && f.Op != fact.OpList {
		filings = append(filings, Filing{Topic: HistoryTopic(f.Subject())})
	}
	for _, journal := range f.Journals() {
		filings = append(filings, Filing{Topic: HistoryTopic(journal)})
	}
	if f.Op == fact.OpRBAC {
		names := []string{fact.Everyone}
		if f.RBAC != nil {
			names = f.RBAC.Subjects
		}
		for _, name := range names {
			filings = append(filings, Filing{Topic: HistoryTopic(fact.RBACName(f.Subject(), name))})
		}
	}
	if f.InRun() {
		filings = append(filings, Filing{activityTopic(f.Caller()), 2 * owner.RunSpan(w)})
	}
	if f.InRun() && f.Op == fact.OpList {
		filings = append(filings, Filing{listingsTopic(f.Caller(), f.Grant), w.Listing.D() + owner.RunSpan(w)})
	}
	return filings
}

// Read is one reading of a topic over a range of time, both ends included. A zero end is open.
type Read struct {
	Topic Topic     `json:"topic"`
	From  time.Time `json:"from,omitzero"`
	To    time.Time `json:"to,omitzero"`
}

// Includes reports whether a fact of the topic with some time would have been read.
func (r Read) Includes(t time.Time) bool {
	return !t.Before(r.From) && (r.To.IsZero() || !t.After(r.To))
}

// recordingSource is a fact.RunSource that notes what is read through it.
type recordingSource struct {
	source fact.RunSource
	reads  map[Topic][]Read
}

// note records a read. A run is found by reading wider and wider, so a read replaces those that it contains.
func (s *recordingSource) note(read Read) {
	contains := func(outer, inner Read) bool { return outer.Includes(inner.From) && outer.Includes(inner.To) }
	earlier := s.reads[read.Topic]
	if slices.ContainsFunc(earlier, func(other Read) bool { return contains(other, read) }) {
		return
	}
	earlier = slices.DeleteFunc(earlier, func(other Read) bool { return contains(read, other) })
	s.reads[read.Topic] = append(earlier, read)
}

func (s *recordingSource) Activity(c fact.Caller, from, to time.Time) []*fact.Fact {
	s.note(Read{activityTopic(c), from, to})
	return s.source.Activity(c, from, to)
}

func (s *recordingSource) Listings(c fact.Caller, policy fact.Grant, from, to time.Time) []*fact.Fact {
	s.note(Read{listingsTopic(c, policy), from, to})
	return s.source.Listings(c, policy, from, to)
}

func (s *recordingSource) HistoryUntil(subject fact.Subject, until time.Time) []*fact.Fact {
	s.note(Read{Topic: HistoryTopic(subject), To: until})
	return s.source.HistoryUntil(subject, until)
}
