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
	"holdfast/internal/core/service"
)

// This file reads the types that package service describes.

// The package's tables have rows only for the other types, and get those here.
func init() {
	for _, s := range service.All() {
		rowsByType := map[string][]service.Type{}
		for _, row := range s.Terraform {
			rowsByType[row.Type] = append(rowsByType[row.Type], row)
			if row.Is {
				referents[row.Kind.Name] = referent{row.Type, string(row.Name)}
			}
			if row.DeleteAction != "" {
				deleteActions[row.Type] = row.DeleteAction
			}
		}
		for name, rows := range rowsByType {
			types[name] = func(s *side) { s.readRows(rows) }
		}
	}
}

func documentOf(statements ...policy.Statement) string { return finding.DocumentOf(statements) }

// readRows reads a resource by the first of its type's rows that fits.
func (s *side) readRows(rows []service.Type) {
	i := slices.IndexFunc(rows, func(row service.Type) bool { return s.passes(row.If) })
	if i < 0 {
		s.isUnrelated = true
		return
	}
	row := rows[i]
	s.state.Unique = row.Unique
	s.state.LeftBehind = row.StaysIf != "" && s.text(row.StaysIf.Keys()...) == "true"
	switch {
	case row.Is:
		s.readResource(row)
	case row.Statement != nil:
		s.readStatement(row)
	default:
		s.readPolicy(row)
	}
}

// passes takes a value that is known only after the apply to be there.
func (s *side) passes(t service.Test) bool {
	v := s.get(t.Path.Keys()...)
	return v.Unknown || t.Holds(v.Text, !v.IsNull())
}

// readResource reads a bucket, a function or the like.
func (s *side) readResource(row service.Type) {
	h := s.beHolder(row.Kind.Name)
	if parent := row.Kind.Parent; parent != nil {
		h = fact.NewHolder(h.Kind(), row.Kind.Within(s.holderIn(string(row.Parent), parent.Name).Name(), h.Name()))
		s.state.Holder = h
	}
	s.readLink(h, fact.ExecutionRole, row.Role)
	s.readLink(h, fact.TaskRole, row.TaskRole)
	if row.TaskDefinition != "" {
		s.state.Runs = s.refer(reference{argument: string(row.TaskDefinition), kind: fact.TaskDefinition, asGiven: true})
	}
	if row.Policy != "" {
		s.readOwnPolicy(h, string(row.Policy))
	}
}

func (s *side) readLink(workload fact.Holder, link *fact.EdgeType, argument service.Path) {
	if argument == "" {
		return
	}
	if role := string(s.arnIn(string(argument), fact.Role)); role != "" {
		role = fact.RoleARN(role, cmp.Or(s.Partition, "aws"), cmp.Or(s.Account, plan.Symbol("account")))
		s.add(plan.Edge{Holder: workload, Grant: link.Grant(""), Policy: fact.Grant(role)})
	}
}

// readOwnPolicy reads a resource's own policy argument. That is a second writer if the code sets it, and otherwise a
// view of the live text.
func (s *side) readOwnPolicy(h fact.Holder, argument string) {
	e := s.withText(plan.Edge{Holder: h, Grant: fact.ResourcePolicy.Grant("")}, argument)
	_, s.state.SeenAll = s.values.Fields[argument]
	hasText := e.Text != "" || s.get(argument).Unknown
	switch {
	case !hasText:
	case s.isArmed(argument):
		s.add(e)
	case !isDefaultPolicy(e.Text, s.Account):
		s.state.Seen = append(s.state.Seen, e)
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

// writesOn gives the resource on which a policy or a statement is written, and the alias whose policy that is.
func (s *side) writesOn(row service.Type) (fact.Holder, string) {
	h := s.holderIn(string(row.Name), row.Kind.Name)
	return h, cmp.Or(s.text(row.Alias.Keys()...), row.Kind.Alias(s.text(row.Name.Keys()...)))
}

// readPolicy reads a resource whose create and update are one write over whatever is there.
func (s *side) readPolicy(row service.Type) {
	h, alias := s.writesOn(row)
	e := s.withText(plan.Edge{Holder: h, Grant: fact.ResourcePolicy.Grant("").OfAlias(alias)}, string(row.Policy))
	e.Default = plan.DefaultPolicy(row.Kind, s.Partition, s.Account)
	s.add(e)
	if row.ReplacesStatements {
		s.keepOnly(plan.StatementsUnder(e, string(row.Policy), s.isAfter))
	}
}

// readStatement reads one statement that is put together from arguments. Its text is known only if they all are.
func (s *side) readStatement(row service.Type) {
	id := s.ownName(row.Statement.ID.Keys()...)
	h, alias := s.writesOn(row)
	e := plan.Edge{Holder: h, Grant: fact.Statement.Grant(id).OfAlias(alias)}
	isKnown := true
	permission := row.Statement.Read(func(argument service.Path) []string {
		v := s.get(argument.Keys()...)
		isKnown, e.Secret = isKnown && !v.Unknown, e.Secret || v.Secret
		if v.Text == "" || v.Text == "false" { // which is how the provider keeps a switch that is not set
			return nil
		}
		return []string{s.read(v)}
	})
	if isKnown {
		e.Text = permission.Document("*")
	}
	s.add(e)
}
