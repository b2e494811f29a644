package awsprovider

import (
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
)

func holder(kind string) func(*side) {
	return func(s *side) {
		h := s.beHolder(kind)
		if boundary := s.arnIn("permissions_boundary", policyKind); boundary != "" {
			s.add(plan.Edge{Holder: h, Grant: fact.Boundary, Policy: boundary})
		}
	}
}

// role reads an aws_iam_role. A refresh fills managed_policy_arns and inline_policy with all that the role has, whether
// or not the code sets them. They are the role's own edges only if it does.
func role(s *side) {
	holder(fact.Role)(s)
	h := s.state.Holder
	s.add(s.withText(plan.Edge{Holder: h, Grant: fact.Trust}, "assume_role_policy"))

	const attached, inline = "managed_policy_arns", "inline_policy"
	s.state.SeenAll = s.get(attached).List != nil && s.get(inline).List != nil
	if s.isArmed(attached) {
		s.listAttachments(h, attached, false)
	} else if !s.isAfter {
		for _, arn := range s.texts(s.get(attached)) {
			e := plan.Edge{Holder: h, Grant: fact.Grant(arn)}
			if s.CodeIsGone {
				e.Origin = s.originOf(attached, arn)
			}
			s.state.Seen = append(s.state.Seen, e)
		}
	}
	edges, isOpen := s.inlineBlocks(h, inline)
	if !s.isArmed(inline) {
		s.state.Seen = append(s.state.Seen, edges...)
		return
	}
	for _, e := range edges {
		s.add(e)
	}
	s.keepOnly(plan.Scope{Holder: h, Type: fact.InlinePolicy, Argument: inline, Open: isOpen})
}

func (s *side) keepOnly(scope plan.Scope) { s.state.Exclusive = append(s.state.Exclusive, scope) }

// listAttachments reads a list of all the managed policies that a holder is to have.
func (s *side) listAttachments(h fact.Holder, argument string, isLive bool) {
	arns, isOpen := s.referAll(reference{argument: argument, kind: policyKind, byARN: true})
	for _, arn := range arns {
		s.add(plan.Edge{Holder: h, Grant: fact.Grant(arn), Origin: s.originOf(argument, arn)})
	}
	s.keepOnly(plan.Scope{Holder: h, Type: fact.Attachment, Argument: argument, Live: isLive, Open: isOpen})
}

// inlineBlocks reads a role's inline_policy blocks, and reports whether the names of some are not known. An empty block
// stands for none.
func (s *side) inlineBlocks(h fact.Holder, argument string) (edges []plan.Edge, isOpen bool) {
	blocks := s.get(argument)
	for _, block := range blocks.List {
		name, text := block.Get("name"), block.Get("policy")
		isOpen = isOpen || name.Unknown
		if name.Text == "" {
			continue
		}
		e := plan.Edge{
			Holder: h, Grant: fact.Inline(s.read(name)), Text: s.read(text), Secret: text.Secret,
			DeletedToChange: true, Origin: s.originOf(argument, name.Text),
		}
		stored, next := blockNamed(s.Stored.Get(argument), name.Text), blockNamed(s.After.Get(argument), name.Text)
		if !s.isAfter && revertsAnother(stored.Get("policy"), text, next.Get("policy")) {
			e.Origin = plan.Adopted
		}
		edges = append(edges, e)
	}
	return edges, isOpen || blocks.Unknown
}

func blockNamed(blocks attribute.Value, name string) attribute.Value {
	i := slices.IndexFunc(blocks.List, func(block attribute.Value) bool { return block.Get("name").Text == name })
	if i < 0 {
		return attribute.Value{}
	}
	return blocks.List[i]
}

func managedPolicy(s *side) {
	e := s.withText(plan.Edge{}, "policy")
	attachments, _ := strconv.Atoi(s.get("attachment_count").Text) // zero in providers that lack it
	s.state.Policy = &plan.Policy{
		ARN: fact.Grant(s.iamARN(policyKind)), Text: e.Text, Secret: e.Secret, Attachments: attachments,
		Adopted: e.Origin == plan.Adopted, Unheld: s.get("attachment_count").Text == "0",
	}
}

func attachment(kind string) func(*side) {
	return func(s *side) {
		s.add(plan.Edge{Holder: s.holderIn(kind, kind), Grant: s.arnIn("policy_arn", policyKind)})
	}
}

func inlinePolicy(kind string) func(*side) {
	return func(s *side) {
		s.add(s.withText(plan.Edge{Holder: s.holderIn(kind, kind), Grant: fact.Inline(s.ownName("name"))}, "policy"))
	}
}

// accountWideAttachment reads an aws_iam_policy_attachment, whose every read adopts all the policy's holders. A list
// that the code leaves out means none.
func accountWideAttachment(s *side) {
	arn := s.arnIn("policy_arn", policyKind)
	isOpen := false
	for _, kind := range []string{fact.Role, fact.User, fact.Group} {
		isOpen = s.listHolders(kind, arn) || isOpen
	}
	s.keepOnly(plan.Scope{Grant: arn, Argument: "its roles, users and groups", Open: isOpen})
}

// listHolders reads the list of one kind of holder that is to have a grant, and reports whether it is open.
func (s *side) listHolders(kind string, grant fact.Grant) bool {
	argument := kind + "s"
	names, isOpen := s.referAll(reference{argument: argument, kind: kind})
	for _, name := range names {
		s.add(plan.Edge{Holder: fact.NewHolder(kind, name), Grant: grant, Origin: s.originOf(argument, name)})
	}
	return isOpen
}

func groupMembership(s *side) {
	group := fact.Grant(s.holderIn("group", fact.Group))
	s.keepOnly(plan.Scope{Grant: group, Argument: "users", Open: s.listHolders(fact.User, group)})
}

func userGroupMembership(s *side) {
	user := s.holderIn("user", fact.User)
	groups, isOpen := s.referAll(reference{argument: "groups", kind: fact.Group})
	if isOpen && s.Before.Fields != nil {
		s.description.Unchecked = "lists groups that are known only after the apply"
		groups = append(groups, s.texts(s.Before.Get("groups"))...)
		s.assumed = true
	}
	slices.Sort(groups)
	for _, group := range slices.Compact(groups) {
		s.add(plan.Edge{Holder: user, Grant: fact.Membership.Grant(group)})
	}
}

// exclusiveAttachments reads a resource that makes the live list match its own, and whose delete does nothing.
func exclusiveAttachments(kind string) func(*side) {
	return func(s *side) {
		s.listAttachments(s.holderIn(kind+"_name", kind), "policy_arns", true)
		s.state.LeftBehind = true
	}
}

// exclusivePolicies reads a resource that deletes the inline policies that it does not name, and writes none.
func exclusivePolicies(kind string) func(*side) {
	return func(s *side) {
		const argument = "policy_names"
		h, names := s.holderIn(kind+"_name", kind), s.get(argument)
		scope := plan.Scope{Holder: h, Type: fact.InlinePolicy, Argument: argument, Live: true, Open: names.Unknown}
		for _, name := range s.texts(names) {
			scope.Spared = append(scope.Spared, fact.Inline(name))
			s.state.Seen = append(s.state.Seen, plan.Edge{Holder: h, Grant: fact.Inline(name)})
		}
		// A name that is not known is one that another resource generates, so it is no policy's that is there now.
		unknowns := len(names.List) - len(scope.Spared)
		if unknowns > 0 && s.Targets != nil {
			targets := s.Targets(argument, "aws_iam_"+kind+"_policy")
			for _, target := range targets {
				other := &side{Change: target, description: s.description, values: target.After, isAfter: true}
				scope.Spared = append(scope.Spared, fact.Inline(other.ownName("name")))
			}
			unknowns -= len(targets)
		}
		scope.Open = scope.Open || unknowns > 0
		s.keepOnly(scope)
		s.state.LeftBehind = true
	}
}

func instanceProfile(s *side) {
	s.state.Unique = true
	grant := fact.InstanceProfile.Grant(s.ownName("name"))
	if role := s.holderIn("role", fact.Role); role.Name() != "" {
		s.add(plan.Edge{Holder: role, Grant: grant})
	}
}

func oidcProvider(s *side) {
	s.state.Holder = fact.NewHolder(fact.OIDCProvider, strings.TrimPrefix(s.ownName("url"), "https://"))
	s.state.ARN = s.text("arn")
	const audiences = "client_id_list"
	dropped := func(id attribute.Value) bool { return !s.After.Get(audiences).Has(id.Text) }
	if s.isAfter && slices.ContainsFunc(s.Before.Get(audiences).List, dropped) {
		s.description.Unchecked = "drops an audience, so tokens that were issued for it will be refused"
	}
}
