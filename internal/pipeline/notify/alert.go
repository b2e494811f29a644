package notify

import (
	"context"
	"encoding/json"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// receive adds an alert to its finding's thread, and shows the newest revision if that has not been done.
//
// Any revision can give the finding its address. So when a low revision overtakes the high one before it, it waits in
// the thread, and the high one then brings it to the channel that would have had both.
func (n *Notifier) receive(ctx context.Context, now time.Time, alert *finding.Finding) error {
	thread, err := n.Store.Thread(ctx, alert.ID)
	if err != nil {
		return err
	}
	if alert.Revision > thread.Newest() {
		thread.Unsent = alert
	}
	if thread.Unsent == nil { // a repeat, or a revision that a later one has overtaken
		return nil
	}
	isFirst := !thread.IsRouted()
	if isFirst && isNotNews(thread.Unsent) {
		settle(&thread)
		return n.Store.SaveThread(ctx, alert.ID, thread, now)
	}
	n.route(&thread, alert)
	if !thread.IsRouted() {
		return n.Store.SaveThread(ctx, alert.ID, thread, now)
	}

	channel, err := n.Store.Channel(ctx, thread.Route())
	if err != nil {
		return err
	}
	_, takesDigests := n.Destination.(Digester)
	if isFirst && takesDigests && alert.Kind != finding.Test {
		thread.Digested = n.countInStorm(&channel, alert, now) > n.Routing.Burst
	}
	if thread.Digested {
		return n.hold(ctx, now, thread, channel)
	}
	// The address is stored first. If the post arrives and its answer is lost, a withdrawal still knows where to go.
	if err := n.Store.SavePost(ctx, alert.ID, thread, channel, nil, now); err != nil {
		return err
	}
	finished, err := n.send(ctx, now, thread, now)
	if err != nil || finished {
		return err
	}
	return n.Store.ScheduleUnsent(ctx, alert.ID, now)
}

// isNotNews reports whether an alert has nothing to say to a channel that has not heard of its finding. A canary's
// thread is still stored, which is how doctor learns that its alert got this far.
func isNotNews(alert *finding.Finding) bool {
	return alert.Canary || alert.Status == finding.Withdrawn || alert.Status == finding.Dismissed
}

// settle records that the thread's unsent alert needs no more work.
func settle(thread *store.Thread) {
	thread.Revision = thread.Unsent.Revision
	thread.Unsent = nil
}

func addressOf(thread store.Thread) settings.Address {
	return settings.Address{Secret: thread.Secret, Channel: thread.Channel}
}

// route gives a thread the address of the route that takes an alert, if there is one. A thread keeps the address that
// it has, unless the settings have dropped it and there is no message there to edit. That is how an alert gets through
// once a misspelt channel or secret has been corrected.
func (n *Notifier) route(thread *store.Thread, alert *finding.Finding) {
	keepsAddress := thread.Message != "" || n.Routing.LeadsTo(addressOf(*thread))
	if thread.IsRouted() && keepsAddress {
		return
	}
	if address, found := n.Routing.RouteFor(alert); found {
		thread.Secret, thread.Channel = address.Secret, address.Channel
	}
}

// resend tries a finding's unsent alert again, if it still has one. It reports whether the task is finished.
func (n *Notifier) resend(ctx context.Context, now time.Time, task store.Task) (bool, error) {
	thread, err := n.Store.Thread(ctx, task.Finding)
	if err != nil {
		return false, err
	}
	if thread.Unsent == nil {
		return true, nil
	}
	n.route(&thread, thread.Unsent)
	return n.send(ctx, now, thread, task.Since())
}

// send shows a thread's unsent alert, which has been waiting since a time. It reports false if it must be tried again.
// An alert that is given up stays in the thread as well, so that its dead letter is not taken for a repeat.
func (n *Notifier) send(ctx context.Context, now time.Time, thread store.Thread, since time.Time) (bool, error) {
	alert := thread.Unsent
	receipt := Receipt{Place: thread.Place, Message: thread.Message}
	failure, err := n.attempt(ctx, now, thread.Route(), func(ctx context.Context) error {
		var err error
		receipt, err = n.Destination.Show(ctx, addressOf(thread), receipt, alert)
		return err
	})
	switch {
	case err != nil:
		return false, err
	case failure == nil:
		thread.Place, thread.Message = receipt.Place, receipt.Message
		settle(&thread)
		return true, n.Store.SaveThread(ctx, alert.ID, thread, now)
	case isHopeless(failure, now.Sub(since)):
		body, _ := json.Marshal(alert) // it was read from JSON
		return true, n.reject(ctx, string(body), failure.Reason)
	default:
		return false, nil
	}
}
