package kubeaudit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// This file reads the comings and goings of pods, and which release an object is part of.

// metadata is what an object says of its manager.
type metadata struct {
	Labels      map[string]string
	Annotations struct {
		Role          string `json:"eks.amazonaws.com/role-arn"`
		HelmRelease   string `json:"meta.helm.sh/release-name"`
		HelmNamespace string `json:"meta.helm.sh/release-namespace"`
		ArgoTracking  string `json:"argocd.argoproj.io/tracking-id"`
	}
	Generation int64
}

// plainName matches what the tools allow in their names. Anyone can write an annotation, and advice quotes these.
var plainName = regexp.MustCompile(`^([a-zA-Z0-9][\w.-]{0,252})?$`)

// app names the object's manager, or is nil. Flux and Argo CD install Helm charts too, so they come first. Argo CD's
// older mark is a label that charts also set, and counts only where Argo CD is the writer.
func (m *metadata) app(writer fact.Tool) *fact.App {
	flux := func(kind fact.AppKind, prefix string) fact.App {
		return fact.App{Kind: kind, Namespace: m.Labels[prefix+"/namespace"], Name: m.Labels[prefix+"/name"]}
	}
	application, _, _ := strings.Cut(m.Annotations.ArgoTracking, ":")
	if writer == fact.ArgoCD {
		application = cmp.Or(application, m.Labels["app.kubernetes.io/instance"])
	}
	for _, app := range []fact.App{
		flux(fact.FluxHelmRelease, "helm.toolkit.fluxcd.io"),
		flux(fact.FluxKustomization, "kustomize.toolkit.fluxcd.io"),
		{Kind: fact.ArgoApplication, Name: application},
		{Kind: fact.HelmRelease, Namespace: m.Annotations.HelmNamespace, Name: m.Annotations.HelmRelease},
	} {
		if app.Name != "" && plainName.MatchString(app.Name) && plainName.MatchString(app.Namespace) {
			return &app
		}
	}
	return nil
}

type podsOf struct {
	Template struct {
		Spec struct{ ServiceAccountName string }
	}
}

// workloadObject is all that Holdfast reads of a Deployment, StatefulSet, DaemonSet or CronJob.
type workloadObject struct {
	Metadata metadata
	Spec     struct {
		podsOf
		JobTemplate struct{ Spec podsOf }
	}
	Status struct{ ObservedGeneration int64 }
}

// release reads a write that changed a workload, under the service account that its pods run as. Tools also write
// workloads that stay as they are. A write has changed one if its controller has yet to see the new generation.
func (e *event) release() *fact.Fact {
	workloads := []string{"deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch"}
	if !slices.Contains(workloads, e.call().Kind()) || e.Verb == "delete" || !e.wrote() || e.actor().IsKubernetesOwn() {
		return nil
	}
	object, whole := body[workloadObject](e)
	generation := object.Metadata.Generation
	if !whole || generation != 0 && generation == object.Status.ObservedGeneration {
		return nil
	}
	pod, jobsPod := object.Spec.Template.Spec, object.Spec.JobTemplate.Spec.Template.Spec
	account := cmp.Or(pod.ServiceAccountName, jobsPod.ServiceAccountName, "default")
	return &fact.Fact{
		Op: fact.OpRelease, Holder: fact.NewHolder(fact.ServiceAccount, e.Object.Namespace+"/"+account),
		Call: new(e.call()), App: object.Metadata.app(e.actor().Tool),
	}
}

type podObject struct {
	Metadata struct{ OwnerReferences []struct{ Kind string } }
}

// retirement reads the deletion of a namespace or a pod. It leaves out the kubelet's, which only completes another's,
// and that of a Job's pod, which has long stopped.
func (e *event) retirement() *fact.Fact {
	call := e.call()
	isRetirable := call.Kind() == "pods" || call.Kind() == "namespaces"
	if !isRetirable || e.Verb != "delete" || !e.tookEffect() || strings.HasPrefix(e.User.Username, "system:node:") {
		return nil
	}
	pod, _ := body[podObject](e)
	if owners := pod.Metadata.OwnerReferences; len(owners) > 0 && owners[0].Kind == "Job" {
		return nil
	}
	if call.Kind() == "namespaces" {
		call.Namespace = ""
	}
	return &fact.Fact{Op: fact.OpRetire, Call: &call}
}
