package fact

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/service"
)

// Journal is a list of the changes of one sort that can hurt a holder which they do not name. A rule that has a denial
// and no cause cannot know whose history to read, so it reads these. A journal is a subject that is never judged.
type Journal string

// The journals that have a page for each day.
const (
	// Rewrites lists the new default versions of an account's managed policies.
	Rewrites Journal = "rewrites"
	// Links lists the changes to how an account's workloads get their roles, and the deletions of its clusters.
	Links Journal = "links"
	// Trusts lists the writes of an account's trust policies.
	Trusts Journal = "trusts"
	// Deploys lists the operations on an account's CloudFormation stacks, in all regions.
	Deploys Journal = "deploys"
	// The rest are changed in one account and felt in the others, so all accounts share them. Keys lists the writes of
	// KMS keys' policies.
	Keys           Journal = "keys"
	OrgPolicies    Journal = "guardrails"
	PermissionSets Journal = "permission-sets"
)

// WholeOrganization stands where an account's id would, in the subject of a journal that all accounts share.
const WholeOrganization = "organization"

const day = 24 * time.Hour

// page is the subject that holds one day of the journal.
func (j Journal) page(account string, t time.Time) Subject {
	if j == Keys || j == OrgPolicies || j == PermissionSets {
		account = WholeOrganization
	}
	return Subject{OfJournal, account, string(j) + "#" + t.UTC().Format(time.DateOnly)}
}

// Read returns the journal's facts from one time to another, both included. They may be brief copies.
func (j Journal) Read(source Source, account string, from, to time.Time) []*Fact {
	var facts []*Fact
	for t := from.Truncate(day); !t.After(to); t = t.Add(day) {
		page := Between(source.History(j.page(account, t)), from, to)
		if facts == nil {
			facts = page[:len(page):len(page)] // most ranges have facts on one page, which then need no copy
		} else {
			facts = append(facts, page...)
		}
	}
	return facts
}

// ReservedRoles is the journal of the creations and deletions of one permission set's roles in an account. Identity
// Center gives the role a new suffix each time that it makes it, so nothing else ties one to the next.
func ReservedRoles(account string, role Holder) Subject {
	return Subject{OfJournal, account, "reserved#" + strings.ToLower(role.PermissionSet())}
}

// Association is the journal of the calls on one Pod Identity association. A call may name it only by its id.
func Association(account, id string) Subject { return Subject{OfJournal, account, "association#" + id} }

// Revisions is the journal of the revisions of one family of ECS task definitions.
func Revisions(account, region, family string) Subject {
	return Subject{OfJournal, account, "revisions#" + region + "#" + family}
}

// Naming is the journal of the calls and observations that gave a role to a workload, or to a revision of a task
// definition. A role's own history does not show what runs as it.
func Naming(account string, role Holder) Subject {
	return Subject{OfJournal, account, "naming#" + role.Key()}
}

// Running is the journal of the calls that set an ECS service to a revision of one family. They name no role.
func Running(account, region, family string) Subject {
	return Subject{OfJournal, account, "running#" + region + "#" + family}
}

// Releases is the journal of what gave a function or an ECS service new code, or a service account new pods.
func Releases(workload Subject) Subject {
	return Subject{OfJournal, workload.Account, "releases#" + workload.Name}
}

// Retirements is the journal of the deletions of the pod, or the namespace, that a call names.
func Retirements(account string, c Cluster, object Call) Subject {
	name := Shorten(object.Resource+"/"+object.Namespace+"/"+object.Name, 400)
	return Subject{OfJournal, account, "retired#" + c.key() + "#" + name}
}

// StackOperations is the journal of the operations on one stack that CloudFormation accepted.
func StackOperations(account, region, stack string) Subject {
	return Subject{OfJournal, account, "stack#" + region + "#" + stack}
}

// RBACObject is the journal of the writes to one of a cluster's roles or bindings, or of the deletions of a collection.
func RBACObject(cluster Subject, object Grant) Subject {
	return Subject{OfJournal, cluster.Account, "rbac#" + cluster.Name + "#" + string(object)}
}

// RBACName stands for the writes of the bindings that name one user or group. Nothing is stored under it: it only
// leads from such a write to the service accounts that it bears on.
func RBACName(cluster Subject, name string) Subject {
	return Subject{OfJournal, cluster.Account, "rbac-name#" + cluster.Name + "#" + name}
}

// Journals lists the journals that hold a copy of the fact, apart from its own subject.
func (f *Fact) Journals() []Subject {
	changesLifetime := f.Op == OpCreate || f.Op == OpDelete
	switch {
	case f.IsDenial(), f.IsDaily(), slices.Contains([]Op{OpReject, OpDeleteProfile, OpRelease, OpRetire, OpUsed}, f.Op):
		return nil
	case f.Op == OpRBAC:
		return []Subject{RBACObject(f.Subject(), f.Grant)}
	case f.IsStackOperation() && f.Stack != "":
		return []Subject{StackOperations(f.Account, f.TrailRegion(), f.Stack)}
	case f.changesDefaultVersion():
		return []Subject{Rewrites.page(f.Account, f.Time)}
	case f.Op == OpGrant && f.Grant == Trust:
		return []Subject{Trusts.page(f.Account, f.Time)}
	case f.Op == OpGrant && f.Holder.Kind() == Key:
		return []Subject{Keys.page(f.Account, f.Time)}
	case changesLifetime && f.Holder.IsReserved():
		return []Subject{ReservedRoles(f.Account, f.Holder)}
	default:
		return slices.Concat(f.journalsOfLink(), f.journalsOfRoles(), f.journalsOfService())
	}
}

// journalsOfRoles has the Naming journal of each role that the fact gives to a workload.
func (f *Fact) journalsOfRoles() []Subject {
	if !f.Holder.IsResource() && !f.isWorkloadLink() {
		return nil
	}
	arns := []string{f.Policy, f.ExecutionRole, f.Via}
	if f.Observed != nil {
		for _, e := range f.Observed.Edges {
			arns = append(arns, e.Policy)
		}
	}
	var journals []Subject
	for _, text := range arns {
		role, _ := HolderOfARN(text)
		arn, _ := ParseARN(text)
		journal := Naming(cmp.Or(arn.Account, f.Account), role)
		if role.Kind() == Role && !slices.Contains(journals, journal) {
			journals = append(journals, journal)
		}
	}
	return journals
}

// journalsOfService lists the journals of a fact that names the revision which an ECS service runs.
func (f *Fact) journalsOfService() []Subject {
	if f.Holder.Kind() != ECSService || f.Via == "" {
		return nil
	}
	family, _ := service.Revision(f.Via)
	running := Running(f.Account, f.Resource().Region, family)
	if f.Origin == OriginSnapshot {
		return []Subject{running} // which does not say when the revision came
	}
	return []Subject{running, Releases(f.Subject())}
}

// journalsOfLink lists the journals of a fact that may change how a workload gets its role.
func (f *Fact) journalsOfLink() []Subject {
	isLink := f.Grant != "" && f.Grant.Type().Effect == Assigns
	if f.Op == OpDeleteCluster {
		return []Subject{Links.page(f.Account, f.Time)}
	}
	if f.Op == OpObserve && f.HolderID != "" {
		return []Subject{Association(f.Account, f.HolderID)}
	}
	if !isLink {
		return nil
	}
	journals := []Subject{Links.page(f.Account, f.Time)}
	if f.HolderID != "" && f.Holder != "" {
		journals = append(journals, Association(f.Account, f.HolderID))
	}
	// A pod's calls are refused in the account of its target role, which is seldom the cluster's.
	target, _ := ParseARN(f.Policy)
	if f.Op == OpGrant && f.Via != "" && IsAccount(target.Account) && target.Account != f.Account {
		journals = append(journals, Links.page(target.Account, f.Time))
	}
	return journals
}

func (f *Fact) changesDefaultVersion() bool {
	return f.Op == OpDefaultVersion || f.Op == OpVersion && f.Default && f.Version != "v1"
}
