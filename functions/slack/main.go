// The slack function posts alerts. It has two steps: an alert from the topic is moved to a FIFO queue, which a
// standard topic cannot feed, and from there alerts and digests are posted one at a time.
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
	lane, web := queue.New(f.AWS, os.Getenv(env.SlackQueue)), &http.Client{Timeout: 10 * time.Second}
	n := &notify.Notifier{
		Store: store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		Client: func(ctx context.Context, name string) (*slack.Client, error) {
			value, err := secret.Read(ctx, f.AWS, name)
			return &slack.Client{HTTP: web, API: cmp.Or(os.Getenv(env.SlackAPI), slack.API), Secret: value}, err
		},
		DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)),
		Settings:    s,
		Meter:       f.Meter,
		Sleep:       time.Sleep,
	}
	function.Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		post := len(event.Records) > 0 && strings.HasSuffix(event.Records[0].EventSourceARN, ".fifo")
		return f.InOrder(event.Records, func(body string) error {
			if post {
				return n.Handle(ctx, function.Now(ctx), body)
			}
			return lane.Send(ctx, store.SlackLane, body)
		}), nil
	})
}
