package cloudtrail

import (
	"cmp"

	"holdfast/internal/core/fact"
)

// association is a Pod Identity association, as a request, a response or an add-on's list has it.
type association struct{ AssociationID, Namespace, ServiceAccount, RoleARN, TargetRoleARN string }

// readPodIdentity reads a call on one association. An update or a delete names it only by its id, and its response
// says whose it is. Without that response the fact has no holder, and is matched to one by the id.
func readPodIdentity(c *call, f *fact.Fact) {
	readCluster(c, f)
	known := c.response().Association
	namespace := cmp.Or(optional[string](c, "namespace"), known.Namespace)
	name := cmp.Or(optional[string](c, "serviceAccount"), known.ServiceAccount)
	f.HolderID = cmp.Or(optional[string](c, "associationId"), known.AssociationID)
	f.Policy, f.Via = c.podRoles(known)
	f.Grant = fact.PodIdentity.Grant(cmp.Or(name, f.HolderID))
	switch {
	case namespace != "" && name != "":
		f.Holder = fact.NewHolder(fact.ServiceAccount, namespace+"/"+name)
	case f.HolderID == "":
		c.failMissing("serviceAccount")
	}
	c.isIrrelevant = f.Op == fact.OpGrant && f.Policy == "" // an update that keeps the role
}

// podRoles gives the role that an association's pods run as. If that is a target role, EKS reaches it via the
// association's own.
func (c *call) podRoles(known association) (role, via string) {
	own := cmp.Or(optional[string](c, "roleArn"), known.RoleARN)
	target := cmp.Or(optional[string](c, "targetRoleArn"), known.TargetRoleARN)
	switch {
	case target != "":
		return target, cmp.Or(own, fact.SameRole)
	case c.find("targetRoleArn").Raw == `""`: // which takes the target role away
		return cmp.Or(own, fact.SameRole), ""
	default:
		return own, ""
	}
}

// readAddon reads how an add-on gets its role: by a whole list of associations, or by IRSA. An update without a list
// leaves the associations as they are, but one without a role takes the IRSA role away.
func readAddon(c *call, f *fact.Fact) {
	readCluster(c, f)
	f.Holder = fact.NewHolder(fact.Addon, c.required("addonName"))
	if f.Op == fact.OpDelete {
		return
	}
	list, role := optional[[]association](c, "podIdentityAssociations"), optional[string](c, "serviceAccountRoleArn")
	f.Grant, f.Observed = fact.PodIdentity.Grant(""), &fact.Observation{}
	for _, a := range list {
		edge := fact.ObservedEdge{Grant: fact.PodIdentity.Grant(a.ServiceAccount), Policy: a.RoleARN}
		f.Observed.Edges = append(f.Observed.Edges, edge)
	}
	if role != "" {
		f.Observed.Edges = append(f.Observed.Edges, fact.ObservedEdge{Grant: fact.IRSA.Grant(""), Policy: role})
	}
	movesToIRSA := len(list) == 0 && role != ""
	if f.Op == fact.OpSet && (list == nil || movesToIRSA) {
		f.Grant, f.Policy = fact.IRSA.Grant(""), role
	}
}
