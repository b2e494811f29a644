package fact

import (
	"path"
	"strings"
)

// KubeUser is the kind of holder of a cluster's user that is neither a service account nor an IAM principal.
const KubeUser = "kubeuser"

// Nobody is the holder of the calls whose token a cluster did not accept. Their records name no user.
const Nobody Holder = KubeUser + "/system:unauthenticated"

const serviceAccountPrefix = "system:serviceaccount:"

// ServiceAccountOf returns the service account that a Kubernetes user name stands for, if it stands for one.
func ServiceAccountOf(user string) (Holder, bool) {
	rest, isAccount := strings.CutPrefix(user, serviceAccountPrefix)
	namespace, name, isNamed := strings.Cut(rest, ":")
	return NewHolder(ServiceAccount, namespace+"/"+name), isAccount && isNamed
}

// Username is how Kubernetes names a service account.
func (h Holder) Username() string {
	return serviceAccountPrefix + strings.Replace(h.Name(), "/", ":", 1)
}

// Namespace is a service account's, and empty for any other holder.
func (h Holder) Namespace() string {
	if h.Kind() != ServiceAccount {
		return ""
	}
	namespace, _, _ := strings.Cut(h.Name(), "/")
	return namespace
}

// Client is what a cluster's record says of the maker of a call.
type Client struct {
	// User and Groups are the names by which a binding can name it. A service account's follow from its own.
	User   string   `json:"user,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Pod is the one that its token was given to.
	Pod string `json:"pod,omitempty"`
	// Agent is the product in its user agent. That and its Address are all that a call with a bad token shows.
	// A user's address is not kept.
	Agent   string `json:"agent,omitempty"`
	Address string `json:"address,omitempty"`
	// AllowedBy is set in an OpAllow fact.
	AllowedBy Allowance `json:"allowed_by,omitzero"`
}

// Allowance is the API server's own account of why it allowed a call.
type Allowance struct {
	Binding Grant `json:"binding"`
	Role    Grant `json:"role"`
	// Subject is the user or group in the binding that the caller was.
	Subject string `json:"subject"`
}

// Pod names the pod that made a call in a cluster, or is empty.
func (f *Fact) Pod() string {
	if f.Client == nil {
		return ""
	}
	return f.Client.Pod
}

// App is the Helm release, Argo CD application or Flux object that manages an object in a cluster.
type App struct {
	Kind      AppKind `json:"kind"`
	Namespace string  `json:"namespace,omitempty"`
	Name      string  `json:"name"`
}

// AppKind is how a sentence names a sort of App.
type AppKind string

// The kinds of App.
const (
	HelmRelease       AppKind = "Helm release"
	ArgoApplication   AppKind = "Argo CD application"
	FluxHelmRelease   AppKind = "Flux HelmRelease"
	FluxKustomization AppKind = "Flux Kustomization"
)

func (a App) String() string { return "the " + string(a.Kind) + " " + path.Join(a.Namespace, a.Name) }
