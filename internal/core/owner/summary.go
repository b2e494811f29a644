package owner

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
	"holdfast/internal/core/settings"
)

// Runs tells the rules about the run behind a change. They never read a run's facts themselves: a run of 500 removals
// changes with each one, while its summary seldom does.
type Runs interface {
	Summarize(Question) RunSummary
}

// Question asks about the run behind one change. The JSON tags here and in RunSummary are the stored format.
type Question struct {
	Change *fact.Fact `json:"change"`
	// GrantingRun is the id of the run that had granted the edge, if the change is a removal and that is known.
	GrantingRun string `json:"granting_run,omitempty"`
}

// RunSummary is what a run says about one of its changes.
type RunSummary struct {
	ID string `json:"id"`
	// Alone means that the source has no run for the change, which then stands for a run by itself.
	Alone bool `json:"alone,omitempty"`
	// Stack is the one name shared by all the roles that the run creates or deletes.
	Stack Name `json:"stack,omitzero"`
	// Lists is set for a grant, if its run also listed the policy's holders.
	Lists bool `json:"lists,omitempty"`
	// Swaps is set for a removal, if its run also granted the holder something else.
	Swaps bool `json:"swaps,omitempty"`
	// Rejected is set for a removal, if its run then failed to make something that would take its place.
	Rejected *fact.Fact `json:"rejected,omitempty"`
	// Sweep is set for the removal of a managed policy.
	Sweep Sweep `json:"sweep,omitzero"`
}

// Summarizer works summaries out from facts, each long run once. It is not safe for concurrent use.
type Summarizer struct {
	source   fact.RunSource
	settings *settings.Settings
	// runs holds, for each caller, the long runs found so far in order of time.
	runs map[callersJob][]*knownRun
	jobs jobs
	// lastShort is the short run that was found last. One call that replaces a role is asked about once for each loss.
	lastShort *knownRun
}

// callersJob has one run at a time.
type callersJob struct {
	fact.Caller
	job string
}

// knownRun is a run with what has been worked out about it.
type knownRun struct {
	Run
	alone bool
	// The rest is filled in by the first question that needs it.
	stack  *Name
	index  *runIndex
	sweeps map[string]*policySweep
}

// NewSummarizer returns a summarizer that reads from a source.
func NewSummarizer(source fact.RunSource, s *settings.Settings) *Summarizer {
	return &Summarizer{source: source, settings: s, runs: map[callersJob][]*knownRun{}, jobs: newJobs(source)}
}

// RunID names the run that a fact is part of, and reads nothing but the run.
func (s *Summarizer) RunID(f *fact.Fact) string { return s.runOf(f).ID() }

// Summarize implements Runs.
func (s *Summarizer) Summarize(q Question) RunSummary {
	change := q.Change
	run := s.runOf(change)
	if run.stack == nil {
		run.stack = new(s.sharedStack(run))
	}
	summary := RunSummary{ID: run.ID(), Alone: run.alone, Stack: *run.stack}
	summary.Stack.Project = s.projectOf(change)
	if change.Op == fact.OpGrant {
		summary.Lists = len(run.listings(change.Grant)) > 0
	}
	if change.Op == fact.OpRemove {
		summary.Swaps = run.grantsOther(change.Holder, change.Grant)
		summary.Rejected = run.rejectedAfter(change)
	}
	if change.Op == fact.OpRemove && change.Grant.IsManaged() {
		summary.Sweep = s.sweepOf(run, change).seenFrom(q.GrantingRun)
	}
	return summary
}

func (s *Summarizer) runOf(f *fact.Fact) *knownRun {
	if s.lastShort != nil && slices.Contains(s.lastShort.Facts, f) {
		return s.lastShort
	}
	caller := callersJob{f.Caller(), s.jobs.of(f)}
	known := s.runs[caller]
	at, _ := slices.BinarySearchFunc(known, f, func(run *knownRun, f *fact.Fact) int { return run.End().Compare(f.Time) })
	if at < len(known) {
		if _, member := slices.BinarySearchFunc(known[at].Facts, f, fact.Compare); member {
			return known[at]
		}
	}
	found := FindRun(s.source, f, s.settings.Windows)
	if found == nil {
		return &knownRun{Run: Run{[]*fact.Fact{f}}, alone: true}
	}
	run := &knownRun{Run: *found}
	if len(run.Facts) > shortRun {
		s.runs[caller] = slices.Insert(known, at, run)
	} else {
		s.lastShort = run // the others are cheaper to find again than to keep
	}
	return run
}

// sharedStack infers a run's stack from the roles that it creates or deletes, if they all have the same one.
func (s *Summarizer) sharedStack(run *knownRun) Name {
	var shared Name
	for _, f := range run.Facts {
		createsOrDeletes := f.Op == fact.OpCreate || f.Op == fact.OpDelete
		if !createsOrDeletes || f.Holder.Kind() != fact.Role {
			continue
		}
		name := s.stackOfRole(run, f)
		// Crossplane's name is one object's, and a controller's run spans many objects.
		isControllers := f.Actor.Tool == fact.Crossplane || strings.HasSuffix(name.Source, CrossplaneTag)
		if !name.Known() || isControllers {
			return Name{}
		}
		if !shared.Known() {
			shared = Name{Stack: name.Stack, Source: name.Source + " on " + string(f.Holder), OfRun: true}
		}
		if !shared.Is(name) {
			return Name{}
		}
	}
	return shared
}

// stackOfRole names the stack of a role that a run creates or deletes. A new role's tags are in the run itself, so
// only a deleted role, or one whose stack must be asked of CloudFormation, needs its history read.
func (s *Summarizer) stackOfRole(run *knownRun, f *fact.Fact) Name {
	inRun := history.Lifetime{Facts: slices.Concat([]*fact.Fact{f}, run.taggings(f.Holder))}
	byRun := stackOfTags(inRun.Tags(run.End()), s.settings)
	if f.Op == fact.OpCreate && f.Actor.Tool != fact.CloudFormation {
		return byRun
	}
	life := s.lifetimeOf(f)
	if life == nil {
		return byRun
	}
	return cmp.Or(stackOfHolder(life, f.Time, s.settings), byRun)
}

// lifetimeOf returns the lifetime that a create or a delete belongs to, or nil. It reads no further than it must, so
// that a change to the holder a year later does not have the run looked at again.
func (s *Summarizer) lifetimeOf(f *fact.Fact) *history.Lifetime {
	until := f.Time
	if f.Op == fact.OpCreate { // CloudFormation may be asked about the role at a later call of the run
		until = until.Add(RunSpan(s.settings.Windows))
	}
	facts := s.source.HistoryUntil(f.Subject(), until)
	return history.NewTimeline(sinceLastDelete(facts, f), s.settings).Of(f)
}

// sinceLastDelete leaves out the lifetimes that ended before a fact, since CI can make one name thousands of times.
// It keeps the second of the last delete and the fact before that, which decide the order within that second.
func sinceLastDelete(facts []*fact.Fact, f *fact.Fact) []*fact.Fact {
	for i, earlier := range slices.Backward(facts) {
		if earlier.Op != fact.OpDelete || !earlier.Time.Before(f.Time) {
			continue
		}
		start := i
		for start > 0 && facts[start].Time.Equal(earlier.Time) {
			start--
		}
		return facts[start:]
	}
	return facts
}
