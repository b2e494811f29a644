package awsprovider

import (
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/attribute"
)

// side builds the state of a change's Before or of its After.
type side struct {
	*Change
	description *Description
	values      attribute.Value
	isAfter     bool

	state plan.State
	// isUnrelated drops the state, as for a ConfigMap that is not aws-auth.
	isUnrelated bool
	// assumed is set once a name that is not known has been taken to stay as it was.
	assumed bool
	// amongNew is set once a name that is not known has been traced to several new resources, and to no one of them.
	amongNew bool
}

// get finds an argument, and records that it was looked at. The ones that never are go to package unread.
func (s *side) get(path ...string) attribute.Value {
	s.description.read = append(s.description.read, path[0])
	return s.values.Get(path...)
}

// read gives a value's text, and records it if it is sensitive. Every text that leaves the package comes through here.
func (s *side) read(v attribute.Value) string {
	if v.Secret && v.Text != "" {
		s.description.Secrets = append(s.description.Secrets, v.Text)
	}
	return v.Text
}

func (s *side) text(path ...string) string { return s.read(s.get(path...)) }

func (s *side) texts(v attribute.Value) []string {
	var texts []string
	for _, item := range v.List {
		if text := s.read(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// ownName reads an argument that names the resource itself. One that is generated is new at each create.
func (s *side) ownName(path ...string) string {
	if name := s.text(path...); name != "" {
		return name
	}
	was := s.Before.Get(path...)
	isGenerated := s.get("name_prefix").Text != "" || s.Sets == nil || !s.Sets(path[0])
	if was.Text != "" && (s.Action == plan.Update || !isGenerated) {
		s.assumed = true
		return s.read(was)
	}
	return plan.Symbol(s.Name)
}

func (s *side) add(e plan.Edge) {
	e.Assumed, e.OnNewHolder = s.assumed, s.amongNew
	if s.Imported && !s.isAfter {
		e.Origin = plan.Adopted
	}
	s.state.Edges = append(s.state.Edges, e)
}

// withText gives an edge the text of an argument. In Before, it also says whether the text is still the stack's own.
func (s *side) withText(e plan.Edge, argument string) plan.Edge {
	v := s.get(argument)
	e.Text, e.Secret = s.read(v), v.Secret
	if !s.isAfter && revertsAnother(s.Stored.Get(argument), v, s.After.Get(argument)) {
		e.Origin = plan.Adopted
	}
	return e
}

// revertsAnother reports whether an update takes out of a policy what was added to it outside the stack: something that
// the live text allows, and that neither the stored text nor the new one does.
func revertsAnother(stored, live, next attribute.Value) bool {
	if stored.Text == "" || stored.Text == live.Text {
		return false
	}
	known, current, planned := policy.Read(stored.Text), policy.Read(live.Text), policy.Read(next.Text)
	if known == nil || planned == nil || known.IsTooLarge() || current.IsTooLarge() || planned.IsTooLarge() {
		return false
	}
	either := policy.Read(documentOf(slices.Concat(known.Statements, planned.Statements)...))
	return len(policy.Dropped(current, either)) > 0
}

// originOf says how an item came to be in the list of an exclusive resource.
func (s *side) originOf(argument, item string) plan.Origin {
	asked, stored := s.Asked.Get(argument), s.Stored.Get(argument)
	isWhole := asked.List != nil && !slices.ContainsFunc(asked.List, func(v attribute.Value) bool { return v.Unknown })
	switch {
	case s.isAfter, asked.Has(item):
		return plan.Declared
	case isWhole, s.Stored.Fields != nil && !stored.Has(item):
		return plan.Adopted
	default:
		return plan.Listed
	}
}

// isArmed reports whether the code sets an argument that is optional and computed, so that the provider enforces it.
func (s *side) isArmed(argument string) bool {
	before, after := s.Before.Get(argument), s.After.Get(argument)
	inCode := s.Sets != nil && s.Sets(argument)
	switch {
	case s.After.Fields == nil || after.Unknown:
		return inCode
	case s.Action != plan.Update && s.Action != plan.Keep:
		return !after.IsNull() // a create leaves it unknown, unless the code gives it
	case after.IsNull() && !inCode:
		return false
	case !before.Equals(after):
		return true // the plan's configuration leaves out dynamic blocks, and only the code can cause a change
	default:
		// A change from outside that the plan lets stand shows a null value, or ignore_changes.
		drifted := s.Stored.Fields != nil && !s.Stored.Get(argument).Equals(before)
		return inCode && !drifted
	}
}

func (s *side) tags() map[string]string {
	tags := map[string]string{}
	for _, argument := range []string{"tags_all", "tags"} {
		for key, value := range s.get(argument).Fields {
			if !value.Secret {
				tags[key] = value.Text
			}
		}
	}
	return tags
}

// beHolder makes the resource a holder of its own.
func (s *side) beHolder(kind string) fact.Holder {
	s.state.Holder = fact.NewHolder(kind, s.nameOf(kind))
	s.state.ARN, s.state.Tags = s.text("arn"), s.tags()
	if s.state.ARN == "" && (kind == fact.Role || kind == fact.User || kind == fact.Group) {
		s.state.ARN = s.iamARN(kind)
	}
	return s.state.Holder
}
