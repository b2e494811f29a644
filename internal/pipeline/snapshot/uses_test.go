package snapshot

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/smithy-go"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

var today = time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC)

// usedAccount gives one role to a page. Each has used SQS, some days ago. It is the queue as well.
type usedAccount struct {
	daysIdle []int
	// failures are given, one each, to the next requests for reports.
	failures []error
	reports  int
	queued   []Request
}

func (a *usedAccount) RolesLastUsed(_ context.Context, marker string) ([]plan.UsedRole, string, error) {
	i, _ := strconv.Atoi(marker)
	role := plan.UsedRole{Last: today.AddDate(0, 0, -a.daysIdle[i])}
	role.Account, role.Holder = account, fact.NewHolder(fact.Role, strconv.Itoa(i))
	if i+1 == len(a.daysIdle) {
		return []plan.UsedRole{role}, "", nil
	}
	return []plan.UsedRole{role}, strconv.Itoa(i + 1), nil
}

func (a *usedAccount) LastAccessed(string) plan.UseFinder {
	return func(_ context.Context, principals []plan.Principal) (uses []plan.Use, err error) {
		if len(a.failures) > 0 {
			err, a.failures = a.failures[0], a.failures[1:]
			return nil, err
		}
		for _, p := range principals {
			a.reports++
			uses = append(uses,
				plan.Use{Holder: p.Holder, Service: "sqs", Last: today.AddDate(0, 0, -2)},
				plan.Use{Holder: p.Holder, Service: "ses", Last: today.AddDate(0, -6, 0)})
		}
		return uses, nil
	}
}

func (a *usedAccount) Send(_ context.Context, _, body string) error {
	a.queued = append(a.queued, Request{})
	return json.Unmarshal([]byte(body), &a.queued[len(a.queued)-1])
}

// record makes the record twice over, a page to a pass, and gives the services that are stored for each role.
func (a *usedAccount) record(t *testing.T) [][]string {
	t.Helper()
	s := settings.Default()
	table := store.New(&memory.Table{}, &s)
	snapshotter := &Snapshotter{
		Store: table, Queue: a, Uses: func(string) Uses { return a }, Settings: &s, Meter: telemetry.New(io.Discard, "test"),
	}
	first := Request{Account: account, Uses: true}
	for a.queued = []Request{first, first}; len(a.queued) > 0; a.queued = a.queued[1:] {
		err := snapshotter.Handle(t.Context(), a.queued[0], func() time.Time { return today }, func() bool { return true })
		if err != nil {
			t.Fatal(err)
		}
	}
	services := make([][]string, len(a.daysIdle))
	for i := range services {
		role := fact.HolderSubject(account, fact.NewHolder(fact.Role, strconv.Itoa(i)))
		for _, u := range fact.UsesOf(store.NewWholeSource(t.Context(), table), role, fact.UseReach, today) {
			services[i] = append(services[i], u.Service)
		}
	}
	return services
}

func TestTheRecordOfUse(t *testing.T) {
	refused := &smithy.GenericAPIError{Code: "AccessDenied"}
	used, onlyAssumed := []string{"", "sqs"}, []string{""}
	for name, test := range map[string]struct {
		account usedAccount
		want    [][]string
		reports int
	}{
		"one is idle": {usedAccount{daysIdle: []int{0, 20, 1}}, [][]string{used, nil, used}, 4},
		"throttled":   {usedAccount{daysIdle: []int{0}, failures: []error{errThrottled, errThrottled}}, [][]string{used}, 2},
		"refused":     {usedAccount{daysIdle: []int{0}, failures: []error{refused, refused}}, [][]string{onlyAssumed}, 0},
	} {
		got := test.account.record(t)
		if !slices.EqualFunc(got, test.want, slices.Equal) || test.account.reports != test.reports {
			t.Errorf("%s: got %q from %d reports, want %q from %d", name, got, test.account.reports, test.want, test.reports)
		}
	}
}
