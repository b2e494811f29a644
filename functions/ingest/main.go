// The ingest function stores the facts in a batch of EventBridge events from SQS, and reports the messages that must
// come again. It also takes a bare event, or a list of them, as pasted into a Lambda test.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/internal/aws/queue"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/ingest"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

func main() {
	f := function.New()
	s := f.Settings()
	in := &ingest.Ingester{
		Store: store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s), DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)), Settings: s, Meter: f.Meter,
	}
	function.Start(f, func(ctx context.Context, payload json.RawMessage) (events.SQSEventResponse, error) {
		return function.Retry(in.Handle(ctx, function.Now(ctx), messages(payload))...), nil
	})
}

func messages(payload json.RawMessage) []ingest.Message {
	var all []ingest.Message
	var batch events.SQSEvent
	if json.Unmarshal(payload, &batch) == nil && len(batch.Records) > 0 && batch.Records[0].EventSource == "aws:sqs" {
		for _, m := range batch.Records {
			all = append(all, ingest.Message{ID: m.MessageId, Body: m.Body})
		}
		return all
	}
	var pasted []json.RawMessage
	if json.Unmarshal(payload, &pasted) != nil {
		pasted = append(pasted, payload)
	}
	for i, event := range pasted {
		all = append(all, ingest.Message{ID: fmt.Sprint("event ", i+1), Body: string(event), Direct: true})
	}
	return all
}
