// The evaluate function judges one account's settled facts, keeps its findings, and publishes their alerts.
package main

import (
	"os"
	"time"

	"holdfast/internal/aws/member"
	"holdfast/internal/aws/stacks"
	"holdfast/internal/aws/topic"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	table := store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s)
	e := &evaluate.Evaluator{
		Store:     table,
		Publisher: topic.New(f.AWS, os.Getenv(env.Topic)),
		Stacks:    &stacks.Finder{Config: member.Role(f.AWS, s.LookupRole()), Regions: s.AllRegions(f.AWS.Region)},
		Settings:  s,
		Meter:     f.Meter,
		Clock:     time.Now,
	}
	f.ServeJobs(table, e.Handle)
}
