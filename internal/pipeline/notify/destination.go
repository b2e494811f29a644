package notify

import (
	"context"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Destination is a service that shows alerts to people. It words them and keeps to the service's limits.
// Any error but a permanent Failure is taken to be one that may pass.
type Destination interface {
	// Show shows a finding as an alert has it. Earlier is what Show last returned for the finding, if anything.
	Show(ctx context.Context, to settings.Address, earlier Receipt, alert *finding.Finding) (Receipt, error)
}

// Digester is a Destination that can tell of many findings at once. Any other is shown each finding of a storm.
type Digester interface {
	ShowDigest(ctx context.Context, to settings.Address, digest Digest) error
}

// Receipt identifies a message, so that a later revision can replace it. Only the destination knows what its parts
// mean. It is empty where a message cannot be replaced.
type Receipt struct{ Place, Message string }

// Failure is an error that says whether and when a destination should be tried again. It never holds a secret.
type Failure struct {
	Reason string
	// Permanent means that the same message would fail again.
	Permanent bool
	// RetryAfter is how long the destination asked to be left alone, if it did.
	RetryAfter time.Duration
}

func (f *Failure) Error() string { return f.Reason }
