package present

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

func listClusters(r *reading) error {
	out, err := eks.NewFromConfig(r.config()).ListClusters(r.ctx, &eks.ListClustersInput{NextToken: r.page()})
	if err != nil {
		return err
	}
	for _, name := range out.Clusters {
		r.listWithin(name, inventory.PodIdentity)
		if !r.query.RolesOnly {
			r.listed(name)
			r.listWithin(name, inventory.AccessEntry)
		}
	}
	return r.turnPage(out.NextToken)
}

func getCluster(r *reading) error {
	out, err := eks.NewFromConfig(r.config()).DescribeCluster(r.ctx, &eks.DescribeClusterInput{Name: &r.query.Name})
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case out.Cluster == nil:
		return empty("DescribeCluster")
	case out.Cluster.AccessConfig == nil:
		return nil
	default:
		return r.found(inventory.Resource{Mode: fact.AuthMode(out.Cluster.AccessConfig.AuthenticationMode)})
	}
}

// goneFromCluster reports an entry or an association that EKS does not find. If the whole cluster has gone, nobody
// has lost anything in it.
func goneFromCluster(r *reading, client *eks.Client) error {
	_, err := client.DescribeCluster(r.ctx, &eks.DescribeClusterInput{Name: &r.query.Cluster})
	if hasCode(err, "ResourceNotFoundException") {
		return nil
	}
	if err != nil {
		return err
	}
	return r.gone()
}

func listAccessEntries(r *reading) error {
	in := &eks.ListAccessEntriesInput{ClusterName: &r.query.Cluster, NextToken: r.page()}
	out, err := eks.NewFromConfig(r.config()).ListAccessEntries(r.ctx, in)
	if hasCode(err, "InvalidRequestException") { // the cluster obeys only aws-auth
		return nil
	}
	if err != nil {
		return err
	}
	for _, principal := range out.AccessEntries {
		r.listed(principal)
	}
	return r.turnPage(out.NextToken)
}

func getAccessEntry(r *reading) error {
	client := eks.NewFromConfig(r.config())
	in := &eks.DescribeAccessEntryInput{ClusterName: &r.query.Cluster, PrincipalArn: &r.query.Name}
	out, err := client.DescribeAccessEntry(r.ctx, in)
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return goneFromCluster(r, client)
	case err != nil:
		return err
	case out.AccessEntry == nil:
		return empty("DescribeAccessEntry")
	}
	entry := &fact.Entry{Type: aws.ToString(out.AccessEntry.Type), Groups: out.AccessEntry.KubernetesGroups}
	entry.Policies, err = accessPolicies(r, client)
	if err != nil {
		return err
	}
	return r.found(inventory.Resource{Entry: entry})
}

func accessPolicies(r *reading, client *eks.Client) (map[string]fact.AccessScope, error) {
	scopes := map[string]fact.AccessScope{}
	in := &eks.ListAssociatedAccessPoliciesInput{ClusterName: &r.query.Cluster, PrincipalArn: &r.query.Name}
	pages := eks.NewListAssociatedAccessPoliciesPaginator(client, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(r.ctx)
		if err != nil {
			return nil, err
		}
		if page.PrincipalArn == nil {
			return nil, empty("ListAssociatedAccessPolicies")
		}
		for _, p := range page.AssociatedAccessPolicies {
			var scope fact.AccessScope
			if p.AccessScope != nil {
				scope = fact.AccessScope{Type: string(p.AccessScope.Type), Namespaces: p.AccessScope.Namespaces}
			}
			scopes[aws.ToString(p.PolicyArn)] = scope
		}
	}
	return scopes, nil
}

func listAssociations(r *reading) error {
	in := &eks.ListPodIdentityAssociationsInput{ClusterName: &r.query.Cluster, NextToken: r.page()}
	out, err := eks.NewFromConfig(r.config()).ListPodIdentityAssociations(r.ctx, in)
	if err != nil {
		return err
	}
	for _, a := range out.Associations {
		q := r.listed(aws.ToString(a.Namespace) + "/" + aws.ToString(a.ServiceAccount))
		q.Association, q.Addon = aws.ToString(a.AssociationId), addonOf(aws.ToString(a.OwnerArn))
	}
	return r.turnPage(out.NextToken)
}

// addonOf finds the name in an ARN that ends in addon/CLUSTER/NAME/ID. It is empty for any other text.
func addonOf(owner string) string {
	arn, _ := fact.ParseARN(owner)
	parts := strings.Split(arn.Resource, "/")
	if len(parts) < 3 || parts[0] != "addon" {
		return ""
	}
	return parts[2]
}

// findAssociation leads to the association of the service account that a query names without an id.
func findAssociation(r *reading, client *eks.Client) error {
	namespace, name, _ := strings.Cut(r.query.Name, "/")
	in := &eks.ListPodIdentityAssociationsInput{
		ClusterName: &r.query.Cluster, Namespace: &namespace, ServiceAccount: &name,
	}
	pages := eks.NewListPodIdentityAssociationsPaginator(client, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(r.ctx)
		if err != nil {
			return err
		}
		for _, a := range page.Associations {
			if aws.ToString(a.Namespace) == namespace && aws.ToString(a.ServiceAccount) == name && a.AssociationId != nil {
				r.listed(r.query.Name).Association = *a.AssociationId
			}
		}
	}
	return nil
}

func getAssociation(r *reading) error {
	client := eks.NewFromConfig(r.config())
	if r.query.Association == "" {
		return findAssociation(r, client)
	}
	in := &eks.DescribePodIdentityAssociationInput{ClusterName: &r.query.Cluster, AssociationId: &r.query.Association}
	out, err := client.DescribePodIdentityAssociation(r.ctx, in)
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return goneFromCluster(r, client)
	case err != nil:
		return err
	case out.Association == nil || out.Association.RoleArn == nil:
		return empty("DescribePodIdentityAssociation")
	case aws.ToString(out.Association.TargetRoleArn) != "":
		return r.found(inventory.Resource{Role: *out.Association.TargetRoleArn, Via: *out.Association.RoleArn})
	default:
		return r.found(inventory.Resource{Role: *out.Association.RoleArn})
	}
}
