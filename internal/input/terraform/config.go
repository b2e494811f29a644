package terraform

import (
	"encoding/json"
	"strings"

	"holdfast/internal/input/attribute"
)

// moduleCode is a module's configuration. It has no locals, no lifecycle and no dynamic blocks.
type moduleCode struct {
	Resources   []resourceCode         `json:"resources"`
	ModuleCalls map[string]*moduleCall `json:"module_calls"`
	Outputs     map[string]struct {
		Expression json.RawMessage `json:"expression"`
	} `json:"outputs"`
	Variables map[string]struct {
		Default   json.RawMessage `json:"default"`
		Sensitive bool            `json:"sensitive"`
	} `json:"variables"`
}

func (m *moduleCode) isEmpty() bool { return len(m.Resources) == 0 && len(m.ModuleCalls) == 0 }

// arguments is what a resource and a module's call have in common.
type arguments struct {
	Expressions map[string]json.RawMessage `json:"expressions"`
	ForEach     json.RawMessage            `json:"for_each_expression"`
	Count       json.RawMessage            `json:"count_expression"`
	DependsOn   []string                   `json:"depends_on"`
}

type resourceCode struct {
	arguments
	Address           string `json:"address"`
	ProviderConfigKey string `json:"provider_config_key"`
}

type moduleCall struct {
	arguments
	Source string     `json:"source"`
	Module moduleCode `json:"module"`
}

// expression is one argument's code: a constant, or the things that it refers to.
type expression struct {
	Constant   json.RawMessage `json:"constant_value"`
	References []string        `json:"references"`
}

func expressionOf(data json.RawMessage) expression {
	var e expression
	_ = json.Unmarshal(data, &e) // nested blocks are a list, and have neither field
	return e
}

// configuration is the tree of modules.
type configuration struct{ root *moduleScope }

// moduleScope is a module in its place in the tree. A nil one stands for a module that the configuration lacks.
type moduleScope struct {
	code   *moduleCode
	parent *moduleScope
	call   *moduleCall
	// prefix starts the addresses of its resources in the configuration.
	prefix    string
	resources map[string]*resourceCode
	children  map[string]*moduleScope
	// values are the root module's variables.
	values map[string]struct{ Value json.RawMessage }
	// everything is what allResources found, once it has been asked.
	everything []string
}

func newConfiguration(file *planFile) *configuration {
	root := newScope(&file.Configuration.RootModule, nil, nil, "")
	root.values = file.Variables
	return &configuration{root}
}

func newScope(code *moduleCode, parent *moduleScope, call *moduleCall, prefix string) *moduleScope {
	m := &moduleScope{
		code: code, parent: parent, call: call, prefix: prefix,
		resources: map[string]*resourceCode{}, children: map[string]*moduleScope{},
	}
	for i := range code.Resources {
		m.resources[code.Resources[i].Address] = &code.Resources[i]
	}
	for name, child := range code.ModuleCalls {
		if child != nil {
			m.children[name] = newScope(&child.Module, m, child, prefix+"module."+name+".")
		}
	}
	return m
}

func (c *configuration) scopeOf(modules []moduleStep) *moduleScope {
	m := c.root
	for _, step := range modules {
		m = m.children[step.name]
		if m == nil {
			return nil
		}
	}
	return m
}

func (m *moduleScope) resource(address string) *resourceCode {
	if m == nil {
		return nil
	}
	return m.resources[address]
}

// packageOf gives the address of the outermost module, of this one and those around it, whose source is no local path.
// It is empty if there is none.
func (m *moduleScope) packageOf() string {
	if m == nil || m.call == nil {
		return ""
	}
	outer := m.parent.packageOf()
	isLocal := m.call.Source == "" || strings.HasPrefix(m.call.Source, ".")
	if outer != "" || isLocal {
		return outer
	}
	return strings.TrimSuffix(m.prefix, ".")
}

// allResources lists the addresses of the resources in a module and below it.
func (m *moduleScope) allResources() []string {
	if m.everything == nil {
		m.everything = []string{}
		for address := range m.resources {
			m.everything = append(m.everything, m.prefix+address)
		}
		for _, child := range m.children {
			m.everything = append(m.everything, child.allResources()...)
		}
	}
	return m.everything
}

// sets reports whether the code gives an argument a value. Modules often pass on a variable whose default is null.
func (in *instance) sets(argument string) bool {
	if in.code == nil || in.code.Expressions[argument] == nil {
		return false
	}
	return string(in.module.constant(in.code.Expressions[argument])) != "null"
}

// constant gives the value of an expression that is a constant, or just a variable that is. It is nil for any other.
func (m *moduleScope) constant(code json.RawMessage) json.RawMessage {
	e := expressionOf(code)
	if len(e.References) != 1 {
		return e.Constant
	}
	name, isVariable := strings.CutPrefix(e.References[0], "var.")
	switch {
	case !isVariable:
		return nil
	case m.parent == nil:
		return m.values[name].Value
	case m.call.Expressions[name] != nil:
		return m.parent.constant(m.call.Expressions[name])
	case m.code.Variables[name].Default == nil:
		return json.RawMessage("null") // how a default of null is written
	default:
		return m.code.Variables[name].Default
	}
}

// asked gives the holders that an exclusive resource's code lists, where it is only being destroyed. In any other plan
// the code may have changed since it was applied.
func (in *instance) asked() attribute.Value {
	if in.code == nil || !in.Action.Deletes() || in.Action.Replaces() || in.Before.Fields == nil {
		return attribute.Value{}
	}
	asked := attribute.Value{Fields: map[string]attribute.Value{}}
	for _, argument := range []string{"roles", "users", "groups"} {
		code := in.code.Expressions[argument]
		if code == nil {
			code = json.RawMessage(`{"constant_value":[]}`)
		}
		asked.Fields[argument] = valueOf(expressionOf(code).Constant, nil, nil)
	}
	return asked
}
