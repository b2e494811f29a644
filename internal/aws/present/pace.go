package present

import (
	"context"
	"sync"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"
)

const (
	// CallsPerSecond is the most that a reader asks of one service in one region, after a first burst. The account's
	// deployments share each service's limit, and Lambda's is 15.
	CallsPerSecond = 10
	burst          = 40
)

// pace holds calls to that rate. The zero value is ready for use.
type pace struct{ limiters sync.Map }

// add is an API option.
func (p *pace) add(stack *middleware.Stack) error {
	return stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("Pace", p.wait), middleware.After)
}

func (p *pace) wait(
	ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
) (middleware.FinalizeOutput, middleware.Metadata, error) {
	endpoint := awsmiddleware.GetServiceID(ctx) + " " + awsmiddleware.GetRegion(ctx)
	limiter, _ := p.limiters.LoadOrStore(endpoint, rate.NewLimiter(CallsPerSecond, burst))
	if err := limiter.(*rate.Limiter).Wait(ctx); err != nil {
		return middleware.FinalizeOutput{}, middleware.Metadata{}, context.DeadlineExceeded
	}
	return next.HandleFinalize(ctx, in)
}
