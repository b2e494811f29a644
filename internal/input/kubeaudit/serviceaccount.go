package kubeaudit

import "holdfast/internal/core/fact"

const accountResource = "serviceaccounts"

// accountObject is all that Holdfast reads of a service account: its manager, and the annotation that gives its pods a
// role.
type accountObject struct{ Metadata metadata }

// accountWrite reads a write of a service account, as the setting of its two edges: the object, and its link to a role.
func (e *event) accountWrite() *fact.Fact {
	o := &e.Object
	if o.APIGroup != "" || o.Resource != accountResource || o.Subresource != "" || !e.wrote() {
		return nil
	}
	object, whole := body[accountObject](e)
	role := object.Metadata.Annotations.Role
	isNamespacesOwn := o.Name == "default" && e.created() && role == ""
	if o.Name == "" || o.Namespace == "" || isNamespacesOwn {
		return nil
	}
	call := e.call()
	if e.created() {
		call.Verb = "create" // as a server-side apply may do
	}
	exists := fact.AccountObject.Grant("")
	f := &fact.Fact{
		Op: fact.OpSet, Holder: fact.NewHolder(fact.ServiceAccount, o.Namespace+"/"+o.Name), Grant: exists,
		Call: &call, Observed: &fact.Observation{}, App: object.Metadata.app(e.actor().Tool),
	}
	_, isRole := fact.HolderOfARN(role)
	switch {
	case e.Verb == "delete":
	case !whole:
		f.Op, f.Observed = fact.OpGrant, nil // it is there, and what became of its annotation is not known
	case isRole:
		f.Policy = role
		f.Observed.Edges = []fact.ObservedEdge{{Grant: exists}, {Grant: fact.IRSA.Grant(""), Policy: role}}
	default:
		f.Observed.Edges = []fact.ObservedEdge{{Grant: exists}}
	}
	return f
}
