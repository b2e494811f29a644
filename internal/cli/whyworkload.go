package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// workloadNamed reads an argument that names a function, an ECS service, a service account or an add-on.
func workloadNamed(text string) (fact.Resource, bool) {
	if account, isAccount := serviceAccountNamed(text); isAccount {
		text = string(account)
	}
	named, isNamed := resourceOrWorkload(text)
	kind := named.Holder.Kind()
	return named, isNamed && (kind == fact.Function || kind == fact.ECSService || isWorkload(named.Holder))
}

// workloadAt finds the one role that a workload had at a time. The flags choose between several of one name.
func (ar *archive) workloadAt(named fact.Resource, in *input, at time.Time) (*explain.Workload, error) {
	cluster, err := parseCluster(in.cluster)
	if err != nil {
		return nil, fmt.Errorf("--cluster: %w", err)
	}
	var found *explain.Workload
	var roles []string
	for _, subject := range ar.subjectsOf(named) {
		// A subject's name ends in its region, or in REGION#CLUSTER.
		_, place, _ := strings.Cut(subject.Name, "#")
		region, name, isInCluster := strings.Cut(place, "#")
		isOtherRegion := len(in.regions) > 0 && region != "" && !slices.Contains(in.regions, region)
		isOtherCluster := isInCluster && in.cluster != "" && !strings.EqualFold(name, cluster.Cluster.Name)
		if isOtherRegion || isOtherCluster {
			continue
		}
		if w := explain.WorkloadAt(ar.histories, subject, at); w != nil {
			found, roles = w, distinct(append(roles, w.Role))
		}
	}
	switch len(roles) {
	case 0:
		return nil, errors.Join(ar.readError(), noRoleError(named.Holder))
	case 1:
		return found, nil
	default:
		return nil, fmt.Errorf("%s runs as %s, in different places: choose one with --account, --region or --cluster",
			named.Holder, finding.List(roles, 5))
	}
}

func noRoleError(workload fact.Holder) error {
	hint := "check its name and --region"
	switch {
	case isWorkload(workload):
		hint = "give --cluster for Pod Identity, or the output of kubectl as --snapshot for IRSA. " +
			"A pod with neither uses its node's role"
	case workload.Kind() == fact.ECSService:
		hint = "name it as ecs-service/CLUSTER/NAME, and see that it has a task role"
	}
	return fmt.Errorf("no role of %s is known: %s. Or ask about the role itself", workload, hint)
}
