// Package function is what every Lambda's main has in common: its configuration, its clock and its metrics.
package function

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/jobs"
	"holdfast/internal/pipeline/telemetry"
)

// Function is one Lambda's surroundings.
type Function struct {
	AWS   aws.Config
	Meter *telemetry.Meter
}

// New reads the environment. Lambda puts the region and the role's keys there, so the SDK's search of files, single
// sign-on and instance metadata is left out, with the time that it takes to start.
func New() *Function {
	f := &Function{Meter: telemetry.New(os.Stdout, os.Getenv(env.Name))}
	keys := credentials.NewStaticCredentialsProvider(
		os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN"))
	f.AWS = aws.Config{
		Region:      os.Getenv("AWS_REGION"),
		HTTPClient:  awshttp.NewBuildableClient().Freeze(),
		Credentials: keys,
	}
	f.AWS.RetryMaxAttempts, _ = strconv.Atoi(os.Getenv("AWS_MAX_ATTEMPTS")) // zero is the default
	if endpoint := os.Getenv("AWS_ENDPOINT_URL"); endpoint != "" {
		f.AWS.BaseEndpoint = &endpoint
	}
	return f
}

// must ends the process over a failure at start-up.
func (f *Function) must(err error) {
	if err != nil {
		f.Meter.Error("cannot start", "error", err.Error())
		os.Exit(1)
	}
}

// Settings reads the settings that were deployed with the binary, and over them any that were the stack's parameters.
func (f *Function) Settings() *settings.Settings {
	s := settings.Default()
	text, err := os.ReadFile(filepath.Join(os.Getenv("LAMBDA_TASK_ROOT"), env.SettingsFile))
	f.must(err)
	f.must(json.Unmarshal(text, &s))
	if parameters := os.Getenv(env.Parameters); parameters != "" {
		f.must(json.Unmarshal([]byte(parameters), &s))
	}
	return &s
}

// Now is the time, which in a replay is the time of the events.
func Now(ctx context.Context) time.Time {
	if lc, ok := lambdacontext.FromContext(ctx); ok && os.Getenv(env.Replay) != "" {
		if t, err := time.Parse(time.RFC3339Nano, lc.ClientContext.Custom[env.Clock]); err == nil {
			return t
		}
	}
	return time.Now().UTC()
}

const timeToFail = 5 * time.Second

// Start serves invocations. The handler's context ends a little before the invocation does, so that slow work fails
// in time to record that, or to say which messages must come again.
func Start[In, Out any](f *Function, handle func(context.Context, In) (Out, error)) {
	lambda.Start(func(ctx context.Context, in In) (Out, error) {
		deadline, _ := ctx.Deadline()
		ctx, cancel := context.WithDeadline(ctx, deadline.Add(-timeToFail))
		defer cancel()
		defer func() { f.Meter.Flush(time.Now()) }()
		return handle(ctx, in)
	})
}

// Retry tells SQS to deliver some messages again.
func Retry(ids ...string) events.SQSEventResponse {
	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, id := range ids {
		response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
	}
	return response
}

// InOrder handles a FIFO queue's batch. After a failure it hands back that message and all that follow it.
func (f *Function) InOrder(messages []events.SQSMessage, handle func(body string) error) events.SQSEventResponse {
	var failed []string
	for _, m := range messages {
		if failed != nil {
			failed = append(failed, m.MessageId)
		} else if err := handle(m.Body); err != nil {
			f.Meter.Failure("message", err, slog.String("message", m.MessageId))
			failed = append(failed, m.MessageId)
		}
	}
	return Retry(failed...)
}

// ServeJobs serves a queue of jobs, as package jobs describes.
func (f *Function) ServeJobs(tasks jobs.Store, handle jobs.Handler) {
	Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		for _, m := range event.Records {
			receives, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
			delivery := jobs.Delivery{Repeated: receives > 1}
			err := json.Unmarshal([]byte(m.Body), &delivery.Job)
			if err == nil {
				err = jobs.Run(ctx, Now(ctx), tasks, delivery, handle)
			}
			if err != nil {
				f.Meter.Failure("job", err, slog.String("account", delivery.Account))
			}
		}
		return Retry(), nil
	})
}
