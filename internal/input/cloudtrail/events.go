package cloudtrail

import (
	"maps"
	"slices"

	"holdfast/internal/core/fact"
)

// The services whose changes Holdfast reads.
const (
	SourceIAM = "iam.amazonaws.com"
	SourceEKS = "eks.amazonaws.com"
)

// grantForm says where in its parameters an event names its grant.
type grantForm int

const (
	noGrant grantForm = iota
	managed
	inline
	trust
	boundary
	membership
)

// event says how to read one API call.
type event struct {
	source string
	op     fact.Op
	holder string // the kind of holder that it acts on, if any
	grant  grantForm
}

// events is the one list of calls that Holdfast understands. The parser and the rule patterns both come from it.
var events = map[string]event{
	"AttachRolePolicy":  {SourceIAM, fact.OpGrant, fact.Role, managed},
	"AttachUserPolicy":  {SourceIAM, fact.OpGrant, fact.User, managed},
	"AttachGroupPolicy": {SourceIAM, fact.OpGrant, fact.Group, managed},
	"DetachRolePolicy":  {SourceIAM, fact.OpRemove, fact.Role, managed},
	"DetachUserPolicy":  {SourceIAM, fact.OpRemove, fact.User, managed},
	"DetachGroupPolicy": {SourceIAM, fact.OpRemove, fact.Group, managed},

	"PutRolePolicy":     {SourceIAM, fact.OpGrant, fact.Role, inline},
	"PutUserPolicy":     {SourceIAM, fact.OpGrant, fact.User, inline},
	"PutGroupPolicy":    {SourceIAM, fact.OpGrant, fact.Group, inline},
	"DeleteRolePolicy":  {SourceIAM, fact.OpRemove, fact.Role, inline},
	"DeleteUserPolicy":  {SourceIAM, fact.OpRemove, fact.User, inline},
	"DeleteGroupPolicy": {SourceIAM, fact.OpRemove, fact.Group, inline},

	"UpdateAssumeRolePolicy":        {SourceIAM, fact.OpGrant, fact.Role, trust},
	"PutRolePermissionsBoundary":    {SourceIAM, fact.OpGrant, fact.Role, boundary},
	"PutUserPermissionsBoundary":    {SourceIAM, fact.OpGrant, fact.User, boundary},
	"DeleteRolePermissionsBoundary": {SourceIAM, fact.OpRemove, fact.Role, boundary},
	"DeleteUserPermissionsBoundary": {SourceIAM, fact.OpRemove, fact.User, boundary},
	"AddUserToGroup":                {SourceIAM, fact.OpGrant, fact.User, membership},
	"RemoveUserFromGroup":           {SourceIAM, fact.OpRemove, fact.User, membership},

	"CreateRole":  {SourceIAM, fact.OpCreate, fact.Role, noGrant},
	"CreateUser":  {SourceIAM, fact.OpCreate, fact.User, noGrant},
	"CreateGroup": {SourceIAM, fact.OpCreate, fact.Group, noGrant},
	"DeleteRole":  {SourceIAM, fact.OpDelete, fact.Role, noGrant},
	"DeleteUser":  {SourceIAM, fact.OpDelete, fact.User, noGrant},
	"DeleteGroup": {SourceIAM, fact.OpDelete, fact.Group, noGrant},
	"TagRole":     {SourceIAM, fact.OpTag, fact.Role, noGrant},
	"UntagRole":   {SourceIAM, fact.OpUntag, fact.Role, noGrant},

	"ListEntitiesForPolicy":   {SourceIAM, fact.OpList, "", managed},
	"CreatePolicy":            {SourceIAM, fact.OpVersion, "", managed},
	"CreatePolicyVersion":     {SourceIAM, fact.OpVersion, "", managed},
	"SetDefaultPolicyVersion": {SourceIAM, fact.OpDefaultVersion, "", managed},
	"DeletePolicy":            {SourceIAM, fact.OpDeletePolicy, "", managed},

	"CreateCluster":            {SourceEKS, fact.OpCreateCluster, "", noGrant},
	"DeleteCluster":            {SourceEKS, fact.OpDeleteCluster, "", noGrant},
	"UpdateClusterConfig":      {SourceEKS, fact.OpAuthMode, "", noGrant},
	"CreateAccessEntry":        {SourceEKS, fact.OpCreateEntry, fact.Role, noGrant},
	"UpdateAccessEntry":        {SourceEKS, fact.OpUpdateEntry, fact.Role, noGrant},
	"DeleteAccessEntry":        {SourceEKS, fact.OpDeleteEntry, fact.Role, noGrant},
	"AssociateAccessPolicy":    {SourceEKS, fact.OpAssociate, fact.Role, noGrant},
	"DisassociateAccessPolicy": {SourceEKS, fact.OpDisassociate, fact.Role, noGrant},
}

// EventNames lists the calls that Holdfast understands, in order. Denials of any other call are read too.
func EventNames() []string { return slices.Sorted(maps.Keys(events)) }

// EventSource is the service that an understood call belongs to, and empty for any other name.
func EventSource(name string) string { return events[name].source }

func (r *Record) event() (event, bool) {
	e, known := events[r.EventName]
	return e, known && e.source == r.EventSource
}
