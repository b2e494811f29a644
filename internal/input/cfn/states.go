package cfn

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// describer fills in what one type of resource does to access.
type describer func(r *resource, s *plan.State)

// describers has every type that is understood. A holder with no row has no edges of its own.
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

	"AWS::S3::BucketPolicy":               policyOn(fact.Bucket, "Bucket", "PolicyDocument"),
	"AWS::SQS::QueuePolicy":               policyOn(fact.Queue, "Queues", "PolicyDocument"),
	"AWS::SQS::QueueInlinePolicy":         policyOn(fact.Queue, "Queue", "PolicyDocument"),
	"AWS::SNS::TopicPolicy":               policyOn(fact.Topic, "Topics", "PolicyDocument"),
	"AWS::SNS::TopicInlinePolicy":         policyOn(fact.Topic, "TopicArn", "PolicyDocument"),
	"AWS::SecretsManager::ResourcePolicy": policyOn(fact.Secret, "SecretId", "ResourcePolicy"),
	"AWS::KMS::Key":                       ownPolicy("KeyPolicy"),
	"AWS::ECR::Repository":                ownPolicy("RepositoryPolicyText"),
	"AWS::Events::EventBus":               ownPolicy("Policy"),
	"AWS::Events::EventBusPolicy":         describeBusStatement,
	"AWS::Lambda::Permission":             describePermission,
	"AWS::Lambda::Function":               describeFunction,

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
		s.Holder, s.ARN = fact.NewHolder(kind, r.name()), r.arn()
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

// resourceNamed reads a resource as a template may name it: by its ARN, its URL or its name.
func resourceNamed(kind, given string) fact.Holder {
	if named, isARN := fact.ResourceOfARN(given); isARN {
		return named.Holder
	}
	if kind == fact.Queue {
		given = given[strings.LastIndexByte(given, '/')+1:]
	}
	return fact.NewHolder(kind, given)
}

// policyOn describes a resource that writes the whole policy of some others.
func policyOn(kind, targets, document string) describer {
	return func(r *resource, s *plan.State) {
		edge := plan.Edge{
			Grant: fact.ResourcePolicy.Grant(""), Text: r.read(document).document(),
			Default: plan.DefaultPolicy(kind, r.root.partition(), r.root.account()),
		}
		for _, target := range r.read(targets).texts() {
			edge.Holder = resourceNamed(kind, target)
			s.Edges = append(s.Edges, edge)
		}
		s.Unique = kind == fact.Bucket || kind == fact.Secret // these two refuse to overwrite a policy
	}
}

// ownPolicy describes a holder that has its policy as a property.
func ownPolicy(document string) describer {
	return func(r *resource, s *plan.State) {
		if text := r.read(document).document(); text != "" {
			s.Edges = append(s.Edges, plan.Edge{Holder: s.Holder, Grant: fact.ResourcePolicy.Grant(""), Text: text})
		}
	}
}

func describeFunction(r *resource, s *plan.State) {
	role := fact.Grant(r.read("Role").text())
	s.Edges = []plan.Edge{{Holder: s.Holder, Grant: fact.ExecutionRole.Grant(""), Policy: role}}
}

// permissionConditions says what Lambda makes of each of a permission's optional properties.
var permissionConditions = []struct{ property, operator, key string }{
	{"SourceArn", "ArnLike", "AWS:SourceArn"},
	{"SourceAccount", "StringEquals", "AWS:SourceAccount"},
	{"PrincipalOrgID", "StringEquals", "aws:PrincipalOrgID"},
	{"FunctionUrlAuthType", "StringEquals", "lambda:FunctionUrlAuthType"},
	{"InvokedViaFunctionUrl", "Bool", "lambda:InvokedViaFunctionUrl"},
	{"EventSourceToken", "StringEquals", "lambda:EventSourceToken"},
}

// describePermission names the statement after the resource, since CloudFormation generates its id.
func describePermission(r *resource, s *plan.State) {
	given := r.read("FunctionName").text()
	if _, rest, isARN := strings.Cut(given, ":function:"); isARN {
		given = rest
	}
	name, alias, _ := strings.Cut(given, ":")
	statement := policy.Allow(r.read("Action").texts(), []string{"*"})
	statement.Principal = principalOf(r.read("Principal").text())
	for _, row := range permissionConditions {
		if values := r.read(row.property).texts(); len(values) > 0 {
			statement.Condition = statement.Condition.And(row.operator, row.key, values)
		}
	}
	id := strings.TrimPrefix(alias+"/"+r.name(), "/")
	s.Edges = []plan.Edge{{
		Holder: fact.NewHolder(fact.Function, name), Grant: fact.Statement.Grant(id), Text: statement.Text(),
	}}
}

func principalOf(name string) policy.Principal {
	if strings.Contains(name, ".amazonaws.com") && !strings.HasPrefix(name, "arn:") {
		return policy.Principal{"Service": {name}}
	}
	return policy.Principal{"AWS": {name}}
}

func describeBusStatement(r *resource, s *plan.State) {
	text := `{"Version":"2012-10-17","Statement":` + r.read("Statement").document() + `}`
	if r.read("Statement").kind == absent {
		statement := policy.Allow(r.read("Action").texts(), []string{"*"})
		statement.Principal = principalOf(r.read("Principal").text())
		if test := r.read("Condition"); test.kind != absent {
			statement.Condition = statement.Condition.And(
				test.get("Type").text(), test.get("Key").text(), test.get("Value").texts())
		}
		text = statement.Text()
	}
	bus := resourceNamed(fact.EventBus, cmp.Or(r.read("EventBusName").text(), "default"))
	s.Edges = []plan.Edge{{Holder: bus, Grant: fact.Statement.Grant(r.name()), Text: text}}
}
