// Package terraform reads the JSON that `terraform show -json` and `tofu show -json` make of a plan.
//
// A plan holds secrets in clear text. Only the attributes of the types that bear on access reach the model, and no
// error quotes the input.
//
// What a plan does not show, and what is then assumed:
//
//   - An aws_iam_policy_document that is read during the apply is judged by its statements. Its text stays unknown if
//     the unknown parts decide what is lost, or if it is merged from other such documents.
//   - Once a role has left the code, its state does not show which of its policies were another stack's.
//   - An id or ARN that is unknown is traced to the resource that makes it. One that comes from a data source is
//     taken to stay as it is, and the finding is then likely.
//   - A plan does not show locals. A new policy on a resource that a local names, and that is not known yet, is taken
//     to be on one that the plan creates, unless a data source is read during the apply.
//   - A plan does not show create_before_destroy on a resource that has left the code, so a rename is at-risk even
//     where dependencies would order it.
//   - A plan does not show dynamic blocks. A dynamic inline_policy is seen to be exclusive only once it changes
//     something.
//   - The Kubernetes provider names no cluster. aws-auth is matched with access entries only if the plan, or the
//     logs, have exactly one cluster.
//   - Nothing marks a plan made with -refresh=false. Give it --snapshot or --iam.
package terraform

import (
	"cmp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/awsprovider"
)

// instance is one object in a plan.
type instance struct {
	awsprovider.Change
	entry *resourceChange
	// block is the instance's address without its own key.
	block string
	// code is nil for a resource that the configuration no longer has.
	code   *resourceCode
	module *moduleScope
	// stateDependencies are the addresses, in the configuration, that the state says the object depends on.
	stateDependencies []string
	provider          *provider
}

// reader holds what the passes over one plan share.
type reader struct {
	file      *planFile
	plan      *plan.Plan
	instances []*instance
	config    *configuration
	providers map[string]*provider
	// prefix starts each symbol.
	prefix string
}

// Read turns a plan into the model. One of several has its name in its symbols, since two plans can have one address.
func Read(name string, data []byte, oneOfSeveral bool) (*plan.Plan, error) {
	file, err := decode(data)
	if err != nil {
		return nil, err
	}
	r := &reader{
		file: file, config: newConfiguration(file), providers: map[string]*provider{},
		plan: &plan.Plan{Name: name, Tool: fact.Terraform, Program: "terraform"},
	}
	if oneOfSeveral {
		r.prefix = name + ":"
	}
	if err := r.readInstances(); err != nil {
		return nil, err
	}
	r.placeInstances()
	graph := newGraph(r.instances)
	r.readDeferredDocuments(graph)
	for _, in := range r.instances {
		r.describe(in, graph)
	}
	r.plan.FollowTaskDefinitions()
	r.readRest()
	return r.plan, nil
}

// readInstances lists the objects that the plan changes, and those of the state that it leaves out, as -target does.
func (r *reader) readInstances() error {
	state := r.file.PriorState.Values.RootModule.all()
	stored := map[string]*resourceChange{}
	for i := range r.file.ResourceDrift {
		stored[r.file.ResourceDrift[i].Address] = &r.file.ResourceDrift[i]
	}
	type object struct{ address, deposed string }
	inState := map[object]*stateResource{}
	for _, s := range state {
		inState[object{s.Address, s.DeposedKey}] = s
	}
	for i := range r.file.ResourceChanges {
		entry := &r.file.ResourceChanges[i]
		key := object{entry.Address, entry.Deposed}
		if err := r.add(entry, stored[entry.Address], inState[key]); err != nil {
			return err
		}
		if entry.Mode != dataMode { // a data source's values are read from the state below
			delete(inState, key)
		}
	}
	for _, s := range state {
		if inState[object{s.Address, s.DeposedKey}] == nil || s.DeposedKey != "" {
			continue
		}
		if s.Mode == dataMode {
			r.readDataSource(s)
		} else if err := r.add(s.asUnchanged(), nil, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) add(entry, drift *resourceChange, state *stateResource) error {
	action, isKnown := actionOf(entry)
	if !isKnown {
		r.uncheck(entry.Address, "has an action that this release of Holdfast does not know")
	}
	if strings.HasPrefix(entry.ProviderName, "registry.opentofu.org/") {
		r.plan.Program = "tofu"
	}
	address := parseAddress(entry.Address)
	in := &instance{entry: entry, block: address.block(), module: r.config.scopeOf(address.modules)}
	in.Change = awsprovider.Change{
		Type: entry.Type, Action: action, Name: r.prefix + entry.Address, Key: address.key,
		Imported: entry.Change.Importing != nil,
	}
	in.code = in.module.resource(address.resource)
	if state != nil {
		in.stateDependencies = state.DependsOn
	}
	r.instances = append(r.instances, in)
	if entry.Mode == dataMode || entry.Mode == "ephemeral" {
		in.Type = ""
	}
	if !awsprovider.NeedsValues(&in.Change) {
		return nil
	}
	return in.decodeValues(drift)
}

// actionOf reads a change's list of actions, and reports whether it is one that is known.
func actionOf(entry *resourceChange) (plan.Action, bool) {
	switch strings.Join(entry.Change.Actions, ",") {
	case "no-op", "read", "open":
		return plan.Keep, true
	case "create", "create,forget", "forget,create":
		return plan.Create, true
	case "update":
		return plan.Update, true
	case "delete":
		return plan.Delete, true
	case "forget":
		return plan.Forget, true
	case "delete,create":
		return plan.DeleteThenCreate, true
	case "create,delete":
		return plan.CreateThenDelete, true
	default:
		return plan.Keep, false
	}
}

func (r *reader) describe(in *instance, graph *graph) {
	in.Sets, in.Targets = in.sets, graph.targetsOf(in)
	in.Asked, in.CodeIsGone = in.asked(), in.code == nil
	d := awsprovider.Describe(&in.Change)
	if d.Unchecked != "" {
		r.uncheck(in.entry.Address, d.Unchecked)
	}
	r.plan.Secrets = append(r.plan.Secrets, d.Secrets...)
	r.plan.Resources = append(r.plan.Resources, &plan.Resource{
		Address: in.entry.Address, Package: in.module.packageOf(), Type: in.entry.Type,
		Account: in.Account, Region: in.Region,
		Action: in.Action, Deposed: in.entry.Deposed != "", Why: whyReplaced(in.entry),
		Before: d.Before, After: d.After, Needs: d.Needs, Block: in.block, DependsOn: graph.dependenciesOf(in),
	})
}

func (r *reader) uncheck(address, reason string) {
	r.plan.Unchecked = append(r.plan.Unchecked, plan.Unchecked{Resource: address, Reason: reason})
}

func whyReplaced(entry *resourceChange) string {
	reason := map[string]string{
		"replace_because_tainted": "it is tainted",
		"replace_by_request":      "-replace names it",
		"replace_by_triggers":     "its replace_triggered_by has fired",
	}[entry.ActionReason]
	if paths := entry.Change.ReplacePaths; len(paths) > 0 && len(paths[0]) > 0 {
		return cmp.Or(reason, "its "+strings.Trim(string(paths[0][0]), `"`)+" changes")
	}
	return reason
}

// shortestSecret is the length below which a sensitive variable is not struck from every text, where it would match
// ordinary words. An attribute that is marked as sensitive is struck whatever its length.
const shortestSecret = 4

// readRest reads what belongs to no one resource.
func (r *reader) readRest() {
	for name, variable := range r.file.Configuration.RootModule.Variables {
		if !variable.Sensitive {
			continue
		}
		for _, text := range stringsIn(r.file.Variables[name].Value) {
			if len(text) >= shortestSecret {
				r.plan.Secrets = append(r.plan.Secrets, text)
			}
		}
	}
	for _, deferred := range r.file.DeferredChanges {
		entry := deferred.ResourceChange
		asUpdate := &awsprovider.Change{
			Type: entry.Type, Action: plan.Update, Before: valueOf(entry.Change.Before, nil, nil),
			After: valueOf(entry.Change.After, entry.Change.AfterUnknown, nil),
		}
		if awsprovider.Reads(entry.Type) || awsprovider.Describe(asUpdate).Unchecked != "" {
			r.uncheck(entry.Address, "is deferred to a later plan")
		}
	}
	if len(r.file.ActionInvocations) > 0 {
		r.plan.Notes = append(r.plan.Notes, "The plan invokes actions, and what those do was not checked.")
	}
	if len(r.file.ResourceChanges) > 0 && r.file.Configuration.RootModule.isEmpty() && r.hasWrites() {
		r.plan.Notes = append(r.plan.Notes, "The plan has no configuration, so it was not checked whether a role's "+
			"lists are exclusive.")
	}
}

func (r *reader) hasWrites() bool {
	for _, in := range r.instances {
		if in.Action.Writes() {
			return true
		}
	}
	return false
}
