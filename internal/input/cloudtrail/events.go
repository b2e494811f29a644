package cloudtrail

import (
	"maps"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// The services that hold principals and clusters.
const (
	SourceIAM = "iam.amazonaws.com"
	SourceEKS = "eks.amazonaws.com"
)

// event says how to read one API call.
type event struct {
	op     fact.Op
	holder holderParameter // zero if the call acts on no role, user or group
	edge   edgeParameters  // zero if it names no grant
	// only has a rule pattern's tests of requestParameters, for a call that matters only when one of them passes.
	only []string
	// onlyFrom is such a test of userIdentity.
	onlyFrom string
	// anyDate means that the name may be followed by any date and version, as Lambda's are.
	anyDate bool
	// more reads whatever else the call has to say. It is nil for a call that only grants or removes an edge.
	more func(*call, *fact.Fact)
}

// holderParameter says what kind of holder a call acts on, and which of its parameters has the name.
type holderParameter struct{ kind, name string }

var (
	role  = holderParameter{fact.Role, "roleName"}
	user  = holderParameter{fact.User, "userName"}
	group = holderParameter{fact.Group, "groupName"}
)

// edgeParameters says what type of edge a call is about, and which of its parameters describe it.
type edgeParameters struct {
	edgeType *fact.EdgeType
	name     string // has the grant's name; empty for a type that a holder has only one of
	content  string // has the text or the policy's ARN, whichever the type holds; empty if it holds neither
}

var (
	managed    = edgeParameters{edgeType: fact.Attachment, name: "policyArn"}
	inline     = edgeParameters{edgeType: fact.InlinePolicy, name: "policyName", content: "policyDocument"}
	trust      = edgeParameters{edgeType: fact.TrustPolicy, content: "policyDocument"}
	boundary   = edgeParameters{edgeType: fact.PermissionsBoundary, content: "permissionsBoundary"}
	membership = edgeParameters{edgeType: fact.Membership, name: "groupName"}
	profile    = edgeParameters{edgeType: fact.InstanceProfile, name: "instanceProfileName"}
)

// grants is the row of a call that makes an edge, or writes its content.
func grants(holder holderParameter, edge edgeParameters) event {
	return event{op: fact.OpGrant, holder: holder, edge: edge}
}

// removes is the row of a call that removes an edge.
func removes(holder holderParameter, edge edgeParameters) event {
	return event{op: fact.OpRemove, holder: holder, edge: edge}
}

// events holds all the calls that Holdfast understands, by source and name. The parser and the rule patterns both come
// from it.
var events = joined(principalEvents, resourceEvents(), governEvents, signInEvents, stackEvents)

func joined(tables ...map[string]map[string]event) map[string]map[string]event {
	all := map[string]map[string]event{}
	for _, table := range tables {
		for source, calls := range table {
			if all[source] == nil {
				all[source] = map[string]event{}
			}
			maps.Copy(all[source], calls)
		}
	}
	return all
}

var principalEvents = map[string]map[string]event{
	SourceIAM: {
		"AttachRolePolicy":  grants(role, managed),
		"AttachUserPolicy":  grants(user, managed),
		"AttachGroupPolicy": grants(group, managed),
		"DetachRolePolicy":  removes(role, managed),
		"DetachUserPolicy":  removes(user, managed),
		"DetachGroupPolicy": removes(group, managed),

		"PutRolePolicy":     grants(role, inline),
		"PutUserPolicy":     grants(user, inline),
		"PutGroupPolicy":    grants(group, inline),
		"DeleteRolePolicy":  removes(role, inline),
		"DeleteUserPolicy":  removes(user, inline),
		"DeleteGroupPolicy": removes(group, inline),

		"UpdateAssumeRolePolicy":        grants(role, trust),
		"PutRolePermissionsBoundary":    grants(role, boundary),
		"PutUserPermissionsBoundary":    grants(user, boundary),
		"DeleteRolePermissionsBoundary": removes(role, boundary),
		"DeleteUserPermissionsBoundary": removes(user, boundary),
		"AddUserToGroup":                grants(user, membership),
		"RemoveUserFromGroup":           removes(user, membership),

		"AddRoleToInstanceProfile":      grants(role, profile),
		"RemoveRoleFromInstanceProfile": removes(role, profile),
		"DeleteInstanceProfile":         {op: fact.OpDeleteProfile, edge: profile},

		"CreateRole":  {op: fact.OpCreate, holder: role, more: readCreatedHolder},
		"CreateUser":  {op: fact.OpCreate, holder: user, more: readCreatedHolder},
		"CreateGroup": {op: fact.OpCreate, holder: group, more: readCreatedHolder},
		"DeleteRole":  {op: fact.OpDelete, holder: role},
		"DeleteUser":  {op: fact.OpDelete, holder: user},
		"DeleteGroup": {op: fact.OpDelete, holder: group},
		"TagRole":     {op: fact.OpTag, holder: role, more: readTags},
		"UntagRole":   {op: fact.OpUntag, holder: role, more: readTagKeys},

		"ListEntitiesForPolicy":   {op: fact.OpList, edge: managed},
		"CreatePolicy":            {op: fact.OpVersion, more: readCreatedPolicy},
		"CreatePolicyVersion":     {op: fact.OpVersion, edge: managed, more: readCreatedVersion},
		"SetDefaultPolicyVersion": {op: fact.OpDefaultVersion, edge: managed, more: readVersionID},
		"DeletePolicyVersion":     {op: fact.OpDeleteVersion, edge: managed, more: readVersionID},
		"DeletePolicy":            {op: fact.OpDeletePolicy, edge: managed},
	},
	SourceEKS: {
		"CreateCluster":            {op: fact.OpCreateCluster, more: readCluster},
		"DeleteCluster":            {op: fact.OpDeleteCluster, more: readCluster},
		"UpdateClusterConfig":      {op: fact.OpAuthMode, more: readModeChange},
		"CreateAccessEntry":        {op: fact.OpCreateEntry, more: readEntry},
		"UpdateAccessEntry":        {op: fact.OpUpdateEntry, more: readEntry},
		"DeleteAccessEntry":        {op: fact.OpDeleteEntry, more: readPrincipal},
		"AssociateAccessPolicy":    {op: fact.OpAssociate, more: readAssociation},
		"DisassociateAccessPolicy": {op: fact.OpDisassociate, more: readAssociation},

		"CreatePodIdentityAssociation": {op: fact.OpGrant, more: readPodIdentity},
		"UpdatePodIdentityAssociation": {op: fact.OpGrant, more: readPodIdentity},
		"DeletePodIdentityAssociation": {op: fact.OpRemove, more: readPodIdentity},
		"CreateAddon":                  {op: fact.OpCreate, more: readAddon},
		"UpdateAddon":                  {op: fact.OpSet, more: readAddon},
		"DeleteAddon":                  {op: fact.OpDelete, more: readAddon},
	},
}

// EventNames lists the calls that Holdfast understands, in order. Denials of any other call are read too.
func EventNames() []string {
	var names []string
	for _, calls := range events {
		names = slices.AppendSeq(names, maps.Keys(calls))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// EventSources lists, in order, the services that have an understood call of some name.
func EventSources(name string) []string {
	var sources []string
	for source, calls := range events {
		if _, understood := calls[name]; understood {
			sources = append(sources, source)
		}
	}
	slices.Sort(sources)
	return sources
}

// EventSource is the service that an understood call belongs to. It is empty for any other name, and for one that
// several of the services have.
func EventSource(name string) string {
	if sources := EventSources(name); len(sources) == 1 {
		return sources[0]
	}
	return ""
}

// InferredSource is EventSource for a record that lacks its own. Of several services with its name, as
// PutResourcePolicy has, it is the only one whose parameters the record has.
func (r *Record) InferredSource() string {
	sources := EventSources(r.EventName)
	if len(sources) > 1 {
		sources = slices.DeleteFunc(sources, func(source string) bool { return !r.hasParametersOf(source) })
	}
	if len(sources) != 1 {
		return ""
	}
	return sources[0]
}

// hasParametersOf reports whether the record can be read as a service's call. A call that needs no parameters can be
// read from any record, so that must say more than an empty one would.
func (r *Record) hasParametersOf(source string) bool {
	e, whole, empty := events[source][r.EventName], r.call(), new(Record).call()
	read, fromNothing := whole.read(e), empty.read(e)
	saysMore := empty.err != nil || read.Holder != fromNothing.Holder || read.Document != fromNothing.Document
	return whole.err == nil && saysMore
}

// serviceOf returns the service's part of an eventSource: iam for iam.amazonaws.com.
func serviceOf(source string) string {
	service, _, _ := strings.Cut(source, ".amazonaws.com")
	return service
}

func (r *Record) event() (event, bool) { return eventNamed(r.EventSource, r.EventName) }

func eventNamed(source, name string) (event, bool) {
	calls := events[source]
	if e, understood := calls[name]; understood || calls == nil {
		return e, understood
	}
	e := calls[withoutDate(name)]
	return e, e.anyDate
}

// withoutDate cuts the date and the version off a name such as AddPermission20150331v2.
func withoutDate(name string) string {
	name, _, _ = strings.Cut(name, "20")
	return name
}
