package cfn

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/kubeaudit"
)

func describeCluster(r *resource, s *plan.State) {
	mode := cmp.Or(r.read("AccessConfig.AuthenticationMode").text(),
		r.read("Config.accessConfig.authenticationMode").text())
	s.Cluster = &plan.Cluster{Name: r.name(), Mode: fact.AuthMode(mode)}
}

func describeAccessEntry(r *resource, s *plan.State) {
	principal, cluster := r.principalARN(r.read("PrincipalArn").text()), r.read("ClusterName").text()
	entry := plan.Entrant(principal, cluster, plan.ByEntry)
	entry.Rights = slices.Sorted(slices.Values(r.read("KubernetesGroups").texts()))
	s.Edges, s.Unique = []plan.Edge{entry}, true
	for _, p := range r.read("AccessPolicies").list() {
		arn := p.get("PolicyArn").text()
		association, name := plan.Entrant(principal, cluster, plan.ByAccessPolicy(arn)), fact.Grant(arn).Name()
		for _, namespace := range slices.Sorted(slices.Values(p.get("AccessScope", "Namespaces").texts())) {
			association.Rights = append(association.Rights, plan.InNamespace(name, namespace))
		}
		if p.get("AccessScope", "Type").text() != "namespace" {
			association.Rights = []string{name}
		}
		s.Edges = append(s.Edges, association)
	}
}

// principalARN takes an ARN that is wholly unknown to be a role's, so that its loss still has a holder.
func (r *resource) principalARN(given string) string {
	if _, isHolder := fact.HolderOfARN(given); isHolder {
		return given
	}
	return "arn:" + r.root.partition() + ":iam::" + r.root.account() + ":role/" + symbol(given)
}

// describePodIdentity links the service account to the role that its pods run as, which is the target if there is one.
func describePodIdentity(r *resource, s *plan.State) {
	name := r.read("ServiceAccount").text()
	role := cmp.Or(r.read("TargetRoleArn").text(), r.read("RoleArn").text())
	s.Edges = []plan.Edge{{
		Holder: fact.NewHolder(fact.ServiceAccount, r.read("Namespace").text()+"/"+name),
		Grant:  fact.PodIdentity.Grant(name), Policy: fact.Grant(role),
		Cluster: r.read("ClusterName").text(),
	}}
	s.Unique = true
}

// dropsTargetRole reports whether an association that stays loses its target role. Either resource may be nil.
func dropsTargetRole(old, next *resource) bool {
	const target = "TargetRoleArn"
	stays := old != nil && next != nil && old.typeName == "AWS::EKS::PodIdentityAssociation"
	return stays && old.at(target).text() != "" && next.at(target).text() == ""
}

// kubernetesObjects lists what a CDK manifest applies.
func (r *resource) kubernetesObjects() []node {
	return parseJSON([]byte(r.read("Manifest").text())).list()
}

func isAWSAuth(o node) bool {
	return o.get("kind").value == "ConfigMap" && o.get("metadata", "name").value == "aws-auth"
}

// describeAWSAuth reads the ConfigMap that CDK's cluster.awsAuth applies. It writes both lists whole, and so also
// drops the mappings that EKS or a person has added.
func describeAWSAuth(r *resource, s *plan.State) {
	objects := r.kubernetesObjects()
	i := slices.IndexFunc(objects, isAWSAuth)
	if i < 0 {
		return
	}
	cluster := r.read("ClusterName").text()
	lists := map[string]string{}
	for _, name := range []string{fact.MapRoles, fact.MapUsers} {
		lists[name] = r.withARNs(objects[i].get("data", name).value)
		scope := plan.Scope{Grant: fact.ClusterAccess.Grant(cluster), Part: name, Argument: name, Live: true, OnDelete: true}
		s.Exclusive = append(s.Exclusive, scope)
	}
	auth := kubeaudit.ParseAuthMap(lists[fact.MapRoles], lists[fact.MapUsers])
	s.Edges = plan.Mappings(&auth, cluster)
}

// withARNs spells each unknown ARN in one of aws-auth's lists as an ARN. CDK writes those lists as JSON.
func (r *resource) withARNs(text string) string {
	var pairs []string
	for _, mapping := range parseJSON([]byte(text)).list() {
		if given := mapping.get("rolearn").value; strings.HasPrefix(given, "<") {
			pairs = append(pairs, quoted(given), quoted(r.principalARN(given)))
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// rbacKinds are the Kubernetes objects that give access, and that a manifest's change to is not followed.
var rbacKinds = []string{"Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "ServiceAccount"}

// dropsKubernetesAccess reports whether a manifest has an object that gives access and that the next, which may be
// nil, does not have in the same form.
func dropsKubernetesAccess(old, next *resource) bool {
	var kept []node
	if next != nil {
		kept = next.kubernetesObjects()
	}
	objects := old.kubernetesObjects()
	isOther := func(o node) bool { return !slices.Contains(rbacKinds, o.get("kind").value) }
	return len(objects) == 0 || dropsAny(slices.DeleteFunc(objects, isOther), kept)
}
