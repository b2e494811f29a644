// The evaluate function judges one account's settled facts, keeps its findings, and publishes their alerts. It also
// makes the daily summary, which reads the same histories.
package main

import (
	"context"
	"os"
	"time"

	"holdfast/internal/aws/member"
	"holdfast/internal/aws/stacks"
	"holdfast/internal/aws/topic"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/summary"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	table := store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s)
	topics := topic.New(f.AWS, os.Getenv(env.Topic))
	e := &evaluate.Evaluator{
		Store:     table,
		Publisher: topics,
		Stacks:    &stacks.Finder{Config: member.Role(f.AWS, s.LookupRole()), Regions: s.AllRegions(f.AWS.Region)},
		Settings:  s,
		Meter:     f.Meter,
		Clock:     time.Now,
	}
	r := &summary.Reporter{Store: table, Mailer: topics, Settings: s, Meter: f.Meter, Clock: time.Now}
	f.ServeJobs(table, func(ctx context.Context, now time.Time, job store.Job) error {
		if summary.Takes(job) {
			return r.Handle(ctx, now, job)
		}
		return e.Handle(ctx, now, job)
	})
}
