// The slack function posts alerts and digests to Slack.
package main

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"holdfast/internal/aws/secret"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/function/outlet"
	"holdfast/internal/pipeline/slack"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	outlet.Outlet{
		Destination: &slack.Destination{
			HTTP:       &http.Client{Timeout: 10 * time.Second},
			API:        cmp.Or(os.Getenv(env.SlackAPI), slack.API),
			ReadSecret: secret.New(f.AWS).Read,
			Sleep:      time.Sleep,
		},
		Routing:  &s.Slack,
		Outbox:   store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s).Slack(),
		QueueURL: os.Getenv(env.SlackQueue),
	}.Serve(f)
}
