package cfn

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// describer fills in what one type of resource does to access.
type describer func(r *resource, s *plan.State)

// describers has every type that is understood, once resources.go has added those that package service describes. A
// holder with no row has no edges of its own.
var describers = map[string]describer{
	"AWS::IAM::Role":                describePrincipal,
	"AWS::IAM::User":                describePrincipal,
	"AWS::IAM::Group":               describePrincipal,
	"AWS::IAM::Policy":              describeInline,
	"AWS::IAM::RolePolicy":          describeInline,
	"AWS::IAM::UserPolicy":          describeInline,
	"AWS::IAM::GroupPolicy":         describeInline,
	"AWS::IAM::ManagedPolicy":       describeManaged,
	"AWS::IAM::UserToGroupAddition": describeAddition,
	"AWS::IAM::InstanceProfile":     describeProfile,

	"AWS::EKS::Cluster":                describeCluster,
	cdkCluster:                         describeCluster,
	cdkManifest:                        describeAWSAuth,
	"AWS::EKS::AccessEntry":            describeAccessEntry,
	"AWS::EKS::PodIdentityAssociation": describePodIdentity,
}

// state is what the resource stands for. It is nil for one that is not there, or has nothing to do with access.
func (r *resource) state() *plan.State {
	if r == nil {
		return nil
	}
	kind, describe := resourceTypes[r.typeName].holder, describers[r.typeName]
	if kind == "" && describe == nil {
		return nil
	}
	s := &plan.State{}
	if kind != "" {
		s.Holder, s.ARN = fact.NewHolder(kind, r.fullName()), r.arn()
	}
	if describe != nil {
		describe(r, s)
	}
	r.budget.payForState(s)
	if r.budget.isSpent() {
		return nil
	}
	s.Edges = withoutRepeats(s.Edges)
	return s
}

// withoutRepeats keeps one edge for a holder or a policy that a list names several times. The rules weigh each call on
// an edge against every other.
func withoutRepeats(edges []plan.Edge) []plan.Edge {
	type identity struct{ edge, account, part, text, rights string }
	seen := map[identity]bool{}
	return slices.DeleteFunc(edges, func(e plan.Edge) bool {
		key := identity{fact.EdgeKey(e.Holder, e.Grant), e.Account, e.Part, e.Text, strings.Join(e.Rights, "\n")}
		isRepeat := seen[key]
		seen[key] = true
		return isRepeat
	})
}

// describePrincipal sets no exclusive scope: an update works from the two templates, and leaves other policies alone.
func describePrincipal(r *resource, s *plan.State) {
	add := func(e plan.Edge) {
		e.Holder = s.Holder
		s.Edges = append(s.Edges, e)
	}
	if s.Holder.Kind() == fact.Role {
		add(plan.Edge{Grant: fact.Trust, Text: r.read("AssumeRolePolicyDocument").document()})
	}
	if boundary := r.read("PermissionsBoundary").text(); boundary != "" {
		add(plan.Edge{Grant: fact.Boundary, Policy: r.managed(boundary)})
	}
	for _, arn := range r.read("ManagedPolicyArns").texts() {
		add(plan.Edge{Grant: r.managed(arn)})
	}
	for _, p := range r.read("Policies").list() {
		add(plan.Edge{Grant: fact.Inline(p.get("PolicyName").text()), Text: p.get("PolicyDocument").document()})
	}
	for _, group := range r.read("Groups").texts() {
		add(plan.Edge{Grant: fact.Membership.Grant(group)})
	}
	s.Tags = map[string]string{}
	for _, tag := range r.read("Tags").list() {
		s.Tags[tag.get("Key").text()] = tag.get("Value").text()
	}
}

// managed is the grant of a managed policy, which is spelled as an ARN even if none of it is known.
func (r *resource) managed(arn string) fact.Grant {
	if !strings.HasPrefix(arn, "arn:") {
		arn = "arn:" + r.root.partition() + ":iam::" + r.root.account() + ":policy/" + arn
	}
	return fact.Grant(arn)
}

// holders lists the roles, users and groups that a policy resource names.
func (r *resource) holders() []fact.Holder {
	var all []fact.Holder
	for _, kind := range []string{"Role", "User", "Group"} {
		for _, name := range append(r.read(kind+"s").texts(), r.read(kind+"Name").texts()...) {
			all = append(all, fact.NewHolder(strings.ToLower(kind), name))
		}
	}
	return all
}

func describeInline(r *resource, s *plan.State) {
	grant, text := fact.Inline(r.read("PolicyName").text()), r.read("PolicyDocument").document()
	for _, holder := range r.holders() {
		s.Edges = append(s.Edges, plan.Edge{Holder: holder, Grant: grant, Text: text})
	}
	s.Unique = r.typeName != "AWS::IAM::Policy" // the newer types are identified by their holder and their name
}

func describeManaged(r *resource, s *plan.State) {
	s.Policy = &plan.Policy{ARN: fact.Grant(r.arn()), Text: r.read("PolicyDocument").document()}
	for _, holder := range r.holders() {
		s.Edges = append(s.Edges, plan.Edge{Holder: holder, Grant: s.Policy.ARN})
	}
}

func describeAddition(r *resource, s *plan.State) {
	group := fact.Membership.Grant(r.read("GroupName").text())
	for _, user := range r.read("Users").texts() {
		s.Edges = append(s.Edges, plan.Edge{Holder: fact.NewHolder(fact.User, user), Grant: group})
	}
}

func describeProfile(r *resource, s *plan.State) {
	for _, role := range r.read("Roles").texts() {
		edge := plan.Edge{Holder: fact.NewHolder(fact.Role, role), Grant: fact.InstanceProfile.Grant(r.name())}
		s.Edges = append(s.Edges, edge)
	}
}
