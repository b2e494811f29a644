// The slack function posts alerts. It has two steps, because a standard topic cannot feed a FIFO queue. It moves each
// alert from its inbox to the FIFO queue, and from there it posts alerts and digests one at a time.
package main

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/internal/aws/queue"
	"holdfast/internal/aws/secret"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/slack"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	fifo := queue.New(f.AWS, os.Getenv(env.SlackQueue))
	notifier := &notify.Notifier{
		Store: store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		Destination: &slack.Destination{
			HTTP:       &http.Client{Timeout: 10 * time.Second},
			API:        cmp.Or(os.Getenv(env.SlackAPI), slack.API),
			ReadSecret: secret.New(f.AWS).Read,
			Sleep:      time.Sleep,
		},
		Routing:     &s.Slack,
		DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)),
		Meter:       f.Meter,
	}
	function.Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		fromFIFO := len(event.Records) > 0 && strings.HasSuffix(event.Records[0].EventSourceARN, ".fifo")
		return f.InOrder(event.Records, func(body string) error {
			if fromFIFO {
				return notifier.Handle(ctx, function.Now(ctx), body)
			}
			return fifo.Send(ctx, store.SlackLane, body)
		}), nil
	})
}
