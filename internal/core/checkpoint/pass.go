package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/owner"
)

// pass is one application of the rules to one subject. It is their source of facts and of runs, so it sees all that
// they read.
type pass struct {
	judge   *Judge
	subject fact.Subject
	// from is the checkpoint that the pass starts from. A pass over the whole history uses it only for what has expired.
	from  *Checkpoint
	whole bool
	// The subject's own facts.
	facts, denials []*fact.Fact

	// What the rules read, and what they concluded.
	histories  map[fact.Subject][]*fact.Fact
	answers    map[string]Answer
	verdicts   []finding.Verdict
	absences   []detect.Absence
	references []finding.Reference
	wake       time.Time
	rbac       detect.Interest

	recorded map[string]Answer // from.Answers, by key
}

// run applies the rules.
func (p *pass) run() *pass {
	p.histories, p.answers, p.recorded = map[fact.Subject][]*fact.Fact{}, map[string]Answer{}, map[string]Answer{}
	for _, answer := range p.from.Answers {
		p.recorded[answer.Key()] = answer
	}
	detector := detect.New(p, p, p.judge.Settings, p.judge.Now)
	result := detector.Judge(p.subject)
	// The rules may not need a user's groups, but only these reads lead from a change in a group to its members.
	if fact.Holder(p.subject.Name).Kind() == fact.User {
		for _, life := range detector.Histories.Timeline(p.subject) {
			detector.Histories.Holdings(life).Steps()
		}
	}
	p.verdicts, p.absences, p.wake, p.rbac = result.Verdicts, result.Absences, result.Wake, result.RBAC
	p.references = result.References
	return p
}

// History implements fact.Source.
func (p *pass) History(subject fact.Subject) []*fact.Fact {
	if subject == p.subject {
		return p.facts
	}
	if facts, read := p.histories[subject]; read {
		return facts
	}
	var since time.Time
	if !p.whole {
		since = exactFrom(p.from.Watermark, p.judge.Settings.Windows)
	}
	facts := p.judge.Source.HistorySince(subject, since)
	if borrowed := p.from.FactsOf(subject); len(borrowed) > 0 {
		facts = fact.Merge(facts, borrowed)
	}
	p.histories[subject] = facts
	return facts
}

// Denials implements fact.Source. A denial has no topic, so a rule that read another subject's would never be applied
// again when they changed.
func (p *pass) Denials(subject fact.Subject) []*fact.Fact {
	if subject != p.subject {
		panic("a rule on " + p.subject.String() + " read the denials of " + subject.String())
	}
	return p.denials
}

// Summarize implements owner.Runs. A question about a settled or an expired run gets the answer that it got before.
func (p *pass) Summarize(q owner.Question) owner.RunSummary {
	if !q.Change.InRun() {
		return owner.RunSummary{ID: q.Change.ID, Alone: true}
	}
	key := questionKey(q)
	if answer, asked := p.answers[key]; asked {
		return p.named(answer)
	}
	answer, known := p.recorded[key]
	if !known || !p.replays(q.Change) {
		q.Change = q.Change.Brief()
		answer = Answer{q, p.judge.Runs.Summarize(q)}
	}
	p.answers[key] = answer
	return p.named(answer)
}

// replays reports whether a change's run is past being read again: it is settled, or a part of it may have expired.
func (p *pass) replays(change *fact.Fact) bool {
	s := p.judge.Settings
	span := owner.RunSpan(s.Windows)
	settled := !p.whole && !change.Time.After(p.from.Watermark.Add(span))
	expired := p.judge.Now.Sub(change.Arrived) > s.Retention.History.D()-span
	return settled || expired
}

// named fills in the stack of a grant whose run expired before any rule asked about it.
func (p *pass) named(answer Answer) owner.RunSummary {
	summary := answer.Summary
	if summary.Alone && !summary.Stack.Known() {
		summary.Stack = cmp.Or(p.from.Stacks[answer.Change.ID], summary.Stack)
	}
	return summary
}

// unfinished returns the verdicts that were not over by a watermark, and the rounds that some keys name.
func (p *pass) unfinished(watermark time.Time, rounds ...string) []finding.Verdict {
	return slices.DeleteFunc(slices.Clone(p.verdicts), func(v finding.Verdict) bool {
		return !isUnfinished(&v, watermark, rounds)
	})
}

func isUnfinished(v *finding.Verdict, watermark time.Time, rounds []string) bool {
	return v.OpenAt(watermark) || v.Kind == finding.Flap && slices.Contains(rounds, v.Key())
}

// openFlaps lists the keys of the rounds of flaps that began before a watermark, and are open at it.
func (p *pass) openFlaps(watermark time.Time) []string {
	var keys []string
	for _, v := range p.unfinished(watermark) {
		if v.Kind == finding.Flap && !v.First.After(watermark) {
			keys = append(keys, v.Key())
		}
	}
	return keys
}

// digest sums up what a checkpoint takes as decided: which verdicts there are on the past that it settles, which of
// them are final, and which verdict has the denials of each action that it had seen. It leaves out how the others end
// and how much they broke, since those change with new facts and bear on nothing else.
//
// The settings that the rules go by count too, since others may make a verdict of something that was left out.
//
// A verdict that is over counts only if it is on one of the subject's own changes or denials. Another subject drops
// its old facts in its own time, and that is no news. It is news if a slow flap reaches back to a later one of those.
func (p *pass) digest(c *Checkpoint) string {
	watermark := c.Watermark
	late := lateUntil(watermark, p.judge.Settings.Windows)
	own := map[string]bool{}
	for _, f := range fact.Between(p.facts, time.Time{}, late) {
		own[f.ID] = true
	}
	keys := p.lastSlowRounds(c)
	for i := range p.verdicts {
		v := &p.verdicts[i]
		restsOnOwnFacts := own[v.Event] || len(v.Denied) > 0
		unfinished := isUnfinished(v, watermark, c.OpenFlaps)
		if !v.First.After(late) && (unfinished || restsOnOwnFacts) {
			keys = append(keys, fmt.Sprint(v.Kind, " ", v.Key(), " ", unfinished))
		}
		if !unfinished && restsOnOwnFacts && v.Kind == finding.Flap { // a later round can change who speaks for it, and how
			keys = append(keys, v.Key()+" "+digestOf(v.Basis))
		}
		if unfinished {
			keys = append(keys, firstDenials(v, c.Written)...)
		}
	}
	slices.Sort(keys)
	s := p.judge.Settings
	return digestOf(append(keys, fmt.Sprint(s.Windows, s.Watch, s.OwnerTags, s.SameRoles)))
}

// lastSlowRounds names, for each edge, the last round of a slow flap that a checkpoint takes as over.
func (p *pass) lastSlowRounds(c *Checkpoint) []string {
	last := map[string]string{}
	for i := range p.verdicts {
		if v := &p.verdicts[i]; v.Slow && !isUnfinished(v, c.Watermark, c.OpenFlaps) {
			last[v.Edge()] = v.Key()
		}
	}
	return slices.Collect(maps.Values(last))
}

// firstDenials names the first denial of each action in a verdict, of those up to a time.
func firstDenials(v *finding.Verdict, until time.Time) []string {
	var names []string
	seen := map[string]bool{}
	for _, f := range v.Facts {
		if f != nil && f.IsDenial() && !f.Time.After(until) && !seen[f.Refused()] {
			names, seen[f.Refused()] = append(names, v.Key()+" "+f.ID), true
		}
	}
	return names
}

// needsWholeHistory reports whether a new fact cannot be judged from a checkpoint, however recent it is.
func (p *pass) needsWholeHistory(f *fact.Fact) bool {
	return p.isFirstSnapshot(f) || p.mayRestOnForgottenRemoval(f)
}

// mayRestOnForgottenRemoval reports whether a fact gives an edge its first verdict, on a holder that was never seen
// whole. A checkpoint forgets what was removed long ago. On such a holder the edge then seems not absent but unknown,
// and to grant it may look like writing over it.
func (p *pass) mayRestOnForgottenRemoval(f *fact.Fact) bool {
	i := slices.IndexFunc(p.verdicts, func(v finding.Verdict) bool { return v.Event == f.ID })
	if i < 0 || p.from.Folded.IsZero() || f.Subject() != p.subject || f.Holder == "" {
		return false
	}
	isEarlier := func(v finding.Verdict) bool { return v.First.Before(f.Time) && v.Edge() == p.verdicts[i].Edge() }
	if slices.ContainsFunc(p.verdicts, isEarlier) {
		return false
	}
	life := history.NewTimeline(p.facts, p.judge.Settings).Of(f)
	return life != nil && !life.Complete(f.Time)
}

// isFirstSnapshot reports whether a fact is the first snapshot of its holder or policy. That one speaks for all the
// time before it.
func (p *pass) isFirstSnapshot(f *fact.Fact) bool {
	if f.Op != fact.OpObserve && f.Op != fact.OpObservePolicy {
		return false
	}
	isEarlier := func(other *fact.Fact) bool { return other.Op == f.Op && other.Time.Before(f.Time) }
	return !slices.ContainsFunc(p.History(f.Subject()), isEarlier)
}
