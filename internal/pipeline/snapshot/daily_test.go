package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/inventory"
	"holdfast/internal/store"
)

// buckets is an account that lists one bucket to a page.
type buckets struct {
	*rig
	mu       sync.Mutex
	policies map[string]inventory.Text
	// faults gives the failure of a bucket's read by its name, and of the listing by the empty name.
	faults   map[string]inventory.Unread
	unlisted bool
	asked    map[string]int
}

func newBuckets(t *testing.T, template string, names ...string) *buckets {
	b := &buckets{rig: newRig(t), policies: map[string]inventory.Text{}}
	for _, name := range names {
		b.policies[name] = "{}"
	}
	b.Resources = func(string, func() time.Time) inventory.Source { return b }
	b.Accounts = func(context.Context) ([]string, error) { return []string{account}, nil }
	b.IAM = func(string) IAM { return readRole(template) }
	return b
}

// readRole is an IAM with nothing but the read role of some version of the member template.
type readRole string

func (version readRole) Details(context.Context, string) (*inventory.Details, error) {
	return &inventory.Details{RoleDetailList: []inventory.Holder{{
		ARN:  "arn:aws:iam::" + account + ":role/holdfast-read",
		Tags: []inventory.Tag{{Key: settings.TemplateTag, Value: string(version)}},
	}}}, nil
}

func (readRole) Policy(context.Context, fact.Grant, string) (inventory.Version, error) {
	return inventory.Version{}, nil
}

func (b *buckets) Ask(_ context.Context, q inventory.Query) inventory.Answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.asked[q.Name+q.Page]++
	if fault, isBroken := b.faults[q.Name]; isBroken {
		return inventory.Answer{Unread: []inventory.Unread{fault}}
	}
	if q.Name != "" {
		policy, exists := b.policies[q.Name]
		return inventory.Answer{Resources: []inventory.Resource{{Query: q, Read: b.now, Policy: policy, Gone: !exists}}}
	}
	page, _ := strconv.Atoi(q.Page)
	names := slices.Sorted(maps.Keys(b.policies))
	if b.unlisted || page == len(names) {
		return inventory.Answer{}
	}
	return inventory.Answer{More: []inventory.Query{
		{Kind: fact.Bucket, Page: strconv.Itoa(page + 1)}, {Kind: fact.Bucket, Name: names[page]},
	}}
}

// round lets some time pass and makes the hourly round. It returns what was observed of the buckets, in order.
func (b *buckets) round(after time.Duration, hurry bool) []string {
	b.t.Helper()
	b.now, b.asked, b.table.observed = b.now.Add(after), map[string]int{}, nil
	b.check(b.Plan(b.t.Context(), b.now))
	for len(b.queued) > 0 {
		request := b.queued[0]
		b.queued = b.queued[1:]
		b.check(b.Handle(b.t.Context(), request, func() time.Time { return b.now }, func() bool { return hurry }))
	}
	var seen []string
	for _, f := range b.table.observed {
		if f.Holder.Kind() == fact.Bucket {
			seen = append(seen, fmt.Sprint(f.Holder.Name(), " ", f.Observed != nil))
		}
	}
	slices.Sort(seen)
	return seen
}

func (b *buckets) expect(got []string, want ...string) store.Reading {
	b.t.Helper()
	reading, err := b.table.Reading(b.t.Context(), account)
	if err != nil || !slices.Equal(got, want) {
		b.t.Fatalf("observed %q, want %q: %v", got, want, err)
	}
	return reading
}

const day = 24 * time.Hour

func TestAReadingIsDailyAndRecordsOnlyWhatDiffers(t *testing.T) {
	b := newBuckets(t, "3", "a", "b", "c")
	b.expect(b.round(0, false), "a true", "b true", "c true")
	b.policies["a"] = ""
	delete(b.policies, "b")
	b.expect(b.round(time.Hour, false))
	if len(b.asked) > 0 {
		t.Errorf("an hour later it asked for %v", b.asked)
	}
	reading := b.expect(b.round(day-time.Hour, false), "a true", "b false")
	if reading.Resources != 2 || !reading.Finished.Equal(b.now) || b.asked["c"] != 1 {
		t.Errorf("got %+v, having asked for %v", reading, b.asked)
	}
	b.expect(b.round(day, false))
}

func TestAFailedOrEmptyReadMakesNothingAbsent(t *testing.T) {
	refused := inventory.Unread{What: "it", Action: "s3:X", Reason: "AccessDenied"}
	throttled := inventory.Unread{What: "it", Action: "s3:X", Reason: "SlowDown", Throttled: true}
	for name, c := range map[string]struct {
		faults       map[string]inventory.Unread
		read, unread int
	}{
		"an empty listing":    {nil, 2, 0},
		"a refused listing":   {map[string]inventory.Unread{"": refused}, 2, 1},
		"a throttled listing": {map[string]inventory.Unread{"": throttled}, 2, 1},
		"a refused read":      {map[string]inventory.Unread{"a": refused}, 1, 1},
		"throttled reads":     {map[string]inventory.Unread{"a": throttled, "b": throttled}, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuckets(t, "3", "a", "b")
			b.round(0, false)
			b.faults, b.unlisted = c.faults, true
			reading := b.expect(b.round(day, false))
			if reading.Resources != c.read || len(reading.Examples) != c.unread || !reading.Finished.Equal(b.now) {
				t.Errorf("got %+v", reading)
			}
		})
	}
}

func TestAReadingGoesOnFromWhereItStopped(t *testing.T) {
	var names, want []string
	for i := range 30 {
		names = append(names, fmt.Sprintf("b%02d", i))
		want = append(want, names[i]+" true")
	}
	b := newBuckets(t, "3", names...)
	var seen []string
	rounds, asked := 0, 0
	for ; b.expect(nil).Finished.IsZero() && rounds < 10; rounds++ {
		seen = append(seen, b.round(time.Hour, true)...)
		for _, count := range b.asked {
			asked += count
		}
	}
	slices.Sort(seen)
	if b.expect(seen, want...).Resources != 30 || rounds < 2 || asked != 61 {
		t.Errorf("it took %d rounds and %d queries", rounds, asked)
	}
}

func TestAnEarlierMemberIsReadOnceItIsUpdated(t *testing.T) {
	b := newBuckets(t, "2", "a")
	b.expect(b.round(0, false))
	if len(b.asked) > 0 {
		t.Errorf("it asked for %v", b.asked)
	}
	b.IAM = func(string) IAM { return readRole("3-0a1b2c3d") }
	b.expect(b.round(time.Hour, false), "a true")
}

func TestALargeOrganizationsReadingsAreSpreadOverTheDay(t *testing.T) {
	b := newBuckets(t, "3")
	var accounts []string
	for i := range 240 {
		accounts = append(accounts, fmt.Sprintf("%012d", i))
	}
	asked := map[string]bool{}
	for range roundsForAll {
		b.now, b.queued = b.now.Add(time.Hour), nil
		b.check(b.planReadings(t.Context(), accounts, b.now))
		if len(b.queued) > 21 {
			t.Fatalf("one round starts %d", len(b.queued))
		}
		for _, request := range b.queued {
			asked[request.Account] = true
			b.check(b.Handle(t.Context(), request, func() time.Time { return b.now }, func() bool { return false }))
		}
	}
	if len(asked) != len(accounts) {
		t.Errorf("only %d had their turn", len(asked))
	}
}
