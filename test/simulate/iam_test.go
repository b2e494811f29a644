package simulate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// account is a model of one account's IAM. It shares no logic with the detectors: it applies calls in their true
// order, refuses those that IAM would refuse, and keeps its own record of what each role lost.
type account struct {
	accessPath
	w            *world
	id           string
	roles        map[string]*role
	policies     map[fact.Grant]*managed
	absences     map[edge]*absence
	restores     []restored
	snapshotting bool
	unfinished   bool // its last snapshot stopped, and the next will take it up
}

// role is a role, user or group: its name says which, as kindOf reads it.
type role struct {
	boundary               fact.Grant
	name, id, trust, stack string
	tags                   map[string]string
	grants                 map[fact.Grant][]string // an inline policy's actions, and nil for an attachment
	callers                []string                // the principals in its trust policy
	changes                []change
	sightings              []sighting
}

type managed struct {
	actions []string
	version int
	// texts holds the actions of each version that was written in the story.
	texts map[int][]string
}

type edge struct {
	role  string
	grant fact.Grant
}

// absence is the model's account of one edge.
type absence struct {
	removals int
	seconds  int64
	since    time.Time
}

// change is one successful call on a role.
type change struct {
	id    string
	at    time.Time
	by    actor
	event string
	grant fact.Grant
}

// Managed policies that every account has. Each allows one action.
const (
	s3Policy  fact.Grant = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
	sqsPolicy fact.Grant = "arn:aws:iam::aws:policy/AmazonSQSFullAccess"
	cniPolicy fact.Grant = "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy"
	ecrPolicy fact.Grant = "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly"

	s3Action  = "s3:ListBucket"
	sqsAction = "sqs:CreateQueue"
	cniAction = "ec2:CreateNetworkInterface"
	ecrAction = "ecr:BatchGetImage"
)

func (w *world) addAccount() *account {
	a := &account{
		w: w, id: fmt.Sprint(111100000001 + len(w.accounts)), roles: map[string]*role{}, absences: map[edge]*absence{},
		accessPath: newAccessPath(),
		policies: map[fact.Grant]*managed{
			s3Policy:  allowing(s3Action),
			sqsPolicy: allowing(sqsAction),
			cniPolicy: allowing(cniAction),
			ecrPolicy: allowing(ecrAction),
		},
	}
	w.accounts[a.id] = a
	return a
}

func allowing(action string) *managed {
	return &managed{actions: []string{action}, version: 1, texts: map[int][]string{1: {action}}}
}

// kindOf tells a holder's kind from the end of its name.
func kindOf(name string) string {
	switch {
	case strings.HasSuffix(name, "-user"):
		return fact.User
	case strings.HasSuffix(name, "-group"):
		return fact.Group
	default:
		return fact.Role
	}
}

func holderNamed(name string) fact.Holder { return fact.NewHolder(kindOf(name), name) }

// membership is the grant of being in a group.
func membership(group string) fact.Grant { return fact.Grant(holderNamed(group)) }

func (a *account) arn(name string) string {
	return "arn:aws:iam::" + a.id + ":" + string(holderNamed(name))
}

func document(actions []string) string {
	list, _ := json.Marshal(actions)
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":` + string(list) + `,"Resource":"*"}]}`
}

func trusting(service string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow",` +
		`"Principal":{"Service":"` + service + `.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
}

func (a *account) addRole(name string, tags map[string]string) *role {
	a.roles[name] = &role{
		name:   name,
		id:     strings.ToUpper(a.w.id("AROA")),
		trust:  trusting("ec2"),
		tags:   tags,
		grants: map[fact.Grant][]string{},
	}
	return a.roles[name]
}

// allows reports whether a holder's policies allow an action, and its boundary too.
func (a *account) allows(name, action string) bool {
	boundary := a.policies[a.roles[name].boundary]
	inBounds := boundary == nil || slices.Contains(boundary.actions, action)
	return inBounds && a.policiesAllow(name, action)
}

func (a *account) policiesAllow(name, action string) bool {
	if a.roles[name] == nil {
		return false
	}
	for g, actions := range a.roles[name].grants {
		if p := a.policies[g]; p != nil {
			actions = p.actions
		}
		if slices.Contains(actions, action) || g.IsGroup() && a.policiesAllow(g.Name(), action) {
			return true
		}
	}
	return false
}

func (a *account) has(e edge) bool {
	if a.roles[e.role] == nil {
		return false
	}
	_, held := a.roles[e.role].grants[e.grant]
	return held
}

func (a *account) second() time.Time { return a.w.now.Truncate(time.Second) }

// callOn starts a call on a holder. The event's name has %s where it names the holder's kind.
func callOn(name, event string) apiCall {
	var c apiCall
	switch kindOf(name) {
	case fact.User:
		c.event, c.parameters.UserName = fmt.Sprintf(event, "User"), name
	case fact.Group:
		c.event, c.parameters.GroupName = fmt.Sprintf(event, "Group"), name
	default:
		c.event, c.parameters.RoleName = fmt.Sprintf(event, "Role"), name
	}
	return c
}

// edgeEvents names the calls that make, or that remove, each type of edge.
type edgeEvents struct{ managed, inline, membership string }

var (
	granting = edgeEvents{"Attach%sPolicy", "Put%sPolicy", "Add%sToGroup"}
	removing = edgeEvents{"Detach%sPolicy", "Delete%sPolicy", "Remove%sFromGroup"}
)

func (events edgeEvents) call(name string, g fact.Grant) apiCall {
	var c apiCall
	switch {
	case g.IsInline():
		c = callOn(name, events.inline)
		c.parameters.PolicyName = g.Name()
	case g.IsGroup():
		c = callOn(name, events.membership)
		c.parameters.GroupName = g.Name()
	default:
		c = callOn(name, events.managed)
		c.parameters.PolicyARN = string(g)
	}
	return c
}

// onRole logs a call on a holder, and applies it unless the holder is missing or the call has already failed.
func (a *account) onRole(by actor, c apiCall, g fact.Grant, apply func(*role)) {
	r := a.roles[cmp.Or(c.parameters.RoleName, c.parameters.UserName, c.parameters.GroupName)]
	if r == nil {
		c.errorCode = "NoSuchEntityException"
	}
	id := a.log(by, c)
	if c.errorCode == "" {
		r.changes = append(r.changes, change{id, a.second(), by, c.event, g})
		apply(r)
	}
}

func (a *account) grant(by actor, name string, g fact.Grant, actions []string) {
	c := granting.call(name, g)
	if g.IsInline() {
		c.parameters.Document = document(actions)
	}
	if g.IsInline() && len(actions) == 0 {
		c.errorCode, c.errorMessage = "MalformedPolicyDocumentException", "Policy statement must contain actions."
	}
	a.onRole(by, c, g, func(r *role) {
		r.grants[g] = actions
		if lost := a.absences[edge{name, g}]; lost != nil && !lost.since.IsZero() {
			lost.seconds += int64(a.second().Sub(lost.since).Seconds())
			lost.since = time.Time{}
		}
	})
}

func (a *account) remove(by actor, name string, g fact.Grant) {
	c, e := removing.call(name, g), edge{name, g}
	if !a.has(e) {
		c.errorCode = "NoSuchEntityException"
	}
	a.onRole(by, c, g, func(r *role) {
		delete(r.grants, g)
		if a.absences[e] == nil {
			a.absences[e] = &absence{}
		}
		a.absences[e].removals++
		a.absences[e].since = a.second()
	})
}

// setBoundary gives a role or user a permissions boundary or, with no policy, takes it off.
func (a *account) setBoundary(by actor, name string, policy fact.Grant) {
	c := callOn(name, "Put%sPermissionsBoundary")
	if policy == "" {
		c = callOn(name, "Delete%sPermissionsBoundary")
	}
	c.parameters.Boundary = string(policy)
	if r := a.roles[name]; r != nil && r.boundary+policy == "" {
		c.errorCode = "NoSuchEntityException"
	}
	a.onRole(by, c, fact.Boundary, func(r *role) { r.boundary = policy })
}

func (a *account) createRole(by actor, name string, tags map[string]string) {
	c := callOn(name, "Create%s")
	c.parameters.Tags = tagList(tags)
	if kindOf(name) == fact.Role {
		c.parameters.Trust = trusting("ec2")
	}
	if a.roles[name] != nil {
		c.errorCode = "EntityAlreadyExistsException"
	} else {
		r := a.addRole(name, maps.Clone(tags))
		r.stack = by.stack
		if kindOf(name) == fact.Role {
			c.response.Role = created{RoleID: r.id, ARN: a.arn(name)}
		}
	}
	a.log(by, c)
}

func (a *account) deleteRole(by actor, name string) {
	c := callOn(name, "Delete%s")
	if r := a.roles[name]; r != nil && len(r.grants) > 0 || a.inProfile[name] {
		c.errorCode = "DeleteConflictException"
	}
	a.onRole(by, c, "", func(*role) { delete(a.roles, name) })
}

func (a *account) writePolicy(by actor, arn fact.Grant, actions []string) {
	c := apiCall{
		event:      "CreatePolicyVersion",
		parameters: parameters{PolicyARN: string(arn), Document: document(actions), SetAsDefault: true},
	}
	if a.policies[arn] == nil {
		a.policies[arn] = &managed{texts: map[int][]string{}}
		c = apiCall{event: "CreatePolicy", parameters: parameters{PolicyName: arn.Name(), Document: document(actions)}}
	}
	p := a.policies[arn]
	p.actions, p.version = actions, len(p.texts)+1
	p.texts[p.version] = actions
	c.response.PolicyVersion.VersionID = fmt.Sprint("v", p.version)
	a.log(by, c)
}

// setDefault makes an earlier version a policy's default.
func (a *account) setDefault(by actor, arn fact.Grant, version int) {
	p := a.policies[arn]
	p.actions, p.version = p.texts[version], version
	chosen := parameters{PolicyARN: string(arn), VersionID: fmt.Sprint("v", version)}
	a.log(by, apiCall{event: "SetDefaultPolicyVersion", parameters: chosen})
}

func tagList(tags map[string]string) (list []inventory.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, inventory.Tag{Key: key, Value: tags[key]})
	}
	return list
}
