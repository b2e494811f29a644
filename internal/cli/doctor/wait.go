package doctor

import (
	"context"
	"errors"
	"time"
)

// pollEvery is how often the table is read while doctor waits for the functions.
const pollEvery = time.Second

var errTimedOut = errors.New("timed out")

// Sleep waits for a time, or until the context ends. Tests give the checks one that does not wait.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// poll asks a question until the answer is yes. It returns errTimedOut after a time, and any error at once.
func poll(
	ctx context.Context, sleep func(context.Context, time.Duration), limit time.Duration, ask func() (bool, error),
) error {
	for waited := time.Duration(0); ; waited += pollEvery {
		yes, err := ask()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil || yes:
			return err
		case waited >= limit:
			return errTimedOut
		}
		sleep(ctx, pollEvery)
	}
}
