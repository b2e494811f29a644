package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// maxFilters is how many subscriptions a log group takes.
const maxFilters = 5

// clusters lists those in the settings, each with its account and region filled in.
func (d *Doctor) clusters(audit string) []settings.Cluster {
	clusters := slices.Clone(d.Settings.Clusters)
	for i, cluster := range clusters {
		clusters[i].Account = cmp.Or(cluster.Account, audit)
		clusters[i].Region = cmp.Or(cluster.Region, d.Region)
	}
	return clusters
}

// checkCluster wants a cluster's two logs to be on and relayed or, in a preflight, to have room for the relay.
// The account is nil without credentials for it.
func (d *Doctor) checkCluster(ctx context.Context, cluster settings.Cluster, account Account) {
	result := d.about("cluster logs", cluster.Account)
	if account == nil {
		result.unchecked("the cluster "+cluster.Name+" needs --member-profile for its account", "")
		return
	}
	kinds, err := account.ClusterLogs(ctx, cluster.Region, cluster.Name)
	if err != nil {
		result.failed(err)
		return
	}
	if !slices.Contains(kinds, "audit") || !slices.Contains(kinds, "authenticator") {
		result.fault("the audit or the authenticator log of "+cluster.Name+" is off",
			advice.EnableLogs(fact.Cluster{Region: cluster.Region, Name: cluster.Name}))
		return
	}
	filters, err := account.Filters(ctx, cluster.Region, cluster.Name)
	wanted := []string{d.Settings.Named("audit"), d.Settings.Named("authenticator")}
	missing := slices.DeleteFunc(wanted, func(name string) bool { return slices.Contains(filters, name) })
	switch {
	case err != nil:
		result.failed(err)
	case len(missing) == 0:
		result.ok(cluster.Name + " is relayed")
	case len(filters)+len(missing) > maxFilters:
		result.fault(
			fmt.Sprintf("the log group of %s has no free filter: it has %s", cluster.Name, finding.List(filters, maxFilters)),
			fmt.Sprintf("Holdfast needs %d more of the %d that a group takes: remove or merge others, then deploy again.",
				len(missing), maxFilters))
	case d.isPreflight:
		result.ok(cluster.Name + " has its logs on, and room for the relay's filters")
	default:
		result.fault(cluster.Name+" is not subscribed to the relay",
			"Deploy every stack again, or the relay template in the cluster's account.")
	}
}
