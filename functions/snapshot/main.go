// The snapshot function records an account's IAM when its queue asks for that. Any other invocation, from the
// schedule or from a deploy, asks for every account.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/member"
	"holdfast/internal/aws/orgs"
	"holdfast/internal/aws/queue"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

// margin is the time left at which a snapshot stops to save its place.
const margin = time.Minute

func main() {
	f := function.New()
	s := f.Settings()
	reader := member.Role(f.AWS, s.ReadRole())
	snapshotter := &snapshot.Snapshotter{
		Store: store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		IAM:   func(account string) snapshot.IAM { return iamapi.New(reader(account), 6) },
		Queue: queue.New(f.AWS, os.Getenv(env.SnapshotQueue)),
		Accounts: func(ctx context.Context) ([]string, error) {
			accounts, err := orgs.Accounts(ctx, f.AWS, s.Organization.Units)
			return append(append(accounts, s.AccountIDs()...), os.Getenv(env.Account)), err
		},
		Settings: s,
		Meter:    f.Meter,
	}
	function.Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		if len(event.Records) == 0 {
			return function.Retry(), snapshotter.Plan(ctx, function.Now(ctx))
		}
		deadline, _ := ctx.Deadline()
		return f.InOrder(event.Records, func(body string) error {
			var request snapshot.Request
			if err := json.Unmarshal([]byte(body), &request); err != nil {
				return err
			}
			now, hurry := func() time.Time { return function.Now(ctx) }, func() bool { return time.Until(deadline) < margin }
			if err := snapshotter.Take(ctx, request.Account, now, hurry); err != nil { // the next hour continues it
				f.Meter.Failure("snapshot", err, slog.String("account", request.Account))
			}
			return nil
		}), nil
	})
}
