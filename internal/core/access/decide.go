package access

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Decision is the answer to a request.
type Decision string

// The decisions. Unknown means that a condition, a variable, an unnamed resource or an unread link stands in the way.
const (
	Allowed    Decision = "allowed"
	NotAllowed Decision = "not allowed"
	Denied     Decision = "explicitly denied"
	Unknown    Decision = "unknown"
)

// Refuses reports whether the call is sure to fail.
func (d Decision) Refuses() bool { return d == NotAllowed || d == Denied }

// Outcome is a decision, with the link behind it, and that link's policy and statement where one decided.
type Outcome struct {
	Decision  Decision
	Layer     fact.Layer
	Policy    string
	Statement *policy.Statement
}

// Answer is all that Decide has to say of a request.
type Answer struct {
	Outcome
	// ByKnown is the outcome by the texts that are known. An unread identity policy then allows nothing, and any other
	// unread link stands in nobody's way.
	ByKnown Outcome
	// Path has what each link says by itself.
	Path []Say
	// needsTarget is the request's NeedsTargetsPolicy, once the graph has said whose the resource is.
	needsTarget bool
}

// On returns what the link of some layer says. Of the levels of an organization, it is the one that allows least.
func (a Answer) On(layer fact.Layer) Say { return on(a.Path, layer) }

// By returns the decision of one layer alone, by the texts that are known. A principal's policies and its boundary
// count as one, since neither allows anything without the other.
func (a Answer) By(layer fact.Layer) Outcome {
	switch {
	case a.Path == nil:
		return a.Outcome
	case layer == fact.IdentityLayer, layer == fact.BoundaryLayer:
		return a.On(fact.IdentityLayer).within(a.On(fact.BoundaryLayer))
	default:
		return a.On(layer).Outcome()
	}
}

// Decide answers a request as AWS would, by the links in a graph.
//
// A Deny on any link refuses the call. Otherwise every level of the caller's SCPs must allow it, and then:
//
//   - Within one account, either the caller's policies or the resource's may allow it. A role's trust policy and a
//     key's policy must, though they may hand the decision to the caller's policies by naming the account.
//   - Across accounts, both must allow it.
//   - An AWS service and the bearer of a token have no policies, so the resource's decides.
//
// A boundary caps all but what a resource's policy gives to a user, or to one session, of its own account.
// SCPs, RCPs and session policies that the graph lacks are assumed to allow.
func Decide(g Graph, r Request) Answer { return newEvaluation(g, r, nil).answer() }

// DecideBy answers a request as if one text, which may be nil, were all that a layer has. The other links are not
// known.
func DecideBy(text *policy.Document, layer fact.Layer, r Request) Answer {
	link := Whole(Policy{Document: text})
	var g Links
	switch layer {
	case fact.SCPLayer:
		g.Organizations = map[string]Organization{r.account(): {SCPs: []Link{link}, Complete: true}}
	case fact.RCPLayer:
		g.Organizations = map[string]Organization{r.ResourceAccount(): {RCPs: []Link{link}, Complete: true}}
	case fact.ResourceLayer:
		g.Target.Policy = link
	case fact.BoundaryLayer:
		g.Caller = Identity{Policies: link, Boundary: link}
	default:
		g.Caller.Policies = link
	}
	return Decide(g, r)
}

func (e *evaluation) answer() Answer {
	if fixed, isFixed := e.fixedByAWS(); isFixed {
		return Answer{Outcome: fixed, ByKnown: fixed}
	}
	path := e.path()
	return Answer{
		Outcome: e.combine(path, true), ByKnown: e.combine(path, false), Path: path, needsTarget: e.needsTarget,
	}
}

// evaluation is one request, with the parts of the graph that it needs.
type evaluation struct {
	Request
	identity Identity
	target   Resource
	// callers and owners are the organizations of the caller's account and of the resource's.
	callers, owners Organization
	assumed         *assumptions
	needsTarget     bool
}

func newEvaluation(g Graph, r Request, assumed *assumptions) *evaluation {
	e := &evaluation{Request: r, assumed: assumed}
	if r.Principal.ARN != "" {
		e.identity, e.callers = g.Identity(r.Principal.ARN), g.Organization(r.account())
	}
	target, isTarget := r.Target()
	if !isTarget {
		target = fact.Resource{}
	}
	e.target = g.Resource(target)
	if isTarget && target.Account == "" && e.target.Account == "" { // a bucket of unknown owner may be the caller's
		target.Account = e.account()
		e.target = g.Resource(target)
	}
	e.Owner = cmp.Or(e.Owner, e.target.Account)
	e.owners, e.needsTarget = g.Organization(e.ResourceAccount()), e.NeedsTargetsPolicy()
	return e
}

// usualPath is how many links a path has where no organization was read.
const usualPath = 5

// path asks each link for its say.
func (e *evaluation) path() []Say {
	path := make([]Say, 0, usualPath)
	if e.Principal.ARN != "" {
		if !e.callers.IsManagement && !e.isServiceLinked() {
			path = append(path, e.levels(fact.SCPLayer, e.callers.SCPs, e.callers.Complete)...)
		}
		path = append(path, e.identitySay(), e.boundarySay())
	}
	if !e.owners.IsManagement && !e.isServiceLinked() && rcpsCover(e.Request) {
		path = append(path, e.levels(fact.RCPLayer, e.owners.RCPs, e.owners.Complete)...)
	}
	return append(path, e.say(fact.ResourceLayer, e.target.Policy))
}

func (e *evaluation) identitySay() Say {
	if e.isRoot() {
		return Say{Layer: fact.IdentityLayer, Complete: true, allow: hit{truth: yes, policy: "the root user's own rights"}}
	}
	return e.say(fact.IdentityLayer, e.identity.Policies)
}

// boundarySay allows everything unless a boundary is known to be set, since most principals have none.
func (e *evaluation) boundarySay() Say {
	boundary := e.identity.Boundary
	if len(boundary.Policies) == 0 {
		return Say{Layer: fact.BoundaryLayer, Complete: boundary.Complete, allow: hit{truth: yes}}
	}
	s := e.say(fact.BoundaryLayer, boundary)
	s.Complete, s.allow.policy = true, cmp.Or(s.allow.policy, boundary.Policies[0].Name)
	return s
}

// levels asks each level of an organization. An RCP can only deny, and a level that was not read whole is assumed to
// allow.
func (e *evaluation) levels(layer fact.Layer, levels []Link, complete bool) []Say {
	var says []Say
	for _, level := range levels {
		s := e.say(layer, level)
		if layer == fact.RCPLayer || !s.IsRead() {
			s.allow = hit{truth: yes}
		}
		says = append(says, s)
	}
	if !complete {
		says = append(says, Say{Layer: layer, allow: hit{truth: yes}})
	}
	return says
}

// combine joins what the links say. With doubt set, a link that was not read whole may allow the call or not.
func (e *evaluation) combine(path []Say, doubt bool) Outcome {
	allow, deny := hit{truth: yes}, hit{}
	for _, s := range path {
		deny = deny.or(s.deny)
		if s.Layer == fact.SCPLayer {
			allow = allow.and(s.allow)
		}
	}
	allow = e.permission(path, doubt).and(allow)
	return outcomeOf(allow, deny)
}

// permission finds what allows the call, short of SCPs and of any Deny.
func (e *evaluation) permission(path []Say, doubt bool) hit {
	identity, boundary, target := on(path, fact.IdentityLayer), on(path, fact.BoundaryLayer), on(path, fact.ResourceLayer)
	own, within, admitted := identity.allow, boundary.allow, target.allow
	named, unread := target.named, yes
	if doubt {
		own, named, unread = identity.orUnread(own, maybe), target.orUnread(named, maybe), maybe
	}
	if len(boundary.Unread) > 0 {
		within = boundary.orUnread(within, unread)
	}
	admitted = target.orUnread(admitted, unread)

	granted := e.keyGrant()
	switch {
	case e.Principal.ARN == "":
		return admitted
	case e.ResourceAccount() != e.account():
		return own.and(within).and(admitted.or(granted))
	case e.needsTarget:
		return own.and(admitted).or(named).or(granted).and(within).or(target.unbounded)
	case len(target.Unread) > 0:
		return own.or(named).and(within).or(target.unbounded)
	default: // few such resources have a policy, so one that was never seen is assumed to have none
		return own.or(target.named).and(within).or(target.unbounded)
	}
}

// keyGrant stands for the caller's grant on the key that it asks for. No record says which operations one is for.
func (e *evaluation) keyGrant() hit {
	if len(e.identity.KeyGrants) == 0 {
		return hit{}
	}
	target, _ := e.Target()
	if target.Holder.Kind() != fact.Key || !slices.Contains(e.identity.KeyGrants, target.Holder.Name()) {
		return hit{}
	}
	return hit{truth: yes, layer: fact.ResourceLayer, policy: string(fact.KeyGrant.Grant(target.Holder.Name()))}
}

func outcomeOf(allow, deny hit) Outcome {
	by, decision := allow, Allowed
	switch {
	case deny.truth == yes:
		by, decision = deny, Denied
	case allow.truth == no:
		decision = NotAllowed
	case allow.truth == maybe:
		decision = Unknown
	case deny.truth == maybe:
		by, decision = deny, Unknown
	}
	return Outcome{decision, by.layer, by.policy, by.statement}
}

// rcpServices are the services whose resources RCPs govern.
var rcpServices = []string{
	"aoss", "appconfig", "appstream", "autoscaling", "autoscaling-plans", "budgets", "clouddirectory", "cloudfront",
	"cloudsearch", "cloudtrail-data", "codeartifact", "codebuild", "codecommit", "codepipeline", "cognito-identity",
	"cognito-idp", "comprehend", "comprehendmedical", "compute-optimizer", "cost-optimization-hub", "dax", "dsql",
	"dynamodb", "ecr", "ecr-public", "events", "firehose", "fis", "fms", "gamelift", "health", "inspector-scan",
	"kendra", "kinesisvideo", "kms", "logs", "memorydb", "networkmonitor", "notifications", "opensearch",
	"pca-connector-ad", "personalize", "polly", "pricing", "resource-groups", "rolesanywhere", "s3",
	"secretsmanager", "servicediscovery", "signin", "sqs", "sts", "support", "swf", "textract",
	"timestream-influxdb", "transcribe", "transfer", "translate", "wafv2", "workspaces", "xray",
}

// rcpsCover reports whether RCPs have a say in a request. Retiring a grant is the one call of those services that they
// leave alone.
func rcpsCover(r Request) bool {
	return slices.Contains(rcpServices, r.service()) && !strings.EqualFold(r.Action, "kms:RetireGrant")
}
