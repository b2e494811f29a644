// Package outlet runs a function that takes alerts from the topic to a service.
//
// It has two steps, because a standard topic cannot feed a FIFO queue. It moves each alert from its inbox to the FIFO
// queue, and from there it handles alerts and jobs one at a time.
package outlet

import (
	"context"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/internal/aws/queue"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/store"
)

// Outlet is what differs from one such function to another.
type Outlet struct {
	Destination notify.Destination
	Routing     *settings.Routing
	Outbox      *store.Outbox
	// Bulletins is nil for a destination that gets none.
	Bulletins notify.Bulletins
	// QueueURL is that of the FIFO queue.
	QueueURL string
}

// Serve handles both queues' messages, and never returns.
func (o Outlet) Serve(f *function.Function) {
	fifo := queue.New(f.AWS, o.QueueURL)
	notifier := &notify.Notifier{
		Store:       o.Outbox,
		Bulletins:   o.Bulletins,
		Destination: o.Destination,
		Routing:     o.Routing,
		DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)),
		Meter:       f.Meter,
	}
	function.Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		fromFIFO := len(event.Records) > 0 && strings.HasSuffix(event.Records[0].EventSourceARN, ".fifo")
		return f.InOrder(event.Records, func(body string) error {
			if fromFIFO {
				return notifier.Handle(ctx, function.Now(ctx), body)
			}
			return fifo.Send(ctx, o.Outbox.Lane(), body)
		}), nil
	})
}
