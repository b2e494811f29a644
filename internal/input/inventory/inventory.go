// Package inventory turns an account's present into observations: IAM's authorization details, and the answers to the
// queries about everything else.
package inventory

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// Details is the answer of GetAccountAuthorizationDetails, or one page of it, under the API's own names.
type Details struct {
	RoleDetailList, UserDetailList, GroupDetailList []Holder
	Policies                                        []Policy
	IsTruncated                                     bool   `json:",omitempty"`
	Marker, NextToken                               string `json:",omitempty"`
}

// Holder is a role, user or group.
type Holder struct {
	ARN                                             string
	RoleID, UserID, GroupID                         string                                  `json:",omitzero"`
	AssumeRolePolicyDocument                        Text                                    `json:",omitzero"`
	RolePolicyList, UserPolicyList, GroupPolicyList []Inline                                `json:",omitzero"`
	AttachedManagedPolicies                         []Attachment                            `json:",omitzero"`
	GroupList                                       []string                                `json:",omitzero"`
	InstanceProfileList                             []Profile                               `json:",omitzero"`
	CreateDate                                      Date                                    `json:",omitzero"`
	PermissionsBoundary                             struct{ PermissionsBoundaryARN string } `json:",omitzero"`
	RoleLastUsed                                    struct{ LastUsedDate Date }             `json:",omitzero"`
	Tags                                            []Tag                                   `json:",omitzero"`
}

// Inline is an inline policy.
type Inline struct {
	PolicyName     string
	PolicyDocument Text
}

// Attachment names a managed policy.
type Attachment struct{ PolicyARN string }

// Profile is an instance profile that holds a role.
type Profile struct{ InstanceProfileName string }

// Tag is a key and its value.
type Tag struct{ Key, Value string }

// Policy is a managed policy.
type Policy struct {
	ARN               string
	PolicyVersionList []Version
}

// Version is one version of a managed policy.
type Version struct {
	VersionID        string
	IsDefaultVersion bool
	Document         Text
	CreateDate       Date
}

// Live is a holder as IAM shows it now.
type Live struct {
	fact.Observation
	Created time.Time
}

// Has reports whether the holder exists and has a grant.
func (l *Live) Has(g fact.Grant) bool {
	if l == nil {
		return false
	}
	_, has := l.Edge(g)
	return has
}

// Text is a document: percent-encoded from the API, and an object from the AWS CLI.
type Text string

// UnmarshalJSON accepts both.
func (t *Text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = Text(data)
	}
	return nil
}

// compact returns the text decoded and, if it is JSON, without white space.
func (t Text) compact() string {
	var out bytes.Buffer
	plain := policy.Plain(string(t))
	if err := json.Compact(&out, []byte(plain)); err != nil {
		return plain
	}
	return out.String()
}

func (d *Details) holders() []Holder {
	return slices.Concat(d.RoleDetailList, d.UserDetailList, d.GroupDetailList)
}

// Account is the account that the holders are in, or empty if there are none.
func (d *Details) Account() string {
	for _, h := range d.holders() {
		if arn, ok := fact.ParseARN(h.ARN); ok {
			return arn.Account
		}
	}
	return ""
}

// RolesUsed gives the last use of each role that has had one.
func (d *Details) RolesUsed(account string) []plan.Use {
	var uses []plan.Use
	for _, h := range d.RoleDetailList {
		role, isRole := fact.HolderOfARN(h.ARN)
		if last := h.RoleLastUsed.LastUsedDate; isRole && !last.IsZero() {
			uses = append(uses, plan.Use{Account: account, Holder: role, Last: last.UTC(), Source: plan.FromRoleLastUsed})
		}
	}
	return uses
}

// Facts gives one observation for each holder and each managed policy.
func (d *Details) Facts(account string, at time.Time) []*fact.Fact {
	var facts []*fact.Fact
	for _, h := range d.holders() {
		if holder, ok := fact.HolderOfARN(h.ARN); ok {
			f := &fact.Fact{Op: fact.OpObserve, Holder: holder, Observed: h.Observation()}
			f.Recall = &fact.Recall{Created: h.CreateDate.upTo(at), Profiles: holder.Kind() == fact.Role}
			facts = append(facts, Stamp(f, account, at))
		}
	}
	for _, p := range d.Policies {
		for _, v := range p.PolicyVersionList {
			if v.IsDefaultVersion {
				f := &fact.Fact{Op: fact.OpObservePolicy, Grant: fact.Grant(p.ARN), Version: v.VersionID}
				f.Document, f.Recall = v.Document.compact(), p.recall(v, at)
				facts = append(facts, Stamp(f, account, at))
			}
		}
	}
	return facts
}

// Stamp completes an observation with its account, its time and an id made of those and its subject.
func Stamp(f *fact.Fact, account string, at time.Time) *fact.Fact {
	return StampPart(f, account, at, "")
}

// StampPart is Stamp for a subject that may be observed in several parts at once, as a cluster is.
func StampPart(f *fact.Fact, account string, at time.Time, part string) *fact.Fact {
	f.Account, f.Time = account, at.UTC().Truncate(time.Second)
	f.Event, f.Origin, f.Actor = "Snapshot", fact.OriginSnapshot, fact.Actor{Tool: fact.UnknownTool}
	sum := sha256.Sum256([]byte(f.Subject().String() + f.Time.String() + part))
	f.ID = "snapshot-" + hex.EncodeToString(sum[:10])
	return f
}

// Observation reduces the holder to its id, its tags and its edges.
func (h Holder) Observation() *fact.Observation {
	o := &fact.Observation{ID: cmp.Or(h.RoleID, h.UserID, h.GroupID), ARN: h.ARN}
	if h.AssumeRolePolicyDocument != "" {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.Trust, Document: h.AssumeRolePolicyDocument.compact()})
	}
	if arn := h.PermissionsBoundary.PermissionsBoundaryARN; arn != "" {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.Boundary, Policy: arn})
	}
	for _, p := range slices.Concat(h.RolePolicyList, h.UserPolicyList, h.GroupPolicyList) {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.Inline(p.PolicyName), Document: p.PolicyDocument.compact()})
	}
	for _, p := range h.AttachedManagedPolicies {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.Grant(p.PolicyARN)})
	}
	for _, name := range h.GroupList {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.Membership.Grant(name)})
	}
	for _, p := range h.InstanceProfileList {
		o.Edges = append(o.Edges, fact.ObservedEdge{Grant: fact.InstanceProfile.Grant(p.InstanceProfileName)})
	}
	slices.SortFunc(o.Edges, func(a, b fact.ObservedEdge) int { return cmp.Compare(a.Grant, b.Grant) })
	for _, tag := range h.Tags {
		if o.Tags == nil {
			o.Tags = map[string]string{}
		}
		o.Tags[tag.Key] = tag.Value
	}
	return o
}
