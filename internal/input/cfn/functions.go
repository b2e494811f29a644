package cfn

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// call returns the function that a node is a call of, and its argument.
func (n node) call() (name string, argument node, isCall bool) {
	if len(n.fields) != 1 {
		return "", node{}, false
	}
	name = n.keys()[0]
	return name, n.fields[name], name == "Ref" || strings.HasPrefix(name, "Fn::")
}

// arguments returns exactly some number of a call's arguments, absent where the call has too few.
func (n node) arguments(count int) []node {
	all := make([]node, count)
	copy(all, n.items)
	return all
}

// evaluate applies the functions in a value. What cannot be worked out is a symbol.
func (s *side) evaluate(n node) node {
	if !s.budget.spend(nodeCost + len(n.value)) {
		return node{}
	}
	if name, argument, isCall := n.call(); isCall {
		return s.budget.pay(s.apply(name, argument))
	}
	result := node{kind: n.kind, value: withoutDynamicReferences(n.value)}
	for _, item := range n.items {
		if value := s.evaluate(item); value.kind != absent {
			result.items = append(result.items, value)
		}
	}
	if n.kind == object {
		result.fields = make(map[string]node, len(n.fields))
	}
	for key, field := range n.fields {
		if value := s.evaluate(field); value.kind != absent {
			result.fields[key] = value
		}
	}
	return result
}

var dynamicReference = regexp.MustCompile(`\{\{resolve:[^{}]*\}\}`)

// withoutDynamicReferences makes a symbol of each value that CloudFormation fetches from SSM or Secrets Manager.
func withoutDynamicReferences(text string) string {
	if !strings.Contains(text, "{{resolve:") {
		return text
	}
	return dynamicReference.ReplaceAllStringFunc(text, func(reference string) string {
		return symbol("resolved " + textNode(reference).digest())
	})
}

func (s *side) apply(name string, argument node) node {
	switch name {
	case "Ref":
		return s.ref(s.evaluate(argument).text())
	case "Fn::GetAtt":
		return s.getAtt(strings.Join(s.evaluate(argument).texts(), "."))
	case "Fn::If":
		return s.branch(argument.arguments(3))
	case "Fn::Sub":
		return s.sub(argument)
	case "Fn::ImportValue":
		return s.root.imported(s.evaluate(argument).text())
	case "Fn::FindInMap":
		return s.findInMap(argument.arguments(4))
	}
	value := s.evaluate(argument)
	if !s.budget.spend(growth(name, value)) {
		return node{}
	}
	if result, isKnown := pure(name, value); isKnown {
		return result
	}
	return textNode(symbol(strings.TrimPrefix(name, "Fn::") + " " + value.digest()))
}

// growth is how much larger than its argument a function's result will be, which is paid before the result is made.
func growth(name string, argument node) int {
	pair := argument.arguments(2)
	switch name {
	case "Fn::Join":
		return len(pair[0].text()) * len(pair[1].list())
	case "Fn::Split":
		return nodeCost * strings.Count(pair[1].text(), pair[0].text())
	default:
		return 0
	}
}

// pure applies a function whose result follows from its argument alone.
func pure(name string, argument node) (node, bool) {
	pair := argument.arguments(2)
	first, second := pair[0], pair[1]
	switch name {
	case "Fn::Join":
		return textNode(withoutDynamicReferences(strings.Join(joined(second), first.text()))), second.kind != either
	case "Fn::Split":
		isWhollyUnknown := plan.HasSymbol(second.text()) && !strings.Contains(second.text(), first.text())
		return listNode(strings.Split(second.text(), first.text())), first.text() != "" && !isWhollyUnknown
	case "Fn::Select":
		i, err := strconv.Atoi(first.text())
		if err != nil || second.kind != list || i < 0 || i >= len(second.items) {
			return node{}, false
		}
		return second.items[i], true
	case "Fn::ToJsonString":
		return textNode(argument.json()), true
	case "Fn::Base64":
		return textNode(base64.StdEncoding.EncodeToString([]byte(argument.text()))), !plan.HasSymbol(argument.text())
	default:
		return node{}, false
	}
}

// joined lists what Fn::Join puts together. An item that may be either of two is one name that is not known.
func joined(items node) []string {
	if items.kind != list {
		return items.texts()
	}
	var texts []string
	for _, item := range items.items {
		if item.kind == either {
			texts = append(texts, item.text())
		} else {
			texts = append(texts, item.texts()...)
		}
	}
	return texts
}

func (s *side) ref(name string) node {
	switch name {
	case "AWS::NoValue":
		return node{}
	case "AWS::Partition":
		return textNode(s.root.partition())
	case "AWS::AccountId":
		return textNode(s.root.account())
	case "AWS::Region":
		return textNode(s.root.region())
	case "AWS::URLSuffix":
		return textNode(s.root.urlSuffix())
	}
	if name == "AWS::StackName" && s.holder == nil && s.root.StackName != "" {
		return textNode(s.root.StackName)
	}
	if s.section("Parameters").get(name).kind != absent {
		return s.parameter(name)
	}
	if r := s.find(name); r != nil {
		return textNode(r.ref())
	}
	return s.unknown(strings.TrimPrefix(name, "AWS::"))
}

func (s *side) unknown(name string) node {
	return textNode(symbol(s.root.symbolPrefix + s.address + name))
}

func (s *side) getAtt(reference string) node {
	id, attribute, _ := strings.Cut(reference, ".")
	if r := s.find(id); r != nil {
		return r.attribute(attribute)
	}
	return s.unknown(reference)
}

// parameter gives a parameter's value. One that is NoEcho is a secret, and stays a symbol whoever gives its value.
func (s *side) parameter(name string) node {
	declaration := s.section("Parameters").get(name)
	parameterType := declaration.get("Type").value
	if strings.EqualFold(declaration.get("NoEcho").value, "true") {
		return s.unknown(name)
	}
	value, isGiven := s.given(name)
	if !isGiven {
		value = declaration.get("Default")
	}
	value = s.budget.pay(value)
	switch {
	case value.kind == absent:
		return s.unknown(name)
	case strings.HasPrefix(parameterType, "AWS::SSM::Parameter::Value"): // the value only says where the real one is
		return textNode(symbol("SSM " + value.text()))
	}
	if !isGiven {
		s.root.defaulted[name] = true
	}
	isList := parameterType == "CommaDelimitedList" || strings.HasPrefix(parameterType, "List<")
	if isList && value.kind == scalar {
		items := strings.Split(value.value, ",")
		for i := range items {
			items[i] = strings.TrimSpace(items[i])
		}
		return listNode(items)
	}
	return value
}

// given returns the value that a parameter is passed. A root stack keeps the one that it has, as `cdk deploy` and
// `aws cloudformation deploy` do.
func (s *side) given(name string) (node, bool) {
	if s.holder != nil {
		value := s.holder.property("Parameters").get(name)
		return value, value.kind != absent
	}
	var deployed map[string]string
	if s.root.Old != nil {
		deployed = s.root.Old.Parameters
	}
	has, isDeployed := deployed[name]
	asked, isAsked := s.root.Parameters[name]
	if isAsked && (s.isNew || !isDeployed) {
		return textNode(asked), true
	}
	return textNode(has), isDeployed
}

var variable = regexp.MustCompile(`\$\{([^{}]*)\}`)

func (s *side) sub(argument node) node {
	template, values := argument, node{}
	if argument.kind == list {
		pair := argument.arguments(2)
		template, values = pair[0], pair[1]
	}
	if template.kind != scalar {
		template = s.evaluate(template)
	}
	// A variable is worked out once, however often it is used. Otherwise each Sub in a Sub would double the work.
	known := map[string]string{}
	text := variable.ReplaceAllStringFunc(s.budget.pay(template).text(), func(match string) string {
		if _, isKnown := known[match]; !isKnown {
			known[match] = s.variable(strings.TrimSpace(match[2:len(match)-1]), values)
		}
		return s.budget.pay(textNode(known[match])).value
	})
	return textNode(withoutDynamicReferences(text))
}

func (s *side) variable(name string, values node) string {
	if literal, isLiteral := strings.CutPrefix(name, "!"); isLiteral {
		return "${" + literal + "}"
	}
	switch {
	case values.get(name).kind != absent:
		return s.evaluate(values.get(name)).text()
	case strings.Contains(name, "."):
		return s.budget.pay(s.getAtt(name)).text()
	default:
		return s.budget.pay(s.ref(name)).text()
	}
}

// findInMap takes every row where the row's key is not known, as with a map by region.
func (s *side) findInMap(arguments []node) node {
	name := s.evaluate(arguments[0]).text()
	table := s.section("Mappings").get(name)
	row, column := s.evaluate(arguments[1]).text(), s.evaluate(arguments[2]).text()
	if value := table.get(row, column); value.kind != absent {
		return value
	}
	var found node
	if plan.HasSymbol(row) {
		found = s.inAnyRow(mapColumn{name, column})
	}
	found = eitherOf(found, s.evaluate(arguments[3].get("DefaultValue")))
	if found.kind == absent {
		lookup := node{kind: list, items: []node{table, textNode(row + column)}}
		return textNode(symbol("FindInMap " + s.budget.pay(lookup).digest()))
	}
	return found
}

// mapColumn is one second-level key of one of the Mappings.
type mapColumn struct{ name, column string }

// inAnyRow joins the values that a column has in the rows of its map. A row for a region of another partition is left
// out, since AWS::Partition is taken to be known.
func (s *side) inAnyRow(at mapColumn) node {
	if found, isKnown := s.columns[at]; isKnown {
		return found
	}
	var found node
	table := s.section("Mappings").get(at.name)
	for _, row := range table.keys() {
		if fact.Partition(row) == s.root.partition() {
			found = s.budget.pay(eitherOf(found, table.get(row, at.column)))
		}
	}
	s.columns[at] = found
	return found
}
