package kubeaudit

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Observe reads a role, a binding or a service account as the API server gives it. The fact has no account, cluster,
// time or id yet. It is nil for an object of any other kind, of which nothing else is read.
func Observe(object []byte) (*fact.Fact, error) {
	var header struct {
		APIVersion, Kind string
		Metadata         struct {
			Namespace, Name   string
			CreationTimestamp time.Time
		}
	}
	err := json.Unmarshal(object, &header)
	kind, meta := header.Kind, header.Metadata
	isAccount := header.APIVersion == "v1" && kind == "ServiceAccount"
	isRBAC := strings.HasPrefix(header.APIVersion, rbacGroup+"/")
	var f *fact.Fact
	switch {
	case !isAccount && !isRBAC:
		return nil, nil
	case err != nil:
	case meta.Name == "" || meta.Namespace == "" && !strings.HasPrefix(kind, "Cluster"):
		err = errors.New("it lacks its name or its namespace")
	case isAccount:
		f, err = observeAccount(meta.Namespace+"/"+meta.Name, object)
	default:
		r := &fact.RBAC{Resource: strings.ToLower(kind) + "s", Namespace: meta.Namespace, Name: meta.Name}
		f, err = observeRBAC(r, object)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s %q: %w", kind, meta.Name, err)
	}
	f.Recall = &fact.Recall{Created: meta.CreationTimestamp.UTC()}
	return f, nil
}

func observeRBAC(r *fact.RBAC, text []byte) (*fact.Fact, error) {
	var object rbacObject
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, err
	}
	object.copyTo(r)
	return &fact.Fact{Op: fact.OpRBAC, Grant: r.Grant(), RBAC: r, App: object.Metadata.app("")}, nil
}

// observeAccount says nothing of a Pod Identity association, which is kept in EKS and not in the cluster.
func observeAccount(name string, text []byte) (*fact.Fact, error) {
	var object accountObject
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, err
	}
	seen := &fact.Observation{
		Edges: []fact.ObservedEdge{{Grant: fact.AccountObject.Grant("")}}, Unread: []fact.Grant{fact.PodIdentity.Grant("")},
	}
	role := object.Metadata.Annotations.Role
	if _, isRole := fact.HolderOfARN(role); isRole {
		seen.Edges = append(seen.Edges, fact.ObservedEdge{Grant: fact.IRSA.Grant(""), Policy: role})
	}
	return &fact.Fact{Op: fact.OpObserve, Holder: fact.NewHolder(fact.ServiceAccount, name), Observed: seen}, nil
}
