package access

import (
	"cmp"
	"slices"

	"holdfast/internal/core/fact"
)

// The things for which a way into a cluster can miss a call. They are values of a miss's But.
const (
	// ButGroup is a group that the caller was in when the call was last allowed.
	ButGroup = "group"
	// These three are of an access entry.
	ButEntryType    = "entry type"
	ButAccessPolicy = "access policy"
	ButAccessScope  = "access scope"
	// These two are of a binding that names another service account.
	ButSubjectsNamespace = "subject's namespace"
	ButSubjectsName      = "subject's name"
	// These two are of a binding that names the caller.
	ButBindingsNamespace = "binding's namespace"
	ButRoleRef           = "roleRef"
	// The rest are of a rule in a role that the caller has.
	ButResourceNames = "resourceNames"
	ButVerbs         = "verbs"
	ButAPIGroups     = "apiGroups"
	ButResources     = "resources"
)

// nearness orders the ways in which a binding can miss, the likeliest mistake first. Most namespaces have some other
// service account that may make the call, so that comes last.
var nearness = []string{
	ButSubjectsNamespace, ButResourceNames, ButVerbs, ButAPIGroups, ButBindingsNamespace, ButRoleRef, ButResources,
	ButSubjectsName,
}

// BindingMiss is a binding that, with its role, would allow a call but for one thing.
type BindingMiss struct {
	Binding
	But        string
	Wants, Has []string
}

// IsOfRule reports whether the binding is right, and the thing is in a rule of its role.
func (m *BindingMiss) IsOfRule() bool {
	return slices.Contains([]string{ButResourceNames, ButVerbs, ButAPIGroups, ButResources}, m.But)
}

// NearestBinding finds, among some bindings, the one that comes closest to allowing a call. It is nil if each is off in
// more than one thing. A role whose rules are not known may allow it, and comes after one that is known to.
func NearestBinding(bindings []Binding, names []string, call fact.Call) *BindingMiss {
	var misses []*BindingMiss
	for _, b := range bindings {
		misses = append(misses, b.misses(names, call)...)
	}
	if len(misses) == 0 {
		return nil
	}
	rank := func(m *BindingMiss) int { return slices.Index(nearness, m.But) }
	isKnown := func(m *BindingMiss) int { return int(truthOf(m.Role != nil)) }
	return slices.MinFunc(misses, func(a, b *BindingMiss) int { return cmp.Or(rank(a)-rank(b), isKnown(b)-isKnown(a)) })
}

func (b Binding) misses(names []string, call fact.Call) []*BindingMiss {
	mayAllow := b.Role == nil && !b.LacksRole || b.Role != nil && RoleAllows(b.Role, call)
	switch isBound, reaches := b.Binds(names), b.reaches(call); {
	case !isBound && reaches && mayAllow:
		return b.missesOfSubjects(names[0])
	case !isBound:
		return nil
	case !reaches && mayAllow:
		return []*BindingMiss{{b, ButBindingsNamespace, []string{b.Namespace}, listOf(call.Namespace)}}
	case reaches && b.LacksRole:
		return []*BindingMiss{{b, ButRoleRef, []string{string(b.RoleName)}, nil}}
	case reaches && b.Role != nil && !b.Role.Partial:
		return b.missesOfRules(call)
	default:
		return nil
	}
}

// missesOfSubjects finds the service accounts that share either their name or their namespace with a user.
func (b Binding) missesOfSubjects(user string) []*BindingMiss {
	caller, isAccount := fact.ServiceAccountOf(user)
	var misses []*BindingMiss
	for _, subject := range b.Subjects {
		named, namesAccount := fact.ServiceAccountOf(subject)
		miss := &BindingMiss{Binding: b, Wants: []string{string(named)}, Has: []string{string(caller)}}
		switch {
		case !isAccount || !namesAccount:
			continue
		case fact.Grant(named).Name() == fact.Grant(caller).Name():
			miss.But = ButSubjectsNamespace
		case named.Namespace() == caller.Namespace() && b.Role != nil:
			miss.But = ButSubjectsName
		default:
			continue
		}
		misses = append(misses, miss)
	}
	return misses
}

func (b Binding) missesOfRules(call fact.Call) []*BindingMiss {
	var misses []*BindingMiss
	for _, rule := range b.Role.Rules {
		var failed []*BindingMiss
		check := func(fits bool, but string, wants []string, has string) {
			if !fits {
				failed = append(failed, &BindingMiss{b, but, wants, listOf(has)})
			}
		}
		check(hasName(rule, call), ButResourceNames, rule.ResourceNames, call.Name)
		check(hasItem(rule.Verbs, call.Verb), ButVerbs, rule.Verbs, call.Verb)
		check(hasItem(rule.APIGroups, call.Group), ButAPIGroups, rule.APIGroups, call.Group)
		check(hasResource(rule, call), ButResources, rule.Resources, call.Resource)
		if len(failed) == 1 {
			misses = append(misses, failed[0])
		}
	}
	return misses
}

func listOf(item string) []string {
	if item == "" {
		return nil
	}
	return []string{item}
}
