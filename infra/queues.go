package infra

import (
	"cmp"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/pipeline/ingest"
)

const (
	// maxReceives is how often a message is tried before it becomes a dead letter. Ingest must know it, to write
	// the dead letter itself.
	maxReceives = ingest.MaxDeliveries
	// visibilityFactor is how many of its function's timeouts a message stays hidden for, as Lambda's guide advises.
	visibilityFactor = 6
	// longestRetention is the most that SQS offers.
	longestRetention = 14 * 24 * time.Hour
)

// queueSpec describes a queue. With only a name, it is a dead-letter queue.
type queueSpec struct {
	name string
	// timeout is that of the function that reads it.
	timeout time.Duration
	// hidden is how long a message that was not handled waits to come again, where that is not visibilityFactor timeouts.
	hidden time.Duration
	// deadLetters takes a message that keeps failing. Without it, disposable says why messages may be lost.
	deadLetters awssqs.Queue
	disposable  string
	delay       time.Duration
	key         awskms.IKey
}

func duration(d time.Duration) awscdk.Duration { return awscdk.Duration_Seconds(new(d.Seconds())) }

// title turns a name such as "slack-dead-letters.fifo" into a construct's id, "SlackDeadLettersFifo".
func title(name string) string {
	var id strings.Builder
	isSeparator := func(r rune) bool { return strings.ContainsRune("-._", r) }
	for word := range strings.FieldsFuncSeq(name, isSeparator) {
		id.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return id.String()
}

func (b *builder) queue(scope constructs.Construct, spec queueSpec) awssqs.Queue {
	props := &awssqs.QueueProps{
		QueueName:       new(b.s.Named(spec.name)),
		EnforceSSL:      new(true),
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		RetentionPeriod: duration(longestRetention),
	}
	if spec.key != nil {
		props.Encryption = awssqs.QueueEncryption_KMS
		props.EncryptionMasterKey = spec.key
	}
	if spec.timeout > 0 {
		props.VisibilityTimeout = duration(cmp.Or(spec.hidden, visibilityFactor*spec.timeout))
	}
	if spec.delay > 0 {
		props.DeliveryDelay = duration(spec.delay)
	}
	if spec.deadLetters != nil {
		props.DeadLetterQueue = &awssqs.DeadLetterQueue{
			Queue: spec.deadLetters, MaxReceiveCount: new(float64(maxReceives)),
		}
	}
	whyNoDeadLetters := "This is a dead-letter queue."
	if spec.disposable != "" {
		props.RetentionPeriod = duration(time.Hour)
		whyNoDeadLetters = spec.disposable
	}
	queue := awssqs.NewQueue(scope, new(title(spec.name)+"Queue"), props)
	if spec.deadLetters == nil {
		suppress(queue, suppression{"AwsSolutions-SQS3", whyNoDeadLetters})
	}
	return queue
}

// workQueue makes a queue that one of the audit stack's functions reads.
func (a *auditor) workQueue(spec queueSpec) awssqs.Queue {
	spec.key = a.key
	a.queues[spec.name] = a.queue(a.stack, spec)
	return a.queues[spec.name]
}

// jobQueue makes a queue of jobs. A job whose function has crashed holds up its account for as long as it is hidden.
func (a *auditor) jobQueue(name string, timeout time.Duration) awssqs.Queue {
	const margin = 10 * time.Second
	return a.workQueue(queueSpec{
		name: name, timeout: timeout, hidden: timeout + margin,
		disposable: "A job only points to tasks in the table, " +
			"which stay until the work is done and are queued again at the next tick.",
	})
}

// deadLetterQueue makes one of the audit stack's dead-letter queues.
func (a *auditor) deadLetterQueue(name string) awssqs.Queue {
	a.deadLetters[name] = a.queue(a.stack, queueSpec{name: name, key: a.key})
	return a.deadLetters[name]
}

// acceptFrom lets one service send to a queue, on behalf of named sources only.
func acceptFrom(queue awssqs.Queue, serviceName string, sources ...string) {
	sends := sendsTo(queue).by("Service", serviceName+".amazonaws.com").when("ArnEquals", "aws:SourceArn", sources...)
	queue.AddToResourcePolicy(sends.cdk())
}

func sendsTo(queue awssqs.Queue) statement { return allow(*queue.QueueArn(), "sqs:SendMessage") }
