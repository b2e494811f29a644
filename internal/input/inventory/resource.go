package inventory

import (
	"maps"
	"path"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// Resource is all that is kept of the answer to one query. It has no place for anything else that AWS sends, such as a
// function's environment.
type Resource struct {
	Query
	// Read is when AWS was asked.
	Read time.Time
	// Gone means that the service itself, asked by name, said that there is no such resource.
	Gone bool `json:",omitempty"`
	// Suffix is what follows a secret's name in its ARN.
	Suffix string `json:",omitempty"`

	// Policy is empty if there is none. Aliases has the same for each of a function's aliases.
	Policy  Text            `json:",omitempty"`
	Aliases map[string]Text `json:",omitempty"`
	// Role is an execution role, or a pod's role. Via is what leads to the roles: a task definition, or the own role of an
	// association that has a target role.
	Role      string   `json:",omitempty"`
	TaskRole  string   `json:",omitempty"`
	Via       string   `json:",omitempty"`
	LogGroups []string `json:",omitempty"`
	// PolicyUnread and RolesUnread mean that what is empty above is not known.
	PolicyUnread bool `json:",omitempty"`
	RolesUnread  bool `json:",omitempty"`

	Mode         fact.AuthMode      `json:",omitempty"`
	Entry        *fact.Entry        `json:",omitempty"`
	Organization *fact.Organization `json:",omitempty"`
}

// Fact gives the observation of the resource. It is nil for one of which a history has nothing to learn.
func (r Resource) Fact(account string) *fact.Fact {
	var f *fact.Fact
	switch {
	case r.Kind == Organization && r.Organization != nil:
		f = &fact.Fact{Op: fact.OpObserveOrg, Organization: r.Organization}
	case r.Kind == Cluster && r.Mode != "":
		f = &fact.Fact{Op: fact.OpObserve, Cluster: fact.Cluster{Region: r.Region, Name: r.Name}, Mode: r.Mode}
	case r.Kind == AccessEntry:
		f = r.entryFact()
	case r.Kind == PodIdentity:
		f = r.associationFact()
	case service.KindNamed(r.Kind) != nil:
		f = r.resourceFact(account)
	}
	if f == nil {
		return nil
	}
	f.Recall = &fact.Recall{}
	return StampPart(f, account, r.Read, r.Key())
}

// Key tells the resource from any other in its account. An association that is made again for the same service account
// keeps its key, and so does a bucket in any region.
func (q Query) Key() string {
	if k := service.KindNamed(q.Kind); k != nil && k.NoRegion {
		q.Region = ""
	}
	return q.Kind + "#" + q.Region + "#" + q.Cluster + "#" + q.Name
}

func (r Resource) resourceFact(account string) *fact.Fact {
	name := service.KindNamed(r.Kind).Within(r.Cluster, r.Name)
	resource := fact.NewResource(r.Kind, name, r.Region, account)
	f := &fact.Fact{Op: fact.OpObserve, Holder: resource.Holder, HolderARN: resource.ARN()}
	if r.Gone {
		return f
	}
	aliases := slices.Sorted(maps.Keys(r.Aliases))
	seen := &fact.Observation{ID: r.Suffix, ARN: resource.ARN(), Aliases: aliases, LogGroups: r.LogGroups}
	policy, executionRole, taskRole := fact.ResourcePolicy.Grant(""), fact.ExecutionRole.Grant(""), fact.TaskRole.Grant("")
	edges := []fact.ObservedEdge{
		{Grant: executionRole, Policy: r.Role, Via: r.Via},
		{Grant: taskRole, Policy: r.TaskRole, Via: r.Via},
		{Grant: policy, Document: r.Policy.compact()},
	}
	for _, alias := range aliases {
		edges = append(edges, fact.ObservedEdge{Grant: policy.OfAlias(alias), Document: r.Aliases[alias].compact()})
	}
	seen.Edges = slices.DeleteFunc(edges, func(e fact.ObservedEdge) bool { return e.Document == "" && e.Policy == "" })
	if r.PolicyUnread {
		seen.Unread = append(seen.Unread, policy, fact.Statement.Grant(""))
	}
	if r.RolesUnread {
		seen.Unread = append(seen.Unread, executionRole, taskRole)
	}
	f.Observed = seen
	return f
}

// associationFact observes one link of a service account or an add-on. An association that is gone leaves the service
// account there. An add-on may have several, so one says nothing of the rest.
func (r Resource) associationFact() *fact.Fact {
	f := &fact.Fact{
		Op: fact.OpObserve, Cluster: fact.Cluster{Region: r.Region, Name: r.Cluster},
		Holder: fact.NewHolder(fact.ServiceAccount, r.Name), Observed: &fact.Observation{},
	}
	if r.Addon != "" {
		f.Holder, f.Observed.Unread = fact.NewHolder(fact.Addon, r.Addon), []fact.Grant{fact.PodIdentity.Grant("")}
	}
	f.Observed.Unread = append(f.Observed.Unread, fact.AccountObject.Grant("")) // which starts IRSA's grant too
	switch {
	case r.Gone && r.Addon != "":
		return nil
	case !r.Gone:
		link := fact.ObservedEdge{Grant: fact.PodIdentity.Grant(path.Base(r.Name)), Policy: r.Role, Via: r.Via}
		f.HolderID, f.Observed.Edges = r.Association, []fact.ObservedEdge{link}
	}
	return f
}

func (r Resource) entryFact() *fact.Fact {
	holder, isHolder := fact.HolderOfARN(r.Name)
	if !isHolder || !r.Gone && r.Entry == nil { // the account's root user is no holder
		return nil
	}
	f := &fact.Fact{
		Op: fact.OpObserve, Cluster: fact.Cluster{Region: r.Region, Name: r.Cluster}, Holder: holder, HolderARN: r.Name,
	}
	if r.Gone {
		return f
	}
	f.Entry, f.Observed = r.Entry, &fact.Observation{ARN: r.Name}
	add := func(g fact.Grant) { f.Observed.Edges = append(f.Observed.Edges, fact.ObservedEdge{Grant: g}) }
	for _, group := range r.Entry.Groups {
		add(fact.EntryGroup.Grant(group))
	}
	for _, arn := range slices.Sorted(maps.Keys(r.Entry.Policies)) {
		policy, namespaces := fact.AccessPolicy.Grant(path.Base(arn)+"/"), r.Entry.Policies[arn].Namespaces
		for _, namespace := range namespaces {
			add(policy + fact.Grant(namespace))
		}
		if len(namespaces) == 0 {
			// The whole cluster takes in any namespaces that the policy had, so none of those is gone.
			add(policy + fact.WholeCluster)
			f.Observed.Unread = append(f.Observed.Unread, policy)
		}
	}
	return f
}
