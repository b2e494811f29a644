package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
)

// forwardingStacks makes a stack for each of the audit account's other regions, and returns their names. A release
// does not know those regions, so it has one stack that can be made in any of them.
func (b *builder) forwardingStacks(app awscdk.App, main awscdk.Stack) []string {
	var names []string
	add := func(name, region string) {
		stack := b.stack(app, stackSpec{
			name: name, region: region, description: "Forwards this region's events to Holdfast",
		})
		b.forwarder(stack, b.homeSeenFrom(stack))
		stack.AddStackDependency(main, new("the bus must exist"))
		names = append(names, name)
	}
	if b.isRelease() {
		add(b.s.Named("forward"), "")
		return names
	}
	for _, region := range b.regions() {
		if region != b.Region {
			add(b.s.Named("forward-"+region), region)
		}
	}
	return names
}

// forwarder sends one account's events in one region from the default bus to the audit bus. It returns the queue of
// those that could not be delivered.
func (b *builder) forwarder(scope constructs.Construct, home location) awssqs.Queue {
	letters := b.queue(scope, queueSpec{name: settings.ForwardDeadLetters})
	bus := b.busARN(home)
	role := b.role(scope, "ForwardRole", "", service("events"), allow(bus, "events:PutEvents"))
	var ruleARNs []string
	forward := func(name string, p pattern) {
		b.rule(scope, ruleSpec{
			name: name, bus: defaultBus, state: allEvents, pattern: p,
			target: &bus, role: role.RoleArn(), deadLetters: letters,
		})
		ruleARNs = append(ruleARNs, b.ruleARN(defaultBus, name))
	}
	for _, rule := range cloudtrail.ChangeRules(b.s.ReadRole()) {
		forward(settings.Forward+rule.Name, object([]byte(rule.Pattern)))
	}
	if denials := b.keptDenials(); denials != nil {
		forward(settings.ForwardDenials, denials)
	}
	acceptFrom(letters, "events", ruleARNs...)
	return letters
}

// keptDenials matches the denials of the accounts that have them turned on. It is nil if there is no such account.
func (b *builder) keptDenials() pattern {
	var exceptions []string
	for _, id := range b.s.AccountIDs() {
		if b.s.KeepsDenials(id) != b.s.Denials {
			exceptions = append(exceptions, id)
		}
	}
	denials := object([]byte(cloudtrail.DenialPattern()))
	switch {
	case b.s.Denials && len(exceptions) > 0:
		denials["account"] = []pattern{anythingBut(exceptions)}
	case len(exceptions) > 0:
		denials["account"] = exceptions
	case !b.s.Denials:
		return nil
	}
	return denials
}
