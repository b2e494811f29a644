package terraform

import (
	"reflect"
	"slices"
	"strings"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/attribute"
)

// An aws_iam_policy_document that refers to anything new is read only during the apply, so the plan has no text for the
// policies that use it. It does have the document's statements, with just the new parts unknown.

const documentType = "aws_iam_policy_document"

// readDeferredDocuments gives each argument that is such a document its text, if the statements settle its loss.
func (r *reader) readDeferredDocuments(g *graph) {
	deferred := map[string][]*instance{}
	for _, in := range r.instances {
		if in.entry.Type == documentType && slices.Contains(in.entry.Change.Actions, "read") {
			deferred[in.block] = append(deferred[in.block], in)
		}
	}
	if len(deferred) == 0 {
		return
	}
	for _, in := range r.instances {
		for argument, value := range in.After.Fields {
			if !value.Unknown || in.code == nil || in.code.Expressions[argument] == nil {
				continue
			}
			if document := g.documentIn(in, argument, deferred); document != nil {
				in.readDocument(argument, document)
			}
		}
	}
}

// documentIn finds the deferred document that is all that an argument refers to, or gives nil.
func (g *graph) documentIn(in *instance, argument string, deferred map[string][]*instance) *instance {
	var t trace
	t.follow(in.module, in.code.Expressions[argument], nil)
	blocks := g.blocksOf(in, t.found)
	if t.isLost || len(blocks) != 1 || len(slices.Compact(t.found)) != 1 {
		return nil
	}
	// Of a block with count or for_each, it is the instance with the same key, or the first for a resource with none.
	instances := deferred[blocks[0]]
	i := slices.IndexFunc(instances, func(d *instance) bool {
		return d.Key == in.Key || len(instances) == 1 && (d.Key == "" || in.Key == "" && d.Key == "[0]")
	})
	if i < 0 {
		return nil
	}
	return instances[i]
}

// readDocument writes the document twice: with each unknown part as a name that matches nothing, and as one that
// matches everything. If the old text loses the same against both, the unknown parts make no difference.
func (in *instance) readDocument(argument string, document *instance) {
	c := document.entry.Change
	values := valueOf(c.After, c.AfterUnknown, c.AfterSensitive)
	least := textOf(values, plan.Symbol(strings.NewReplacer(":", ".", "*", "_", "?", "_").Replace(document.Name)))
	most := textOf(values, "*")
	if policy.Read(least) == nil {
		return
	}
	old := policy.Read(in.Before.Get(argument).Text)
	isComparable := old != nil && !old.IsTooLarge() && !policy.Read(least).IsTooLarge()
	isSettled := least == most ||
		isComparable && reflect.DeepEqual(policy.Compare(old, policy.Read(least)), policy.Compare(old, policy.Read(most)))
	if isSettled {
		isSecret := in.After.Fields[argument].Secret || strings.Contains(string(c.AfterSensitive), "true")
		in.After.Fields[argument] = attribute.Value{Text: least, Secret: isSecret}
	}
}

// textOf puts a document together as the provider does, with one text in place of each unknown part of an Allow. It is
// empty if anything else is unknown.
func textOf(document attribute.Value, unknown string) string {
	statements, isKnown := statementsIn(document.Get("source_policy_documents"))
	overrides, areKnown := statementsIn(document.Get("override_policy_documents"))
	usesOldArguments := !document.Get("source_json").IsNull() || !document.Get("override_json").IsNull()
	if !isKnown || !areKnown || usesOldArguments || document.Get("statement").Unknown {
		return ""
	}
	var own []policy.Statement
	for _, block := range document.Get("statement").List {
		s, isRead := statementOf(block, unknown)
		if !isRead {
			return ""
		}
		own = append(own, s)
	}
	for _, s := range slices.Concat(own, overrides) { // a statement replaces an earlier one with its Sid
		statements = slices.DeleteFunc(statements, func(old policy.Statement) bool { return s.Sid != "" && old.Sid == s.Sid })
		statements = append(statements, s)
	}
	return finding.DocumentOf(statements)
}

func statementsIn(documents attribute.Value) (statements []policy.Statement, isKnown bool) {
	for _, text := range documents.List {
		parsed := policy.Read(text.Text)
		if parsed == nil {
			return nil, false
		}
		statements = append(statements, parsed.Statements...)
	}
	return statements, !documents.Unknown
}

func statementOf(block attribute.Value, unknown string) (policy.Statement, bool) {
	b := statementBuilder{unknown: unknown}
	s := policy.Statement{Sid: block.Get("sid").Text, Effect: "Allow"}
	isDeny := block.Get("effect").Text == "Deny"
	if isDeny {
		s.Effect = "Deny"
	}
	s.NotAction, s.NotResource = b.texts(block.Get("not_actions")), b.texts(block.Get("not_resources"))
	s.NotPrincipal = b.principals(block.Get("not_principals"))
	isUnsure := b.hasUnknown || block.Get("effect").Unknown || block.Get("sid").Unknown || block.Get("condition").Unknown
	s.Action, s.Resource = b.texts(block.Get("actions")), b.texts(block.Get("resources"))
	s.Principal = b.principals(block.Get("principals"))
	for _, condition := range block.Get("condition").List {
		test := statementBuilder{unknown: unknown}
		operator, key := test.text(condition.Get("test")), test.text(condition.Get("variable"))
		values := slices.Concat(s.Condition[operator][key], test.texts(condition.Get("values")))
		b.hasUnknown = b.hasUnknown || test.hasUnknown
		if !test.hasUnknown || unknown != "*" { // at the most, a test that is not known passes everything
			s.Condition = s.Condition.And(operator, key, values)
		}
	}
	return s, !isUnsure && (!isDeny || !b.hasUnknown)
}

// statementBuilder reads a statement's values, and remembers whether any was unknown.
type statementBuilder struct {
	unknown    string
	hasUnknown bool
}

// text undoes the &{...} that the data source takes for a policy variable.
func (b *statementBuilder) text(v attribute.Value) string {
	if v.Unknown {
		b.hasUnknown = true
		return b.unknown
	}
	return strings.ReplaceAll(v.Text, "&{", "${")
}

func (b *statementBuilder) texts(v attribute.Value) []string {
	if v.Unknown {
		return []string{b.text(v)}
	}
	var texts []string
	for _, item := range v.List {
		texts = append(texts, b.text(item))
	}
	return texts
}

func (b *statementBuilder) principals(blocks attribute.Value) policy.Principal {
	all := policy.Principal{}
	if blocks.Unknown {
		blocks.List = []attribute.Value{{Unknown: true}}
	}
	for _, block := range blocks.List {
		kind, names := b.text(block.Get("type")), b.texts(block.Get("identifiers"))
		if kind == "*" || block.Get("identifiers").Unknown && b.unknown == "*" {
			kind = "AWS" // the one type under which * is everyone
		}
		all[kind] = append(all[kind], names...)
	}
	return all
}
