// The restore function re-attaches what a finding lost, if every guard holds. It is deployed only where restore is on.
package main

import (
	"context"
	"errors"
	"os"
	"time"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/member"
	"holdfast/internal/aws/pause"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/restore"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

// attemptsPerCall is low, since a task that IAM throttles is tried again in any case.
const attemptsPerCall = 3

func main() {
	f := function.New()
	s := f.Settings()
	role := member.Role(f.AWS, s.RestoreRole())
	table := store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s)
	r := &restore.Restorer{
		Store:    table,
		IAM:      func(account string) restore.IAM { return iamapi.New(role(account), attemptsPerCall) },
		Switch:   pause.New(f.AWS, s.PauseParameter()),
		Settings: s,
		Meter:    f.Meter,
		Sleep:    time.Sleep,
	}
	f.ServeJobs(table, func(ctx context.Context, now time.Time, job store.Job) error {
		var failures error // one task's failure does not hold up the others
		for _, task := range job.Tasks {
			failures = errors.Join(failures, r.Handle(ctx, now, task))
		}
		return failures
	})
}
