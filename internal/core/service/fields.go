package service

import "strings"

// Path says where a value is among the parameters of a call, or the arguments of a resource in a plan. Nested keys are
// joined by dots. An empty Path leads to no value.
//
// A call's Path can do more, since records differ. It can list places, joined by |, of which the first with a value
// counts. And a place can be in the answer, as response.arn is, or among the resources that the record lists, as
// resources.AWS::KMS::Key is.
type Path string

// Places lists the places in a call's Path.
func (p Path) Places() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), "|")
}

// Keys lists the keys of a Path in a plan.
func (p Path) Keys() []string { return strings.Split(string(p), ".") }

// Fields says which resource a call or a tool's type is about, and what it writes there. Most are empty.
type Fields struct {
	// If must hold for the row to be used.
	If   Test
	Kind *Kind
	// Name has the resource's name, its ARN, or whatever else the Kind can find its name in. In a template it may be a
	// list of them. Parent and Alias complete the name.
	Name, Parent, Alias Path

	// Policy has the text of the whole policy, and Statement describes one statement that is written by itself.
	Policy    Path
	Statement *Statement
	// Role has a workload's execution role, and TaskRole the role of an ECS task's own calls. TaskDefinition has the
	// revision from which a workload takes both.
	Role, TaskRole, TaskDefinition Path
	// LogGroups has the names of the log groups that a workload writes to. A key that is # stands for each item of a list.
	LogGroups Path
}

// named gives the fields of a row that names a resource of the kind, and writes nothing.
func (k *Kind) named(name Path) Fields { return Fields{Kind: k, Name: name} }

// policy gives the fields of a row that has the whole policy of a resource of the kind.
func (k *Kind) policy(name, text Path) Fields { return Fields{Kind: k, Name: name, Policy: text} }

// statement gives the fields of a row that has one statement of that policy.
func (k *Kind) statement(name Path, s Statement) Fields {
	return Fields{Kind: k, Name: name, Statement: &s}
}

// when adds the row's If.
func (f Fields) when(t Test) Fields {
	f.If = t
	return f
}

// Test is a condition on one value. The zero Test always holds.
//
// A call's tests are also written into the EventBridge rules, so that calls which change no access are never
// forwarded. Those compare a parameter's name with its case.
type Test struct {
	Path Path
	// The value must be Value, or start with Prefix. With neither it must only be there, and not be empty unless
	// MayBeEmpty is set.
	Value, Prefix string
	MayBeEmpty    bool
}

func has(p Path) Test { return Test{Path: p} }

// Holds reports whether the test holds for the value at its Path, given whether there is one.
func (t Test) Holds(value string, isThere bool) bool {
	switch {
	case t.Path == "":
		return true
	case t.Value != "":
		return value == t.Value
	case t.MayBeEmpty:
		return isThere
	default:
		return value != "" && strings.HasPrefix(value, t.Prefix)
	}
}
