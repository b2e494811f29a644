package owner

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Run is one caller's changes, rejected writes and listings with no long pause: about one apply, or one reconcile.
// CI jobs that share a session name are runs of their own. A controller never pauses, so activity that lasts longer
// than the run limit is cut at each clock hour.
type Run struct {
	Facts []*fact.Fact
}

// ID names the run by its first fact. It changes if an earlier fact arrives late.
func (r *Run) ID() string { return r.Facts[0].ID }

// Start is the time of the first fact.
func (r *Run) Start() time.Time { return r.Facts[0].Time }

// End is the time of the last fact.
func (r *Run) End() time.Time { return r.Facts[len(r.Facts)-1].Time }

// RunSpan is the furthest that a fact can be from another and still bear on which run that one is in.
func RunSpan(w settings.Windows) time.Duration { return longestRun(w) + w.RunPause.D() }

func longestRun(w settings.Windows) time.Duration { return max(w.RunLimit.D(), time.Hour) }

// FindRun returns the run that a fact is part of, or nil if the source does not have the fact in any run.
//
// It widens its reading one pause at a time, so that it reads little more than the run itself. In the deployment, a
// new fact in the range that was read is what has the run looked at again.
func FindRun(source fact.RunSource, f *fact.Fact, w settings.Windows) *Run {
	if !f.InRun() {
		return nil
	}
	caller, pause := f.Caller(), w.RunPause.D()
	earliest, latest := f.Time.Add(-RunSpan(w)), f.Time.Add(RunSpan(w))
	jobs := newJobs(source)
	job := jobs.of(f)
	first, last := f.Time, f.Time
	var chain []*fact.Fact
	for {
		from, to := first.Add(-pause), last.Add(pause)
		if from.Before(earliest) {
			from = earliest
		}
		if to.After(latest) {
			to = latest
		}
		wider := jobs.only(job, source.Activity(caller, from, to))
		if len(wider) <= len(chain) { // fewer only if the source has failed
			break
		}
		chain = wider
		first, last = chain[0].Time, chain[len(chain)-1].Time
	}

	if _, found := slices.BinarySearchFunc(chain, f, fact.Compare); !found {
		return nil
	}
	if last.Sub(first) > w.RunLimit.D() {
		hour := f.Time.Truncate(time.Hour)
		chain = fact.Between(chain, hour, hour.Add(time.Hour-time.Nanosecond))
	}
	return &Run{chain}
}
