package service

import (
	"encoding/json"
	"strings"
)

// Statement says how a service makes one statement of a policy from the parameters of a call such as AddPermission,
// or from the arguments of a type that stands for that call.
type Statement struct {
	ID, Action, Principal Path
	// ActionPrefix is put before each action, where a caller gives only the verb.
	ActionPrefix string
	// DefaultAction is used where none is given. It may be empty.
	DefaultAction string
	// Conditions are the optional parameters that each add a condition of their own.
	Conditions []Option
	// Operator, Key and Value have the parts of a condition that the caller spells out.
	Operator, Key, Value Path
	// Whole has the statement as it is, where a template may give that in place of its parts.
	Whole Path
}

// Option is a parameter whose value a service puts in a condition.
type Option struct {
	Operator, Key string
	Value         Path
}

// Permission is one Allow statement in its parts.
type Permission struct {
	ID                  string
	Actions, Principals []string
	Conditions          Conditions
}

// Conditions maps an operator to its keys and their values.
type Conditions map[string]map[string][]string

// Add adds one test, unless it has no key or no value.
func (c Conditions) Add(operator, key string, values []string) {
	if key == "" || len(values) == 0 {
		return
	}
	if c[operator] == nil {
		c[operator] = map[string][]string{}
	}
	c[operator][key] = values
}

// Read puts a statement together, all but its ID. The function gives the value at a Path, or its items if it is a list.
func (s *Statement) Read(values func(Path) []string) Permission {
	at := func(p Path) []string {
		if p == "" {
			return nil
		}
		return values(p)
	}
	p := Permission{Principals: at(s.Principal), Conditions: Conditions{}}
	for _, action := range at(s.Action) {
		p.Actions = append(p.Actions, s.ActionPrefix+action)
	}
	if len(p.Actions) == 0 && s.DefaultAction != "" {
		p.Actions = []string{s.DefaultAction}
	}
	for _, option := range s.Conditions {
		p.Conditions.Add(option.Operator, option.Key, at(option.Value))
	}
	p.Conditions.Add(strings.Join(at(s.Operator), ""), strings.Join(at(s.Key), ""), at(s.Value))
	return p
}

// Document writes the permission on a resource as a whole policy. It is empty, for a text that is not known, if the
// permission lacks an action or a principal.
func (p Permission) Document(resource string) string {
	if len(p.Actions) == 0 || len(p.Principals) == 0 {
		return ""
	}
	principals := map[string][]string{}
	for _, name := range p.Principals {
		sort := "AWS" // an account, an ARN or *
		if strings.Contains(name, ".amazonaws.com") && !strings.HasPrefix(name, "arn:") {
			sort = "Service"
		}
		principals[sort] = append(principals[sort], name)
	}
	type statement struct {
		Sid              string `json:",omitempty"`
		Effect           string
		Principal        map[string][]string
		Action, Resource []string
		Condition        Conditions `json:",omitempty"`
	}
	return asJSON(struct {
		Version   string
		Statement []statement
	}{"2012-10-17", []statement{{p.ID, "Allow", principals, p.Actions, []string{resource}, p.Conditions}}})
}

// verbs lists the actions without their service, as SQS's and SNS's AddPermission take them.
func (p Permission) verbs() []string {
	var verbs []string
	for _, action := range p.Actions {
		_, verb, _ := strings.Cut(action, ":")
		verbs = append(verbs, verb)
	}
	return verbs
}

func asJSON[T any](value T) string {
	text, _ := json.Marshal(value) // strings, lists and maps cannot fail
	return string(text)
}
