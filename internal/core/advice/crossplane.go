package advice

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// The two kinds of Role that list their policies. The classic provider's Role has no such field.
const (
	clusterRole    = "role.iam.aws.upbound.io"
	namespacedRole = "role.iam.aws.m.upbound.io"
)

// objectName matches what Kubernetes allows as a name. Anyone who can tag a role can write anything there.
var objectName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)

func crossplaneField(g fact.Grant) string {
	if g.IsInline() {
		return "inlinePolicy"
	}
	return "managedPolicyArns"
}

// crossplaneUpgrade names the releases of the provider that no longer fill the field in.
func crossplaneUpgrade(b *finding.Basis) string {
	release := b.Change.Actor.Release
	fixed, faulty := map[string]string{"0.40.0": "0.40.1", "0.41.0": "0.41.1", "0.42.0": "0.42.1"}[release]
	switch {
	case b.Grant.IsInline():
		return "Providers before 1.3.0 fill in inlinePolicy by themselves: upgrade to 1.3.0 or later."
	case faulty:
		return fmt.Sprintf("Provider %s fills in managedPolicyArns by itself: upgrade to %s, or to 0.43.0 or later.",
			release, fixed)
	default:
		return "Providers 0.40.0, 0.41.0 and 0.42.0 fill in managedPolicyArns by themselves: be on 0.43.0 or later, " +
			"or on 0.40.1, 0.41.1 or 0.42.1."
	}
}

func isNamespaced(object *finding.Crossplane) bool {
	return strings.EqualFold(object.Kind, namespacedRole) || object.Kind == "" && object.Namespace != ""
}

// crossplaneOrphan says how to delete an object and keep what it stands for. Namespaced ones have no deletionPolicy.
func crossplaneOrphan(object *finding.Crossplane) string {
	const cluster, namespaced = "set its deletionPolicy to Orphan", "take Delete out of its managementPolicies"
	switch {
	case object == nil:
		return cluster + " or, for a namespaced object, " + namespaced
	case isNamespaced(object):
		return namespaced
	default:
		return cluster
	}
}

// patchCrossplaneRole gives the command that removes the list of policies from the one Role behind a holder.
func (w *writer) patchCrossplaneRole(b *finding.Basis) {
	object := *cmp.Or(b.Crossplane, &finding.Crossplane{})
	field := crossplaneField(b.Grant)
	patch := fmt.Sprintf(`[{"op":"remove","path":"/spec/forProvider/%s"}]`, field)
	w.also("If this one Role has %s, remove it, since an upgrade does not clear it.", field)

	named, placed := objectName.MatchString(object.Name), objectName.MatchString(object.Namespace)
	switch {
	case object.Kind != "" && !isNamespaced(&object) && !strings.EqualFold(object.Kind, clusterRole):
		w.also("The role's crossplane-kind tag says %s, which has no such field, so look for a Role in "+
			"iam.aws.upbound.io or iam.aws.m.upbound.io that has the same external name.", object.Kind)
	case !named:
		w.also("The log does not show the role's crossplane-kind and crossplane-name tags, so this reads them first:")
		w.command(w.patchByTags(b.Holder, patch))
	case !isNamespaced(&object):
		w.command(w.shell("kubectl", "patch", clusterRole+"/"+object.Name, "--type=json", "-p", patch))
	case placed:
		target := namespacedRole + "/" + object.Name
		w.command(w.shell("kubectl", "patch", target, "--namespace", object.Namespace, "--type=json", "-p", patch))
	default:
		w.also("The role's tags do not give its namespace, so this looks for it first:")
		find := w.shell("kubectl", "get", namespacedRole, "-A", "--field-selector", "metadata.name="+object.Name,
			"-o", "jsonpath={.items[*].metadata.namespace}")
		change := w.shell("kubectl", "patch", namespacedRole+"/"+object.Name, "--type=json", "-p", patch)
		w.command(allOf("namespace=$("+find+")", change+` --namespace "$namespace"`))
	}
}

// patchByTags finds the object from the role's tags in IAM. Kubernetes ignores the namespace of an object that has
// none, and the tag's absence reads as "None".
func (w *writer) patchByTags(role fact.Holder, patch string) string {
	var commands []string
	for _, part := range []string{"kind", "name", "namespace"} {
		query := fmt.Sprintf("Role.Tags[?Key=='crossplane-%s'] | [0].Value", part)
		read := w.shell("aws", "iam", "get-role", "--role-name", role.Name(), "--output", "text")
		commands = append(commands, fmt.Sprintf(`%s=$(%s --query "%s")`, part, read, query))
	}
	change := w.shell("kubectl", "patch", "--type=json", "-p", patch) + ` --namespace "$namespace" -- "$kind/$name"`
	return allOf(append(commands, change)...)
}
