package history

import (
	"strings"

	"holdfast/internal/core/fact"
)

// NamespaceOf returns the namespace of a role or binding, which is empty for a cluster-wide one.
func NamespaceOf(object fact.Grant) string {
	_, rest, _ := strings.Cut(string(object), "/")
	if namespace, _, namespaced := strings.Cut(rest, "/"); namespaced {
		return namespace
	}
	return ""
}

// Reaches reports whether a binding's scope holds a call.
func Reaches(binding fact.Grant, call fact.Call) bool {
	return binding.Type() != fact.RoleBinding || NamespaceOf(binding) == call.Namespace
}
