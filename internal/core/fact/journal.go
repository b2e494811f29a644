package fact

import (
	"slices"
	"strings"
	"time"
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

// RevisionsNaming is the journal of the revisions, of any family, that name a role. The call that moves a service to
// one of them does not.
func RevisionsNaming(account string, role Holder) Subject {
	return Subject{OfJournal, account, "revisions-naming#" + role.Key()}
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
	case f.IsDenial() || f.Op == OpReject || f.Op == OpDeleteProfile:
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
		return f.journalsOfWorkloads()
	}
}

// journalsOfWorkloads is Journals for a fact that may bear on how a workload gets its role.
func (f *Fact) journalsOfWorkloads() []Subject {
	switch {
	case f.Op == OpDeleteCluster:
		return []Subject{Links.page(f.Account, f.Time)}
	case f.Op == OpRegister:
		return f.journalsOfRoles()
	case f.Op == OpObserve && f.HolderID != "":
		return []Subject{Association(f.Account, f.HolderID)}
	case f.Grant != "" && f.Grant.Type().Effect == Assigns:
		return f.journalsOfLink()
	default:
		return nil
	}
}

func (f *Fact) journalsOfRoles() []Subject {
	var journals []Subject
	for _, arn := range []string{f.Policy, f.ExecutionRole} {
		if role, isRole := HolderOfARN(arn); isRole {
			journals = append(journals, RevisionsNaming(f.Account, role))
		}
	}
	return slices.Compact(journals)
}

func (f *Fact) journalsOfLink() []Subject {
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
