// The slack function posts alerts, digests and summaries to Slack.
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
	table := store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s)
	outlet.Outlet{
		Destination: &slack.Destination{
			HTTP:       &http.Client{Timeout: 10 * time.Second},
			API:        cmp.Or(os.Getenv(env.SlackAPI), slack.API),
			ReadSecret: secret.New(f.AWS).Read,
			Sleep:      time.Sleep,
		},
		Routing:   &s.Slack,
		Outbox:    table.Slack(),
		Bulletins: table,
		QueueURL:  os.Getenv(env.SlackQueue),
	}.Serve(f)
}
