package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
)

func listBuses(r *reading) error {
	in := &eventbridge.ListEventBusesInput{NextToken: r.page()}
	out, err := eventbridge.NewFromConfig(r.config()).ListEventBuses(r.ctx, in)
	if err != nil {
		return err
	}
	for _, bus := range out.EventBuses {
		r.listed(aws.ToString(bus.Name))
	}
	return r.turnPage(out.NextToken)
}

func getBus(r *reading) error {
	in := &eventbridge.DescribeEventBusInput{Name: &r.query.Name}
	out, err := eventbridge.NewFromConfig(r.config()).DescribeEventBus(r.ctx, in)
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case out.Arn == nil:
		return empty("DescribeEventBus")
	default:
		return r.foundPolicy(out.Policy)
	}
}
