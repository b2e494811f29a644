// The relay function runs in a cluster's account. It takes a CloudWatch Logs delivery and puts its facts on the
// audit bus.
package main

import (
	"context"
	"os"
	"time"

	"holdfast/internal/aws/bus"
	"holdfast/internal/aws/queue"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/relay"
)

// delivery is a subscription's event. Its data is base64, which encoding/json decodes.
type delivery struct {
	AWSLogs struct{ Data []byte }
}

func main() {
	f := function.New()
	r := &relay.Relay{
		Bus:         bus.New(f.AWS, os.Getenv(env.Bus)),
		DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)),
		Region:      f.AWS.Region,
		Meter:       f.Meter,
		Sleep:       time.Sleep,
	}
	function.Start(f, func(ctx context.Context, d delivery) (struct{}, error) {
		return struct{}{}, r.Handle(ctx, d.AWSLogs.Data)
	})
}
