package pulumi

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/awsprovider"
)

// reader is one preview on its way to a plan.
type reader struct {
	plan      *plan.Plan
	refreshed bool
	// changes holds the current object of each URN.
	changes map[string]*awsprovider.Change
	// places says where each provider's resources are, as their ARNs show.
	places map[string]fact.ARN
	// names counts the resources that have each name, since a name is unique only for its type and parent.
	names map[string]int
}

// Read turns a preview into a plan with a name. The text must be UTF-8.
func Read(name string, data []byte) (*plan.Plan, error) {
	p, err := parse(data)
	if err != nil {
		return nil, err
	}
	isPlanned := func(s *step) bool { return s.Op != "refresh" && !canBeDrift(s) }
	resources, refreshed := p.resources()
	if refreshed && !slices.ContainsFunc(p.Steps, isPlanned) && p.followsNoRefresh() {
		return nil, errors.New("it is the preview of a refresh, which changes nothing in AWS: run `" + Command + "`")
	}
	r := &reader{
		plan:      &plan.Plan{Name: name, Tool: fact.Pulumi, Program: "pulumi", DeletesLast: true},
		refreshed: refreshed, changes: map[string]*awsprovider.Change{}, places: map[string]fact.ARN{},
		names: map[string]int{},
	}
	changes := make([]*awsprovider.Change, len(resources))
	for i, res := range resources {
		changes[i] = r.changeOf(res)
		if !res.deposed {
			r.changes[res.urn] = changes[i]
		}
	}
	cluster := soleCluster(changes)
	for i, res := range resources {
		r.add(res, changes[i], cluster)
	}
	r.finish()
	r.plan.FollowTaskDefinitions()
	return r.plan, nil
}

// followsNoRefresh reports whether every resource has just one step.
func (p *preview) followsNoRefresh() bool {
	urns := map[string]bool{}
	for _, s := range p.Steps {
		urns[s.URN] = true
	}
	return len(urns) == len(p.Steps)
}

// changeOf respells a resource as Terraform would plan it.
func (r *reader) changeOf(res *resource) *awsprovider.Change {
	c := &awsprovider.Change{
		Type: terraformType(typeOf(res.urn)), Action: res.action, Name: r.uniqueName(res.urn), Imported: res.imported,
	}
	isComponent := c.Type == "" && (res.next == nil || !res.next.Custom) // what it stands for has steps of its own
	if isComponent || !awsprovider.NeedsValues(c) {
		return c
	}
	var changed []string
	for _, key := range slices.Concat(res.changed, res.replacedBy) {
		changed = append(changed, keyOf(key, true))
	}
	var before, inputs properties
	if res.old != nil {
		inputs = readProperties(res.old.Inputs, c.Type)
		before = deployed(inputs, readProperties(res.old.Outputs, c.Type))
		c.Before, c.Asked = before.nameSecrets(c.Name, nil), asked(inputs)
		if awsprovider.Reads(c.Type) {
			r.learnPlace(res.provider, before["arn"].Text)
		}
	}
	if res.stored != nil {
		stored := deployed(readProperties(res.stored.Inputs, c.Type), readProperties(res.stored.Outputs, c.Type))
		c.Stored, c.Asked = stored.nameSecrets(c.Name, nil), asked(readProperties(res.stored.Inputs, c.Type))
	}
	if res.next != nil {
		oldInputs := inputs
		inputs = readProperties(res.next.Inputs, c.Type)
		c.Unchanged = unchanged(res.action, before, oldInputs, inputs, changed)
		after := inputs
		if res.action == plan.Keep || res.action == plan.Update {
			after = updated(c.Type, before, inputs)
		}
		if res.action == plan.Update && len(changed) == 0 { // the preview does not say what differs
			changed = slices.Collect(maps.Keys(after))
		}
		c.After = after.nameSecrets(c.Name, changed)
	}
	// Outputs hold every policy of a role. Only inputs show what the code sets.
	c.Sets = func(argument string) bool {
		_, isSet := inputs[argument]
		return isSet
	}
	c.Targets = func(argument, targetType string) []*awsprovider.Change { return r.targets(res, argument, targetType) }
	takeOverIfForced(c)
	return c
}

// asked is the inputs with each of an account-wide attachment's lists that the code leaves out as empty, which is
// what leaving it out means.
func asked(inputs properties) attribute.Value {
	all := maps.Clone(inputs)
	for _, key := range []string{"roles", "users", "groups"} {
		if _, isSet := all[key]; !isSet {
			all[key] = attribute.Value{List: []attribute.Value{}}
		}
	}
	return attribute.Value{Fields: all}
}

// takeOverIfForced covers a ConfigMap that is applied with pulumi.com/patchForce, as pulumi-eks applies aws-auth. Its
// create does not fail if there is one already, but takes over the keys that it sets.
func takeOverIfForced(c *awsprovider.Change) {
	isForced := c.After.Get("metadata", "annotations", "pulumi.com/patchForce").Text == "true"
	if isForced && strings.HasPrefix(c.Type, "kubernetes_config_map") {
		c.Type = "kubernetes_config_map_v1_data"
		c.After.Fields["force"] = attribute.Value{Text: "true"}
	}
}

func (r *reader) uniqueName(urn string) string {
	name := inSymbol.Replace(nameOf(urn))
	r.names[name]++
	if r.names[name] > 1 {
		return name + " " + inSymbol.Replace(strings.SplitN(urn, "::", 4)[2])
	}
	return name
}

// learnPlace keeps a provider's partition and account. A provider's reference ends in an id, which an upgrade changes.
func (r *reader) learnPlace(provider, text string) {
	if arn, _ := fact.ParseARN(text); fact.IsAccount(arn.Account) {
		arn.Region = cmp.Or(arn.Region, r.places[providerURN(provider)].Region)
		r.places[providerURN(provider)] = arn
	}
}

func providerURN(reference string) string {
	return reference[:max(0, strings.LastIndex(reference, "::"))]
}

// targets lists the new resources of a type that an argument's value comes from.
func (r *reader) targets(res *resource, argument, targetType string) []*awsprovider.Change {
	if res.next == nil {
		return nil
	}
	urns := res.next.Dependencies
	for property, dependencies := range res.next.PropertyDependencies {
		if keyOf(property, true) == argument {
			urns = dependencies
		}
	}
	var targets []*awsprovider.Change
	for _, urn := range urns {
		c := r.changes[urn]
		isTarget := c != nil && (c.Type == targetType || targetType == "")
		if isTarget && c.Action.Writes() && !slices.Contains(targets, c) {
			targets = append(targets, c)
		}
	}
	return targets
}

// soleCluster names the cluster that the stack's Kubernetes resources are taken to be in. A provider's kubeconfig would
// say, but it is a secret.
func soleCluster(changes []*awsprovider.Change) string {
	var names []string
	for _, c := range changes {
		if c.Type == "aws_eks_cluster" {
			names = append(names, cmp.Or(c.After.Get("name").Text, c.Before.Get("name").Text))
		}
	}
	if len(names) != 1 || names[0] == "" {
		return plan.UnnamedCluster
	}
	return names[0]
}

func (r *reader) add(res *resource, c *awsprovider.Change, cluster string) {
	place := r.places[providerURN(res.provider)]
	c.Partition, c.Account, c.Region, c.Cluster = place.Partition, place.Account, place.Region, cluster
	d := awsprovider.Describe(c)
	described := &plan.Resource{
		Address: res.urn, Type: typeOf(res.urn), Account: place.Account, Region: place.Region,
		Action: res.action, Deposed: res.deposed, Before: d.Before, After: d.After, Needs: d.Needs,
	}
	for _, s := range []*state{res.old, res.next} {
		if s != nil {
			described.DependsOn = append(described.DependsOn, s.Dependencies...)
		}
	}
	if len(res.replacedBy) > 0 {
		described.Why = "its `" + finding.Inert(res.replacedBy[0]) + "` changes"
	}
	for _, s := range []*plan.State{d.Before, d.After} {
		r.respell(s)
	}
	r.plan.Resources = append(r.plan.Resources, described)

	reason := d.Unchecked
	bearsOnAccess := d.Before != nil || d.After != nil
	switch {
	case res.problem != "" && c.Type != "":
		reason = res.problem
	case bearsOnAccess && res.action != plan.Keep && res.action != plan.Forget && hidesWhatItGrants(c):
		reason = "has a secret for a name or a list, which a preview never shows"
	}
	if reason != "" {
		r.plan.Unchecked = append(r.plan.Unchecked, plan.Unchecked{Resource: res.urn, Reason: reason})
	}
}

// ends are the arguments, apart from lists, that say which holder gets which grant.
var ends = []string{"role", "user", "group", "role_name", "user_name", "group_name", "policy_arn", "principal_arn"}

func hidesWhatItGrants(c *awsprovider.Change) bool {
	return slices.ContainsFunc(slices.Concat(ends, notSingle), func(key string) bool {
		isHidden := func(v attribute.Value) bool { return holdsSecret(v) || plan.HasSymbol(v.Text) }
		return isHidden(c.Before.Get(key)) || isHidden(c.After.Get(key))
	})
}

// respell puts a state's arguments in Pulumi's spelling. Without a refresh, a role's outputs are as old as its last
// update, and so lack what was attached to it afterwards.
func (r *reader) respell(s *plan.State) {
	if s == nil {
		return
	}
	s.SeenAll = s.SeenAll && r.refreshed
	arguments := map[string]string{
		"managed_policy_arns": "managedPolicyArns", "inline_policy": "inlinePolicies",
		"policy_arns": "policyArns", "policy_names": "policyNames",
	}
	for i, scope := range s.Exclusive {
		s.Exclusive[i].Argument = cmp.Or(arguments[scope.Argument], scope.Argument)
	}
}

func (r *reader) finish() {
	accounts, regions := map[string]bool{}, map[string]bool{"": true}
	for _, place := range r.places {
		accounts[place.Account], regions[place.Region] = true, true
	}
	// A Kubernetes resource has no region, and must be in the same place as its cluster's access entries.
	for _, res := range r.plan.Resources {
		if len(regions) <= 2 || strings.HasPrefix(res.Type, "aws:eks") {
			res.Region = ""
		}
	}
	if len(accounts) == 1 {
		r.plan.Account = slices.Collect(maps.Keys(accounts))[0]
	}
	isExclusive := func(res *plan.Resource) bool { return res.Before != nil && len(res.Before.Exclusive) > 0 }
	if !r.refreshed && slices.ContainsFunc(r.plan.Resources, isExclusive) {
		r.plan.Notes = append(r.plan.Notes, "The preview was made without --refresh, so it does not show what others "+
			"have granted since the last update. `pulumi up --refresh` can remove more than is listed here.")
	}
}
