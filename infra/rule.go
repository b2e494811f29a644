package infra

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
)

const (
	// maxPattern is the most characters that EventBridge takes in a pattern.
	maxPattern = 2048
	// allEvents is the rule state under which read-only calls match too. CDK's own Rule cannot set it.
	allEvents = "ENABLED_WITH_ALL_CLOUDTRAIL_MANAGEMENT_EVENTS"
	// defaultBus stands for an account's own bus, where a bus's name is asked for.
	defaultBus = ""
)

// pattern is an EventBridge pattern, in the loose form that CDK takes.
type pattern = map[string]any

// anythingBut matches a field that is present and is none of some values.
func anythingBut(values []string) pattern { return pattern{"anything-but": values} }

// narrowed returns a pattern that also demands one of some matches of a field.
func narrowed(p pattern, field string, matches ...any) pattern {
	p = maps.Clone(p)
	p[field] = matches
	return p
}

// ruleSpec describes a rule with one target.
type ruleSpec struct {
	name, bus, state string
	pattern          pattern
	target           *string
	// role is what EventBridge acts as, for a target that is a bus.
	role        *string
	deadLetters awssqs.Queue
}

func (b *builder) rule(scope constructs.Construct, spec ruleSpec) awsevents.CfnRule {
	text, err := json.Marshal(spec.pattern)
	b.fail(err)
	if len(text) > maxPattern {
		b.fail(fmt.Errorf("the pattern of the rule %s is %d characters, and EventBridge takes %d: name fewer accounts",
			spec.name, len(text), maxPattern))
	}
	props := &awsevents.CfnRuleProps{
		Name: new(b.s.Named(spec.name)), State: &spec.state, EventPattern: object(text),
		Targets: []*awsevents.CfnRule_TargetProperty{{
			Id: new("target"), Arn: spec.target, RoleArn: spec.role,
			DeadLetterConfig: &awsevents.CfnRule_DeadLetterConfigProperty{Arn: spec.deadLetters.QueueArn()},
		}},
	}
	if spec.bus != defaultBus {
		props.EventBusName = &spec.bus
	}
	return awsevents.NewCfnRule(scope, new(title(spec.name)+"Rule"), props)
}

// ruleARN is built from the name, since a queue's policy and the rule that targets the queue would otherwise each
// need the other to exist first.
func (b *builder) ruleARN(bus, name string) string {
	if bus == defaultBus {
		return localARN("events", "rule/"+b.s.Named(name))
	}
	return localARN("events", "rule/"+bus+"/"+b.s.Named(name))
}
