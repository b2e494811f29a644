package emulator

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/records"
)

// Envelope wraps a CloudTrail record as EventBridge does.
func Envelope(record []byte) cloudtrail.Envelope {
	var r cloudtrail.Record
	_ = json.Unmarshal(record, &r) // what it lacks is for ingest to find
	service, _, _ := strings.Cut(r.EventSource, ".")
	return cloudtrail.Envelope{
		Source: "aws." + service, DetailType: cloudtrail.DetailType,
		Account: r.Account(), Region: r.AWSRegion, Time: r.EventTime, Detail: slices.Clone(record),
	}
}

// eventOfAttach is the event for a function's call of AttachRolePolicy.
func (c *Cloud) eventOfAttach(call *Call) cloudtrail.Envelope {
	role := path.Base(call.Caller)
	session := records.Session{Account: call.account, Role: role, Name: role, UserAgent: "aws-sdk-go-v2"}
	return Envelope(session.Record(records.Call{
		Time: c.Now, Name: call.Action,
		Parameters: fmt.Sprintf(`{"roleName":%q,"policyArn":%q}`, call.form.Get("RoleName"), call.form.Get("PolicyArn")),
	}))
}

func (c *Cloud) busARN() string { return c.auditStack().Of("Events::EventBus")[0].ARN }

// Put raises an event on its account's default bus in its region. It reaches a queue only if a rule there forwards
// it, the audit bus accepts the account, and a rule on that bus matches. It reports whether it did.
func (c *Cloud) Put(e cloudtrail.Envelope) (bool, error) {
	matched, err := c.match(c.forwardingRules(e.Account, e.Region), e)
	if err != nil {
		return false, err
	}
	queued := false
	for _, rule := range matched {
		role := c.roles[rule.Targets[0].RoleARN]
		if !Allows(role.Statements(), Need{Action: "events:PutEvents", Resource: c.busARN()}) {
			return false, fmt.Errorf("the role of %s may not put events on the bus", rule.Name)
		}
		arrived, err := c.PutOnBus(e)
		if err != nil {
			return false, err
		}
		queued = queued || arrived
	}
	return queued, nil
}

func (c *Cloud) forwardingRules(account, region string) []*Resource {
	var rules []*Resource
	for _, stack := range c.Stacks {
		if stack.Account == account && stack.Region == region {
			rules = append(rules, stack.Of("Events::Rule")...)
		}
	}
	return slices.DeleteFunc(rules, func(r *Resource) bool { return r.Targets[0].ARN != c.busARN() })
}

// PutOnBus sends an event straight to the audit bus, as from its account.
func (c *Cloud) PutOnBus(e cloudtrail.Envelope) (bool, error) {
	if !c.busAccepts(e.Account) {
		return false, nil
	}
	onDefaultBus := func(r *Resource) bool { return r.EventBusName == "" }
	matched, err := c.match(slices.DeleteFunc(c.auditStack().Of("Events::Rule"), onDefaultBus), e)
	if err != nil {
		return false, err
	}
	body, err := json.Marshal(delivered(e))
	if err != nil {
		return false, err
	}
	for _, rule := range matched {
		if !c.queueAccepts(rule) {
			return false, fmt.Errorf("no queue policy lets %s send to its target", rule.Name)
		}
		if err := c.Send(queueURLOf(rule.Targets[0].ARN), string(body)); err != nil {
			return false, err
		}
	}
	return len(matched) > 0, nil
}

// busEvent is an event as a target gets it, with the fields that Holdfast does not read.
type busEvent struct {
	Version string `json:"version"`
	ID      string `json:"id"`
	cloudtrail.Envelope
	Resources []string `json:"resources"`
}

func delivered(e cloudtrail.Envelope) busEvent {
	return busEvent{Version: "0", ID: records.UUID(string(e.Detail)), Envelope: e, Resources: []string{}}
}

// busAccepts applies the bus's policy. The accounts that the settings name stand for the organization.
func (c *Cloud) busAccepts(account string) bool {
	context := map[string][]string{"aws:PrincipalAccount": {account}}
	if slices.Contains(c.Settings.AccountIDs(), account) || c.Settings.Excludes(account) {
		context["aws:PrincipalOrgID"] = []string{c.Settings.Organization.ID}
	}
	var statements []policy.Statement
	for _, p := range c.auditStack().Of("Events::EventBusPolicy") {
		statements = append(statements, p.Statement)
	}
	put := Need{Action: "events:PutEvents", Resource: c.busARN(), Context: context}
	return account == moto.Account || Allows(statements, put)
}

// queueAccepts applies the policy of a rule's target.
func (c *Cloud) queueAccepts(rule *Resource) bool {
	send := Need{
		Action: "sqs:SendMessage", Resource: rule.Targets[0].ARN,
		Context: map[string][]string{"aws:SourceArn": {rule.ARN}},
	}
	allows := func(p *Resource) bool { return Allows(p.Statements(), send) }
	return slices.ContainsFunc(c.auditStack().Of("SQS::QueuePolicy"), allows)
}

func queueURLOf(queueARN string) string {
	arn, _ := fact.ParseARN(queueARN)
	return QueueURL(arn.Account, arn.Resource)
}

// match returns the rules whose patterns match an event. Moto decides that, on a bus made for the purpose in the
// event's own account, where a pattern can see that account. Each rule there reports a hit to a queue.
func (c *Cloud) match(rules []*Resource, e cloudtrail.Envelope) ([]*Resource, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	bus := "match-" + rules[0].ID
	if err := c.ensureMatcher(e.Account, bus, rules); err != nil {
		return nil, err
	}
	cfg := c.Config(e.Account, c.Region)
	entry := types.PutEventsRequestEntry{
		EventBusName: &bus, Source: &e.Source, DetailType: &e.DetailType, Detail: new(string(e.Detail)),
	}
	in := &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{entry}}
	if _, err := eventbridge.NewFromConfig(cfg).PutEvents(c.ctx, in); err != nil {
		return nil, err
	}
	hits, err := c.take(sqs.NewFromConfig(cfg), QueueURL(e.Account, bus))
	if err != nil {
		return nil, err
	}

	var record struct{ ReadOnly bool }
	_ = json.Unmarshal(e.Detail, &record) // a relay's event has no such field
	var matched []*Resource
	for _, rule := range rules {
		hit := slices.ContainsFunc(hits, func(m Message) bool { return strings.Contains(m.Body, `"`+rule.ID+`"`) })
		// Moto does not know that read-only calls match only rules in the special state.
		eligible := !record.ReadOnly || strings.Contains(rule.State, "ALL_CLOUDTRAIL")
		if hit && eligible {
			matched = append(matched, rule)
		}
	}
	return matched, nil
}

// ensureMatcher makes a bus with some rules, and a queue of the same name for their hits, unless it has already.
func (c *Cloud) ensureMatcher(account, bus string, rules []*Resource) error {
	if c.matchers[account+bus] {
		return nil
	}
	c.matchers[account+bus] = true
	cfg := c.Config(account, c.Region)
	if _, err := sqs.NewFromConfig(cfg).CreateQueue(c.ctx, &sqs.CreateQueueInput{QueueName: &bus}); err != nil {
		return err
	}
	client := eventbridge.NewFromConfig(cfg)
	if _, err := client.CreateEventBus(c.ctx, &eventbridge.CreateEventBusInput{Name: &bus}); err != nil {
		return err
	}
	for _, r := range rules {
		rule := &eventbridge.PutRuleInput{Name: &r.ID, EventBusName: &bus, EventPattern: new(string(r.EventPattern))}
		if _, err := client.PutRule(c.ctx, rule); err != nil {
			return err
		}
		target := types.Target{
			Id: new("hit"), Arn: new(c.arn("sqs", account, bus)),
			// Moto 5.1 fails on a message with no time.
			InputTransformer: &types.InputTransformer{InputTemplate: new(`{"rule":"` + r.ID + `","time":0}`)},
		}
		targets := &eventbridge.PutTargetsInput{Rule: &r.ID, EventBusName: &bus, Targets: []types.Target{target}}
		if _, err := client.PutTargets(c.ctx, targets); err != nil {
			return err
		}
	}
	return nil
}

// LogsEvent is what a subscription filter sends its function for some of a cluster's log lines.
func LogsEvent(log kubeaudit.Log, lines ...kubeaudit.LogEvent) ([]byte, error) {
	payload := kubeaudit.Payload{
		MessageType: "DATA_MESSAGE", Owner: log.Account, LogGroup: kubeaudit.LogGroup(log.Cluster.Name), LogEvents: lines,
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	if err := json.NewEncoder(writer).Encode(payload); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return json.Marshal(map[string]map[string][]byte{"awslogs": {"data": packed.Bytes()}})
}

// PutLogs delivers some of a cluster's log lines to the relay in its account, and routes what the relay sends.
func (c *Cloud) PutLogs(log kubeaudit.Log, lines ...kubeaudit.LogEvent) error {
	event, err := LogsEvent(log, lines...)
	if err != nil {
		return err
	}
	_, err = c.invoke(placement{"relay", log.Account, log.Cluster.Region}, event)

	// A relay that failed may have sent some events first.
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
