package simulate

import (
	"slices"
	"sort"
	"time"
)

// epoch is when every simulation starts.
var epoch = time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

// clock is virtual time: a list of what is to happen, in order. Steps of one instant keep the order they were added in.
type clock struct {
	now   time.Time
	steps []step
}

type step struct {
	at time.Time
	do func()
}

func (c *clock) at(t time.Time, do func()) {
	i := sort.Search(len(c.steps), func(i int) bool { return c.steps[i].at.After(t) })
	c.steps = slices.Insert(c.steps, i, step{t, do})
}

func (c *clock) after(d time.Duration, do func()) { c.at(c.now.Add(d), do) }

// runUntil jumps from step to step. A step may call it too, which is how one worker stalls while the others go on.
func (c *clock) runUntil(end time.Time) {
	for len(c.steps) > 0 && !c.steps[0].at.After(end) {
		next := c.steps[0]
		c.steps = c.steps[1:]
		c.advance(next.at)
		next.do()
	}
	c.advance(end)
}

func (c *clock) advance(t time.Time) {
	if t.After(c.now) {
		c.now = t
	}
}
