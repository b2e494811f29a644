// The pagerduty function triggers and resolves alerts in PagerDuty.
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
	"holdfast/internal/pipeline/pagerduty"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	outlet.Outlet{
		Destination: &pagerduty.Destination{
			HTTP:       &http.Client{Timeout: 10 * time.Second},
			API:        cmp.Or(os.Getenv(env.PagerDutyAPI), pagerduty.API(s.PagerDuty.Region)),
			ReadSecret: secret.New(f.AWS).Read,
			Sleep:      time.Sleep,
		},
		Routing:  s.PagerDuty.Routing(),
		Outbox:   store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s).PagerDuty(),
		QueueURL: os.Getenv(env.PagerDutyQueue),
	}.Serve(f)
}
