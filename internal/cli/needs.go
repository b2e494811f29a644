package cli

import (
	"slices"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/scan"
)

// This file says what each command's question needs of the present, beyond IAM.

// needsOfScan asks for the policy of each resource that the logs show being refused. If they show a change to what a
// role may do, it also asks which workloads have which role, in the logs' regions.
func needsOfScan(account string, logs *scan.Result) []inventory.Query {
	var refused []fact.Resource
	changesRoles := false
	for _, subject := range logs.Facts.Subjects() {
		if subject.Account != account {
			continue
		}
		if denials := logs.Facts.Denials(subject); subject.Kind == fact.OfResource && len(denials) > 0 {
			refused = append(refused, denials[0].Resource())
		}
		changesRoles = changesRoles || slices.ContainsFunc(logs.Facts.History(subject), changesRole)
	}
	queries := inventory.Lookups(account, refused...)
	if changesRoles {
		queries = append(queries, inventory.Workloads(logs.Coverage.Regions)...)
	}
	return queries
}

func changesRole(f *fact.Fact) bool {
	onRole := f.Holder.Kind() == fact.Role && slices.Contains([]fact.Op{fact.OpGrant, fact.OpRemove, fact.OpDelete}, f.Op)
	return onRole || f.Op == fact.OpVersion || f.Op == fact.OpDefaultVersion
}

// needsOfCall asks for the links on one call's path: the SCPs and RCPs, the policy of the resource, and the role of
// the workload that makes it, which may be the zero value.
func needsOfCall(request access.Request, workload fact.Resource) func(string, *scan.Result) []inventory.Query {
	return func(account string, logs *scan.Result) []inventory.Query {
		target, _ := request.Target()
		resources := []fact.Resource{target}
		for _, region := range logs.Coverage.Regions {
			if workload.Region == "" || workload.Region == region {
				resources = append(resources, fact.Resource{Holder: workload.Holder, Region: region, Account: workload.Account})
			}
		}
		return append(inventory.Lookups(account, resources...), inventory.Query{Kind: inventory.Organization})
	}
}
