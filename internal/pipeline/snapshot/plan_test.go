package snapshot

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
)

const (
	second = "210987654321"
	third  = "333333333333"
)

func listing(err error, accounts ...string) func(context.Context) ([]string, error) {
	return func(context.Context) ([]string, error) { return accounts, err }
}

// takeQueued empties the queue, and returns the accounts that were asked for.
func (r *rig) takeQueued() []string {
	var accounts []string
	for _, request := range r.queued {
		accounts = append(accounts, request.Account)
	}
	r.queued = nil
	return accounts
}

// round plans the next hour, in which only some accounts finish a snapshot and are heard. It returns the metrics.
func (r *rig) round(healthy ...string) map[telemetry.Metric]float64 {
	r.now = r.now.Add(time.Hour)
	r.check(r.Plan(r.t.Context(), r.now))
	for _, id := range healthy {
		progress, err := r.table.Progress(r.t.Context(), id)
		r.check(err)
		r.check(r.table.SaveProgress(r.t.Context(), id, store.Progress{Enrolled: progress.Enrolled, Finished: r.now}))
		r.check(r.table.Heartbeat(r.t.Context(), id, r.now))
	}
	return r.Meter.Flush(r.now)
}

func TestAnOrganizationThatCannotBeListedKeepsItsAccountsButForTheExcluded(t *testing.T) {
	r := newRig(t)
	r.Accounts = listing(nil, account, second, third)
	r.round()
	r.takeQueued()

	r.Settings.Organization.Exclude = []string{third}
	r.Accounts = listing(errors.New("denied"), account)
	err := r.Plan(t.Context(), r.now)
	if asked := r.takeQueued(); err == nil || !slices.Equal(asked, []string{account, second}) {
		t.Errorf("got %v, and requests for %v", err, asked)
	}
}

func TestTheAccountThatHasWaitedLongestGoesFirst(t *testing.T) {
	r := newRig(t)
	r.Accounts = listing(nil, account, second, third)
	r.round(account, second)
	r.round(account)
	r.takeQueued()
	r.round()
	if asked := r.takeQueued(); !slices.Equal(asked, []string{third, second, account}) {
		t.Errorf("the order is %v", asked)
	}
}

func TestAnAccountThatStaysBrokenHidesNoLaterOne(t *testing.T) {
	r := newRig(t)
	r.Accounts = listing(nil, account, second, third)
	var stale, newly []float64
	for hour := range 10 {
		healthy := []string{account} // the second account's request is never served at all
		if hour < 4 {
			healthy = append(healthy, third)
		}
		metrics := r.round(healthy...)
		stale = append(stale, metrics[telemetry.StaleSnapshots])
		newly = append(newly, metrics[telemetry.NewlyFailing])
	}
	if want := []float64{0, 0, 0, 0, 1, 1, 1, 2, 2, 2}; !slices.Equal(stale, want) {
		t.Errorf("stale accounts by the hour: %v, want %v", stale, want)
	}
	if want := []float64{0, 0, 0, 0, 1, 0, 0, 1, 0, 0}; !slices.Equal(newly, want) {
		t.Errorf("newly failing accounts by the hour: %v, want %v", newly, want)
	}
}
