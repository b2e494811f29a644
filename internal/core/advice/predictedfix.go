package advice

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// predictedFix says what to change so that the loss does not happen.
func (w *writer) predictedFix(s *situation) {
	d := dialectOf(s.Plan)
	if s.By.Package != "" && s.needsNewCode() {
		w.fixInPackage(s)
	} else {
		w.fixInCode(s, d)
	}
}

// needsNewCode reports whether the usual fix is to rewrite the resource's own block.
func (s *situation) needsNewCode() bool {
	isList := s.Reason == plan.Unlisted && s.By.Action != plan.Delete && s.Scope.Part == ""
	isRemade := s.Reason == plan.Remade && s.Successor == nil
	return isList || isRemade || s.isShift() || s.Reason == plan.Replaced || s.Reason == plan.Rewritten
}

// fixInPackage gives a fix that needs no edit to a module from a registry: one to its inputs, or to the state.
func (w *writer) fixInPackage(s *situation) {
	program := cmp.Or(s.Plan.Program, "terraform")
	w.say("The code of %s is not yours to edit.", s.By.Package)
	switch {
	case s.isShift():
		w.also("It counts over a list, and a moved block cannot take an index that is in use. So before the apply, "+
			"renumber its instances with `%s state mv`: first the one that goes, to a spare index, and then each "+
			"of the others. Here %s becomes %s.", program, s.By.Address, s.Other.Address)
	case s.Reason == plan.Unlisted:
		w.also("Pass it %s among its inputs, or grant nothing to that holder from outside it.", s.edges())
	case s.Reason == plan.Remade && s.Other != nil && s.OtherPlan == s.Plan:
		w.also("Keep the input or the version that replaces %s as it was, or replace %s with it:",
			s.By.Address, s.Other.Address)
		w.command(w.shell(program, "plan", "-replace="+s.Other.Address))
	default:
		w.also("Keep the input or the version that changes %s as it was, and put no depends_on on the module. If the "+
			"change is meant, see that %s is granted again straight after the apply.", s.By.Address, s.edges())
	}
}

func (w *writer) fixInCode(s *situation, d dialect) {
	switch s.Reason {
	case plan.Deleted:
		w.fixDeleted(s, d)
	case plan.NameTaken:
		d.rename(w, s, s.Successor)
	case plan.Unlisted:
		w.fixUnlisted(s, d)
	case plan.Overwritten:
		w.fixOverwritten(s)
	case plan.Shared:
		w.fixShared(s, d)
	case plan.Renamed:
		w.fixRenamed(s, d)
	case plan.Replaced:
		d.keepInPlace(w, s)
	case plan.Rewritten:
		w.say("If %s cannot go without it, declare it as its own %s, which is updated in place.",
			s.Effect.Holder, d.single(s))
	case plan.Remade:
		w.fixRemade(s, d)
	case plan.Stale:
		w.fixStale(s)
	case plan.Blocked:
		w.say("Undo the change that replaces %s, such as a new description, or give the new policy another name.",
			s.Effect.Grant.Name())
	default:
		w.fixDropped(s)
	}
}

func (w *writer) fixDeleted(s *situation, d dialect) {
	if s.RenamedTo != "" {
		w.say("Keep the name of %s. Or first give %s all that the old one has, and point at it whatever uses the old one.",
			s.Effect.Holder, s.RenamedTo)
		return
	}
	w.say("If %s is still needed, take %s out of the stack without deleting it:", s.Effect.Holder, addressOf(s.By))
	d.forget(w, s)
}

func (w *writer) fixUnlisted(s *situation, d dialect) {
	by, list := addressOf(s.By), cmp.Or(s.Scope.Argument, "its list")
	switch {
	case s.Scope.Part != "":
		w.keepMapping(s)
	case s.Scope.AccountWide() && s.By.Before == nil:
		w.say("In place of %s, declare one %s for each holder of this stack's own.", by, d.single(s))
		d.declare(w, s, ownEdges(s))
	case s.Scope.AccountWide():
		w.say("Take %s out of the stack without destroying it, since destroying it is the outage:", by)
		d.forget(w, s)
		w.say("Then declare one %s for each holder of this stack's own.", d.single(s))
		d.declare(w, s, ownEdges(s))
	case s.By.Action == plan.Delete:
		w.say("Take %s out of the stack without deleting it:", by)
		d.forget(w, s)
	case s.Scope.Type == fact.Statement:
		w.say("Keep one mechanism for %s. Either declare each statement of %s as a permission of its own, or add the "+
			"lost ones to its %s and stop managing them apart.", s.Effect.Holder, by, list)
		w.showDropped(s)
	default:
		w.say("Keep one mechanism for %s. Remove %s, which takes nothing away, and declare each of this stack's "+
			"policies as its own %s. Or add this to %s:", s.Effect.Holder, exclusivePart(s), d.single(s), list)
		w.listItems(s)
	}
}

// exclusivePart is what to take out of the code so that a resource stops being exclusive.
func exclusivePart(s *situation) string {
	if s.By.After != nil && s.By.After.Holder != "" {
		return s.Scope.Argument + " from " + addressOf(s.By)
	}
	return addressOf(s.By)
}

// listItems shows the grants as items of a list, in the form that HCL, YAML and JSON share.
func (w *writer) listItems(s *situation) {
	var items []string
	for _, v := range s.all {
		if g := v.Effect.Grant; g.IsInline() {
			items = append(items, g.Name())
		} else {
			items = append(items, string(g))
		}
	}
	w.code("hcl", hclList(sortedSet(items)))
}

// ownEdges lists what an account-wide resource is meant to grant after the apply.
func ownEdges(s *situation) []plan.Edge {
	if s.By.After == nil {
		return nil
	}
	return s.By.After.Edges
}

func (w *writer) keepMapping(s *situation) {
	w.say("Add the mapping of %s to %s in %s. EKS adds those of node groups and Fargate profiles itself, so a list "+
		"that the code writes whole drops them.", s.Effect.Holder, s.Scope.Argument, addressOf(s.By))
	if s.Was.Secret {
		return
	}
	key := "rolearn"
	if s.Effect.Holder.Kind() == fact.User {
		key = "userarn"
	}
	arn := cmp.Or(s.Was.Mapping.ARN, string(s.Effect.Holder))
	text := "- " + key + ": " + yamlScalar(arn)
	if name := s.Was.Mapping.Username; name != "" {
		text += "\n  username: " + quote(name)
	}
	w.code("yaml", text+"\n  groups: "+quoteList(s.Was.Rights))
	if s.Plan.Tool == fact.Terraform && !plan.HasSymbol(string(s.Effect.Grant)) {
		w.enterInTerraform(s.Effect.Account, &finding.Entrant{
			Cluster: fact.Cluster{Name: s.Effect.Grant.Name()}, ARN: arn, Mapping: s.Was.Mapping,
		})
	}
}

func (w *writer) fixOverwritten(s *situation) {
	if s.Effect.Grant.IsInline() && s.Through == "" {
		w.say("Give the policy in %s a name of its own, in place of %s.", addressOf(s.By), quote(s.Effect.Grant.Name()))
		if s.Plan.Program == "cdk" {
			w.also("On an imported role, set defaultPolicyName.")
		}
		return
	}
	w.say("Keep one writer for %s: merge the other's statements into %s, or stop managing it there.",
		s.edges(), addressOf(s.By))
	w.showDropped(s)
}

func (w *writer) fixShared(s *situation, d dialect) {
	switch {
	case s.Kind == finding.Hazard:
		w.say("Let one stack own %s: leave %s out, or take it out of the other stack without deleting it.",
			s.edges(), addressOf(s.By))
	case s.By.Deposed:
		d.keepInPlace(w, s)
	case s.By.Action == plan.Update:
		w.say("Keep %s in %s for as long as the other needs it.", s.edges(), addressOf(s.By))
	default:
		w.say("Take %s out of the stack without deleting it:", addressOf(s.By))
		d.forget(w, s)
	}
}

func (w *writer) fixRenamed(s *situation, d dialect) {
	switch {
	case s.isRename():
		d.rename(w, s, s.Other)
		if s.Plan.Tool == fact.CloudFormation && s.Effect.Grant.IsInline() {
			w.say("A new PolicyName for the new resource avoids it too.")
		}
	case s.isShift():
		w.keyByName(s)
	case s.By.Action == plan.Delete:
		w.say("Take %s out of the stack without deleting it, so that %s takes over:", addressOf(s.By), otherOf(s))
		d.forget(w, s)
	default:
		w.say("Make the change in two deployments, with the removal from %s first and the grant by %s straight after. "+
			"If a list has shifted, name each resource after what it grants and not its index.", addressOf(s.By), otherOf(s))
	}
}

func (w *writer) fixRemade(s *situation, d dialect) {
	if s.Successor != nil {
		d.rename(w, s, s.Successor)
		return
	}
	w.say("Avoid the replacement of %s if it is not meant.", addressOf(s.By))
	switch {
	case s.Kind == finding.Gap:
		w.also("If it is, give the new one another name and create it first.")
	case s.Other != nil && s.OtherPlan == s.Plan:
		d.replaceTogether(w, s)
	default:
		w.also("If it is, grant %s again straight afterwards. Terraform does that at its next apply, and CloudFormation "+
			"does not, since it leaves an unchanged resource alone.", s.edges())
	}
}

func (w *writer) fixStale(s *situation) {
	if _, isPrincipal := fact.HolderOfARN(s.Named); isPrincipal {
		w.say("Avoid the replacement of %s, or write %s again straight after it. To be safe from the next one, name "+
			"the account as the Principal, with a condition on aws:PrincipalArn.", addressOf(s.By), s.edges())
		return
	}
	w.say("Keep %s until nothing trusts it. An account has one provider for each issuer, which its stacks share.",
		addressOf(s.By))
}

func (w *writer) fixDropped(s *situation) {
	by := addressOf(s.By)
	switch {
	case s.IsDenied:
		w.say("Leave these calls out of the Deny that comes with %s, for as long as they are made.", by)
	case len(s.Needs) > 0:
		w.say("Keep this in %s for this one deployment, and take it out in the next:", by)
		w.code("json", printableJSON(finding.DocumentOf(allowNeeds(s.Needs))))
	case s.Kind == finding.ClusterLockout:
		w.say("Give %s another way into the cluster before %s takes this one. If it is to have none, accept the "+
			"finding by its id.", s.Effect.Holder, by)
	case len(s.Uses) > 0 && s.Uses[0].Action != "" && s.Effect.Grant.Type().Effect == fact.Gives:
		w.say("Stop making these calls first, or keep them allowed for %s when %s changes:", s.Effect.Holder, by)
		w.code("json", printableJSON(finding.DocumentOf(allowUses(s.Uses))))
	default:
		w.say("Keep %s as it is in %s until nothing needs it. If the loss is meant, accept the finding by its id.",
			s.edges(), by)
		w.showDropped(s)
	}
}

// showDropped shows the statements of a trust or resource policy that the new text does not keep.
func (w *writer) showDropped(s *situation) {
	if s.Effect.Grant.Type().Effect != fact.Admits {
		return
	}
	if dropped := policy.Dropped(policy.Read(s.TextBefore), policy.Read(s.TextAfter)); len(dropped) > 0 {
		w.code("json", printableJSON(finding.DocumentOf(dropped)))
	}
}

func allowNeeds(needs []plan.Unmet) []policy.Statement {
	var calls []plan.Use
	for _, n := range needs {
		calls = append(calls, plan.Use{Action: n.Action, Resource: n.Resource})
		if n.Action == "eks:DeleteCluster" { // whoever deletes a cluster then waits for it to go
			calls = append(calls, plan.Use{Action: "eks:DescribeCluster", Resource: n.Resource})
		}
	}
	return allowUses(calls)
}

// allowUses gives a statement for each resource. A call whose resource is not known needs every resource.
func allowUses(uses []plan.Use) []policy.Statement {
	var resources []string
	actions := map[string][]string{}
	byName := map[string]bool{}
	for _, u := range uses {
		if u.Action != "" {
			resource := cmp.Or(u.Resource, "*")
			resources, actions[resource] = append(resources, resource), append(actions[resource], u.Action)
			byName[resource] = u.ByName
		}
	}
	var statements []policy.Statement
	for _, resource := range sortedSet(resources) {
		named := fact.Denial{Resource: resource, ByName: byName[resource]}
		statements = append(statements, policy.Allow(sortedSet(actions[resource]), named.Resources()))
	}
	return statements
}
