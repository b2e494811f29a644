package finding

import (
	"cmp"
	"maps"
	"slices"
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
	Subject  fact.Subject `json:"subject"`
	Kind     Kind         `json:"kind"`
	Incident Incident     `json:"incident"`
	Holder   fact.Holder  `json:"holder"`
	Grant    fact.Grant   `json:"grant"`
	Cluster  fact.Cluster `json:"cluster,omitzero"`
	// Shared names the change, where it may have hurt other holders too. Their incidents are then one finding.
	Shared string `json:"shared,omitempty"`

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
	Mend     *Mend     `json:"mend,omitempty"`
	Imported bool      `json:"imported,omitempty"`

	Explanation
	Denied  map[string]int `json:"denied,omitempty"` // by fact.Refused
	Sampled bool           `json:"sampled,omitempty"`

	Evidence     []Evidence `json:"evidence"`
	MoreEvidence int        `json:"more_evidence,omitempty"`

	// Facts are those that must be at hand to reach the verdict again: what it cites, and the edge's granter.
	Facts []*fact.Fact `json:"-"`
}

// Explanation is what a verdict says of its cause.
type Explanation struct {
	Severity   Severity   `json:"severity"`
	Confidence Confidence `json:"confidence"`
	Actor      fact.Actor `json:"actor,omitzero"`
	Owner      string     `json:"owner,omitempty"`
	Remover    string     `json:"remover,omitempty"`
	// Slow marks a round of a flap whose runs are days apart.
	Slow bool `json:"slow,omitempty"`
	// Basis is nil in the verdicts of a flap, but for the one that speaks for them all.
	Basis *Basis `json:"basis,omitempty"`
}

// compare orders explanations by how well they speak for a finding, the better one last.
func (e *Explanation) compare(other *Explanation) int {
	switch {
	case (e.Basis == nil) == (other.Basis == nil):
		return e.Confidence.Rank() - other.Confidence.Rank()
	case e.Basis != nil:
		return 1
	default:
		return -1
	}
}

// Edge identifies the verdict's edge within an account.
func (v *Verdict) Edge() string { return fact.EdgeKey(v.Holder, v.Grant) }

// Key identifies the verdict from one evaluation to the next.
func (v *Verdict) Key() string { return v.Edge() + " " + v.Event }

// IsRun reports whether the verdict's incident is all that one run did.
func (v *Verdict) IsRun() bool { return v.Incident.IsRun() }

// OpenAt reports whether the verdict holds its finding open at a time.
func (v *Verdict) OpenAt(t time.Time) bool { return v.End.IsZero() || v.End.After(t) }

// Covers reports whether a removal on an edge at a time is among those that the verdict counts.
func (v *Verdict) Covers(edge string, t time.Time) bool {
	return !t.Before(v.First) && !t.After(v.Latest) && v.Edge() == edge
}

// Cite adds facts to the evidence. It skips those that are nil.
func (v *Verdict) Cite(facts ...*fact.Fact) {
	for _, f := range facts {
		if f != nil {
			v.Facts = append(v.Facts, f)
			v.Evidence = append(v.Evidence, Cite(f))
			v.Seen = Later(v.Seen, f.Time)
		}
	}
	v.Evidence, v.MoreEvidence = Trim(v.Evidence, v.MoreEvidence)
}

// Trim sorts evidence in place, drops repeats, and keeps its two ends. It adds the number dropped to more.
func Trim(evidence []Evidence, more int) ([]Evidence, int) {
	slices.SortFunc(evidence, func(a, b Evidence) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.EventID, b.EventID))
	})
	evidence = slices.CompactFunc(evidence, func(a, b Evidence) bool { return a.EventID == b.EventID })
	extra := max(0, len(evidence)-maxEvidence)
	evidence = slices.Delete(evidence, min(len(evidence), maxEvidence/2), min(len(evidence), maxEvidence/2+extra))
	if extra > maxEvidence {
		evidence = slices.Clone(evidence) // let the long list be collected
	}
	return evidence, more + extra
}

// Outranks reports whether one verdict should speak for a finding before another does.
func (v *Verdict) Outranks(other *Verdict) bool {
	order := cmp.Or(v.compare(&other.Explanation), v.Severity.Rank()-other.Severity.Rank(), v.Latest.Compare(other.Latest))
	if order != 0 {
		return order > 0
	}
	return v.Key() < other.Key()
}

// Sum adds up two verdicts on one edge, the second being the later. It is associative, so a stored sum can stand for
// the verdicts that went into it.
func Sum(a, b Verdict) Verdict { return Total([]*Verdict{&a, &b}) }

// Total is the Sum of one or more verdicts on one edge, in order of time. It changes none of them.
func Total(verdicts []*Verdict) Verdict {
	sum := *verdicts[0]
	if len(verdicts) == 1 {
		return sum
	}
	sum.Spans, sum.Evidence, sum.Denied = slices.Clone(sum.Spans), slices.Clone(sum.Evidence), maps.Clone(sum.Denied)
	for _, later := range verdicts[1:] {
		sum.add(later)
	}
	return sum
}

// add folds a later verdict into one that owns its slices and its map.
func (v *Verdict) add(later *Verdict) {
	severity := Higher(v.Severity, later.Severity)
	if later.compare(&v.Explanation) >= 0 {
		v.Explanation = later.Explanation
	}
	v.Severity = severity

	v.Grant, v.Cluster, v.State, v.Facts = later.Grant, later.Cluster, later.State, later.Facts
	v.LastEvent, v.Latest, v.Seen = later.LastEvent, later.Latest, Later(v.Seen, later.Seen)
	if v.End.IsZero() || later.End.IsZero() {
		v.End = time.Time{}
	} else {
		v.End = Later(v.End, later.End)
	}
	v.Shared = cmp.Or(later.Shared, v.Shared)
	v.Removals += later.Removals
	v.Seconds += later.Seconds
	v.Since = cmp.Or(v.Since, later.Since)
	v.Mend = cmp.Or(later.Mend, v.Mend)
	v.Imported = v.Imported && later.Imported
	v.Sampled = v.Sampled || later.Sampled

	v.Spans = append(v.Spans, later.Spans...)
	v.Spans = v.Spans[max(0, len(v.Spans)-maxSpans):]
	v.Evidence, v.MoreEvidence = Trim(append(v.Evidence, later.Evidence...), v.MoreEvidence+later.MoreEvidence)
	for action, n := range later.Denied {
		v.CountDenied(action, n)
	}
}

// CountDenied adds to the number of times that an action was denied.
func (v *Verdict) CountDenied(action string, n int) {
	if v.Denied == nil {
		v.Denied = map[string]int{}
	}
	v.Denied[action] += n
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
