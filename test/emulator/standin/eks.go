package standin

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Cluster is an EKS cluster's ways in.
type Cluster struct {
	Name, Mode string
	// Entries is by the principal's ARN, and Associations by id.
	Entries      map[string]Entry
	Associations map[string]Association
}

// Entry is an access entry. Policies has each access policy's namespaces, or none for the whole cluster.
type Entry struct {
	Groups   []string
	Policies map[string][]string
}

// Association is a Pod Identity association.
type Association struct{ Namespace, ServiceAccount, Role, TargetRole, Owner string }

func notFound() *Reply { return refuse(http.StatusNotFound, "ResourceNotFoundException") }

// answerEKS takes over the clusters of a place that it has any entry for. Elsewhere the clusters are moto's, and obey
// only aws-auth.
func (s *Services) answerEKS(r Request) *Reply {
	clusters, isOurs := s.Clusters[r.Place]
	token := r.HTTP.URL.Query().Get("nextToken")
	// A path is /clusters/NAME/COLLECTION/ITEM, or the start of that.
	parts := append(strings.Split(r.HTTP.URL.EscapedPath(), "/"), "", "", "")
	item, _ := url.PathUnescape(parts[4])
	var names []string
	for _, c := range clusters {
		names = append(names, c.Name)
	}
	i := slices.Index(names, parts[2])
	switch {
	case r.HTTP.Method != http.MethodGet, !isOurs && parts[3] == "":
		return nil
	case !isOurs:
		return (&Cluster{Name: parts[2], Mode: "CONFIG_MAP"}).answer(r.Action, item, token)
	case r.Action == "ListClusters":
		return paged(object{}, "clusters", "nextToken", names, token)
	case i < 0:
		return notFound()
	default:
		return clusters[i].answer(r.Action, item, token)
	}
}

func (c *Cluster) answer(action, item, token string) *Reply {
	switch action {
	case "DescribeCluster":
		return ok(object{"cluster": object{"name": c.Name, "accessConfig": object{"authenticationMode": c.Mode}}})
	case "ListAccessEntries", "DescribeAccessEntry", "ListAssociatedAccessPolicies":
		return c.answerOnEntries(action, item, token)
	case "ListPodIdentityAssociations":
		var summaries []object
		for _, id := range slices.Sorted(maps.Keys(c.Associations)) {
			summaries = append(summaries, c.summary(id))
		}
		return paged(object{}, "associations", "nextToken", summaries, token)
	case "DescribePodIdentityAssociation":
		a, exists := c.Associations[item]
		if !exists {
			return notFound()
		}
		whole := c.summary(item)
		whole["roleArn"], whole["targetRoleArn"] = a.Role, a.TargetRole
		return ok(object{"association": whole})
	default:
		return nil
	}
}

// summary is an association as a listing has it, without its roles.
func (c *Cluster) summary(id string) object {
	a := c.Associations[id]
	return object{
		"clusterName": c.Name, "associationId": id, "namespace": a.Namespace, "serviceAccount": a.ServiceAccount,
		"ownerArn": a.Owner,
	}
}

func (c *Cluster) answerOnEntries(action, principal, token string) *Reply {
	entry, exists := c.Entries[principal]
	about := object{"clusterName": c.Name, "principalArn": principal}
	switch {
	case c.Mode == "CONFIG_MAP":
		return refuse(http.StatusBadRequest, "InvalidRequestException")
	case action == "ListAccessEntries":
		return paged(object{}, "accessEntries", "nextToken", slices.Sorted(maps.Keys(c.Entries)), token)
	case !exists:
		return notFound()
	case action == "DescribeAccessEntry":
		about["type"], about["kubernetesGroups"] = "STANDARD", entry.Groups
		return ok(object{"accessEntry": about})
	}
	var policies []object
	for _, arn := range slices.Sorted(maps.Keys(entry.Policies)) {
		scope := object{"type": "cluster"}
		if namespaces := entry.Policies[arn]; len(namespaces) > 0 {
			scope = object{"type": "namespace", "namespaces": namespaces}
		}
		policies = append(policies, object{"policyArn": arn, "accessScope": scope})
	}
	return paged(about, "associatedAccessPolicies", "nextToken", policies, token)
}
