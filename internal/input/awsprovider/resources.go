package awsprovider

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/attribute"
)

func documentOf(statements ...policy.Statement) string { return finding.DocumentOf(statements) }

// resource reads a bucket, a queue or the like. Its own policy argument is a second writer if the code sets it, and
// otherwise a view of the live text.
func resource(kind string) func(*side) {
	return func(s *side) {
		h := s.beHolder(kind)
		e := s.withText(plan.Edge{Holder: h, Grant: fact.ResourcePolicy.Grant("")}, "policy")
		_, s.state.SeenAll = s.values.Fields["policy"] // a repository and a bus have no such attribute
		hasText := e.Text != "" || s.get("policy").Unknown
		switch {
		case !hasText:
		case s.isArmed("policy"):
			s.add(e)
		case !isDefaultPolicy(e.Text, s.Account):
			s.state.Seen = append(s.state.Seen, e)
		}
	}
}

// isDefaultPolicy reports whether a text is the one that AWS gives a topic or a key, which no stack wrote. People copy
// that text and widen it, so its id is not enough: it must still admit the resource's own account and no other.
func isDefaultPolicy(text, account string) bool {
	d := policy.Read(text)
	isMarked := strings.Contains(text, `"__default_statement_ID"`) || strings.Contains(text, `"key-default-1"`)
	if !isMarked || d == nil || len(d.Statements) != 1 {
		return false
	}
	statement := d.Statements[0]
	admitted := statement.Principal["AWS"]
	if slices.Equal(admitted, policy.List{"*"}) { // a topic's names the account in its one condition
		admitted = slices.Concat(slices.Collect(maps.Values(statement.Condition["StringEquals"]))...)
	}
	if len(statement.Principal) != 1 || len(admitted) != 1 {
		return false
	}
	owner := admitted[0]
	if arn, isARN := fact.ParseARN(owner); isARN && arn.Resource == "root" {
		owner = arn.Account
	}
	return fact.IsAccount(owner) && (owner == account || account == "")
}

// resourcePolicy reads a resource whose create and update are one write over whatever is there.
func resourcePolicy(kind, argument string) func(*side) {
	return func(s *side) {
		e := s.withText(plan.Edge{Holder: s.holderIn(argument, kind), Grant: fact.ResourcePolicy.Grant("")}, "policy")
		e.Default = plan.DefaultPolicy(kind, s.Partition, s.Account)
		s.add(e)
		s.state.LeftBehind = kind == fact.Key && s.text("bypass_policy_lockout_safety_check") == "true"
	}
}

func (s *side) bus() fact.Holder {
	return fact.NewHolder(fact.EventBus, cmp.Or(s.holderIn("event_bus_name", fact.EventBus).Name(), "default"))
}

// busPolicy reads a bus's whole policy. Writing or deleting it drops the statements that were added one by one.
func busPolicy(s *side) {
	bus := s.bus()
	s.add(s.withText(plan.Edge{Holder: bus, Grant: fact.ResourcePolicy.Grant("")}, "policy"))
	scope := plan.Scope{Holder: bus, Type: fact.Statement, Argument: "policy", Live: true, OnDelete: !s.isAfter}
	text := s.get("policy")
	scope.Open = text.Unknown
	if d := policy.Read(text.Text); d != nil && s.isAfter {
		for _, statement := range d.Statements {
			scope.Spared = append(scope.Spared, fact.Statement.Grant(statement.Sid))
		}
	}
	s.keepOnly(scope)
}

func busPermission(s *side) {
	statement := s.statement(cmp.Or(s.text("action"), "events:PutEvents"))
	if c := s.get("condition"); len(c.List) > 0 {
		s.require(&statement, s.read(c.Get("type")), s.read(c.Get("key")), c.Get("value"))
	}
	s.addStatement(s.bus(), s.ownName("statement_id"), statement)
}

func function(s *side) {
	h := s.beHolder(fact.Function)
	s.add(plan.Edge{Holder: h, Grant: fact.ExecutionRole.Grant(""), Policy: s.arnIn("role", fact.Role)})
}

// functionPermission reads one statement of a function's policy. An alias has a policy of its own.
func functionPermission(s *side) {
	s.state.Unique = true
	id := s.ownName("statement_id")
	if alias := s.text("qualifier"); alias != "" {
		id = alias + ":" + id
	}
	statement := s.statement(s.text("action"))
	s.require(&statement, "ArnLike", "AWS:SourceArn", s.get("source_arn"))
	s.require(&statement, "StringEquals", "AWS:SourceAccount", s.get("source_account"))
	s.require(&statement, "StringEquals", "aws:PrincipalOrgID", s.get("principal_org_id"))
	s.require(&statement, "StringEquals", "lambda:FunctionUrlAuthType", s.get("function_url_auth_type"))
	s.require(&statement, "StringEquals", "lambda:EventSourceToken", s.get("event_source_token"))
	if viaURL := s.get("invoked_via_function_url"); viaURL.Text != "false" {
		s.require(&statement, "Bool", "lambda:InvokedViaFunctionUrl", viaURL)
	}
	s.addStatement(s.holderIn("function_name", fact.Function), id, statement)
}

// partial is a statement that is put together from arguments.
type partial struct {
	policy.Statement
	isUnknown, isSecret bool
}

func (s *side) statement(action string) partial {
	principal := s.get("principal")
	name, kind := s.read(principal), "AWS"
	if strings.HasSuffix(name, ".amazonaws.com") {
		kind = "Service"
	}
	p := partial{policy.Allow([]string{action}, []string{"*"}), principal.Unknown || action == "", principal.Secret}
	p.Principal = policy.Principal{kind: {name}}
	return p
}

func (s *side) require(p *partial, operator, key string, value attribute.Value) {
	p.isUnknown, p.isSecret = p.isUnknown || value.Unknown, p.isSecret || value.Secret
	if value.Text == "" {
		return
	}
	if p.Condition == nil {
		p.Condition = policy.Condition{}
	}
	if p.Condition[operator] == nil {
		p.Condition[operator] = map[string]policy.List{}
	}
	p.Condition[operator][key] = policy.List{s.read(value)}
}

func (s *side) addStatement(h fact.Holder, id string, p partial) {
	e := plan.Edge{Holder: h, Grant: fact.Statement.Grant(id), Secret: p.isSecret}
	if !p.isUnknown {
		e.Text = documentOf(p.Statement)
	}
	s.add(e)
}
