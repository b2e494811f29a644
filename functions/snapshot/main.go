// The snapshot function records an account's IAM, or the rest of it, when its queue asks for that. Any other
// invocation, from the schedule or from a deploy, asks for every account.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/member"
	"holdfast/internal/aws/orgs"
	"holdfast/internal/aws/present"
	"holdfast/internal/aws/queue"
	"holdfast/internal/input/inventory"
	"holdfast/internal/pipeline/function"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

const (
	// margin is the time left at which a snapshot stops to save its place.
	margin = time.Minute
	// iamAttempts lets the SDK back off for about half a minute before a throttled snapshot gives up its turn.
	iamAttempts = 6
	// readAttempts is fewer, since one query of the daily reading makes several calls within the margin.
	readAttempts = 4
)

func main() {
	f := function.New()
	s := f.Settings()
	reader := member.Role(f.AWS, s.ReadRole())
	snapshotter := &snapshot.Snapshotter{
		Store: store.New(dynamo.New(f.AWS, os.Getenv(env.Table)), s),
		IAM:   func(account string) snapshot.IAM { return iamapi.New(reader(account), iamAttempts) },
		Resources: func(account string, now func() time.Time) inventory.Source {
			return &present.Reader{
				Account: account, Config: reader(account), Organization: f.AWS, Regions: s.AllRegions(f.AWS.Region),
				Attempts: readAttempts, Now: now,
			}
		},
		Uses:  func(account string) snapshot.Uses { return iamapi.New(reader(account), readAttempts) },
		Queue: queue.New(f.AWS, os.Getenv(env.SnapshotQueue)),
		Accounts: func(ctx context.Context) ([]string, error) {
			members, err := orgs.Members(ctx, f.AWS, s.Organization.Units)
			return slices.Concat(members, s.AccountIDs(), []string{os.Getenv(env.Account)}), err
		},
		Settings: s,
		Meter:    f.Meter,
	}
	function.Start(f, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		if len(event.Records) == 0 {
			return function.Retry(), snapshotter.Plan(ctx, function.Now(ctx))
		}
		return f.InOrder(event.Records, func(body string) error { return serve(ctx, snapshotter, body) }), nil
	})
}

// serve handles one message. A snapshot that fails is counted and is not delivered again, since the next hour's
// request continues it.
func serve(ctx context.Context, snapshotter *snapshot.Snapshotter, body string) error {
	var request snapshot.Request
	if err := json.Unmarshal([]byte(body), &request); err != nil {
		return err
	}
	deadline, _ := ctx.Deadline()
	now := func() time.Time { return function.Now(ctx) }
	hurry := func() bool { return time.Until(deadline) < margin }
	if err := snapshotter.Handle(ctx, request, now, hurry); err != nil {
		snapshotter.Meter.Failure("snapshot", err, slog.String("account", request.Account))
	}
	return nil
}
