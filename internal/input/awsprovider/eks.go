package awsprovider

import (
	"cmp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/kubeaudit"
)

func cluster(s *side) {
	mode := fact.AuthMode(s.text("access_config", "authentication_mode"))
	s.state.Cluster = &plan.Cluster{Name: s.nameOf(clusterKind), Mode: mode}
}

func (s *side) clusterName() string {
	return s.refer(reference{argument: "cluster_name", kind: clusterKind})
}

// entrant reads the principal and the cluster of an access entry, or of one of its policies.
func (s *side) entrant(part string) plan.Edge {
	e := plan.Entrant(string(s.arnIn("principal_arn", fact.Role)), s.clusterName(), part)
	s.isUnrelated = e.Holder == ""
	return e
}

// accessEntry reads an entry. Its groups are computed, so a list that is not known is one that the code leaves out.
func accessEntry(s *side) {
	s.state.Unique = true
	e := s.entrant(plan.ByEntry)
	groups := s.get("kubernetes_groups")
	isUndecided := groups.Unknown && (s.Action == plan.Update || s.Sets != nil && s.Sets("kubernetes_groups"))
	isNode := cmp.Or(s.text("type"), "STANDARD") != "STANDARD"
	if isUndecided && s.Before.Fields != nil {
		groups = s.Before.Get("kubernetes_groups")
		s.description.Unchecked = "has groups that are known only after the apply"
	}
	if !isNode { // EKS gives a node's entry its groups
		e.Rights, e.Secret = slices.Sorted(slices.Values(s.texts(groups))), groups.Secret
	}
	s.add(e)
}

func accessPolicy(s *side) {
	arn := s.ownName("policy_arn")
	e := s.entrant(plan.ByAccessPolicy(arn))
	name := fact.Grant(arn).Name()
	namespaces := s.get("access_scope", "namespaces")
	for _, namespace := range slices.Sorted(slices.Values(s.texts(namespaces))) {
		e.Rights = append(e.Rights, plan.InNamespace(name, namespace))
	}
	if s.text("access_scope", "type") != "namespace" {
		e.Rights = []string{name}
	}
	s.add(e)
}

// podIdentity reads an association. Its pods run as its target role, if it has one.
func podIdentity(s *side) {
	const target = "target_role_arn"
	s.state.Unique = true
	name := s.ownName("service_account")
	s.add(plan.Edge{
		Holder: fact.NewHolder(fact.ServiceAccount, s.ownName("namespace")+"/"+name), Cluster: s.clusterName(),
		Grant: fact.PodIdentity.Grant(name), Policy: cmp.Or(s.arnIn(target, fact.Role), s.arnIn("role_arn", fact.Role)),
	})
	if s.isAfter && !s.Before.Get(target).IsNull() && s.get(target).IsNull() {
		s.description.Unchecked = plan.DropsTargetRole
	}
}

// addon reads the links from an add-on to its roles. They go with the add-on, which is no loss, so its delete makes no
// call of its own on them.
func addon(s *side) {
	s.state.LeftBehind = true
	h, cluster := fact.NewHolder(fact.Addon, s.ownName("addon_name")), s.clusterName()
	if role := s.arnIn("service_account_role_arn", fact.Role); role != "" {
		s.add(plan.Edge{Holder: h, Cluster: cluster, Grant: fact.IRSA.Grant(""), Policy: role})
	}
	for _, association := range s.get("pod_identity_association").List {
		grant := fact.PodIdentity.Grant(cmp.Or(s.read(association.Get("service_account")), plan.Symbol(s.Name)))
		s.add(plan.Edge{Holder: h, Cluster: cluster, Grant: grant, Policy: fact.Grant(s.read(association.Get("role_arn")))})
	}
	s.isUnrelated = len(s.state.Edges) == 0 && !s.isAfter
}

// serviceAccount reads the annotation by which a service account gets its role.
func serviceAccount(s *side) {
	const annotation = "eks.amazonaws.com/role-arn"
	s.state.Unique = true
	role := s.get("metadata", "annotations", annotation)
	if role.IsNull() {
		s.isUnrelated = s.Before.Get("metadata", "annotations", annotation).IsNull()
		return
	}
	name := cmp.Or(s.text("metadata", "namespace"), s.knownNamespace()) + "/" + s.ownName("metadata", "name")
	s.add(plan.Edge{
		Holder: fact.NewHolder(fact.ServiceAccount, name), Cluster: s.Cluster,
		Grant: fact.IRSA.Grant(""), Policy: fact.Grant(s.read(role)),
	})
}

// knownNamespace stands in for a namespace that the side does not give.
func (s *side) knownNamespace() string {
	return cmp.Or(s.read(s.Before.Get("metadata", "namespace")), "default")
}

// isAWSAuth reports whether a ConfigMap is the one that EKS reads.
func (s *side) isAWSAuth() bool {
	isNamed := func(v attribute.Value) bool {
		namespace := v.Get("metadata", "namespace")
		return v.Get("metadata", "name").Text == "aws-auth" && (namespace.Text == "kube-system" || namespace.Unknown)
	}
	// An update or a replacement that takes the name away still has to have both of its states.
	s.isUnrelated = !isNamed(s.Before) && !isNamed(s.After)
	return isNamed(s.values)
}

// wholeConfigMap reads a resource that is all of aws-auth. Its create fails if there is one already.
func wholeConfigMap(s *side) {
	if s.isAWSAuth() {
		s.mappings(fact.MapRoles, false)
		s.mappings(fact.MapUsers, false)
	}
}

// configMapData reads a resource that owns some keys of aws-auth. With force, its create takes a key over whole.
func configMapData(s *side) {
	if !s.isAWSAuth() {
		return
	}
	data := s.get("data")
	for _, list := range []string{fact.MapRoles, fact.MapUsers} {
		if _, isOwned := data.Fields[list]; isOwned || data.Unknown {
			_, wasOwned := s.Before.Get("data").Fields[list]
			s.mappings(list, s.text("force") == "true" && !wasOwned)
		}
	}
}

func (s *side) mappings(list string, isLive bool) {
	text := s.get("data", list)
	texts := map[string]string{list: s.read(text)}
	auth := kubeaudit.ParseAuthMap(texts[fact.MapRoles], texts[fact.MapUsers])
	cluster := cmp.Or(s.Cluster, plan.UnnamedCluster)
	seen := map[string]bool{}
	// The authenticator uses the last item for an ARN.
	for _, e := range slices.Backward(plan.Mappings(&auth, cluster)) {
		if key := strings.ToLower(e.Mapping.ARN); !seen[key] {
			seen[key] = true
			e.Origin, e.Secret = plan.Listed, text.Secret
			s.add(e)
		}
		if text.Secret {
			s.description.Secrets = append(s.description.Secrets, e.Mapping.ARN)
		}
	}
	s.keepOnly(plan.Scope{
		Grant: fact.ClusterAccess.Grant(cluster), Part: list, Argument: list, Live: isLive, Open: text.Unknown,
	})
}
