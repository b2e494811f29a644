package scan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/logfile"
)

// record is a log's entry with its time, which is zero if it gives none.
type record struct {
	*logfile.Entry
	time time.Time
	// ahead means that the time is after the clock's.
	ahead bool
}

// visit counts one record, and collects its facts.
func (w *worker) visit(e *logfile.Entry) error {
	w.read.Records++
	if w.read.Records-w.reported >= reportEvery {
		w.reportRecords()
	}
	r := w.dated(e)
	facts, err := w.factsOf(r)
	switch {
	case err == nil:
		for _, f := range facts {
			w.strings.share(f)
			if cloudtrail.LacksText(f) {
				w.textless++
			}
		}
		w.facts.add(facts, e.Partial, r.ahead)
	case errors.Is(err, cloudtrail.ErrOmitted):
		w.omitted++
	case e.Partial && errors.Is(err, cloudtrail.ErrMissing):
		w.incomplete++
	default:
		w.unusable++
		if w.unusable <= problemsPerInput {
			w.problem(fmt.Errorf("%s: %w", w.reader.Position(), err))
		}
	}
	return nil
}

func (w *worker) dated(e *logfile.Entry) record {
	tolerance := fact.ClockSkew
	if e.LocalTime {
		tolerance += fact.MaxZoneOffset
	}
	when := timeOf(e)
	return record{Entry: e, time: when, ahead: when.After(w.Now.Add(tolerance))}
}

// timeOf is a record's time, or zero if it gives none.
func timeOf(e *logfile.Entry) time.Time {
	when, err := time.Parse(time.RFC3339, e.Time) // the usual spelling, with no allocation
	if err == nil && fact.IsEventTime(when) {
		return when
	}
	when, _ = cloudtrail.ParseTime(e.Time)
	return cmp.Or(when, e.Logged)
}

// factsOf reduces a record to its facts. One that is outside the scope has none.
func (w *worker) factsOf(r record) ([]*fact.Fact, error) {
	if r.CloudTrail == nil {
		return w.kubeFacts(r)
	}
	return w.trailFacts(r)
}

func (w *worker) trailFacts(r record) ([]*fact.Fact, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	decoded := r.Record
	if decoded.RecipientAccountID == "" {
		decoded.RecipientAccountID = cmp.Or(r.EnvelopeAccount, decoded.Account(), only(w.Scope.Accounts))
	}
	if !w.admitTrail(r) {
		return nil, nil
	}
	if !r.ahead && !r.time.IsZero() {
		w.uses.Add(decoded, r.time)
	}
	if w.Usage == nil && !decoded.Relevant() {
		return nil, nil
	}
	decoded.CopyStrings()
	if w.Usage != nil && !r.ahead {
		w.Usage.Add(decoded.Uses()...)
	}
	facts, err := decoded.Facts()
	if err == nil && decoded.IsRefusal() && !hasDenial(facts) && !r.time.IsZero() {
		w.facts.strangers.add(decoded.StrangersDenial(r.time))
	}
	return facts, err
}

// admitTrail is admit for a CloudTrail record, whose account and region it adds to the coverage.
func (w *worker) admitTrail(r record) bool {
	account, region := r.Record.RecipientAccountID, r.Record.AWSRegion
	if !w.admit(r, w.Scope.HasAccount(account) && w.Scope.HasRegion(region)) {
		return false
	}
	if !w.accounts[account] || !w.regions[region] {
		w.accounts[strings.Clone(account)] = true
		w.regions[strings.Clone(region)] = true
	}
	return true
}

// admit reports whether a record is in the scope, given whether its account and region are, and tallies its time.
func (w *worker) admit(r record, inPlace bool) bool {
	inTime := r.time.IsZero() || w.Scope.Overlaps(r.time, r.time)
	switch {
	case !inPlace || !inTime:
		w.outside++
		return false
	case r.ahead:
		where := fmt.Sprintf("%s, %s", w.input.Name, w.reader.Position())
		w.future.add(stretch{first: r.time, last: r.time, records: 1, where: where})
	default:
		w.span(r.time)
	}
	return true
}

func (w *worker) kubeFacts(r record) ([]*fact.Fact, error) {
	log := complete(r.Log, w.input.Log)
	log = complete(log, w.Log)
	log.Cluster.Name = cmp.Or(log.Cluster.Name, UnknownCluster)
	if !w.admit(r, w.Scope.HasAccount(log.Account) && w.Scope.HasRegion(log.Cluster.Region)) {
		return nil, nil
	}
	w.logs[log] = true
	if !w.sieve.MayMatter(log, r.Verb, r.time, r.Kube) {
		return nil, nil
	}
	return log.Parse(r.Kube, r.Logged)
}

func hasDenial(facts []*fact.Fact) bool { return slices.ContainsFunc(facts, (*fact.Fact).IsDenial) }
