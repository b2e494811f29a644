package logfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

// structure gives a column as JSON, whether it was printed as that, as one of Athena's structs, or flattened into
// columns such as requestParameters.roleName. It is nil if the row has nothing there.
func (w row) structure(column string) (json.RawMessage, error) {
	if text := w.cell(column); text != "" {
		return structureOf(text)
	}
	parts := new(tree)
	for i, title := range w.titles {
		path := strings.Split(title, ".")
		if len(path) == 1 {
			path = strings.SplitN(title, "_", 2)
		}
		if text := w.cellAt(i); len(path) > 1 && columnKey(path[0]) == column && text != "" {
			parts.set(path[1:], parameterJSON(path[len(path)-1], text))
		}
	}
	if len(parts.children) == 0 {
		return nil, nil
	}
	return parts.appendJSON(nil), nil
}

func structureOf(text string) (json.RawMessage, error) {
	if json.Valid([]byte(text)) {
		return json.RawMessage(text), nil
	}
	return structToJSON(text)
}

// parameterJSON gives the JSON of one parameter's cell. Athena's json_extract leaves a string in its quotes.
func parameterJSON(name, text string) json.RawMessage {
	if strings.ContainsAny(text[:1], `{["`) && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return scalarJSON(name, text)
}

// shortNames gives the parameter that a column stands for when its title is shorter.
var shortNames = map[string]string{
	"role": "roleName", "group": "groupName", "cluster": "name", "clustername": "name", "document": "policyDocument",
	"targetrole": "roleName", "targetuser": "userName",
}

// targetColumns are the columns that show a query to have picked a call's parameters out one by one.
var targetColumns = []string{
	"rolename", "role", "targetrole", "targetuser", "groupname", "group", "policyarn", "policyname", "policy",
	"principalarn", "cluster", "clustername", "bucketname",
}

func (h header) hasPickedParameters() bool { return slices.ContainsFunc(targetColumns, h.has) }

// userNameIsTarget reports whether a "username" column holds the parameter. In the console's download and in
// lookup-events it holds the caller.
func (w row) userNameIsTarget() bool {
	if !w.has("username") || w.has("resources") || w.hasPartsOf("requestparameters") {
		return false
	}
	namesCaller := w.has("caller") || w.hasPartsOf("useridentity")
	return w.hasPickedParameters() && (namesCaller || w.titles[w.columns["username"]] == "userName")
}

// pickedParameters takes every column as a parameter of that name. A call reads only those that it has.
func (w row) pickedParameters() json.RawMessage {
	parameters := new(tree)
	for i, title := range w.titles {
		name, text := columnKey(title), w.cellAt(i)
		isOfTheRecord := i == w.columns["eventname"] || name == "username" && !w.userNameIsTarget()
		if text == "" || isOfTheRecord {
			continue
		}
		if name == "policy" { // by its ARN or, if it is inline, by its name
			parameters.set([]string{policyParameter(text)}, quoteJSON(text))
		}
		parameters.set([]string{cmp.Or(shortNames[name], name)}, parameterJSON(name, text))
	}
	return parameters.appendJSON(nil)
}

func policyParameter(text string) string {
	if fact.Grant(text).IsManaged() {
		return "policyArn"
	}
	return "policyName"
}

// targets holds the request parameters that the console's Resources column can stand in for.
type targets struct {
	RoleName   string `json:"roleName,omitempty"`
	UserName   string `json:"userName,omitempty"`
	GroupName  string `json:"groupName,omitempty"`
	PolicyARN  string `json:"policyArn,omitempty"`
	PolicyName string `json:"policyName,omitempty"`
	Cluster    string `json:"name,omitempty"`
}

// uniqueID matches the ids that IAM gives to roles, users, groups and policies.
var uniqueID = regexp.MustCompile(`^A(RO|ID|GP|NP)A[A-Z0-9]{16,}$`)

// targetsOf rebuilds a call's parameters from the resources that it touched. They come in any order, and one that
// was created comes three times: by name, by id and by ARN.
func targetsOf(cell string) (targets, error) {
	var t targets
	var resources []struct{ ResourceType, ResourceName string }
	list, err := structureOf(cmp.Or(cell, "[]"))
	var bare []string
	if err == nil && json.Unmarshal(list, &bare) == nil {
		return targetsNamed(bare), nil
	}
	if err == nil {
		err = json.Unmarshal(list, &resources)
	}
	if err != nil {
		return t, fmt.Errorf("the Resources column is not a JSON list of types and names: %w", err)
	}
	names := map[string]*string{
		"AWS::IAM::Role": &t.RoleName, "AWS::IAM::User": &t.UserName, "AWS::IAM::Group": &t.GroupName,
		"AWS::IAM::Policy": &t.PolicyName, "AWS::EKS::Cluster": &t.Cluster,
	}
	for _, resource := range resources {
		name, into := resource.ResourceName, names[resource.ResourceType]
		switch {
		case into == nil || uniqueID.MatchString(name):
		case into == &t.PolicyName && fact.Grant(name).IsManaged():
			t.PolicyARN = name
		default:
			*into = name[strings.LastIndexByte(name, '/')+1:]
		}
	}
	return t, nil
}

// targetsNamed reads resources whose types a query has left out. A policy's ARN shows what it is, and one other name
// can only be the holder, of whichever kind the call takes. Two such names could be either way round.
func targetsNamed(names []string) targets {
	var t targets
	var others []string
	for _, name := range names {
		if fact.Grant(name).IsManaged() && strings.Contains(name, ":policy/") {
			t.PolicyARN = name
		} else if !uniqueID.MatchString(name) {
			others = append(others, name[strings.LastIndexByte(name, '/')+1:])
		}
	}
	others = slices.Compact(others)
	if len(others) == 1 && t.PolicyARN != "" {
		t.RoleName, t.UserName, t.GroupName = others[0], others[0], others[0]
	}
	return t
}

// sharedName matches the calls of IAM and EKS whose names many other services use too.
var sharedName = regexp.MustCompile(`^(Create|Delete)(User|Group|Role|Policy|PolicyVersion|Cluster)$`)

// inferSource gives a record with no eventSource the service that its name belongs to. A name that other services
// share is not enough: the record must also name a target as that service does, and for IAM be from IAM's region.
func inferSource(r *cloudtrail.Record) {
	r.EventSource = r.InferredSource()
	if !sharedName.MatchString(r.EventName) {
		return
	}
	inOtherRegion := r.AWSRegion != "" && r.AWSRegion != fact.IAMRegion(r.AWSRegion)
	_, err := r.Facts()
	if err != nil || r.EventSource == cloudtrail.SourceIAM && inOtherRegion {
		r.EventSource = ""
	}
}
