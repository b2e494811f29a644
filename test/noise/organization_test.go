package noise

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	account    = "111100000001"
	management = "111100000000"
	region     = "eu-west-1"
	cluster    = "prod"

	day = 24 * time.Hour
	// span is how long an organization works, and stacks how many it has.
	span   = 21 * day
	stacks = 10
)

var epoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// organization is a member account with a cluster, and its management account.
type organization struct {
	*rand.Rand
	seed    uint64
	serial  int
	records []record
	// opens is when the log begins. What happened earlier is not in it, as with `scan --since`.
	opens time.Time
	// resources are all that the stacks have ever had, for the scanners to be denied.
	resources []*resource
}

func newOrganization(seed uint64) *organization {
	return &organization{Rand: rand.New(rand.NewPCG(seed, 2)), seed: seed, opens: epoch}
}

// simulate plays a seed out. One log in three opens up to two weeks late, and so lacks the earlier grants and texts.
func simulate(seed uint64) *organization {
	o := simulateStacks(seed, stackWork)
	o.newPlatform().live(platformWork)
	o.scanners()
	o.people()
	return o
}

// simulateStacks plays out only the teams' stacks, which keep to some kinds of work.
func simulateStacks(seed uint64, mix []work) *organization {
	o := newOrganization(seed)
	if seed%3 == 0 {
		o.opens = epoch.Add(o.between(2*day, 14*day))
	}
	for range stacks {
		o.newStack().live(mix)
	}
	return o
}

func (o *organization) chance(p float64) bool { return o.Float64() < p }

func (o *organization) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(o.Int64N(int64(most-least)+1))).Truncate(time.Second)
}

// fresh returns a name that has not been used.
func (o *organization) fresh(prefix string) string {
	o.serial++
	return fmt.Sprintf("%s-%d", prefix, o.serial)
}

func pick[T any](o *organization, items []T) T { return items[o.IntN(len(items))] }

// pickWhere returns one of the items that fit, or nil.
func pickWhere[T any](o *organization, items []*T, fits func(*T) bool) *T {
	fitting := slices.DeleteFunc(slices.Clone(items), func(item *T) bool { return !fits(item) })
	if len(fitting) == 0 {
		return nil
	}
	return pick(o, fitting)
}

func without[T comparable](items []T, gone T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item == gone })
}

func (o *organization) visible() []record {
	return slices.DeleteFunc(slices.Clone(o.records), func(r record) bool { return r.at.Before(o.opens) })
}

func (o *organization) log() []byte {
	var log bytes.Buffer
	for _, r := range o.visible() {
		log.Write(r.text)
		log.WriteByte('\n')
	}
	return log.Bytes()
}

func arn(service, resource string) string {
	return "arn:aws:" + service + ":" + region + ":" + account + ":" + resource
}

func iamARN(resource string) string { return "arn:aws:iam::" + account + ":" + resource }
