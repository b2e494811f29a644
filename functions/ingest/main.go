// The ingest function stores the facts in a batch of EventBridge events from SQS, and reports the messages that must
// come again. It also takes a bare event, or a list of them, as pasted into a Lambda test.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"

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
		Store:       store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		DeadLetters: queue.New(f.AWS, os.Getenv(env.DeadLetters)),
		Settings:    s,
		Meter:       f.Meter,
	}
	function.Start(f, func(ctx context.Context, payload json.RawMessage) (events.SQSEventResponse, error) {
		messages, fromQueue := queued(payload)
		if !fromQueue {
			messages = pasted(payload)
		}
		failed := in.Handle(ctx, function.Now(ctx), messages)
		return function.Retry(failed...), nil
	})
}

// queued reads a payload as a batch from SQS, and reports whether it is one.
func queued(payload json.RawMessage) ([]ingest.Message, bool) {
	var batch events.SQSEvent
	err := json.Unmarshal(payload, &batch)
	if err != nil || len(batch.Records) == 0 || batch.Records[0].EventSource != "aws:sqs" {
		return nil, false
	}
	var messages []ingest.Message
	for _, record := range batch.Records {
		deliveries, _ := strconv.Atoi(record.Attributes["ApproximateReceiveCount"]) // a pasted batch may have none
		messages = append(messages, ingest.Message{ID: record.MessageId, Body: record.Body, Deliveries: deliveries})
	}
	return messages, true
}

// pasted reads a payload as a list of events, or else as one.
func pasted(payload json.RawMessage) []ingest.Message {
	var list []json.RawMessage
	if err := json.Unmarshal(payload, &list); err != nil {
		list = []json.RawMessage{payload}
	}
	var messages []ingest.Message
	for i, event := range list {
		messages = append(messages, ingest.Message{ID: fmt.Sprint("event ", i+1), Body: string(event), Direct: true})
	}
	return messages
}
