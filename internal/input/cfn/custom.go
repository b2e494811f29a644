package cfn

import (
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// A custom resource that is renamed has its old object deleted in the cleanup phase. By then the same deployment has
// pointed its handler's policy at the new name, so the delete is refused. This file says which calls that delete needs.

func (r *resource) isCustom() bool {
	return strings.HasPrefix(r.typeName, "Custom::") || r.typeName == "AWS::CloudFormation::CustomResource"
}

// cleanupNeeds lists the calls that delete a deployed custom resource's object. Next is nil if the resource goes.
func cleanupNeeds(old, next *resource) []plan.Need {
	if old.typeName == cdkCluster {
		caller, _ := fact.HolderOfARN(old.property("AssumeRoleArn").text())
		if caller == "" || next != nil && next.replacement() == "" {
			return nil
		}
		return []plan.Need{
			{Caller: caller, Action: "eks:DeleteCluster", Resource: old.arn(), ToDelete: true},
			{Caller: caller, Action: "eks:DescribeCluster", Resource: old.arn(), ToDelete: true},
		}
	}
	// No template says what a handler does. It is taken to delete whatever its policy lets it delete that has one of
	// the names which the resource is giving up.
	names := old.names()
	if next != nil {
		kept := next.names()
		names = slices.DeleteFunc(names, func(name string) bool {
			_, isKept := slices.BinarySearch(kept, name)
			return isKept
		})
	}
	var needs []plan.Need
	declared := old.declaredDelete()
	for _, role := range old.handlerRoles() {
		for _, statement := range old.root.deployedStatements(role) {
			needs = append(needs, old.needsIn(statement, role, names, declared)...)
		}
	}
	return needs
}

func (r *resource) needsIn(statement policy.Statement, role fact.Holder, names []string, declared string) []plan.Need {
	actions := deletingActions(statement, declared)
	if len(actions) == 0 || !r.budget.spend(referenceCost*len(names)*len(statement.Resource)) {
		return nil
	}
	targets := targetsNamed(statement, names)
	if !r.budget.spend(entryCost * len(targets) * len(actions)) {
		return nil
	}
	var needs []plan.Need
	for _, target := range targets {
		for _, action := range actions {
			needs = append(needs, plan.Need{Caller: role, Action: action, Resource: target, ToDelete: true})
		}
	}
	return needs
}

// shortestName keeps flags and counts from being taken for names.
const shortestName = 3

// names lists, in order, the texts and keys in a custom resource's properties and in the JSON that those hold.
func (r *resource) names() []string {
	var names []string
	var collect func(node)
	collect = func(n node) {
		if strings.HasPrefix(n.value, "{") {
			parseJSON([]byte(n.value)).walk(collect)
		}
		names = append(append(names, n.value), n.keys()...)
	}
	for _, name := range r.propertyNames() {
		if name != "ServiceToken" {
			r.property(name).walk(collect)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return len(name) < shortestName })
}

// handlerRoles lists the roles of the function behind a custom resource and, where that is CDK's provider framework,
// of the functions that it calls.
func (r *resource) handlerRoles() []fact.Holder {
	var roles []fact.Holder
	add := func(arn string) *resource {
		function := r.root.deployedFunctions()[arn]
		if function == nil {
			return nil
		}
		if role, isRole := fact.HolderOfARN(function.property("Role").text()); isRole {
			roles = append(roles, role)
		}
		return function
	}
	if entry := add(r.property("ServiceToken").text()); entry != nil {
		add(entry.at("Environment.Variables.USER_ON_EVENT_FUNCTION_ARN").text())
		add(entry.at("Environment.Variables.USER_IS_COMPLETE_FUNCTION_ARN").text())
	}
	return slices.Compact(roles)
}

// declaredDelete is the name of the call with which an AwsCustomResource deletes, or empty.
func (r *resource) declaredDelete() string {
	call := parseJSON([]byte(r.property("Delete").text()))
	return strings.TrimSuffix(call.get("action").value, "Command")
}

var deletingVerb = regexp.MustCompile(`(?i):(batch)?(delete|remove|deregister|terminate)`)

// deletingActions lists the actions of a statement that a handler can delete with.
func deletingActions(statement policy.Statement, declared string) []string {
	var actions []string
	for _, action := range statement.Action {
		service, name, _ := strings.Cut(action, ":")
		switch {
		case declared != "" && policy.MatchFold(name, declared):
			actions = append(actions, service+":"+strings.ToUpper(declared[:1])+declared[1:])
		case declared != "":
		case deletingVerb.MatchString(action):
			actions = append(actions, action)
		case name == "*":
			actions = append(actions, service+":Delete*")
		}
	}
	return actions
}

// targetsNamed lists the resources of a statement that have one of some names.
func targetsNamed(statement policy.Statement, names []string) []string {
	var targets []string
	for _, pattern := range statement.Resource {
		arn, _ := fact.ParseARN(pattern)
		resourceType, path, _ := strings.Cut(arn.Resource, "/")
		for _, name := range names {
			// A parameter's name is a path, which a policy may cover by its start.
			isUnderPrefix := len(path) > 1 && strings.HasSuffix(path, "*") && policy.Match("/"+path, name)
			if isUnderPrefix {
				arn.Resource = resourceType + name
				targets = append(targets, arn.String())
			} else if name == pattern || hasSegment(strings.TrimPrefix(arn.Resource, resourceType+"/"), name) {
				targets = append(targets, pattern)
			}
		}
	}
	return slices.Compact(targets)
}

// segmentEnds spells all that can end a segment of an ARN's resource as a slash.
var segmentEnds = strings.NewReplacer(":", "/", "*", "/", "-??????", "/")

// hasSegment reports whether a name is whole segments of an ARN's resource.
func hasSegment(resource, name string) bool {
	segments := strings.Trim(segmentEnds.Replace(name), "/")
	return segments != "" && strings.Contains("/"+segmentEnds.Replace(resource)+"/", "/"+segments+"/")
}

// deployedFunctions finds the deployed functions by their ARNs.
func (c *comparison) deployedFunctions() map[string]*resource {
	if c.functions == nil {
		c.functions = map[string]*resource{}
		for _, r := range c.before.all() {
			if r.typeName == "AWS::Lambda::Function" {
				c.functions[r.arn()] = r
			}
		}
	}
	return c.functions
}

// deployedStatements lists the Allow statements that the deployed templates give a role.
func (c *comparison) deployedStatements(role fact.Holder) []policy.Statement {
	if c.statements == nil {
		c.statements = statementsByHolder(c.before.all())
	}
	return c.statements[role.Key()]
}

func statementsByHolder(resources []*resource) map[string][]policy.Statement {
	var edges []plan.Edge
	managed := map[fact.Grant]string{}
	for _, r := range resources {
		if s := r.state(); s != nil {
			edges = append(edges, s.Edges...)
			if s.Policy != nil {
				managed[s.Policy.ARN] = s.Policy.Text
			}
		}
	}
	statements := map[string][]policy.Statement{}
	for _, e := range edges {
		document := policy.Read(e.Text + managed[e.Grant]) // an edge has one or the other
		if document == nil || e.Grant.Type().Effect != fact.Gives {
			continue
		}
		for _, statement := range document.Statements {
			if statement.Effect == "Allow" {
				statements[e.Holder.Key()] = append(statements[e.Holder.Key()], statement)
			}
		}
	}
	return statements
}

// all lists the side's resources and those of its nested stacks. The side may be nil.
func (s *side) all() []*resource {
	if s == nil {
		return nil
	}
	var all []*resource
	for _, id := range s.section("Resources").keys() {
		if r := s.find(id); r != nil {
			all = append(append(all, r), r.nestedSide().all()...)
		}
	}
	return all
}
