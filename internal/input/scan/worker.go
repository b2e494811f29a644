package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/logfile"
)

// UnknownCluster names the cluster of a Kubernetes log that does not name its own.
const UnknownCluster = "unknown"

// problemsPerInput is how many of one input's unusable records are named. The rest are counted.
const problemsPerInput = 10

// reportEvery is how many records are counted at once, so that workers seldom contend for the progress.
const reportEvery = 50

// worker reads one input at a time. It shares nothing but the collector and the progress.
type worker struct {
	Options
	*tally
	facts  *collector
	reader logfile.Reader

	input    *Input
	unusable int // records of this input
	reported int // records that are in the progress
	// places holds each account and region, joined, that has had a record in the scope.
	places map[string]bool
	key    []byte
}

func (w *worker) run(ctx context.Context, inputs <-chan *Input) error {
	for w.input = range inputs {
		problems := len(w.problems)
		err := w.readInput(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		w.Progress.Inputs.Add(1)
		if errors.Is(err, logfile.ErrNotALog) && !w.input.Named {
			w.read.Skipped++
			continue
		}
		if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only a bare one repeats the name
			err = pathErr.Err
		}
		if err != nil {
			w.problem(err)
		}
		if w.read.Files++; len(w.problems) > problems {
			w.read.Unreadable++
		}
	}
	return nil
}

func (w *worker) problem(cause error) {
	if failure, ok := errors.AsType[sourceError](cause); ok {
		cause = failure
	}
	w.problems = append(w.problems, problem{w.input.Name, finding.Clip(cause.Error(), 600)})
}

func (w *worker) readInput(ctx context.Context) error {
	body, err := w.input.Open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	w.unusable = 0
	src := meter{ctx, body, &w.Progress.Bytes}
	if w.input.Size == 0 { // it is not in the total either
		src.bytes = new(atomic.Int64)
	}
	defer w.reportRecords()
	summary, err := w.reader.Read(src, w.visit)
	if w.unusable > problemsPerInput {
		w.problem(fmt.Errorf("%s could not be used either", finding.Count(w.unusable-problemsPerInput, "more record")))
	}
	for _, damage := range summary.Problems {
		w.problem(damage)
	}
	w.note(summary.Notes...)
	w.foreign += summary.Foreign
	return err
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

func (w *worker) reportRecords() {
	w.Progress.Records.Add(int64(w.read.Records - w.reported))
	w.reported = w.read.Records
}

func (w *worker) visit(e *logfile.Entry) error {
	if w.read.Records++; w.read.Records-w.reported >= reportEvery {
		w.reportRecords()
	}
	reduce := w.trailFacts
	if e.CloudTrail == nil {
		reduce = w.kubeFacts
	}
	facts, err := reduce(e)
	switch {
	case err == nil:
		w.facts.add(facts, e.Partial)
	case errors.Is(err, cloudtrail.ErrOmitted):
		w.omitted++
	case e.Partial && errors.Is(err, cloudtrail.ErrMissing):
		w.incomplete++
	default:
		if w.unusable++; w.unusable <= problemsPerInput {
			w.problem(fmt.Errorf("%s: %w", w.reader.Position(), err))
		}
	}
	return nil
}

// trailFacts decodes a record only if its skimmed fields leave a doubt about it.
func (w *worker) trailFacts(e *logfile.Entry) ([]*fact.Fact, error) {
	skim, when := &e.Skim, timeOf(e)
	if len(skim.Account) > 0 && !cloudtrail.MayMatter(skim.Source, skim.Name, skim.ErrorCode) {
		w.admitTrail(skim.Account, skim.Region, when)
		return nil, nil
	}
	record, err := e.Record()
	if err != nil {
		return nil, err
	}
	record.RecipientAccountID = cmp.Or(record.RecipientAccountID, e.EnvelopeAccount, record.Account(), only(w.Scope.Accounts))
	if !w.admitTrail([]byte(record.RecipientAccountID), skim.Region, when) {
		return nil, nil
	}
	return record.Facts()
}

func (w *worker) admitTrail(account, region []byte, when time.Time) bool {
	w.key = append(append(append(w.key[:0], account...), 0), region...)
	known := w.places[string(w.key)]
	if !w.admit(known || w.Scope.HasAccount(string(account)) && w.Scope.HasRegion(string(region)), when) {
		return false
	}
	if !known {
		w.places[string(w.key)], w.accounts[string(account)], w.regions[string(region)] = true, true, true
	}
	return true
}

// admit counts a record as inside or outside the scope.
func (w *worker) admit(inPlace bool, when time.Time) bool {
	if !inPlace || !when.IsZero() && !w.Scope.Overlaps(when, when) {
		w.outside++
		return false
	}
	w.span(when)
	return true
}

func (w *worker) kubeFacts(e *logfile.Entry) ([]*fact.Fact, error) {
	log := complete(complete(e.Log, w.input.Log), w.Log)
	log.Cluster.Name = cmp.Or(log.Cluster.Name, UnknownCluster)
	if !w.admit(w.Scope.HasAccount(log.Account) && w.Scope.HasRegion(log.Cluster.Region), timeOf(e)) {
		return nil, nil
	}
	w.logs[log] = true
	if !kubeaudit.MayMatter(e.Skim.Name, e.Kube) {
		return nil, nil
	}
	return log.Parse(e.Kube, e.Logged)
}

// complete fills in what a log lacks from another that does not contradict it.
func complete(log, from kubeaudit.Log) kubeaudit.Log {
	if !agree(log, from) {
		return log
	}
	return kubeaudit.Log{Account: cmp.Or(log.Account, from.Account), Cluster: fact.Cluster{
		Region: cmp.Or(log.Cluster.Region, from.Cluster.Region), Name: cmp.Or(log.Cluster.Name, from.Cluster.Name),
	}}
}

// agree reports whether two logs could be one cluster's.
func agree(a, b kubeaudit.Log) bool {
	same := func(x, y string) bool { return x == y || x == "" || y == "" }
	return same(a.Account, b.Account) && same(a.Cluster.Region, b.Cluster.Region) && same(a.Cluster.Name, b.Cluster.Name)
}

// timeOf is a record's time, or zero if it gives none.
func timeOf(e *logfile.Entry) time.Time {
	var when time.Time
	if when.UnmarshalText(e.Skim.Time) == nil && fact.IsEventTime(when) { // the usual spelling, with no allocation
		return when
	}
	when, _ = cloudtrail.ParseTime(string(e.Skim.Time))
	return cmp.Or(when, e.Logged)
}
