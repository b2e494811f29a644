package finding

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// The most evidence and the most absences that are kept. The middle of the evidence, and the oldest absences, go.
const (
	maxEvidence = 20
	maxSpans    = 60
)

// Verdict is one subject's judgement of what happened to one edge. A finding is the sum of its verdicts, so that
// judging one holder again never means reading the other 499. The JSON tags are the stored format.
type Verdict struct {
	Subject fact.Subject `json:"subject"`
	Kind    Kind         `json:"kind"`
	// Incident is equal for verdicts that belong together: a run, a holder or a cluster.
	Incident string       `json:"incident"`
	Holder   fact.Holder  `json:"holder"`
	Grant    fact.Grant   `json:"grant"`
	Cluster  fact.Cluster `json:"cluster,omitzero"`

	// The first and the latest removal, or denial where no removal is known.
	Event     string    `json:"event"`
	First     time.Time `json:"first"`
	LastEvent string    `json:"last_event"`
	Latest    time.Time `json:"latest"`
	// Seen is the time of the last event of any kind.
	Seen time.Time `json:"seen"`
	// End is when the verdict stops holding its finding open. It is zero while the loss lasts, and may lie ahead.
	End time.Time `json:"end,omitzero"`

	State    State     `json:"state"`
	Removals int       `json:"removals,omitempty"`
	Seconds  int64     `json:"seconds,omitempty"`
	Since    time.Time `json:"since,omitzero"` // the start of an absence that still lasts
	Spans    []Span    `json:"spans,omitempty"`
	Command  string    `json:"command,omitempty"`
	Imported bool      `json:"imported,omitempty"`

	Explanation
	Denied  map[string]int `json:"denied,omitempty"` // by fact.Refused
	Sampled bool           `json:"sampled,omitempty"`

	Evidence     []Evidence `json:"evidence"`
	MoreEvidence int        `json:"more_evidence,omitempty"`

	// Facts are those that must be at hand to reach the verdict again.
	Facts []*fact.Fact `json:"-"`
}

// Explanation is what a verdict says of its cause.
type Explanation struct {
	Severity   Severity   `json:"severity"`
	Confidence Confidence `json:"confidence"`
	Actor      fact.Actor `json:"actor,omitzero"`
	Owner      string     `json:"owner,omitempty"`
	Remover    string     `json:"remover,omitempty"`
	Cause      string     `json:"cause,omitempty"`
	Fix        string     `json:"fix,omitempty"`
}

// Edge identifies the verdict's edge within an account.
func (v *Verdict) Edge() string { return fact.EdgeKey(v.Holder, v.Grant) }

// Key identifies the verdict from one evaluation to the next.
func (v *Verdict) Key() string { return v.Edge() + " " + v.Event }

// IsRun reports whether the verdict's incident is all that one run did.
func (v *Verdict) IsRun() bool { return strings.HasPrefix(v.Incident, "run ") }

// OpenAt reports whether the verdict holds its finding open at a time.
func (v *Verdict) OpenAt(t time.Time) bool { return v.End.IsZero() || v.End.After(t) }

// Covers reports whether a removal on an edge at a time is among those that the verdict counts.
func (v *Verdict) Covers(edge string, t time.Time) bool {
	return !t.Before(v.First) && !t.After(v.Latest) && v.Edge() == edge
}

// Cite adds facts to the evidence.
func (v *Verdict) Cite(facts ...*fact.Fact) {
	var evidence []Evidence
	for _, f := range facts {
		if f != nil {
			v.Facts, evidence = append(v.Facts, f), append(evidence, Cite(f))
			v.Seen = Later(v.Seen, f.Time)
		}
	}
	v.Evidence, v.MoreEvidence = Trim(append(v.Evidence, evidence...), v.MoreEvidence)
}

// Trim sorts evidence, drops repeats, and keeps its two ends. It adds the number dropped to more.
func Trim(evidence []Evidence, more int) ([]Evidence, int) {
	slices.SortFunc(evidence, func(a, b Evidence) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.EventID, b.EventID)) })
	evidence = slices.CompactFunc(evidence, func(a, b Evidence) bool { return a.EventID == b.EventID })
	extra := max(0, len(evidence)-maxEvidence)
	if extra > 0 {
		evidence = slices.Delete(evidence, maxEvidence/2, maxEvidence/2+extra)
	}
	return evidence, more + extra
}

// Outranks reports whether one verdict should speak for a finding before another does.
func (v *Verdict) Outranks(other *Verdict) bool {
	return cmp.Or(min(len(v.Cause), 1)-min(len(other.Cause), 1), v.Confidence.Rank()-other.Confidence.Rank(),
		v.Severity.Rank()-other.Severity.Rank(), v.Latest.Compare(other.Latest), cmp.Compare(other.Key(), v.Key())) > 0
}

// Sum adds up two verdicts on one edge, the second being the later.
func Sum(a, b Verdict) Verdict {
	sum := b
	if a.Outranks(&b) {
		sum.Explanation = a.Explanation
	}
	sum.Severity = slices.MaxFunc([]Severity{a.Severity, b.Severity}, func(x, y Severity) int { return x.Rank() - y.Rank() })
	sum.Holder, sum.Event, sum.First, sum.Seen = a.Holder, a.Event, a.First, Later(a.Seen, b.Seen)
	if sum.End = Later(a.End, b.End); a.End.IsZero() || b.End.IsZero() {
		sum.End = time.Time{}
	}
	sum.Removals, sum.Seconds = a.Removals+b.Removals, a.Seconds+b.Seconds
	sum.Since, sum.Command = cmp.Or(a.Since, b.Since), cmp.Or(b.Command, a.Command)
	sum.Imported, sum.Sampled = a.Imported && b.Imported, a.Sampled || b.Sampled
	sum.Spans = slices.Concat(a.Spans, b.Spans)
	sum.Spans = sum.Spans[max(0, len(sum.Spans)-maxSpans):]
	sum.Evidence, sum.MoreEvidence = Trim(slices.Concat(a.Evidence, b.Evidence), a.MoreEvidence+b.MoreEvidence)
	if len(a.Denied) > 0 {
		sum.Denied = maps.Clone(a.Denied)
		for action, n := range b.Denied {
			sum.Denied[action] += n
		}
	}
	return sum
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
