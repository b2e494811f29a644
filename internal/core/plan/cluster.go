package plan

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// The parts of a principal's access to a cluster.
const (
	// ByEntry is an access entry.
	ByEntry = "entry"
	// ByMapRoles and ByMapUsers are mappings in the two lists of aws-auth.
	ByMapRoles = fact.MapRoles
	ByMapUsers = fact.MapUsers
)

// ByAccessPolicy is the part that an access policy is. It goes with its entry.
func ByAccessPolicy(arn string) string { return ByEntry + "/" + arn }

// UnnamedCluster is the cluster of an aws-auth whose plan does not say which cluster it is in.
const UnnamedCluster = "<unnamed>"

// Entrant is one part of a principal's access to a cluster. It has no Holder if the ARN is no role's or user's.
func Entrant(arn, cluster, part string) Edge {
	e := Edge{Grant: fact.ClusterAccess.Grant(cluster), Part: part}
	e.Holder, _ = fact.HolderOfARN(arn)
	if parsed, _ := fact.ParseARN(arn); fact.IsAccount(parsed.Account) {
		e.Account = parsed.Account
	}
	return e
}

// Mappings lists the ways into a cluster that an aws-auth gives. A role's ARN with a path gives none, since the
// authenticator compares ARNs that have had their paths taken out.
func Mappings(auth *fact.AuthMap, cluster string) []Edge {
	var edges []Edge
	used := auth.Mappings
	for _, m := range used {
		e := Entrant(m.ARN, cluster, "")
		hasPath := e.Holder.Kind() == fact.Role && fact.PlainARN(m.ARN) != m.ARN
		if e.Holder == "" || hasPath {
			continue
		}
		e.Part, e.Mapping, e.Rights = fact.ListOf(e.Holder), m, slices.Sorted(slices.Values(m.Groups))
		edges = append(edges, e)
	}
	return edges
}

// InNamespace spells the right that an access policy gives in one namespace. Its name alone is the right in all.
func InNamespace(policy, namespace string) string { return policy + inNamespace + namespace }

const inNamespace = " in the namespace "

// Lacking lists the rights of one list that another does not give.
func Lacking(rights, from []string) []string {
	lacking := slices.DeleteFunc(slices.Clone(rights), func(right string) bool {
		everywhere, _, _ := strings.Cut(right, inNamespace)
		return slices.Contains(from, right) || slices.Contains(from, everywhere)
	})
	slices.Sort(lacking)
	return slices.Compact(lacking)
}
