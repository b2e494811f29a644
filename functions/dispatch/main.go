// The dispatch function queues the work that has come due. Whatever invokes it is only a tick.
package main

import (
	"context"
	"os"

	"holdfast/internal/aws/queue"
	"holdfast/internal/aws/topic"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	d := &dispatch.Dispatcher{
		Store:   store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		Queues:  map[store.TaskKind]dispatch.Queue{},
		Alarms:  topic.New(f.AWS, os.Getenv(env.Topic)),
		Meter:   f.Meter,
		Summary: s.Summary,
	}
	variables := map[store.TaskKind]string{
		store.Evaluate: env.EvaluateQueue,
		store.Restore:  env.RestoreQueue,
		store.Digest:   env.SlackQueue,
		store.Page:     env.PagerDutyQueue,
	}
	for kind, variable := range variables {
		if url := os.Getenv(variable); url != "" {
			d.Queues[kind] = queue.New(f.AWS, url)
		}
	}
	function.Start(f, func(ctx context.Context, _ struct{}) (struct{}, error) {
		return struct{}{}, d.Tick(ctx, function.Now(ctx))
	})
}
