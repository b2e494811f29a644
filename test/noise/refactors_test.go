package noise

import (
	"maps"
	"slices"
	"strings"
)

// These change how a role's permissions are laid out, and leave it every one of them.

func (s *stack) putInline(w *workload, name string, actions []string) {
	s.call("iam:PutRolePolicy", object{"roleName": w.role, "policyName": name, "policyDocument": allowing(actions)})
}

func (s *stack) deleteInline(w *workload, name string) {
	s.call("iam:DeleteRolePolicy", object{"roleName": w.role, "policyName": name})
}

func (w *workload) partNames() []string { return slices.Sorted(maps.Keys(w.parts)) }

func (s *stack) inlineToManaged(w *workload) {
	w.policy = iamARN("policy/" + s.fresh(w.name))
	s.createPolicy(w)
	s.inEitherOrder(func() { s.attach(w, w.policy) }, func() { s.deleteInline(w, w.inlineName()) })
}

func (s *stack) managedToInline(w *workload) {
	old := w.policy
	w.policy = ""
	s.inEitherOrder(func() { s.putActions(w) }, func() { s.detach(w, old) })
	s.call("iam:DeletePolicy", object{"policyArn": old})
}

func (s *stack) renamePolicy(w *workload) {
	old := *w
	if isInline(w) {
		w.inline = s.fresh("main")
		s.inEitherOrder(func() { s.putActions(w) }, func() { s.deleteInline(w, old.inlineName()) })
		return
	}
	w.policy = iamARN("policy/" + s.fresh(w.name))
	s.createPolicy(w)
	s.inEitherOrder(func() { s.attach(w, w.policy) }, func() { s.detach(w, old.policy) })
	s.call("iam:DeletePolicy", object{"policyArn": old.policy})
}

// spareAction finds an action that a refactor may touch, or -1. The model denies a workload only its first action and
// those outside someActions, so those stay as they are.
func spareAction(w *workload) int {
	return slices.IndexFunc(w.actions, func(action string) bool {
		return action != w.actions[0] && slices.Contains(someActions, action)
	})
}

func canRefactor(w *workload) bool { return spareAction(w) > 0 }

// split moves an action into an inline policy of its own.
func (s *stack) split(w *workload) {
	name, moved := s.fresh("part"), w.actions[spareAction(w)]
	w.actions = without(w.actions, moved)
	if w.parts == nil {
		w.parts = map[string]string{}
	}
	w.parts[name] = moved
	s.inEitherOrder(func() { s.putInline(w, name, []string{moved}) }, func() { s.putActions(w) })
}

func hasParts(w *workload) bool { return len(w.parts) > 0 }

// merge moves such an action back.
func (s *stack) merge(w *workload) {
	name := pick(s.organization, w.partNames())
	w.actions = append(w.actions, w.parts[name])
	delete(w.parts, name)
	s.inEitherOrder(func() { s.putActions(w) }, func() { s.deleteInline(w, name) })
}

// coverWithWildcard writes s3:Get* in place of s3:GetObject.
func (s *stack) coverWithWildcard(w *workload) {
	i := spareAction(w)
	service, name, _ := strings.Cut(w.actions[i], ":")
	w.actions[i] = service + ":" + name[:3] + "*"
	s.putActions(w)
}
