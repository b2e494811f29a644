package doctor

import (
	"context"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
)

// caller is a role or user that a deployment makes calls as.
type caller struct {
	// name is for people. The ARN has the path, since an SCP's exemption may go by that.
	name, arn string
	// advice says how to find out who the caller is, where that is not known. Its ARN is then a pattern, and package
	// access leaves any condition on it undecided.
	advice string
}

// call is one that an SCP must not refuse. The region is the one that the request goes to.
type call struct {
	by                       caller
	region, action, resource string
}

// callList gathers the calls that a deployment makes in one account. It has one or two for each service and not all
// of them, since an SCP that closes a region or a service refuses them alike.
type callList struct {
	account, partition string
	calls              []call
}

func (l *callList) add(by caller, region, action, resource string) {
	l.calls = append(l.calls, call{by, region, action, resource})
}

func (l *callList) arn(service, region, resource string) string {
	arn := fact.ARN{Partition: l.partition, Service: service, Region: region, Account: l.account, Resource: resource}
	return arn.String()
}

func (l *callList) role(pathAndName string) string { return l.arn("iam", "", "role/"+pathAndName) }

// callsIn lists the calls that deploying and running Holdfast would make in an account.
func (s *survey) callsIn(ctx context.Context, account string) []call {
	l := &callList{account: account, partition: fact.Partition(s.Region)}
	deployer := s.deployerIn(ctx, l)
	s.addForwarding(l, deployer)
	if account == s.auditID {
		s.addAuditStack(l, deployer)
	}
	for _, cluster := range s.clusters(s.auditID) {
		if cluster.Account == account {
			relay := l.arn("lambda", cluster.Region, "function:"+s.Settings.Named("relay"))
			l.add(deployer, cluster.Region, "lambda:CreateFunction", relay)
			l.add(deployer, cluster.Region, "logs:PutSubscriptionFilter",
				l.arn("logs", cluster.Region, "log-group:"+kubeaudit.LogGroup(cluster.Name)+":*"))
		}
	}
	return l.calls
}

// deployerIn is who would create an account's stacks: the StackSet's role, or else whoever holds the credentials.
func (s *survey) deployerIn(ctx context.Context, l *callList) caller {
	if slices.Contains(s.inUnits, l.account) {
		// The real name ends in a hash that is not known before the role exists, so exemptions end in a wildcard.
		return caller{name: "role/stacksets-exec-*", arn: l.role("stacksets-exec-0")}
	}
	anyone := caller{name: "whoever deploys", arn: l.role("*")}
	credentials := s.reachable[l.account]
	if credentials == nil {
		anyone.advice = "Give --member-profile with the credentials that will deploy there."
		return anyone
	}
	arn, err := credentials.Principal(ctx)
	if err != nil {
		anyone.advice = adviceOnError(err)
		return anyone
	}
	parts, _ := fact.ParseARN(arn)
	return caller{name: parts.Resource, arn: arn}
}

// addForwarding adds what every audited account needs: in each region a stack with rules and a queue, whose role sends
// the events on. A role is created by a call to IAM's region, wherever its stack is.
func (s *survey) addForwarding(l *callList, deployer caller) {
	name := s.Settings.Name
	// CloudFormation makes up the role's name. Only its path is Holdfast's choice.
	forwarder := caller{name: "role/" + name + "/*", arn: l.role(name + "/" + s.Settings.Named("forward"))}
	bus := fact.ARN{
		Partition: l.partition, Service: "events", Region: s.Region, Account: s.auditID, Resource: "event-bus/" + name,
	}
	for _, region := range s.Settings.AllRegions(s.Region) {
		rule := l.arn("events", region, "rule/"+s.Settings.Named(settings.Forward+cloudtrail.ChangesRule))
		l.add(deployer, region, "cloudformation:CreateStack", l.arn("cloudformation", region, "stack/"+name+"/0"))
		l.add(deployer, region, "events:PutRule", rule)
		l.add(deployer, region, "events:PutTargets", rule)
		l.add(deployer, region, "sqs:CreateQueue", l.arn("sqs", region, s.Settings.Named(settings.ForwardDeadLetters)))
		l.add(forwarder, region, "events:PutEvents", bus.String())
	}
	l.add(deployer, fact.IAMRegion(s.Region), "iam:CreateRole", forwarder.arn)
}

// addAuditStack adds the other services of the audit stack, and the two calls without which no alert is sent.
func (s *survey) addAuditStack(l *callList, deployer caller) {
	home := s.Region
	table := l.arn("dynamodb", home, "table/"+s.Settings.Name)
	topic := l.arn("sns", home, s.Settings.Named(settings.AlertTopic))
	l.add(deployer, home, "dynamodb:CreateTable", table)
	l.add(deployer, home, "sns:CreateTopic", topic)
	l.add(deployer, home, "lambda:CreateFunction", l.arn("lambda", home, "function:"+s.Settings.Named("evaluate")))

	role := s.Settings.FunctionRole("evaluate")
	evaluator := caller{name: "role/" + role, arn: l.role(role)}
	l.add(evaluator, home, "dynamodb:PutItem", table)
	l.add(evaluator, home, "sns:Publish", topic)
}
