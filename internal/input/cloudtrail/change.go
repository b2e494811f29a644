package cloudtrail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// parameters holds the request parameters of every understood IAM and EKS call.
type parameters struct {
	Omitted bool `json:"omitted"`

	RoleName     string   `json:"roleName"`
	UserName     string   `json:"userName"`
	GroupName    string   `json:"groupName"`
	Path         string   `json:"path"`
	PolicyARN    string   `json:"policyArn"`
	PolicyName   string   `json:"policyName"`
	Document     document `json:"policyDocument"`
	Trust        document `json:"assumeRolePolicyDocument"`
	Boundary     string   `json:"permissionsBoundary"`
	SetAsDefault bool     `json:"setAsDefault"`
	VersionID    string   `json:"versionId"`
	Tags         tags     `json:"tags"`
	TagKeys      []string `json:"tagKeys"`

	Name         string    `json:"name"`
	ClusterName  string    `json:"clusterName"`
	PrincipalARN string    `json:"principalArn"`
	Type         string    `json:"type"`
	Groups       *[]string `json:"kubernetesGroups"`
	AccessConfig struct {
		Mode fact.AuthMode `json:"authenticationMode"`
	} `json:"accessConfig"`
}

// document is policy text, which a record holds in a string and some exports hold as an object.
type document string

func (d *document) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = string(data)
	}
	*d = document(policy.Plain(text))
	return nil
}

// tags is IAM's list of keys and values. EKS gives the same parameter as a map, and Holdfast has no use for that.
type tags map[string]string

func (t *tags) UnmarshalJSON(data []byte) error {
	var list []struct{ Key, Value string }
	if json.Unmarshal(data, &list) == nil && len(list) > 0 {
		*t = tags{}
		for _, tag := range list {
			(*t)[tag.Key] = tag.Value
		}
	}
	return nil
}

// response holds the response elements that Holdfast reads.
type response struct {
	Message       string
	Role          struct{ RoleID, ARN string }
	User          struct{ UserID, ARN string }
	Group         struct{ GroupID, ARN string }
	Policy        struct{ ARN string }
	PolicyVersion struct{ VersionID string }
}

// response is best effort: every use has a fallback, and other services give these names other shapes.
func (r *Record) response() response {
	var out response
	_ = json.Unmarshal(r.ResponseElements, &out)
	return out
}

func (r *Record) parameters() (parameters, error) {
	var p parameters
	if len(r.RequestParameters) == 0 {
		return p, nil
	}
	if err := json.Unmarshal(r.RequestParameters, &p); err != nil {
		return p, fmt.Errorf("requestParameters: %w", err)
	}
	if p.Omitted && p.RoleName+p.UserName+p.GroupName+p.PolicyARN == "" {
		return p, ErrOmitted
	}
	return p, nil
}

// change reads an understood call. A failed call is never a change: a failed grant that names its edge is a
// rejected write, and any other failure is nothing.
func (r *Record) change(e event) (*fact.Fact, error) {
	failed := r.ErrorCode != ""
	if failed && e.op != fact.OpGrant {
		return nil, nil
	}
	read := r.iamChange
	if e.source == SourceEKS {
		read = r.eksChange
	}
	var f *fact.Fact
	p, err := r.parameters()
	if err == nil {
		f, err = read(e, p)
	}
	switch {
	case failed && err != nil:
		return nil, nil //nolint:nilerr // failed calls often have no parameters
	case failed:
		reason := strings.TrimSuffix(r.ErrorCode+": "+finding.Clip(r.ErrorMessage, 300), ": ")
		return &fact.Fact{Op: fact.OpReject, Holder: f.Holder, Grant: f.Grant, Error: reason}, nil
	}
	return f, err
}

func missing(name string) error { return fmt.Errorf("%w %s", ErrMissing, name) }

func (r *Record) iamChange(e event, p parameters) (*fact.Fact, error) {
	f := &fact.Fact{Op: e.op, Document: string(p.Document)}
	if e.holder != "" {
		name := map[string]string{fact.Role: p.RoleName, fact.User: p.UserName, fact.Group: p.GroupName}[e.holder]
		if name == "" {
			return nil, missing(e.holder + "Name")
		}
		f.Holder = fact.NewHolder(e.holder, name)
	}
	switch e.op {
	case fact.OpCreate:
		made := r.response()
		f.HolderID = cmp.Or(made.Role.RoleID, made.User.UserID, made.Group.GroupID)
		f.HolderARN = cmp.Or(made.Role.ARN, made.User.ARN, made.Group.ARN)
		f.Document, f.Policy, f.Tags = string(p.Trust), p.Boundary, p.Tags
	case fact.OpTag:
		f.Tags = p.Tags
	case fact.OpUntag:
		f.Tags = map[string]string{}
		for _, key := range p.TagKeys {
			f.Tags[key] = ""
		}
	case fact.OpDefaultVersion:
		f.Version = p.VersionID
	case fact.OpVersion:
		f.Version, f.Default = r.response().PolicyVersion.VersionID, p.SetAsDefault
		if r.EventName == "CreatePolicy" {
			f.Version, f.Default, p.PolicyARN = "v1", true, r.createdPolicy(p)
		}
	}
	return f, p.nameGrant(e.grant, f)
}

func (r *Record) createdPolicy(p parameters) string {
	if arn := cmp.Or(r.response().Policy.ARN, p.PolicyARN); arn != "" || p.PolicyName == "" {
		return arn
	}
	resource := "policy" + cmp.Or(p.Path, "/") + p.PolicyName
	return fact.ARN{Partition: fact.Partition(r.AWSRegion), Service: "iam", Account: r.Account(), Resource: resource}.String()
}

func (p parameters) nameGrant(form grantForm, f *fact.Fact) error {
	switch form {
	case managed:
		if f.Grant = fact.Grant(p.PolicyARN); !f.Grant.IsManaged() {
			return missing("policyArn")
		}
	case inline:
		if f.Grant = fact.Inline(p.PolicyName); p.PolicyName == "" {
			return missing("policyName")
		}
	case membership:
		if f.Grant = fact.Grant(fact.NewHolder(fact.Group, p.GroupName)); p.GroupName == "" {
			return missing("groupName")
		}
	case trust:
		f.Grant = fact.Trust
	case boundary:
		f.Grant, f.Policy = fact.Boundary, p.Boundary
	}
	return nil
}

func (r *Record) eksChange(e event, p parameters) (*fact.Fact, error) {
	f := &fact.Fact{Op: e.op, Mode: p.AccessConfig.Mode, Policy: unescape(p.PolicyARN)}
	if e.op == fact.OpAuthMode && f.Mode == "" {
		return nil, nil // some other part of the cluster's configuration
	}
	if f.Cluster = (fact.Cluster{Region: r.AWSRegion, Name: cmp.Or(p.Name, p.ClusterName)}); f.Cluster.Name == "" {
		return nil, missing("name")
	}
	if e.holder == "" {
		return f, nil
	}
	if p.PrincipalARN == "" {
		return nil, missing("principalArn")
	}
	var isHolder bool
	f.HolderARN, f.Grant = unescape(p.PrincipalARN), f.Cluster.Grant()
	if f.Holder, isHolder = fact.HolderOfARN(f.HolderARN); !isHolder {
		return nil, nil // the account's root user
	}
	if e.op == fact.OpCreateEntry || p.Groups != nil {
		f.Entry = &fact.Entry{Type: p.Type}
	}
	if p.Groups != nil {
		f.Entry.Groups = *p.Groups
	}
	return f, nil
}

// unescape decodes an ARN that travelled in a URL's path.
func unescape(arn string) string {
	if plain, err := url.PathUnescape(arn); err == nil {
		return plain
	}
	return arn
}
