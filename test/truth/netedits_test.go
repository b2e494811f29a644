//go:build truth

package truth

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// edit is one kind of change to a team. It may find nothing to change.
type edit struct {
	name string
	make func(*team)
	// isRefactor means that it is meant to lose nothing. The evaluator says whether it did, like any other.
	isRefactor bool
}

var edits = []edit{
	{"a policy is split", splitPolicy, true},
	{"two policies are merged", mergePolicies, true},
	{"an inline policy is renamed", renameInline, true},
	{"a managed policy is renamed", renameManaged, true},
	{"a role is renamed", renameRole, true},
	{"inline to managed", inlineToManaged, true},
	{"managed to inline", managedToInline, true},
	{"a wildcard covers", coverWithWildcard, true},
	{"a role's statement moves to the resource", moveToChannel, true},
	{"a resource's statement moves to the role", moveFromChannel, true},
	{"a group's policy moves to its member", moveFromGroup, true},

	{"an action is dropped", onStatement(dropAction), false},
	{"resources are narrowed", onStatement(narrowResources), false},
	{"a condition is added", onStatement(addCondition), false},
	{"a statement is replaced", onStatement(func(t *team, s *statement) { *s = t.statement("Allow") }), false},
	{"a shared policy is trimmed", trimShared, false},
	{"a policy is removed", removePolicy, false},
	{"a Deny is added", addDeny, false},
	{"a boundary is set", setBoundary, false},
	{"a user changes groups", changeGroups, false},
	{"a trust policy is changed", func(t *team) { t.changeAdmissions("sts", t.members[0].trust) }, false},
	{"a resource's policy is changed", changeChannel, false},
	{"a principal is deleted", deleteMember, false},
	{"a role is replaced", replaceMember, false},
}

func (t *team) anyMember() *member { return oneOf(t, t.members...) }

func (t *team) anyOf(kinds ...string) *member {
	return oneOf(t, slices.DeleteFunc(slices.Clone(t.members), func(m *member) bool {
		return !slices.Contains(kinds, m.kind)
	})...)
}

func (t *team) fresh(prefix string) string { return fmt.Sprint(prefix, t.IntN(1_000_000), t.id) }

// takeInline removes one of a member's inline policies. It returns nil if there is none.
func (t *team) takeInline(m *member) *text {
	if len(m.inline) == 0 {
		return nil
	}
	name := oneOf(t, slices.Sorted(maps.Keys(m.inline))...)
	defer delete(m.inline, name)
	return m.inline[name]
}

// give adds a text, which may be nil, as a new inline or managed policy.
func (t *team) give(m *member, p *text, isManaged bool) {
	name := t.fresh("p")
	switch {
	case p == nil:
	case isManaged:
		t.policies[name], m.attached = p, append(m.attached, name)
	default:
		m.inline[name] = p
	}
}

// textsOf lists the policies that a member has by itself.
func (t *team) textsOf(m *member) []*text {
	var all []*text
	for _, name := range slices.Sorted(maps.Keys(m.inline)) {
		all = append(all, m.inline[name])
	}
	for _, name := range m.attached {
		all = append(all, t.policies[name])
	}
	return all
}

func splitPolicy(t *team) {
	m := t.anyMember()
	whole := m.inline["main"]
	if whole == nil {
		return
	}
	first := &whole.Statement[0]
	moved := *first
	switch {
	case len(first.Action) > 1:
		first.Action, moved.Action = first.Action[:1], first.Action[1:]
	case len(whole.Statement) > 1:
		whole.Statement = whole.Statement[1:]
	}
	t.give(m, textOf(moved), t.IntN(2) == 0)
}

func mergePolicies(t *team) {
	m := t.anyMember()
	merged := &text{}
	for _, p := range t.textsOf(m) {
		merged.Statement = append(merged.Statement, p.Statement...)
	}
	if len(merged.Statement) > 0 {
		m.inline, m.attached = map[string]*text{oneOf(t, "main", "merged"): merged}, nil
	}
}

func renameInline(t *team) {
	m := t.anyMember()
	t.give(m, t.takeInline(m), false)
}

func inlineToManaged(t *team) {
	m := t.anyMember()
	t.give(m, t.takeInline(m), true)
}

func renameManaged(t *team) {
	old, name := "shared"+t.id, t.fresh("p")
	if t.policies[old] == nil {
		return
	}
	t.policies[name] = t.policies[old]
	delete(t.policies, old)
	for _, m := range t.members {
		if i := slices.Index(m.attached, old); i >= 0 {
			m.attached[i] = name
		}
	}
}

func managedToInline(t *team) {
	m := t.anyOf("role")
	for _, name := range m.attached {
		t.give(m, textOf(slices.Clone(t.policies[name].Statement)...), false)
	}
	m.attached = nil
}

// renameRole renames the second role, and has the policies that named it follow.
func renameRole(t *team) {
	m := t.members[1]
	if m.kind != "role" {
		return
	}
	old := m.arn()
	m.name = t.fresh("b")
	t.renamePrincipal(old, m.arn())
}

// renamePrincipal changes a principal in the trust and resource policies.
func (t *team) renamePrincipal(old, renamed string) {
	for _, p := range []*text{t.members[0].trust, t.channel} {
		if p == nil {
			continue
		}
		for _, s := range p.Statement {
			if i := slices.Index(s.Principal["AWS"], old); i >= 0 {
				s.Principal["AWS"][i] = renamed
			}
		}
	}
}

func coverWithWildcard(t *team) {
	m := t.anyMember()
	old := t.takeInline(m)
	if old == nil {
		return
	}
	for i := range old.Statement {
		s := &old.Statement[i]
		if s.Effect == "Deny" || len(s.Action) == 0 {
			continue
		}
		service, _, _ := strings.Cut(s.Action[0], ":")
		s.Action = []string{service + ":*"}
		if t.IntN(3) == 0 {
			s.Resource, s.NotResource, s.Condition = []string{"*"}, nil, nil
		}
	}
	m.inline[oneOf(t, "main", "wide")+fmt.Sprint(len(m.inline))] = old
}

func moveToChannel(t *team) {
	for _, m := range t.members {
		p := m.inline["main"]
		if p == nil || m.kind == "group" || t.channel == nil {
			continue
		}
		p.Statement = slices.DeleteFunc(p.Statement, func(s statement) bool {
			isMoved := s.Effect == "Allow" && slices.Equal(s.Resource, []string{t.channelARN()})
			if isMoved {
				s.Principal = map[string][]string{"AWS": {m.arn()}}
				t.channel.Statement = append(t.channel.Statement, s)
			}
			return isMoved
		})
		if len(p.Statement) == 0 {
			delete(m.inline, "main")
		}
	}
}

func moveFromChannel(t *team) {
	if t.channel == nil {
		return
	}
	for _, s := range t.channel.Statement {
		for _, m := range t.members {
			if i := slices.Index(s.Principal["AWS"], m.arn()); i >= 0 && s.Effect == "Allow" {
				s.Principal["AWS"][i] = t.partner()
				own := s
				own.Principal = nil
				t.give(m, textOf(own), t.IntN(2) == 0)
			}
		}
	}
}

func moveFromGroup(t *team) {
	moved := t.takeInline(t.anyOf("group"))
	for _, m := range t.members {
		if len(m.groups) > 0 {
			t.give(m, moved, false)
		}
	}
}

// onStatement makes an edit of a change to one statement of one member's.
func onStatement(change func(*team, *statement)) func(*team) {
	return func(t *team) {
		if texts := t.textsOf(t.anyMember()); len(texts) > 0 {
			p := oneOf(t, texts...)
			change(t, &p.Statement[t.IntN(len(p.Statement))])
		}
	}
}

func dropAction(t *team, s *statement) {
	switch {
	case len(s.Action) > 1:
		s.Action = s.Action[1:]
	case len(s.Action) == 1:
		service, _, _ := strings.Cut(s.Action[0], ":")
		s.Action = []string{oneOf(t, actionsOf[service]...)}
	default:
		s.NotAction = []string{"dynamodb:*"}
	}
}

func narrowResources(t *team, s *statement) {
	if len(s.Resource) > 1 {
		s.Resource = s.Resource[1:]
		return
	}
	s.Resource, s.NotResource = []string{t.bucket() + "/in/*", t.table(1)}, nil
}

func addCondition(t *team, s *statement) { s.Condition = t.condition() }

func trimShared(t *team) {
	p := t.policies["shared"+t.id]
	switch {
	case p == nil:
	case len(p.Statement) > 1:
		p.Statement = p.Statement[1:]
	default:
		dropAction(t, &p.Statement[0])
	}
}

func removePolicy(t *team) {
	m := t.anyMember()
	if len(m.attached) > 0 && t.IntN(2) == 0 {
		m.attached = m.attached[1:]
		return
	}
	t.takeInline(m)
}

// addDeny gives a member a Deny, in a policy that it has or in a new one.
func addDeny(t *team) {
	m, deny := t.anyMember(), t.statement("Deny")
	if t.IntN(3) == 0 {
		deny.Condition = t.condition()
	}
	texts := t.textsOf(m)
	if len(texts) == 0 || t.IntN(2) == 0 {
		t.give(m, textOf(deny), t.IntN(2) == 0)
		return
	}
	p := oneOf(t, texts...)
	p.Statement = append(p.Statement, deny)
}

// setBoundary gives a role a boundary, or another one, or changes the text of the one that it has. The emulator keeps
// no boundary for a user.
func setBoundary(t *team) {
	m := t.anyOf("role")
	if m.boundary == "" || t.IntN(2) == 0 {
		m.boundary = t.fresh("limit")
	}
	var services []string
	for _, service := range someOf(t, "s3", "dynamodb", t.service, "sts") {
		services = append(services, service+":*")
	}
	t.policies[m.boundary] = t.allowing(1)
	limit := t.policies[m.boundary]
	limit.Statement = append(limit.Statement, statement{Effect: "Allow", Action: services, Resource: []string{"*"}})
}

// changeGroups has the user leave its group, or join a new one that may have a Deny, or both.
func changeGroups(t *team) {
	user := t.anyOf("user", "role")
	for _, m := range t.members {
		if m.kind == "user" {
			user = m
		}
	}
	if user.kind != "user" {
		return
	}
	form := t.IntN(3)
	if form != 0 {
		user.groups = nil
	}
	if form != 1 {
		joined := t.add("group", fmt.Sprint("h", len(t.members)))
		joined.inline["main"] = textOf(t.statement("Allow"), t.statement("Deny"))
		user.groups = append(user.groups, joined.name)
	}
}

func changeChannel(t *team) {
	if t.channel != nil && t.IntN(6) == 0 {
		t.channel = nil
	}
	if t.channel != nil {
		t.changeAdmissions(t.service, t.channel)
	}
}

// changeAdmissions changes a trust or resource policy. It keeps the first statement, which is the partner's.
func (t *team) changeAdmissions(service string, p *text) {
	last := &p.Statement[len(p.Statement)-1]
	someone := t.outsiders(t.anyOf("role", "user"))
	switch t.IntN(5) {
	case 0:
		p.Statement = p.Statement[:1]
	case 1:
		*last = t.admitting(service, someone...)
	case 2:
		last.Condition = t.condition()
	default:
		deny := t.admitting(service, oneOf(t, someone[0], t.partner(), "*"))
		deny.Effect = "Deny"
		if t.IntN(2) == 0 {
			deny.Condition = t.condition()
		}
		p.Statement = append(p.Statement, deny)
	}
}

// deleteMember deletes the second role or the user. The policies that name it may be left as they are.
func deleteMember(t *team) {
	m := t.anyOf("role", "user")
	if m == t.members[0] {
		return
	}
	t.members = slices.DeleteFunc(t.members, func(other *member) bool { return other == m })
	if t.IntN(2) == 0 {
		t.renamePrincipal(m.arn(), t.partner())
	}
}

// replaceMember gives the second role another path, so that it is deleted and made again without the policies that are
// resources of their own. AWS would then no longer know it in a policy that names it, and the emulator would, so such
// a role is left alone.
func replaceMember(t *team) {
	m := t.members[1]
	isNamed := strings.Contains(t.code(), quote(m.arn()))
	if m.kind == "role" && !isNamed && len(t.edits) == 0 {
		m.path = "/moved/"
	}
}
