package fact

import "cmp"

// SubjectKind is the sort of thing that has a history of its own.
type SubjectKind string

// The kinds of subject.
const (
	OfHolder   SubjectKind = "holder"   // a role, user or group, or a caller in a cluster
	OfDocument SubjectKind = "document" // a managed policy's text
	OfCluster  SubjectKind = "cluster"  // who may enter a cluster
	OfRBAC     SubjectKind = "rbac"     // a cluster's roles and bindings
	OfResource SubjectKind = "resource" // a resource's policy, or a workload's links to its role
	OfJournal  SubjectKind = "journal"  // changes that holders look through for a cause
)

// Subject names one history. Every fact has one home subject, and the subject is the unit of loading and judging.
type Subject struct {
	Kind    SubjectKind `json:"kind"`
	Account string      `json:"account"`
	Name    string      `json:"name"`
}

func (s Subject) String() string { return string(s.Kind) + "#" + s.Account + "#" + s.Name }

// CompareSubjects gives subjects a fixed order.
func CompareSubjects(a, b Subject) int {
	return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// HolderSubject is the subject of an IAM role, user or group.
func HolderSubject(account string, h Holder) Subject { return Subject{OfHolder, account, h.Key()} }

// DocumentSubject is the subject of a managed policy's text.
func DocumentSubject(account string, policy Grant) Subject {
	return Subject{OfDocument, account, policy.Key()}
}

// ClusterSubject is the subject of a cluster's aws-auth and access entries.
func ClusterSubject(account string, c Cluster) Subject { return Subject{OfCluster, account, c.key()} }

// RBACSubject is the subject of a cluster's roles and bindings.
func RBACSubject(account string, c Cluster) Subject { return Subject{OfRBAC, account, c.key()} }

// CallerSubject is the subject of one caller's own calls in a cluster. An IAM principal's is apart from its own.
func CallerSubject(account string, c Cluster, caller Holder) Subject {
	if kind := caller.Kind(); kind != ServiceAccount && kind != KubeUser {
		caller = NewHolder(KubeUser, string(caller))
	}
	return Subject{OfHolder, account, caller.Key() + "#" + c.key()}
}

// IsInCluster reports whether the subject is a caller in some cluster.
func (s Subject) IsInCluster() bool {
	kind := Holder(s.Name).Kind()
	return s.Kind == OfHolder && (kind == ServiceAccount || kind == KubeUser)
}

// Subject is the history that the fact belongs to.
func (f *Fact) Subject() Subject {
	switch {
	case f.Op == OpRBAC:
		return RBACSubject(f.Account, f.Cluster)
	case f.Op == OpObserveOrg:
		return Governance(f.Account)
	case f.Op == OpSignIn:
		return f.SignInSubject()
	case f.Op == OpGovern && f.Grant.Type() == OrgPolicy:
		return OrgPolicies.page(f.Account, f.Time)
	case f.Op == OpGovern:
		return PermissionSets.page(f.Account, f.Time)
	case f.IsStackOperation():
		return Deploys.page(f.Account, f.Time)
	case f.Op == OpDeleteProfile:
		return Links.page(f.Account, f.Time)
	case f.Op == OpRegister:
		return Revisions(f.Account, f.Resource().Region, f.Holder.Name())
	case f.Op == OpRetire:
		return Retirements(f.Account, f.Cluster, *f.Call)
	case f.Op == OpRelease && f.Call != nil:
		return Releases(WorkloadSubject(f.Account, f.Cluster, f.Holder))
	case f.Op == OpRelease:
		return Releases(f.Resource().Subject())
	case f.Op == OpUsed:
		return usePage(HolderSubject(f.Account, f.Holder), f.Time)
	default:
		return f.subjectOfHolder()
	}
}

// subjectOfHolder is the history of a fact whose operation does not decide that.
func (f *Fact) subjectOfHolder() Subject {
	switch {
	case f.IsOwnCall():
		return CallerSubject(f.Account, f.Cluster, f.Holder)
	case f.Holder == "" && f.HolderID != "":
		return Association(f.Account, f.HolderID)
	case f.Holder.IsResource():
		return f.Resource().Subject()
	case f.isWorkloadLink():
		return WorkloadSubject(f.Account, f.Cluster, f.Holder)
	case f.Op != OpDeny && f.Cluster.Name != "": // a denied DeleteCluster is its caller's loss
		return ClusterSubject(f.Account, f.Cluster)
	case f.Holder == "":
		return DocumentSubject(f.Account, f.Grant)
	default:
		return HolderSubject(f.Account, f.Holder)
	}
}

// Refused names what a denial refused. Denials are sampled separately for each such name.
// It is short enough to start a key in the table.
func (f *Fact) Refused() string { return Shorten(f.refused(), 300) }

func (f *Fact) refused() string {
	switch {
	case f.Op == OpUnmapped:
		return "authenticate as " + f.HolderARN
	case f.Call != nil:
		return f.Call.Key()
	case f.IsAtTarget():
		return f.Denial.Action + " by " + f.Denial.Requester.Name()
	case f.Denial != nil && f.Cluster.Name != "":
		return f.Denial.Action + " on " + f.Cluster.Region + "/" + f.Cluster.Name
	case f.Denial != nil:
		return f.Denial.Action
	default:
		return ""
	}
}
