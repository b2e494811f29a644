package emulator

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/moto"
)

// Envelope wraps a CloudTrail record as EventBridge does.
func Envelope(record []byte) cloudtrail.Envelope {
	var r cloudtrail.Record
	_ = json.Unmarshal(record, &r) // what it lacks is for ingest to find
	service, _, _ := strings.Cut(r.EventSource, ".")
	return cloudtrail.Envelope{
		Source: "aws." + service, DetailType: cloudtrail.DetailType, Account: r.Account(), Region: r.AWSRegion, Time: r.EventTime, Detail: slices.Clone(record),
	}
}

// Put raises an event on its account's default bus in its region. It reaches a queue only if a rule there forwards
// it, the audit bus accepts the account, and a rule on that bus matches. It reports whether it did.
func (c *Cloud) Put(e cloudtrail.Envelope) (bool, error) {
	var forwarders []*Resource
	for _, stack := range c.Stacks {
		if stack.Account == e.Account && stack.Region == e.Region {
			forwarders = append(forwarders, stack.Of("Events::Rule")...)
		}
	}
	bus := c.Stacks[0].Of("Events::EventBus")[0]
	matched, err := c.match(slices.DeleteFunc(forwarders, func(r *Resource) bool { return r.Targets[0].ARN != bus.ARN }), e)
	queued := false
	for _, rule := range matched {
		if !Allows(c.roles[rule.Targets[0].RoleARN].Statements(), Need{Action: "events:PutEvents", Resource: bus.ARN}) {
			return false, fmt.Errorf("the role of %s may not put events on the bus", rule.Name)
		}
		arrived, failure := c.PutOnBus(e)
		queued, err = queued || arrived, errors.Join(err, failure)
	}
	return queued, err
}

// PutOnBus sends an event straight to the audit bus, as from its account.
func (c *Cloud) PutOnBus(e cloudtrail.Envelope) (bool, error) {
	main := c.Stacks[0]
	sender := Need{"events:PutEvents", main.Of("Events::EventBus")[0].ARN, map[string][]string{"aws:PrincipalAccount": {e.Account}}}
	if slices.Contains(c.Settings.AccountIDs(), e.Account) { // the listed accounts stand for the organization
		sender.Context["aws:PrincipalOrgID"] = []string{c.Settings.Organization.ID}
	}
	if e.Account != moto.Account && !slices.ContainsFunc(main.Of("Events::EventBusPolicy"), func(p *Resource) bool {
		return Allows(append(p.Statements(), p.Statement), sender)
	}) {
		return false, nil
	}
	matched, err := c.match(slices.DeleteFunc(main.Of("Events::Rule"), func(r *Resource) bool { return r.EventBusName == "" }), e)
	body, _ := json.Marshal(e)
	for _, rule := range matched {
		need := Need{"sqs:SendMessage", rule.Targets[0].ARN, map[string][]string{"aws:SourceArn": {rule.ARN}}}
		if !slices.ContainsFunc(main.Of("SQS::QueuePolicy"), func(p *Resource) bool { return Allows(p.Statements(), need) }) {
			return false, fmt.Errorf("no queue policy lets %s send to its target", rule.Name)
		}
		queue, _ := fact.ParseARN(need.Resource)
		err = errors.Join(err, c.Send(QueueURL(queue.Account, queue.Resource), string(body)))
	}
	return len(matched) > 0, err
}

// match has moto apply some rules' patterns, in the event's own account, where a pattern can see that account.
func (c *Cloud) match(rules []*Resource, e cloudtrail.Envelope) ([]*Resource, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	cfg, bus := c.Config(e.Account, c.Region), "match-"+rules[0].ID
	events, queues := eventbridge.NewFromConfig(cfg), sqs.NewFromConfig(cfg)
	if !c.matchers[e.Account+bus] {
		c.matchers[e.Account+bus] = true
		if err := c.newMatcher(cfg, e.Account, bus, rules); err != nil {
			return nil, err
		}
	}
	_, err := events.PutEvents(c.ctx, &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{
		{EventBusName: &bus, Source: &e.Source, DetailType: &e.DetailType, Detail: new(string(e.Detail))},
	}})
	hits, failure := c.take(queues, QueueURL(e.Account, bus))
	var record struct{ ReadOnly bool }
	_ = json.Unmarshal(e.Detail, &record)
	return slices.DeleteFunc(slices.Clone(rules), func(r *Resource) bool {
		// Moto does not know that read-only calls match only rules in the special state.
		return record.ReadOnly && !strings.Contains(r.State, "ALL_CLOUDTRAIL") ||
			!slices.ContainsFunc(hits, func(m Message) bool { return strings.Contains(m.Body, `"`+r.ID+`"`) })
	}), errors.Join(err, failure)
}

func (c *Cloud) newMatcher(cfg aws.Config, account, bus string, rules []*Resource) error {
	events := eventbridge.NewFromConfig(cfg)
	_, queueErr := sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: &bus})
	_, err := events.CreateEventBus(c.ctx, &eventbridge.CreateEventBusInput{Name: &bus})
	for _, r := range rules {
		_, ruleErr := events.PutRule(c.ctx, &eventbridge.PutRuleInput{Name: &r.ID, EventBusName: &bus, EventPattern: new(string(r.EventPattern))})
		_, targetErr := events.PutTargets(c.ctx, &eventbridge.PutTargetsInput{Rule: &r.ID, EventBusName: &bus, Targets: []types.Target{{
			Id: new("hit"), Arn: new("arn:aws:sqs:" + c.Region + ":" + account + ":" + bus),
			// Moto 5.1 fails on a message with no time.
			InputTransformer: &types.InputTransformer{InputTemplate: new(`{"rule":"` + r.ID + `","time":0}`)},
		}}})
		err = errors.Join(err, ruleErr, targetErr)
	}
	return errors.Join(queueErr, err)
}

// PutLogs delivers some of a cluster's log lines to the relay in its account, as a subscription does.
func (c *Cloud) PutLogs(log kubeaudit.Log, lines ...kubeaudit.LogEvent) error {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	payload := kubeaudit.Payload{MessageType: "DATA_MESSAGE", Owner: log.Account, LogGroup: kubeaudit.LogGroup(log.Cluster.Name), LogEvents: lines}
	if err := errors.Join(json.NewEncoder(writer).Encode(payload), writer.Close()); err != nil {
		return err
	}
	event, _ := json.Marshal(map[string]map[string][]byte{"awslogs": {"data": packed.Bytes()}})
	_, err := c.invoke("relay", log.Account, log.Cluster.Region, event)
	c.mu.Lock()
	relayed := c.relayed
	c.relayed = nil
	c.mu.Unlock()
	for _, e := range relayed {
		_, failure := c.PutOnBus(e)
		err = errors.Join(err, failure)
	}
	return err
}
