package cfn

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
)

// This file reads the types that package service describes.

// The package's tables have rows only for the other types, and get those here.
func init() {
	for _, s := range service.All() {
		for _, row := range s.CloudFormation {
			resourceTypes[row.Type] = typeOf(row)
			if describe := describerOf(row); describe != nil {
				describers[row.Type] = func(r *resource, s *plan.State) { describe(r, row, s) }
			}
		}
	}
}

func typeOf(row service.Type) resourceType {
	t := resourceType{
		replacedBy: row.ReplacedBy, mayBeReplacedBy: row.MayBeReplacedBy, immutable: row.Immutable,
		ref: row.Ref, arnAttribute: row.ARNAttribute,
	}
	switch {
	case row.Is:
		kind := row.Kind
		t.name, t.parent, t.holder = string(row.Name), string(row.Parent), kind.Name
		region, account := "REGION", "ACCOUNT"
		if kind.NoRegion {
			region = ""
		}
		if kind.NoAccount {
			account = ""
		}
		t.arn = kind.Service.Name + ":" + region + ":" + account + ":" + kind.Prefix + "NAME" + row.ARNSuffix
	case row.Statement != nil:
		t.name = string(row.Statement.ID)
	}
	return t
}

// describerOf is nil for a resource that has no edges of its own.
func describerOf(row service.Type) func(*resource, service.Type, *plan.State) {
	switch {
	case row.Statement != nil:
		return describeStatement
	case !row.Is:
		return describePolicy
	case row.Policy != "" || row.Role != "" || row.TaskDefinition != "":
		return describeResource
	default:
		return nil
	}
}

// value is read for a path that may be empty.
func (r *resource) value(p service.Path) node {
	if p == "" {
		return node{}
	}
	return r.read(string(p))
}

// describeResource describes a holder that has its policy, or its roles, as properties.
func describeResource(r *resource, row service.Type, s *plan.State) {
	if text := r.value(row.Policy).document(); text != "" {
		s.Edges = append(s.Edges, plan.Edge{Holder: s.Holder, Grant: fact.ResourcePolicy.Grant(""), Text: text})
	}
	link := func(edge *fact.EdgeType, property service.Path) {
		if role := fact.RoleARN(r.value(property).text(), r.root.partition(), r.root.account()); role != "" {
			s.Edges = append(s.Edges, plan.Edge{Holder: s.Holder, Grant: edge.Grant(""), Policy: fact.Grant(role)})
		}
	}
	link(fact.ExecutionRole, row.Role)
	link(fact.TaskRole, row.TaskRole)
	s.Runs = r.value(row.TaskDefinition).text()
}

// describePolicy describes a resource that writes the whole policy of some others.
func describePolicy(r *resource, row service.Type, s *plan.State) {
	kind, targets := row.Kind, r.value(row.Name).texts()
	if targets == nil && kind.Default != "" {
		targets = []string{kind.Default}
	}
	edge := plan.Edge{
		Text: r.value(row.Policy).document(), Default: plan.DefaultPolicy(kind, r.root.partition(), r.root.account()),
	}
	for _, target := range targets {
		edge.Holder = fact.NewHolder(kind.Name, kind.NameIn(target))
		edge.Grant = fact.ResourcePolicy.Grant("").OfAlias(kind.Alias(target))
		s.Edges = append(s.Edges, edge)
		if row.ReplacesStatements {
			s.Exclusive = append(s.Exclusive, plan.StatementsUnder(edge, string(row.Policy), r.isNew))
		}
	}
	s.Unique = row.Unique
}

// describeStatement names the statement after the resource, where CloudFormation makes up its id.
func describeStatement(r *resource, row service.Type, s *plan.State) {
	whole := r.value(row.Statement.Whole)
	text := `{"Version":"2012-10-17","Statement":` + whole.document() + `}`
	if whole.kind == absent {
		text = row.Statement.Read(func(p service.Path) []string { return r.value(p).texts() }).Document("*")
	}
	kind, target := row.Kind, r.value(row.Name).text()
	s.Edges = []plan.Edge{{
		Holder: fact.NewHolder(kind.Name, kind.NameIn(target)),
		Grant:  fact.Statement.Grant(r.name()).OfAlias(kind.Alias(target)), Text: text,
	}}
}
