// Package scan reads logs from any number of sources, in parallel, into one set of facts. The result does not depend
// on the order of the inputs or on how the work was shared out.
package scan

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
)

// Result is everything that a scan read.
type Result struct {
	Facts *fact.Set
	// Logged has a sample of the refusals in workloads' own logs, whose resources may be kept or shown only once they have
	// been pinned to a loss.
	Logged *fact.Set
	Read   finding.Read
	// Strangers are the denials of callers that have no history, which no rule sees.
	Strangers []finding.UnexplainedDenials
	// Coverage spans the records of every kind, not only those that hold a fact.
	Coverage finding.Coverage
	// Notes say what the input did not allow to be checked. Problems name what could not be read.
	Notes, Problems []string
	// Warnings are the notes about records that are wrong in themselves: dated in the future, or sharing an event id.
	Warnings []string
}

// Input is one file, object or stream of records, in any form that package logfile knows.
type Input struct {
	Name string
	// Size is the number of bytes that Open gives, or 0 if that is not known.
	Size int64
	// Named marks an input that the user asked for. One that is not a log is then a problem, and is not skipped.
	Named bool
	// Log is what the source knows about whose Kubernetes log this is.
	Log  kubeaudit.Log
	Open func(context.Context) (io.ReadCloser, error)
}

// Unreadable is an input that reports a failure to find or list something, so that the rest is still read.
func Unreadable(name string, cause error) Input {
	return Input{Name: name, Open: func(context.Context) (io.ReadCloser, error) { return nil, cause }}
}

// Source finds inputs: on disk, in a bucket or behind an API.
type Source interface {
	// List calls add for each input, from any goroutine, and returns notes on what the source cannot show.
	// An error ends the whole scan.
	List(ctx context.Context, add func(Input)) (notes []string, err error)
}

// Options adjusts a scan. The zero value reads everything, on every core.
type Options struct {
	Scope Scope
	// Log stands in for whatever a Kubernetes log does not say about itself.
	Log kubeaudit.Log
	// Workers is how many inputs are read at once.
	Workers int
	// Usage, if set, is given every call that succeeded. Each record is then copied and read in full, which is slower.
	Usage *Usage
	// Progress, if set, is kept up to date.
	Progress *Progress
	// Now is the clock by which a record is dated in the future. Zero means the machine's.
	Now time.Time
}

// Progress counts a running scan's work. The totals grow until Listed is set.
type Progress struct {
	Inputs, TotalInputs atomic.Int64
	Bytes, TotalBytes   atomic.Int64
	Records             atomic.Int64
	Listed              atomic.Bool
}

// ErrNoRecords is the error for input that held nothing to judge, which is not the same as a clean result.
var ErrNoRecords = errors.New("no CloudTrail or Kubernetes audit record was found")

// Paths reads local files and folders with the default options.
func Paths(ctx context.Context, paths ...string) (*Result, error) {
	return Run(ctx, Options{}, Files(paths))
}

// listAhead is how far listing may run ahead of reading. It bounds memory on a bucket of millions of objects.
const listAhead = 1 << 15

// Run reads every input of the sources. With an error that wraps ErrNoRecords it returns the result too, since its
// problems may say why.
func Run(ctx context.Context, options Options, sources ...Source) (*Result, error) {
	options.Progress = cmp.Or(options.Progress, &Progress{})
	options.Now = cmp.Or(options.Now, time.Now())
	group, ctx := errgroup.WithContext(ctx)
	inputs, facts := make(chan *Input, listAhead), newCollector()
	var notes []string
	group.Go(func() (err error) {
		defer close(inputs)
		notes, err = list(ctx, sources, inputs, options.Progress)
		return err
	})
	workers := make([]*worker, cmp.Or(options.Workers, runtime.GOMAXPROCS(0)))
	for i := range workers {
		workers[i] = newWorker(options, facts)
		group.Go(func() error { return workers[i].run(ctx, inputs) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	total := newTally()
	total.note(notes...)
	for _, w := range workers {
		total.add(w.tally)
	}
	return total.result(facts, options.Scope), total.emptiness()
}

func list(ctx context.Context, sources []Source, inputs chan<- *Input, progress *Progress) ([]string, error) {
	defer progress.Listed.Store(true)
	var all []string
	for _, source := range sources {
		notes, err := source.List(ctx, func(in Input) {
			progress.TotalInputs.Add(1)
			progress.TotalBytes.Add(in.Size)
			select {
			case inputs <- &in:
			case <-ctx.Done():
			}
		})
		if err != nil {
			return nil, err
		}
		all = append(all, notes...)
	}
	return all, ctx.Err()
}
