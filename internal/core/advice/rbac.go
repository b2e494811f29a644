package advice

import (
	"cmp"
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

// sift sorts some refused calls into those that a mend may allow, by namespace, and those that it leaves out.
func sift(calls []fact.Call) (byNamespace map[string][]fact.Call, leftOut []string) {
	byNamespace = map[string][]fact.Call{}
	for _, c := range calls {
		if isDangerous(c) {
			leftOut = append(leftOut, c.Verb+" "+c.Kind())
		} else {
			byNamespace[c.Namespace] = append(byNamespace[c.Namespace], c)
		}
	}
	return byNamespace, sortedSet(leftOut)
}

// regrantsOf lists all that a mend binds: what it gives back, and the least that allows its other calls.
func regrantsOf(m *finding.Mend) []finding.Regrant {
	regrants := slices.Clone(m.Regrants)
	byNamespace, _ := sift(m.Calls)
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		regrants = append(regrants, finding.Regrant{Namespace: namespace, Rules: rulesFor(byNamespace[namespace])})
	}
	return regrants
}

// rulesFor gives one rule for each resource and set of names, with the verbs that were refused and their sequels.
func rulesFor(calls []fact.Call) []fact.Rule {
	names := map[fact.Call][]string{}
	for _, refused := range calls {
		for _, c := range refused.Sequel() {
			key := fact.Call{Verb: c.Verb, Group: c.Group, Resource: c.Resource}
			names[key] = append(names[key], strings.Join(c.Rule().ResourceNames, ""))
		}
	}
	rules := map[string]fact.Rule{} // by all but their verbs
	for c, all := range names {
		rule := c.Rule()
		all = sortedSet(all)
		if !slices.Contains(all, "") && len(all) <= maxNames {
			rule.ResourceNames = all
		}
		key := fmt.Sprintf("%q %q %q", c.Group, c.Resource, rule.ResourceNames)
		rule.Verbs = sortedSet(append(rule.Verbs, rules[key].Verbs...))
		rules[key] = rule
	}
	var sorted []fact.Rule
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		sorted = append(sorted, rules[key])
	}
	return sorted
}

const (
	objectHead = `apiVersion: rbac.authorization.k8s.io/v1
kind: %s
metadata:
  name: %s%s
`
	bindingBody = `roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: %s
  name: %s
subjects:
%s`
)

// manifestOf writes a binding for one subject, and a role of the same name if the regrant has rules.
func manifestOf(g finding.Regrant, prefix, subject string) string {
	var rules strings.Builder
	for _, rule := range g.Rules {
		fmt.Fprintf(&rules, "- apiGroups: %s\n  resources: %s\n", quoteList(rule.APIGroups), quoteList(rule.Resources))
		if len(rule.ResourceNames) > 0 {
			fmt.Fprintf(&rules, "  resourceNames: %s\n", quoteList(rule.ResourceNames))
		}
		fmt.Fprintf(&rules, "  verbs: %s\n", quoteList(rule.Verbs))
	}
	// What it gives is in the name, so that applying a later mend adds to this one and does not replace it.
	name := quote(prefix + "-" + shortHash(string(g.Role)+rules.String()))
	kind, placement := kindIn(g.Namespace), ""
	if g.Namespace != "" {
		placement = "\n  namespace: " + quote(g.Namespace)
	}
	binding := fmt.Sprintf(objectHead, kind+"Binding", name, placement)
	switch {
	case g.Role.Type() == fact.ClusterRole:
		return binding + fmt.Sprintf(bindingBody, "ClusterRole", quote(g.Role.Name()), subject)
	case g.Role != "":
		return binding + fmt.Sprintf(bindingBody, "Role", quote(g.Role.Name()), subject)
	default:
		role := fmt.Sprintf(objectHead, kind, name, placement) + "rules:\n" + rules.String()
		return role + "---\n" + binding + fmt.Sprintf(bindingBody, kind, name, subject)
	}
}

func kindIn(namespace string) string {
	if namespace == "" {
		return "ClusterRole"
	}
	return "Role"
}

// subjectOf gives whom a mend binds, as YAML, and the start of the names of its objects.
func subjectOf(holder fact.Holder, m *finding.Mend) (yaml, prefix string) {
	if name := cmp.Or(m.User, m.Group); name != "" {
		kind := "User"
		if m.Group != "" {
			kind = "Group"
		}
		yaml = fmt.Sprintf("- kind: %s\n  apiGroup: %s\n  name: %s\n", kind, rbacGroup, quote(name))
		return yaml, "mend-" + shortHash(yaml)
	}
	home, name, _ := strings.Cut(holder.Name(), "/")
	yaml = fmt.Sprintf("- kind: ServiceAccount\n  name: %s\n  namespace: %s\n", quote(name), quote(home))
	return yaml, home + "-" + name
}

// applyRBAC gives the one command of a mend in a cluster. Every value in the YAML has been through quote.
func (w *writer) applyRBAC(holder fact.Holder, m *finding.Mend) {
	subject, prefix := subjectOf(holder, m)
	var documents []string
	for _, regrant := range regrantsOf(m) {
		documents = append(documents, manifestOf(regrant, prefix, subject))
	}
	if len(documents) > 0 {
		w.command("printf %s " + shellescape.Quote(strings.Join(documents, "---\n")) + " | kubectl apply -f -")
	}
}

// describeRBAC says what a mend gives, and which refused calls it leaves out. The mend may be nil.
func (w *writer) describeRBAC(holder fact.Holder, m *finding.Mend) {
	if m == nil {
		return
	}
	byNamespace, leftOut := sift(m.Calls)
	if len(m.Regrants) > 0 {
		w.say("The command gives %s the rules that it had, or was meant to have, under a name of their own. Delete "+
			"those objects once its own allow the calls.", holder)
	}
	var kinds []string
	for namespace := range byNamespace {
		kinds = append(kinds, "a "+kindIn(namespace))
	}
	if len(kinds) > 0 {
		w.say("The command binds %s with the least that covers the refused calls, and those that go with them, as "+
			"get and watch do with a list.", finding.List(sortedSet(kinds), 2))
	}
	if len(leftOut) > 0 {
		w.say("Left out, because it would expose Secrets or give a way to more rights: %s.", finding.List(leftOut, 12))
	}
	w.impersonation(holder, m.Calls)
}

// impersonation says what to grant where a controller may not act as a tenant. A mend leaves that out, since it hands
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
