package awsprovider

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
)

// The kinds of referent that are not holders.
const (
	policyKind  = "policy"
	clusterKind = "cluster"
)

// referent is the type of a thing that an argument can refer to, and the argument that names it.
type referent struct{ resourceType, argument string }

// referents has the referent of each kind.
var referents = map[string]referent{
	fact.Role:   {"aws_iam_role", "name"},
	fact.User:   {"aws_iam_user", "name"},
	fact.Group:  {"aws_iam_group", "name"},
	policyKind:  {"aws_iam_policy", "name"},
	clusterKind: {"aws_eks_cluster", "name"},
}

// nameOf gives the name of a resource that is a referent itself.
func (s *side) nameOf(kind string) string { return s.ownName(referents[kind].argument) }

// iamARN gives the ARN of a role, user, group or policy, which follows from its name and path before it is created.
func (s *side) iamARN(kind string) string {
	if arn := s.text("arn"); arn != "" {
		return arn
	}
	was, _ := fact.ParseARN(s.Before.Get("arn").Text)
	return fact.ARN{
		Partition: cmp.Or(was.Partition, s.Partition, "aws"), Service: "iam",
		Account:  cmp.Or(was.Account, s.Account, plan.Symbol("account")),
		Resource: kind + cmp.Or(s.text("path"), "/") + s.nameOf(kind),
	}.String()
}

// reference is how an argument names things of one kind.
type reference struct {
	argument, kind string
	// byARN means that the thing is known by its ARN, and not by its name.
	byARN bool
	// asGiven means that a known text is kept whole, as a task definition's is for its revision.
	asGiven bool
}

// spell reduces what an argument holds, which may be a name, a URL or an ARN, to what the thing is known by.
func (r reference) spell(text string) string {
	if kind := service.KindNamed(r.kind); kind != nil && !r.asGiven {
		return kind.NameIn(text)
	}
	return text
}

// identity is what a target is known by on one side of its own change.
func (s *side) identity(r reference, target *Change, isAfter bool) string {
	other := &side{Change: target, description: s.description, values: target.Before, isAfter: isAfter}
	if isAfter {
		other.values = target.After
	}
	if r.byARN {
		return other.iamARN(r.kind)
	}
	return other.nameOf(r.kind)
}

func (s *side) targets(r reference) []*Change {
	if s.Targets == nil {
		return nil
	}
	return s.Targets(r.argument, referents[r.kind].resourceType)
}

// unknown is the name of something that nothing identifies.
func (s *side) unknown(r reference) string {
	symbol := plan.Symbol(s.Name + "." + r.argument)
	if r.byARN {
		return "arn:aws:iam::" + plan.Symbol("account") + ":" + r.kind + "/" + symbol
	}
	return symbol
}

// refer reads an argument that names one thing.
//
// A plan has an id or an ARN as unknown whenever its resource is created or replaced, although it follows from that
// resource's name. So an unknown is traced to its resource. Where it comes from none, as from a data source that a
// depends_on has put off until the apply, it is taken to stay as it was.
func (s *side) refer(r reference) string {
	v := s.get(r.argument)
	if !v.Unknown {
		return r.spell(s.read(v))
	}
	was := r.spell(s.read(s.Before.Get(r.argument)))
	targets := s.targets(r)
	// The instance with the same key is nearly always the one, and trying it first saves naming thousands of others.
	i := slices.IndexFunc(targets, func(t *Change) bool { return t.Key == s.Key && s.wasKnownAs(r, t, was) })
	if i < 0 && was != "" {
		i = slices.IndexFunc(targets, func(t *Change) bool { return s.wasKnownAs(r, t, was) })
	}
	if i < 0 {
		i = slices.IndexFunc(targets, func(t *Change) bool { return len(targets) == 1 || t.Key == s.Key && s.Key != "" })
	}
	switch {
	case i >= 0:
		return s.identity(r, targets[i], true)
	case len(targets) == 0 && was != "":
		s.assumed = true
		return was
	default:
		s.amongNew = len(targets) > 0
		return s.unknown(r)
	}
}

func (s *side) wasKnownAs(r reference, target *Change, name string) bool {
	return target.Before.Fields != nil && strings.EqualFold(s.identity(r, target, false), name)
}

// referAll reads an argument that lists things, and reports whether some of them could not be told.
func (s *side) referAll(r reference) (names []string, isOpen bool) {
	v := s.get(r.argument)
	names = s.texts(v)
	unknowns := 0
	for _, item := range v.List {
		if item.Unknown {
			unknowns++
		}
	}
	if unknowns == 0 && !v.Unknown {
		return names, false
	}
	targets := s.targets(r)
	if len(targets) != unknowns { // only those that the list had before can be told to be on it
		before := s.texts(s.Before.Get(r.argument))
		targets = slices.DeleteFunc(slices.Clone(targets), func(t *Change) bool {
			wasListed := slices.ContainsFunc(before, func(name string) bool { return s.wasKnownAs(r, t, name) })
			return !wasListed && (t.Key != s.Key || s.Key == "")
		})
	}
	for _, target := range targets {
		names = append(names, s.identity(r, target, true))
	}
	return names, v.Unknown || len(targets) < unknowns
}

// holderIn reads an argument that names a holder.
func (s *side) holderIn(argument, kind string) fact.Holder {
	return fact.NewHolder(kind, s.refer(reference{argument: argument, kind: kind}))
}

// arnIn reads an argument that holds the ARN of a policy or a role.
func (s *side) arnIn(argument, kind string) fact.Grant {
	return fact.Grant(s.refer(reference{argument: argument, kind: kind, byARN: true}))
}
