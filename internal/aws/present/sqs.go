package present

import (
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// queuesPerPage is the most that SQS allows. Without it, SQS stops at this many and gives no token.
const queuesPerPage int32 = 1000

func listQueues(r *reading) error {
	in := &sqs.ListQueuesInput{MaxResults: new(queuesPerPage), NextToken: r.page()}
	out, err := sqs.NewFromConfig(r.config()).ListQueues(r.ctx, in)
	if err != nil {
		return err
	}
	for _, url := range out.QueueUrls {
		r.listed(path.Base(url))
	}
	return r.turnPage(out.NextToken)
}

func getQueue(r *reading) error {
	client := sqs.NewFromConfig(r.config())
	named, err := client.GetQueueUrl(r.ctx, &sqs.GetQueueUrlInput{QueueName: &r.query.Name})
	switch {
	case hasCode(err, "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue") && isUnlisted(r, client):
		return r.gone()
	case err != nil:
		return err
	case named.QueueUrl == nil:
		return empty("GetQueueUrl")
	}
	// A queue with no policy gives no such attribute, so its ARN is what shows that the answer is whole.
	wanted := []types.QueueAttributeName{types.QueueAttributeNamePolicy, types.QueueAttributeNameQueueArn}
	out, err := client.GetQueueAttributes(r.ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: named.QueueUrl, AttributeNames: wanted,
	})
	switch {
	case err != nil:
		return err
	case out.Attributes["QueueArn"] == "":
		return empty("GetQueueAttributes")
	default:
		return r.foundPolicy(new(out.Attributes["Policy"]))
	}
}

// isUnlisted confirms that a queue is gone. SQS also says that one does not exist when the caller may not see it.
func isUnlisted(r *reading, client *sqs.Client) bool {
	out, err := client.ListQueues(r.ctx, &sqs.ListQueuesInput{
		QueueNamePrefix: &r.query.Name, MaxResults: new(queuesPerPage),
	})
	isIt := func(url string) bool { return path.Base(url) == r.query.Name }
	return err == nil && out.NextToken == nil && !slices.ContainsFunc(out.QueueUrls, isIt)
}
