package emulator

import (
	"slices"
	"time"

	"holdfast/internal/store"
)

// Advance runs the installation up to a time. It ticks as the schedule does, and skips the ticks with nothing due.
func (c *Cloud) Advance(to time.Time) error {
	for {
		if err := c.Drain(); err != nil {
			return err
		}
		tick, found, err := c.nextBusyTick(to)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		c.Now = tick
		if err := c.reveal(); err != nil {
			return err
		}
		_, _ = c.Invoke("dispatch", []byte(scheduledEvent)) // a failure is kept in Errors
	}
	if to.After(c.Now) {
		c.Now = to
	}
	return nil
}

// Wait is Advance by a length of time.
func (c *Cloud) Wait(d time.Duration) error { return c.Advance(c.Now.Add(d)) }

// nextBusyTick finds the first tick, up to a limit, at which a task is due or a hidden message comes again.
func (c *Cloud) nextBusyTick(limit time.Time) (tick time.Time, found bool, err error) {
	tick = c.Now.Truncate(store.Tick).Add(store.Tick)
	if tick.After(limit) {
		return tick, false, nil
	}
	tasks, err := c.Store.Due(c.ctx, limit, 1)
	if err != nil {
		return tick, false, err
	}
	var times []time.Time
	for _, task := range tasks {
		times = append(times, task.Due)
	}
	for _, m := range c.hidden {
		times = append(times, m.until)
	}
	if len(times) == 0 {
		return tick, false, nil
	}
	if first := slices.MinFunc(times, time.Time.Compare); first.After(tick) {
		tick = first.Add(store.Tick - 1).Truncate(store.Tick) // rounded up
	}
	return tick, !tick.After(limit), nil
}
