package cfn

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// comparison is one deployment on its way to a plan.
type comparison struct {
	*Deployment
	// before is nil for a new stack.
	before, after *side
	// app is all the stacks that are deployed together, among which imports are looked up.
	app []*comparison
	// symbolPrefix keeps the symbols of an app's stacks apart, since they share logical ids.
	symbolPrefix string
	plan         *plan.Plan
	// budget is the app's.
	budget *budget

	// defaulted holds the parameters whose default was taken, and undecided the conditions that were not decided.
	defaulted, undecided map[string]bool
	// importing holds the exports that are being looked up.
	importing map[string]bool

	// Indexes of the deployed side, each built when it is first needed.
	functions  map[string]*resource
	statements map[string][]policy.Statement
}

// Plans describes the deployments of one app, in the order given. Its only error is ErrTooLarge.
func Plans(deployments []*Deployment) ([]*plan.Plan, error) {
	shared := newBudget(deployments)
	app := make([]*comparison, len(deployments))
	for i, d := range deployments {
		c := &comparison{
			Deployment: d, app: app, budget: shared,
			defaulted: map[string]bool{}, undecided: map[string]bool{}, importing: map[string]bool{},
		}
		if len(deployments) > 1 {
			c.symbolPrefix = d.Name + "."
		}
		c.after = newSide(d.New, c, true)
		if d.Old != nil {
			c.before = newSide(d.Old, c, false)
			c.after.old = c.before
		}
		app[i] = c
	}
	plans := make([]*plan.Plan, len(app))
	for i, c := range app {
		plans[i] = c.describe()
		if shared.isSpent() {
			return nil, ErrTooLarge
		}
	}
	return plans, nil
}

func (c *comparison) partition() string { return fact.Partition(c.Region) }
func (c *comparison) account() string   { return cmp.Or(c.Account, policy.UnknownAccount) }
func (c *comparison) region() string    { return cmp.Or(c.Region, symbol("Region")) }

func (c *comparison) urlSuffix() string {
	if c.partition() == "aws-cn" {
		return "amazonaws.com.cn"
	}
	return "amazonaws.com"
}

// imported finds an export among the app's stacks in the same account and region. CloudFormation does not let an
// export change while it is imported, so the deployed value stands on both sides.
func (c *comparison) imported(name string) node {
	if c.importing[name] { // an export whose name or value is imported from itself
		return textNode(symbol("import " + name))
	}
	c.importing[name] = true
	defer delete(c.importing, name)
	for _, other := range c.app {
		if other == c || other.Account != c.Account || other.Region != c.Region {
			continue
		}
		for _, s := range []*side{other.before, other.after} {
			if value := s.export(name); value.kind != absent {
				return value
			}
		}
	}
	return textNode(symbol("import " + name))
}

func (s *side) export(name string) node {
	if s == nil {
		return node{}
	}
	if s.exports == nil {
		s.exports = map[string]string{}
		for _, output := range s.section("Outputs").keys() {
			s.exports[s.evaluate(s.section("Outputs").get(output, "Export", "Name")).text()] = output
		}
	}
	if output, isExported := s.exports[name]; isExported {
		return s.output(output)
	}
	return node{}
}

func (c *comparison) describe() *plan.Plan {
	places := strings.NewReplacer("${AWS::AccountId}", c.account(), "${AWS::Region}", c.region())
	c.plan = &plan.Plan{
		Name: c.Name, Stack: c.StackName, Tool: fact.CloudFormation, Program: "aws", Account: c.Account,
		Deployer: fact.Holder(places.Replace(string(c.Deployer))), DeletesLast: true, Labels: map[string]string{},
	}
	if c.Unread != "" {
		c.uncheck(c.StackName, c.Unread)
		return c.plan
	}
	c.compare(c.before, c.after, nil)
	c.plan.FollowTaskDefinitions()
	c.refuseCollisions()
	if c.before == nil {
		c.note("No stack " + c.StackName + " was found in " + c.account() + " and " + c.region() +
			", so all of it is taken to be new.")
	}
	if len(c.defaulted) > 0 {
		c.note("The defaults of " + listOf(c.defaulted) + " were taken for their values. If the stack has others, " +
			"give them with --parameter.")
	}
	if len(c.undecided) > 0 {
		c.note("Both branches of " + listOf(c.undecided) + " were taken to hold, since only CloudFormation can decide.")
	}
	return c.plan
}

func listOf(names map[string]bool) string { return finding.List(slices.Sorted(maps.Keys(names)), 5) }

func (c *comparison) note(text string) { c.plan.Notes = append(c.plan.Notes, text) }

func (c *comparison) uncheck(address, reason string) {
	c.plan.Unchecked = append(c.plan.Unchecked, plan.Unchecked{Resource: address, Reason: reason})
}

// idsOf lists the logical ids of two sides, either of which may be nil.
func idsOf(sides ...*side) []string {
	var ids []string
	for _, s := range sides {
		if s != nil {
			ids = append(ids, s.section("Resources").keys()...)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// compare adds the resources of one stack, and returns their addresses. Each waits for what the stack waits for.
func (c *comparison) compare(old, next *side, waitsFor []string) []string {
	c.checkMacros(old, next)
	doubtDefaults(old, next)
	var addresses []string
	for _, id := range idsOf(old, next) {
		before, after := old.find(id), next.find(id)
		switch {
		case c.budget.isSpent():
			return nil
		case before == nil && after == nil:
			c.checkSwitchedOff(old, next, id)
		case before != nil && after != nil && before.typeName != after.typeName:
			c.uncheck(after.address+id, "changes its Type, which CloudFormation refuses")
		default:
			addresses = append(addresses, c.add(before, after, waitsFor))
		}
	}
	return addresses
}

// add describes one resource, which one of the sides may lack, and returns its address.
func (c *comparison) add(old, next *resource, waitsFor []string) string {
	r := cmp.Or(next, old)
	described := &plan.Resource{
		Address: r.address + r.id, Label: r.definition.get("Metadata", "aws:cdk:path").value, Type: r.typeName,
		Region: c.Region, Before: old.state(), After: next.state(),
		DependsOn: slices.Concat(waitsFor, r.dependencies()),
	}
	c.budget.spend(entryCost + len(described.Address) + referenceCost*len(described.DependsOn))
	described.Action, described.Why = actionOf(old, next)
	if described.Label != "" || r.section("Parameters").get("BootstrapVersion").kind != absent {
		c.plan.Program = "cdk"
	}
	if path := strings.TrimSuffix(described.Label, "/Resource"); path != "" {
		c.plan.Labels[described.Address], c.plan.Labels[inSymbol.Replace(c.symbolPrefix+described.Address)] = path, path
	}
	if reason := whyUnchecked(old, next, described.Action); reason != "" {
		c.uncheck(described.Address, reason)
	}
	if described.Action != plan.Keep && describers[r.typeName] != nil {
		names, _ := r.undecided()
		for _, name := range names {
			c.undecided[name] = true
		}
	}
	if old != nil && old.isCustom() {
		addCleanup(described, old, next)
	}
	if r.nestedSide() != nil && described.Action != plan.Forget {
		inner := c.compare(old.nestedIfAny(), next.nestedIfAny(), described.DependsOn)
		described.DependsOn = append(described.DependsOn, inner...)
	}
	c.plan.Resources = append(c.plan.Resources, described)
	return described.Address
}

func (r *resource) nestedIfAny() *side {
	if r == nil {
		return nil
	}
	return r.nestedSide()
}

// actionOf follows CloudFormation, which always creates a replacement first. A deletion goes by the deployed
// template's policy, and a replacement by the new one's.
func actionOf(old, next *resource) (action plan.Action, why string) {
	switch {
	case old == nil:
		return plan.Create, ""
	case next == nil && old.retains("DeletionPolicy"):
		return plan.Forget, ""
	case next == nil:
		return plan.Delete, ""
	case next.replacement() != "" && next.retains("UpdateReplacePolicy"):
		return plan.Create, "its `" + next.replacement() + "` changes"
	case next.replacement() != "":
		return plan.CreateThenDelete, "its `" + next.replacement() + "` changes"
	case len(next.changed()) > 0:
		return plan.Update, ""
	default:
		return plan.Keep, ""
	}
}

func (r *resource) retains(attribute string) bool {
	return strings.HasPrefix(r.evaluate(r.definition.get(attribute)).text(), "Retain")
}

// addCleanup gives a custom resource the calls that delete its old object. One that gives up a name which its handler
// may delete is being replaced, though only the handler's answer tells CloudFormation so.
func addCleanup(described *plan.Resource, old, next *resource) {
	mayBeReplaced := described.Action == plan.Update && !next.retains("UpdateReplacePolicy")
	if !described.Action.Deletes() && !mayBeReplaced {
		return
	}
	described.Needs = cleanupNeeds(old, next)
	if mayBeReplaced && len(described.Needs) > 0 && described.Before == nil {
		described.Action, described.Why = plan.CreateThenDelete, "it names another object"
	}
}

// dependencies lists the addresses that the resource refers to or depends on. Some may be parameters, which no
// resource is named after.
func (r *resource) dependencies() []string {
	ids := r.definition.get("DependsOn").texts()
	r.definition.get("Properties").walk(func(n node) {
		switch function, argument, _ := n.call(); function {
		case "Ref", "Fn::GetAtt":
			ids = append(ids, cmp.Or(argument.value, argument.arguments(1)[0].value))
		case "Fn::Sub":
			for _, match := range variable.FindAllStringSubmatch(argument.value+argument.arguments(1)[0].value, -1) {
				ids = append(ids, match[1])
			}
		}
	})
	for i, reference := range ids {
		id, _, _ := strings.Cut(reference, ".")
		ids[i] = r.address + id
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
