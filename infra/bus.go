package infra

import (
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

func (b *builder) busARN(home location) string {
	return arn("events", home.region, home.account, "event-bus/"+b.s.Name)
}

// bus makes the audit bus. It is open to the organization or to the listed accounts, or else to its own account only.
func (a *auditor) bus() awsevents.CfnEventBus {
	bus := awsevents.NewCfnEventBus(a.stack, new("Bus"), &awsevents.CfnEventBusProps{Name: &a.s.Name})
	if !a.chosen.IsOrganization() {
		return bus
	}
	senders := allow(*bus.AttrArn(), "events:PutEvents").by("AWS", "*")
	if id := a.chosen.Organization.ID; id != "" {
		senders = senders.when("StringEquals", "aws:PrincipalOrgID", id)
	} else {
		senders = senders.when("StringEquals", "aws:PrincipalAccount", a.s.AccountIDs()...)
	}
	// An excluded account can still come by the member template, since automatic deployment may ignore the filter.
	if excluded := a.chosen.Organization.Exclude; len(excluded) > 0 {
		senders = senders.when("StringNotEquals", "aws:PrincipalAccount", excluded...)
	}
	policy := awsevents.NewCfnEventBusPolicy(a.stack, new("BusPolicy"), &awsevents.CfnEventBusPolicyProps{
		EventBusName: bus.Ref(), StatementId: new("members"), Statement: senders.object(),
	})
	onlyIf(a.given(organizationParameter), policy)
	suppress(policy, suppression{
		"AwsSolutions-EVB1", "The principal is limited by a condition to the organization or to the listed accounts.",
	})
	return bus
}

// route sends the audit bus's events to the two queues. Denials have their own, so that a flood never delays a change.
func (a *auditor) route(bus awsevents.CfnEventBus, changes, denials, letters awssqs.Queue) {
	var ruleARNs []string
	add := func(name, state string, p pattern, queue awssqs.Queue) {
		rule := a.rule(a.stack, ruleSpec{
			name: name, bus: a.s.Name, state: state, pattern: p, target: queue.QueueArn(), deadLetters: letters,
		})
		rule.Node().AddDependency(bus)
		ruleARN := a.ruleARN(a.s.Name, name)
		acceptFrom(queue, "events", ruleARN)
		ruleARNs = append(ruleARNs, ruleARN)
	}
	for _, rule := range cloudtrail.ChangeRules(a.s.ReadRole()) {
		add(rule.Name, allEvents, unlessDenied(rule), changes)
	}
	add("denials", allEvents, object([]byte(cloudtrail.DenialPattern())), denials)
	if len(a.s.Clusters) > 0 {
		add("relayed-changes", "ENABLED", a.relayed(fact.RelayChanges), changes)
		add("relayed-denials", "ENABLED", a.relayed(fact.RelayDenials), denials)
	}
	acceptFrom(letters, "events", ruleARNs...)
}

// unlessDenied matches the calls that a rule for changes does, unless they were denied. A tool in a retry loop makes
// denied writes in bulk. The rule for denials takes those, and ingest reads them the same from either queue.
//
// Forwarding rules do not make this cut, so that a denied DeleteCluster arrives even where denials are turned off.
func unlessDenied(rule cloudtrail.Rule) pattern {
	changes := object([]byte(rule.Pattern))
	succeeded := pattern{"exists": false}
	failedOtherwise := anythingBut(cloudtrail.DenialCodes())
	changes["detail"] = narrowed(changes["detail"].(pattern), "errorCode", succeeded, failedOtherwise)
	return changes
}

// relayed matches one type of a relay's events, from the accounts that have clusters.
func (a *auditor) relayed(detailType string) pattern {
	var accounts []string
	for _, cluster := range a.s.Clusters {
		account := cluster.Account
		if a.isAudit(account) {
			account = *awscdk.Aws_ACCOUNT_ID()
		}
		if !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	return pattern{"source": []string{fact.RelaySource}, "detail-type": []string{detailType}, "account": accounts}
}
