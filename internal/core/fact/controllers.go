package fact

import "strings"

// isController reports whether the actor is one of kube-controller-manager's controllers. They share its own user
// where it runs without --use-service-account-credentials.
func (a Actor) isController(name string) bool {
	own, isSystem := strings.CutPrefix(a.Principal, "system:serviceaccount:kube-system:")
	return isSystem && own == name || a.Principal == "system:kube-controller-manager"
}

// IsAggregator reports whether the actor is the controller that fills in the rules of aggregated ClusterRoles.
func (a Actor) IsAggregator() bool { return a.isController("clusterrole-aggregation-controller") }

// IsKubernetesOwn reports whether the actor is a controller that writes workloads only to keep their books.
func (a Actor) IsKubernetesOwn() bool {
	return a.isController("deployment-controller") || a.IsKubernetesCleanUp()
}

// EmptiesNamespaces reports whether the actor deletes what is in a namespace that is being deleted.
func (a Actor) EmptiesNamespaces() bool { return a.isController("namespace-controller") }

// IsKubernetesCleanUp reports whether the actor deletes objects because their namespace or their owner was deleted.
func (a Actor) IsKubernetesCleanUp() bool {
	return a.EmptiesNamespaces() || a.isController("generic-garbage-collector")
}
