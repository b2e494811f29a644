package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/applog"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/logfile"
)

// problemsPerInput is how many of one input's unusable records are named. The rest are counted.
const problemsPerInput = 10

// reportEvery is how many records are counted at once, so that workers seldom contend for the progress.
const reportEvery = 50

// worker reads one input at a time. It shares nothing but the collector and the progress.
type worker struct {
	Options
	*tally
	facts   *collector
	reader  logfile.Reader
	finder  applog.Finder
	sieve   kubeaudit.Sieve
	strings *interner

	input    *Input
	unusable int // records of this input
	reported int // records that are in the progress
}

func newWorker(options Options, facts *collector) *worker {
	w := &worker{Options: options, tally: newTally(), facts: facts, strings: newInterner()}
	w.reader.Other = &w.finder
	return w
}

func (w *worker) run(ctx context.Context, inputs <-chan *Input) error {
	for input := range inputs {
		w.input = input
		problemsBefore := len(w.problems)
		err := w.readInput(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		w.Progress.Inputs.Add(1)
		if errors.Is(err, logfile.ErrNotALog) && !input.Named {
			w.read.Skipped++
			continue
		}
		if err != nil {
			w.problem(err)
		}
		w.read.Files++
		if len(w.problems) > problemsBefore {
			w.read.Unreadable++
		}
	}
	return nil
}

// problem records that the current input, or a part of it, could not be read.
func (w *worker) problem(cause error) {
	const maxLength = 600
	if failure, fromSource := errors.AsType[sourceError](cause); fromSource {
		cause = failure
	}
	pathErr, hasPath := errors.AsType[*fs.PathError](cause)
	if hasPath && cause.Error() == pathErr.Error() { // the path would only repeat the input's name
		cause = pathErr.Err
	}
	w.problems = append(w.problems, problem{w.input.Name, finding.Clip(cause.Error(), maxLength)})
}

func (w *worker) readInput(ctx context.Context) error {
	body, err := w.input.Open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	src := meter{ctx, body, &w.Progress.Bytes}
	if w.input.Size == 0 { // its bytes are not in the progress's total, so they must not count toward it
		src.bytes = new(atomic.Int64)
	}

	w.unusable = 0
	w.finder.Reset(w.visitRefusal)
	summary, err := w.reader.Read(src, w.visit)
	if w.finder.Close() > 0 && errors.Is(err, logfile.ErrNotALog) {
		err = nil
	}
	w.reportRecords()
	if unnamed := w.unusable - problemsPerInput; unnamed > 0 {
		w.problem(fmt.Errorf("%s could not be used either", finding.Count(unnamed, "more record")))
	}
	for _, damage := range summary.Problems {
		w.problem(damage)
	}
	w.note(summary.Notes...)
	w.foreign += summary.Foreign
	return err
}

func (w *worker) reportRecords() {
	w.Progress.Records.Add(int64(w.read.Records - w.reported))
	w.reported = w.read.Records
}

// meter counts an input's bytes, and stops it when the scan is cancelled. It may be read from any one goroutine.
type meter struct {
	ctx   context.Context
	src   io.Reader
	bytes *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.src.Read(p)
	m.bytes.Add(int64(n))
	return n, err
}
