package infra

import (
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
)

// queueSpec describes a queue. The zero value of each field is what a dead-letter queue has.
type queueSpec struct {
	name string
	// timeout is that of the function that reads it.
	timeout time.Duration
	// deadLetters takes a message after some receives. Without it, disposable says why messages may be lost.
	deadLetters awssqs.Queue
	receives    float64
	disposable  string
	delay       time.Duration
	key         awskms.IKey
}

func duration(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }

// title turns "slack-dead-letters.fifo" into a construct's id.
func title(name string) string {
	var id strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("-._", r) }) {
		id.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return id.String()
}

func (b *builder) queue(scope constructs.Construct, spec queueSpec) awssqs.Queue {
	props := &awssqs.QueueProps{
		QueueName: new(b.s.Named(spec.name)), EnforceSSL: new(true), Encryption: awssqs.QueueEncryption_SQS_MANAGED,
		RetentionPeriod: duration(14 * 24 * time.Hour),
	}
	if spec.key != nil {
		props.Encryption, props.EncryptionMasterKey = awssqs.QueueEncryption_KMS, spec.key
	}
	if spec.timeout > 0 {
		props.VisibilityTimeout = duration(6 * spec.timeout)
	}
	if spec.delay > 0 {
		props.DeliveryDelay = duration(spec.delay)
	}
	reason := "This is a dead-letter queue."
	if spec.deadLetters != nil {
		props.DeadLetterQueue = &awssqs.DeadLetterQueue{Queue: spec.deadLetters, MaxReceiveCount: &spec.receives}
	} else if spec.disposable != "" {
		props.RetentionPeriod, reason = duration(time.Hour), spec.disposable
	}
	queue := awssqs.NewQueue(scope, new(title(spec.name)+"Queue"), props)
	if spec.deadLetters == nil {
		suppress(queue, suppression{"AwsSolutions-SQS3", reason})
	}
	return queue
}

// acceptFrom lets one service send to a queue on behalf of named sources only.
func acceptFrom(queue awssqs.Queue, serviceName string, sources ...string) {
	queue.AddToResourcePolicy(allow(*queue.QueueArn(), "sqs:SendMessage").by("Service", serviceName+".amazonaws.com").
		when("ArnEquals", "aws:SourceArn", sources...).cdk())
}

func sendTo(queue awssqs.Queue) statement { return allow(*queue.QueueArn(), "sqs:SendMessage") }
