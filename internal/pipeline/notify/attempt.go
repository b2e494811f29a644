package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const (
	// rest is the least time for which an address is left alone after a failure. One that hangs therefore costs the
	// others one timeout in this time, however many alerts wait for it.
	rest = time.Minute
	// patience is how long a failure that may pass is retried before the message becomes a dead letter.
	patience = time.Hour
	// timeToRecord is the end of an invocation that is kept from the destination, for storing what happened.
	timeToRecord = 5 * time.Second
)

// attempt makes one call to the destination for a route, unless the route is resting after a failure. The Failure is
// the destination's, and is nil if the call succeeded. The error is the table's.
func (n *Notifier) attempt(
	ctx context.Context, now time.Time, route string, call func(context.Context) error,
) (*Failure, error) {
	channel, err := n.Store.Channel(ctx, route)
	if err != nil {
		return nil, err
	}
	if now.Before(channel.NotBefore) {
		return &Failure{Reason: "the channel has been failing: " + channel.Failure}, nil
	}
	callErr := callInTime(ctx, call)
	if callErr == nil {
		return nil, nil
	}
	failure, classified := errors.AsType[*Failure](callErr)
	if !classified {
		failure = &Failure{Reason: callErr.Error()}
	}
	if failure.Permanent { // it may be this message's own fault, so the route does not rest
		return failure, nil
	}
	n.Meter.Failure("post", failure, slog.String("route", route))
	channel.NotBefore = now.Add(max(rest, failure.RetryAfter))
	channel.Failure = failure.Reason
	return failure, n.Store.SaveChannel(ctx, route, channel)
}

func callInTime(ctx context.Context, call func(context.Context) error) error {
	deadline, hasDeadline := ctx.Deadline()
	if !hasDeadline {
		return call(ctx)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-timeToRecord))
	defer cancel()
	return call(ctx)
}

// isHopeless reports whether a message that has waited for some time, and has just failed, is to be given up.
func isHopeless(failure *Failure, waited time.Duration) bool {
	return failure.Permanent || waited >= patience
}
