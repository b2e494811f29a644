// The search function looks in workloads' own logs for refusals, after a loss. It is deployed only with workload_logs.
package main

import (
	"os"
	"time"

	"holdfast/internal/aws/member"
	"holdfast/internal/aws/topic"
	"holdfast/internal/aws/workloadlogs"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/search"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	table := store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s)
	searcher := &search.Searcher{
		Store:    table,
		Logs:     workloadlogs.Client{Config: member.Role(f.AWS, s.ReadRole())},
		Alarms:   topic.New(f.AWS, os.Getenv(env.Topic)),
		Settings: s,
		Meter:    f.Meter,
		Clock:    time.Now,
	}
	f.ServeJobs(table, searcher.Handle)
}
