// Package fact holds Holdfast's vocabulary: a log record reduced to what matters, and the names in it.
// The JSON tags are the stored format: fields may be added, and none may be renamed.
package fact

import (
	"slices"
	"strings"
	"time"
)

// Op says what a fact records.
type Op string

// Operations on holders and their edges.
const (
	OpCreate   Op = "create"   // a holder was created; Document and Policy are its trust policy and boundary
	OpDelete   Op = "delete"   // a holder was deleted
	OpUndelete Op = "undelete" // a key's or a secret's deletion was called off, and it has all that it had
	OpGrant    Op = "grant"    // an edge was made, or its document was written
	OpRemove   Op = "remove"   // an edge was removed whole
	OpReject   Op = "reject"   // an attempt to grant, or to create a holder or a managed policy, failed
	OpTag      Op = "tag"      // Tags were set
	OpUntag    Op = "untag"    // the keys of Tags were removed
	OpLookup   Op = "lookup"   // CloudFormation said that Stack, which may be empty, owns the holder
	OpObserve  Op = "observe"  // a snapshot saw the holder as Observed, or did not find it if that is nil
	OpDeny     Op = "deny"     // a call was refused
	OpSet      Op = "set"      // the edges whose grants start with Grant were replaced by those in Observed
)

// Operations that have no history of their own, and are only listed in a journal.
const (
	OpGovern        Op = "govern"         // the SCP or permission set Grant was changed; Policy is its target or part
	OpDeleteProfile Op = "delete-profile" // the instance profile Grant was deleted
	OpRegister      Op = "register"       // a task definition got the revision Version; Policy is its task role
	OpRelease       Op = "release"        // a function got new code, or the workload Call of a service account new pods
	OpRetire        Op = "retire"         // the pod or namespace Call was deleted
	OpUsed          Op = "used"           // a role had made the calls in Uses
	OpObserveOrg    Op = "observe-org"    // a snapshot saw the account's Organization
)

// Operations on managed policies.
const (
	OpList           Op = "list"            // the policy's holders were listed
	OpVersion        Op = "version"         // a version was written
	OpDefaultVersion Op = "default-version" // an existing version became the default
	OpObservePolicy  Op = "observe-policy"  // a snapshot saw the default version
	OpDeleteVersion  Op = "delete-version"  // a version other than the default was deleted
	OpDeletePolicy   Op = "delete-policy"
)

// Operations on and in clusters.
const (
	OpCreateCluster Op = "create-cluster"
	OpDeleteCluster Op = "delete-cluster"
	OpAuthMode      Op = "auth-mode"       // the authentication mode changed
	OpAuthWrite     Op = "aws-auth"        // aws-auth was written or deleted
	OpAuthRejected  Op = "aws-auth-exists" // a create of aws-auth failed
	OpCreateEntry   Op = "create-entry"
	OpUpdateEntry   Op = "update-entry"
	OpDeleteEntry   Op = "delete-entry"
	OpAssociate     Op = "associate"    // an access policy was added to an entry
	OpDisassociate  Op = "disassociate" // an access policy was taken off an entry
	OpUnmapped      Op = "unmapped"     // the authenticator did not know the holder
	OpRBAC          Op = "rbac"         // a role or binding was written or deleted
	OpUse           Op = "use"          // a service account wrote a kind of resource that day
	OpAllow         Op = "allow"        // a binding let a caller make a call, for the first time that day
)

// Origin says how a fact reached Holdfast, and so how far it can be trusted.
type Origin string

// Only OriginEvent is vouched for by AWS. The zero value is a file that scan read.
const (
	OriginEvent    Origin = "event"
	OriginImport   Origin = "import"
	OriginInvoke   Origin = "invoke" // handed to the function directly, as a test
	OriginRelay    Origin = "relay"
	OriginSnapshot Origin = "snapshot"
	OriginLookup   Origin = "lookup"
	OriginSearch   Origin = "search" // found in a workload's own log
)

// Fact is one log record. It is one flat type so that it reads well as a table item; Op says which fields are set.
// Facts are shared by pointer and never changed once they are indexed.
type Fact struct {
	ID      string    `json:"event_id"`
	Time    time.Time `json:"time"`
	Arrived time.Time `json:"arrived,omitzero"`
	Origin  Origin    `json:"origin,omitempty"`
	Account string    `json:"account"`
	Event   string    `json:"event_name"`
	Op      Op        `json:"op"`
	Actor   Actor     `json:"actor,omitzero"`
	// KeyHash stands for the access key that a CI job may have made the call with, or that a sign-in gave out.
	KeyHash string `json:"key_hash,omitempty"`

	Holder    Holder            `json:"holder,omitempty"`
	HolderID  string            `json:"holder_id,omitempty"` // or its Pod Identity association's id, or a secret's suffix
	HolderARN string            `json:"holder_arn,omitempty"`
	Grant     Grant             `json:"grant,omitempty"`
	Policy    string            `json:"policy,omitempty"`   // the ARN of a boundary, an access policy or a link's role
	Document  string            `json:"document,omitempty"` // empty where the record does not hold it
	Version   string            `json:"version,omitempty"`
	Default   bool              `json:"default,omitempty"` // whether Version became the default
	Tags      map[string]string `json:"tags,omitempty"`
	Stack     string            `json:"stack,omitempty"`
	Error     string            `json:"error,omitempty"` // why a write was rejected
	Denial    *Denial           `json:"denial,omitempty"`
	Observed  *Observation      `json:"observed,omitempty"`
	Recall    *Recall           `json:"recall,omitempty"`
	Uses      []Use             `json:"uses,omitempty"`

	Organization *Organization `json:"organization,omitempty"`

	// Via is what a link goes through to reach its role: the task definition that an ECS service runs, or the own role of
	// a Pod Identity association whose Policy is a target role.
	Via string `json:"via,omitempty"`
	// ExecutionRole is a task definition's.
	ExecutionRole string `json:"execution_role,omitempty"`
	// LogGroups is where a function or a task definition logs, if the record says.
	LogGroups []string `json:"log_groups,omitempty"`

	Cluster Cluster  `json:"cluster,omitzero"`
	Mode    AuthMode `json:"mode,omitempty"`
	Entry   *Entry   `json:"entry,omitempty"`
	Auth    *AuthMap `json:"auth,omitempty"`
	RBAC    *RBAC    `json:"rbac,omitempty"`
	Call    *Call    `json:"call,omitempty"` // a Kubernetes request, refused or made
	Client  *Client  `json:"client,omitempty"`
	App     *App     `json:"app,omitempty"` // what the written object says that it is part of
}

// SameRole stands in a fact's Policy or Via for a Pod Identity association's own role, where an update leaves that as
// it was and its record does not name it.
const SameRole = "unchanged"

// Observation is a holder as a snapshot saw it.
type Observation struct {
	ID    string            `json:"id"`
	ARN   string            `json:"arn"`
	Tags  map[string]string `json:"tags,omitempty"`
	Edges []ObservedEdge    `json:"edges,omitempty"`
	// Aliases names those of a function's aliases whose policies were read. LogGroups is where a workload logs.
	Aliases   []string `json:"aliases,omitempty"`
	LogGroups []string `json:"log_groups,omitempty"`
	// Unread has the start of each grant that the snapshot could not see. It says nothing of those that Edges lacks.
	Unread []Grant `json:"unread,omitempty"`
}

// ObservedEdge is one grant in an Observation, with its text if it has its own.
type ObservedEdge struct {
	Grant    Grant  `json:"grant"`
	Document string `json:"document,omitempty"`
	Policy   string `json:"policy,omitempty"`
	Via      string `json:"via,omitempty"`
}

// Edge finds a grant in the observation.
func (o *Observation) Edge(g Grant) (ObservedEdge, bool) {
	for _, e := range o.Edges {
		if strings.EqualFold(string(e.Grant), string(g)) {
			return e, true
		}
	}
	return ObservedEdge{}, false
}

// IsDenial reports whether the fact is a refusal. Refusals come in floods, so they are sampled and kept briefly.
func (f *Fact) IsDenial() bool { return f.Op == OpDeny || f.Op == OpUnmapped }

// IsOwnCall reports whether the fact is a call in a cluster that is filed under its caller, and changes no access.
func (f *Fact) IsOwnCall() bool { return f.Call != nil && (f.Op == OpDeny || f.IsDaily()) }

// IsDaily reports whether the fact stands for all of a day's calls of one sort. They share its id.
func (f *Fact) IsDaily() bool { return f.Op == OpUse || f.Op == OpAllow }

// IsRejectedCreation reports whether the fact is a failed attempt to create a holder.
func (f *Fact) IsRejectedCreation() bool { return f.Op == OpReject && f.Grant == "" }

// IsKubernetes reports whether the fact is from a cluster's own logs.
func (f *Fact) IsKubernetes() bool {
	return f.Op == OpAuthWrite || f.Op == OpAuthRejected || f.Op == OpUnmapped || f.Op == OpRBAC || f.Call != nil
}

// InRun reports whether the fact belongs to its actor's run: the calls that one tool makes in one deployment.
func (f *Fact) InRun() bool {
	switch f.Op {
	case OpDeny, OpUnmapped, OpUse, OpRBAC, OpLookup, OpObserve, OpObservePolicy, OpGovern, OpSignIn,
		OpDeploy, OpChangeSet, OpRelease, OpUsed, OpObserveOrg, OpAllow, OpRetire:
		return false
	default:
		return f.Actor.Principal != ""
	}
}

// Compare orders facts by time, and by id within one instant, so that every order of arrival gives one history.
func Compare(a, b *Fact) int {
	if order := a.Time.Compare(b.Time); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}

// Merge returns the facts of all the lists in order, each once. Of two copies, the first one given stays.
func Merge(lists ...[]*Fact) []*Fact {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, Compare)
	return slices.CompactFunc(all, func(a, b *Fact) bool { return Compare(a, b) == 0 })
}

// Between returns the part of a sorted list that lies from one time to another, both included.
func Between(sorted []*Fact, from, to time.Time) []*Fact {
	byTime := func(f *Fact, t time.Time) int { return f.Time.Compare(t) }
	start, _ := slices.BinarySearchFunc(sorted, from, byTime)
	end, _ := slices.BinarySearchFunc(sorted, to.Add(time.Nanosecond), byTime)
	return sorted[start:max(start, end)]
}

// IsEventTime refuses the zero time, and one so late that a report could not be written as JSON.
func IsEventTime(when time.Time) bool { return when.Unix() > 0 && when.Year() < 9000 }
