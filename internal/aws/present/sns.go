package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

func listTopics(r *reading) error {
	out, err := sns.NewFromConfig(r.config()).ListTopics(r.ctx, &sns.ListTopicsInput{NextToken: r.page()})
	if err != nil {
		return err
	}
	for _, topic := range out.Topics {
		r.listed(service.KindNamed(service.Topic).NameIn(aws.ToString(topic.TopicArn)))
	}
	return r.turnPage(out.NextToken)
}

func getTopic(r *reading) error {
	arn := fact.NewResource(service.Topic, r.query.Name, r.query.Region, r.Account).ARN()
	out, err := sns.NewFromConfig(r.config()).GetTopicAttributes(r.ctx, &sns.GetTopicAttributesInput{TopicArn: &arn})
	switch {
	case hasCode(err, "NotFound"):
		return r.gone()
	case err != nil:
		return err
	case out.Attributes["Policy"] == "": // a topic always has one
		return empty("GetTopicAttributes")
	default:
		return r.foundPolicy(new(out.Attributes["Policy"]))
	}
}
