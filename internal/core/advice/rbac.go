package advice

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

var (
	unsafeName = regexp.MustCompile(`[^a-z0-9]+`)
	plainARN   = regexp.MustCompile(`^arn:[\w:/+=.@-]*\w$`)
)

// dangerous reports whether allowing a call would hand out Secrets or a way to more rights.
func dangerous(c fact.Call) bool {
	resource, subresource, _ := strings.Cut(c.Resource, "/")
	reads := slices.Contains([]string{"get", "list", "watch"}, c.Verb)
	switch {
	case strings.Contains(c.Verb+c.Group+c.Resource, "*"), resource == "secrets",
		slices.Contains([]string{"escalate", "bind", "impersonate", "approve", "sign"}, c.Verb),
		slices.Contains([]string{"exec", "attach", "proxy", "portforward", "token", "approval", "ephemeralcontainers"}, subresource):
		return true
	case reads || c.Verb == "delete" && c.Group != "admissionregistration.k8s.io" || subresource == "status" || subresource == "scale":
		return false
	}
	// Whoever can write a pod can mount any Secret, and run as any service account, in its namespace.
	return c.Group == "rbac.authorization.k8s.io" || c.Group == "admissionregistration.k8s.io" ||
		slices.Contains([]string{"pods", "deployments", "daemonsets", "statefulsets", "replicasets", "replicationcontrollers",
			"jobs", "cronjobs", "persistentvolumes", "serviceaccounts"}, resource) && subresource != "eviction" ||
		resource == "configmaps" && (c.Namespace == "" || c.Namespace == "kube-system") // aws-auth is one
}

// Grants is the smallest RBAC that covers some refused calls.
type Grants struct {
	YAML    string   // empty if nothing is safe to grant
	LeftOut []string // the calls that it will not cover
}

// Cover writes a Role and binding for each namespace in the calls, and a ClusterRole for those at cluster scope.
func Cover(account fact.Holder, calls []fact.Call) Grants {
	var grants Grants
	scopes := map[string][]fact.Call{}
	for _, c := range calls {
		if dangerous(c) {
			grants.LeftOut = append(grants.LeftOut, c.Verb+" "+c.Kind())
		} else {
			scopes[c.Namespace] = append(scopes[c.Namespace], c)
		}
	}
	grants.LeftOut = slices.Compact(slices.Sorted(slices.Values(grants.LeftOut)))
	home, name, _ := strings.Cut(account.Name(), "/")
	var documents []string
	for _, namespace := range slices.Sorted(maps.Keys(scopes)) {
		rules := rulesFor(scopes[namespace])
		// The rules are in the name, so that applying a later suggestion adds to this one and does not replace it.
		object := quote(fmt.Sprintf("%s-%s-%s", home, name, shortHash(rules)))
		kind, metadata := "ClusterRole", "metadata:\n  name: "+object+"\n"
		if namespace != "" {
			kind, metadata = "Role", metadata+"  namespace: "+quote(namespace)+"\n"
		}
		const header = "apiVersion: rbac.authorization.k8s.io/v1\nkind: "
		documents = append(documents, header+kind+"\n"+metadata+"rules:\n"+rules,
			fmt.Sprintf("%s%sBinding\n%sroleRef:\n  apiGroup: rbac.authorization.k8s.io\n  kind: %s\n  name: %s\n"+
				"subjects:\n- kind: ServiceAccount\n  name: %s\n  namespace: %s\n", header, kind, metadata, kind, object, quote(name), quote(home)))
	}
	grants.YAML = strings.Join(documents, "---\n")
	return grants
}

// rulesFor writes one rule for each resource and set of names, with exactly the verbs that were refused.
func rulesFor(calls []fact.Call) string {
	type use struct{ group, resource, verb string }
	names := map[use][]string{}
	for _, c := range calls {
		key := use{c.Group, c.Resource, c.Verb}
		if c.Verb == "create" {
			c.Name = "" // RBAC cannot limit a create by name
		}
		names[key] = append(names[key], c.Name)
	}
	verbs := map[string][]string{}
	for key, all := range names {
		head := fmt.Sprintf("- apiGroups: [%s]\n  resources: [%s]\n", quote(key.group), quote(key.resource))
		if all = slices.Compact(slices.Sorted(slices.Values(all))); all[0] != "" && len(all) <= 5 {
			head += "  resourceNames: " + quote(all) + "\n"
		}
		verbs[head] = append(verbs[head], key.verb)
	}
	var out strings.Builder
	for _, head := range slices.Sorted(maps.Keys(verbs)) {
		out.WriteString(head + "  verbs: " + quote(slices.Sorted(slices.Values(verbs[head]))) + "\n")
	}
	return out.String()
}

// Command applies the YAML. It is empty where there is none.
func (g Grants) Command() string {
	if g.YAML == "" {
		return ""
	}
	return Command("printf", "%s", g.YAML) + " | kubectl apply -f -"
}

func (g Grants) String() string {
	left, covered := "", "the refused calls"
	if len(g.LeftOut) > 0 {
		left = "Left out, because it would expose Secrets or give a way to more rights: " + finding.List(g.LeftOut, 12) + ". "
		covered = "the rest"
	}
	if g.YAML == "" {
		return strings.TrimSpace(left)
	}
	return left + "This is the least that covers " + covered + ":\n---\n" + strings.TrimSpace(g.YAML)
}

// NoNewRights is what to try before granting a refused controller anything.
func NoNewRights(account fact.Holder, actor fact.Actor, clusterWide bool) string {
	namespace, _, _ := strings.Cut(account.Name(), "/")
	switch {
	case actor.Tool == fact.Flux && clusterWide && actor.Release != "":
		return "First, what needs no new rights: start Flux v1 with " + Command("--k8s-allow-namespace="+namespace) +
			", once for each namespace that it manages, so that it lists only there."
	case actor.Tool == fact.Flux && clusterWide:
		return "First, what needs no new rights: keep cluster-wide objects out of this tenant's sources, or run the controller with " +
			"--watch-all-namespaces=false. (For Flux v1, use --k8s-allow-namespace.)"
	case actor.Tool == fact.ArgoCD:
		return "First, what needs no new rights: set resource.respectRBAC, or list these kinds in resource.exclusions, in argocd-cm."
	case clusterWide:
		return "First, what needs no new rights: limit the controller to the namespaces that it manages, or turn off the feature that makes these calls."
	default:
		return "First, what needs no new rights: if the workload does not need these calls, turn off the feature that makes them."
	}
}
