package advice

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
	// maxNames is the most objects that a rule names. Past that it covers the whole resource.
	maxNames = 5
)

var (
	escalatingVerbs        = []string{"escalate", "bind", "impersonate", "approve", "sign"}
	escalatingSubresources = []string{"exec", "attach", "proxy", "portforward", "token", "approval", "ephemeralcontainers"}
	// Whoever can write one of these can mount any Secret, or run as any service account, in its namespace.
	workloadResources = []string{
		"pods", "deployments", "daemonsets", "statefulsets", "replicasets", "replicationcontrollers",
		"jobs", "cronjobs", "persistentvolumes", "serviceaccounts",
	}
)

// isDangerous reports whether allowing a call would hand out Secrets or a way to more rights.
func isDangerous(c fact.Call) bool {
	resource, subresource, _ := strings.Cut(c.Resource, "/")
	wildcard := strings.Contains(c.Verb+c.Group+c.Resource, "*")
	escalates := slices.Contains(escalatingVerbs, c.Verb) || slices.Contains(escalatingSubresources, subresource)
	if wildcard || escalates || resource == "secrets" {
		return true
	}
	return changesSpec(c) && guardsRights(c)
}

// changesSpec reports whether a call can change what an object does. Deleting an admission rule counts.
func changesSpec(c fact.Call) bool {
	_, subresource, _ := strings.Cut(c.Resource, "/")
	switch {
	case c.Verb == "get", c.Verb == "list", c.Verb == "watch", subresource == "status", subresource == "scale":
		return false
	case c.Verb == "delete":
		return c.Group == admissionGroup
	default:
		return true
	}
}

// guardsRights reports whether a call's resource decides who may do what.
func guardsRights(c fact.Call) bool {
	resource, subresource, _ := strings.Cut(c.Resource, "/")
	workload := slices.Contains(workloadResources, resource) && subresource != "eviction"
	mayBeAWSAuth := resource == "configmaps" && (c.Namespace == "" || c.Namespace == "kube-system")
	return c.Group == rbacGroup || c.Group == admissionGroup || workload || mayBeAWSAuth
}

// cover writes the smallest RBAC that allows some refused calls: a Role and binding for each namespace, and a
// ClusterRole for those at cluster scope. It lists the calls that it leaves out, and the YAML is empty if that is all.
func cover(account fact.Holder, calls []fact.Call) (yaml string, leftOut []string) {
	byNamespace := map[string][]fact.Call{}
	for _, c := range calls {
		if isDangerous(c) {
			leftOut = append(leftOut, c.Verb+" "+c.Kind())
		} else {
			byNamespace[c.Namespace] = append(byNamespace[c.Namespace], c)
		}
	}
	var documents []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		documents = append(documents, roleAndBinding(account, namespace, rulesFor(byNamespace[namespace])))
	}
	return strings.Join(documents, "---\n"), sortedSet(leftOut)
}

const manifest = `apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]s
metadata:
  name: %[2]s%[3]s
rules:
%[4]s---
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]sBinding
metadata:
  name: %[2]s%[3]s
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: %[1]s
  name: %[2]s
subjects:
- kind: ServiceAccount
  name: %[5]s
  namespace: %[6]s
`

func roleAndBinding(account fact.Holder, namespace, rules string) string {
	home, name, _ := strings.Cut(account.Name(), "/")
	// The rules are in the name, so that applying a later suggestion adds to this one and does not replace it.
	object := quote(home + "-" + name + "-" + shortHash(rules))
	kind, placement := "ClusterRole", ""
	if namespace != "" {
		kind, placement = "Role", "\n  namespace: "+quote(namespace)
	}
	return fmt.Sprintf(manifest, kind, object, placement, rules, quote(name), quote(home))
}

// rulesFor writes one rule for each resource and set of names, with the verbs that were refused.
func rulesFor(calls []fact.Call) string {
	type use struct{ group, resource, verb string }
	names := map[use][]string{}
	for _, c := range calls {
		if c.Verb == "create" {
			c.Name = "" // RBAC cannot limit a create by name
		}
		for _, verb := range verbsFor(c) {
			key := use{c.Group, c.Resource, verb}
			names[key] = append(names[key], c.Name)
		}
	}
	verbs := map[string][]string{} // by the lines of the rule that come before them
	for key, all := range names {
		target := fmt.Sprintf("- apiGroups: [%s]\n  resources: [%s]\n", quote(key.group), quote(key.resource))
		all = sortedSet(all)
		if !slices.Contains(all, "") && len(all) <= maxNames {
			target += "  resourceNames: " + quoteList(all) + "\n"
		}
		verbs[target] = append(verbs[target], key.verb)
	}
	var out strings.Builder
	for _, target := range slices.Sorted(maps.Keys(verbs)) {
		out.WriteString(target + "  verbs: " + quoteList(sortedSet(verbs[target])) + "\n")
	}
	return out.String()
}

// verbsFor lists the verbs to allow for a refused call. A controller watches what it has listed, and is not seen to
// try until the list succeeds. A list returns whole objects, so get and watch show it nothing more.
func verbsFor(c fact.Call) []string {
	if c.Verb == "list" {
		return []string{"get", "list", "watch"}
	}
	return []string{c.Verb}
}

// coverCalls shows the RBAC that allows some refused calls, and says which it leaves out.
func (w *writer) coverCalls(account fact.Holder, calls []fact.Call) {
	yaml, leftOut := cover(account, calls)
	covered := "the refused calls"
	if len(leftOut) > 0 {
		w.say("Left out, because it would expose Secrets or give a way to more rights: %s.", finding.List(leftOut, 12))
		covered = "the rest"
	}
	w.impersonation(account, calls)
	if yaml != "" {
		if slices.ContainsFunc(calls, func(c fact.Call) bool { return c.Verb == "list" && !isDangerous(c) }) {
			covered += ", with the get and watch that go with a list"
		}
		w.say("This is the least that covers %s:", covered)
		w.code("yaml", "---\n"+strings.TrimSpace(yaml))
	}
}

// impersonation says what to grant where a controller may not act as a tenant. Cover leaves that out, since it hands
// over all of the tenant's rights.
func (w *writer) impersonation(account fact.Holder, calls []fact.Call) {
	var identities []string
	for _, c := range calls {
		if c.Verb == "impersonate" && c.Name != "" {
			identities = append(identities, path.Join(c.Resource, c.Namespace, c.Name))
		}
	}
	if len(identities) > 0 {
		w.also("If %s is meant to act as %s, allow it the verb impersonate on just that, by resourceNames. It then "+
			"has all of that identity's rights.", account, finding.List(sortedSet(identities), 6))
	}
}

// applyRBAC gives the command that applies what coverCalls shows. Every value in the YAML has been through quote.
func (w *writer) applyRBAC(account fact.Holder, calls []fact.Call) {
	if yaml, _ := cover(account, calls); yaml != "" {
		w.command("printf %s " + shellescape.Quote(yaml) + " | kubectl apply -f -")
	}
}

// withoutNewRights says what to try before granting a refused controller anything.
func (w *writer) withoutNewRights(account fact.Holder, actor fact.Actor, clusterWide bool) {
	namespace, _, _ := strings.Cut(account.Name(), "/")
	isFluxV1 := actor.Tool == fact.Flux && actor.Release != ""
	w.say("First, what needs no new rights:")
	switch {
	case isFluxV1 && clusterWide:
		w.also("start Flux v1 with %s, once for each namespace that it manages, so that it lists only there.",
			Command("--k8s-allow-namespace="+namespace))
	case actor.Tool == fact.Flux && clusterWide:
		w.also("keep cluster-wide objects out of this tenant's sources, or run the controller with " +
			"--watch-all-namespaces=false. (For Flux v1, use --k8s-allow-namespace.)")
	case actor.Tool == fact.ArgoCD:
		w.also("set resource.respectRBAC, or list these kinds in resource.exclusions, in argocd-cm.")
	case clusterWide:
		w.also("limit the controller to the namespaces that it manages, or turn off the feature that makes these calls.")
	default:
		w.also("if the workload does not need these calls, turn off the feature that makes them.")
	}
}
