// The evaluate function judges one account's settled facts, keeps its findings, and publishes their alerts.
package main

import (
	"os"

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
	e := &evaluate.Evaluator{
		Store:     store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		Publisher: topic.New(f.AWS, os.Getenv(env.Topic)),
		Stacks:    &stacks.Finder{Config: member.Role(f.AWS, s.LookupRole()), Regions: s.AllRegions(f.AWS.Region)},
		Settings:  s,
		Meter:     f.Meter,
	}
	f.ServeJobs(e.Handle)
}
