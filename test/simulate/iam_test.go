package simulate

import (
	"context"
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
// order, refuses those that IAM would refuse, and keeps its own books on what each role lost.
type account struct {
	w            *world
	id           string
	roles        map[string]*role
	policies     map[fact.Grant]*managed
	absences     map[edge]*absence
	restores     []restored
	snapshotting bool
	unfinished   bool // its last snapshot stopped, and the next will take it up
}

type role struct {
	name, id, trust, stack string
	tags                   map[string]string
	grants                 map[fact.Grant][]string // an inline policy's actions, and nil for an attachment
	changes                []change
	sightings              []sighting
}

type managed struct {
	actions []string
	version int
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

	s3Action, sqsAction, cniAction, ecrAction = "s3:ListBucket", "sqs:CreateQueue", "ec2:CreateNetworkInterface", "ecr:BatchGetImage"
)

func (w *world) addAccount() *account {
	a := &account{
		w: w, id: fmt.Sprint(111100000001 + len(w.accounts)), roles: map[string]*role{}, absences: map[edge]*absence{},
		policies: map[fact.Grant]*managed{
			s3Policy: {[]string{s3Action}, 1}, sqsPolicy: {[]string{sqsAction}, 1}, cniPolicy: {[]string{cniAction}, 1}, ecrPolicy: {[]string{ecrAction}, 1},
		},
	}
	w.accounts[a.id] = a
	return a
}

func (a *account) arn(name string) string { return "arn:aws:iam::" + a.id + ":role/" + name }

func document(actions []string) string {
	list, _ := json.Marshal(actions)
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":` + string(list) + `,"Resource":"*"}]}`
}

func trusting(service string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"` + service + `.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
}

func (a *account) addRole(name string, tags map[string]string) *role {
	a.roles[name] = &role{name: name, id: strings.ToUpper(a.w.id("AROA")), trust: trusting("ec2"), tags: tags, grants: map[fact.Grant][]string{}}
	return a.roles[name]
}

func (a *account) allows(name, action string) bool {
	for g, actions := range a.roles[name].grants {
		if p := a.policies[g]; slices.Contains(actions, action) || p != nil && slices.Contains(p.actions, action) {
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

func grantCall(name string, g fact.Grant, managedEvent, inlineEvent string) apiCall {
	if g.IsInline() {
		return apiCall{event: inlineEvent, parameters: parameters{RoleName: name, PolicyName: g.Name()}}
	}
	return apiCall{event: managedEvent, parameters: parameters{RoleName: name, PolicyARN: string(g)}}
}

// onRole logs a call on a role, and applies it unless the role is missing or the call has already failed.
func (a *account) onRole(by actor, c apiCall, g fact.Grant, apply func(*role)) {
	r := a.roles[c.parameters.RoleName]
	if r == nil {
		c.errorCode = "NoSuchEntityException"
	}
	if id := a.log(by, c); c.errorCode == "" {
		r.changes = append(r.changes, change{id, a.second(), by, c.event, g})
		apply(r)
	}
}

func (a *account) grant(by actor, name string, g fact.Grant, actions []string) {
	c := grantCall(name, g, "AttachRolePolicy", "PutRolePolicy")
	if g.IsInline() {
		if c.parameters.Document = document(actions); len(actions) == 0 {
			c.errorCode, c.errorMessage = "MalformedPolicyDocumentException", "Policy statement must contain actions."
		}
	}
	a.onRole(by, c, g, func(r *role) {
		r.grants[g] = actions
		if lost := a.absences[edge{name, g}]; lost != nil && !lost.since.IsZero() {
			lost.seconds, lost.since = lost.seconds+int64(a.second().Sub(lost.since).Seconds()), time.Time{}
		}
	})
}

func (a *account) remove(by actor, name string, g fact.Grant) {
	c, e := grantCall(name, g, "DetachRolePolicy", "DeleteRolePolicy"), edge{name, g}
	if !a.has(e) {
		c.errorCode = "NoSuchEntityException"
	}
	a.onRole(by, c, g, func(r *role) {
		if delete(r.grants, g); a.absences[e] == nil {
			a.absences[e] = &absence{}
		}
		a.absences[e].removals++
		a.absences[e].since = a.second()
	})
}

func (a *account) createRole(by actor, name string, tags map[string]string) {
	c := apiCall{event: "CreateRole", parameters: parameters{RoleName: name, Trust: trusting("ec2"), Tags: tagList(tags)}}
	if a.roles[name] != nil {
		c.errorCode = "EntityAlreadyExistsException"
	} else {
		r := a.addRole(name, maps.Clone(tags))
		r.stack, c.response.Role = by.stack, created{RoleID: r.id, ARN: a.arn(name)}
	}
	a.log(by, c)
}

func (a *account) deleteRole(by actor, name string) {
	c := apiCall{event: "DeleteRole", parameters: parameters{RoleName: name}}
	if r := a.roles[name]; r != nil && len(r.grants) > 0 {
		c.errorCode = "DeleteConflictException"
	}
	a.onRole(by, c, "", func(*role) { delete(a.roles, name) })
}

func (a *account) writePolicy(by actor, arn fact.Grant, actions []string) {
	c := apiCall{event: "CreatePolicyVersion", parameters: parameters{PolicyARN: string(arn), Document: document(actions), SetAsDefault: true}}
	if a.policies[arn] == nil {
		a.policies[arn] = &managed{}
		c = apiCall{event: "CreatePolicy", parameters: parameters{PolicyName: arn.Name(), Document: document(actions)}}
	}
	p := a.policies[arn]
	p.actions, p.version = actions, p.version+1
	c.response.PolicyVersion.VersionID = fmt.Sprint("v", p.version)
	a.log(by, c)
}

func tagList(tags map[string]string) (list []inventory.Tag) {
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, inventory.Tag{Key: key, Value: tags[key]})
	}
	return list
}

func (a *account) describe(r *role) inventory.Holder {
	h := inventory.Holder{ARN: a.arn(r.name), RoleID: r.id, AssumeRolePolicyDocument: inventory.Text(r.trust), Tags: tagList(r.tags)}
	for _, g := range slices.Sorted(maps.Keys(r.grants)) {
		if g.IsInline() {
			h.RolePolicyList = append(h.RolePolicyList, inventory.Inline{PolicyName: g.Name(), PolicyDocument: inventory.Text(document(r.grants[g]))})
		} else {
			h.AttachedManagedPolicies = append(h.AttachedManagedPolicies, inventory.Attachment{PolicyARN: string(g)})
		}
	}
	return h
}

func (p *managed) current() inventory.Version {
	return inventory.Version{VersionID: fmt.Sprint("v", p.version), IsDefaultVersion: true, Document: inventory.Text(document(p.actions))}
}

// Details implements snapshot.IAM. A page holds 20 roles, and the last one the customer policies too.
func (a *account) Details(ctx context.Context, marker string) (*inventory.Details, error) {
	d := &inventory.Details{}
	return d, a.w.call(ctx, "iam", marker, func() error {
		names := slices.Sorted(maps.Keys(a.roles))
		first, _ := slices.BinarySearch(names, marker)
		for _, name := range names[first:] {
			if len(d.RoleDetailList) == 20 {
				d.Marker = name
				return nil
			}
			a.sight(a.roles[name])
			d.RoleDetailList = append(d.RoleDetailList, a.describe(a.roles[name]))
		}
		for _, arn := range slices.Sorted(maps.Keys(a.policies)) {
			if arn.IsCustomerManaged() {
				d.Policies = append(d.Policies, inventory.Policy{ARN: string(arn), PolicyVersionList: []inventory.Version{a.policies[arn].current()}})
			}
		}
		return nil
	})
}

// Policy implements snapshot.IAM and restore.IAM.
func (a *account) Policy(ctx context.Context, arn fact.Grant, known string) (v inventory.Version, err error) {
	err = a.w.call(ctx, "iam", string(arn), func() error {
		if v = a.policies[arn].current(); v.VersionID == known {
			v.Document = ""
		}
		return nil
	})
	return v, err
}

// Holder implements restore.IAM.
func (a *account) Holder(ctx context.Context, h fact.Holder) (live *inventory.Live, err error) {
	err = a.w.call(ctx, "iam", string(h), func() error {
		if r := a.roles[h.Name()]; r != nil {
			live = &inventory.Live{Observation: *a.describe(r).Observation()}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return live, nil
}

// Grant implements restore.IAM.
func (a *account) Grant(ctx context.Context, h fact.Holder, g fact.Grant, _ string) error {
	return a.w.call(ctx, "iam", string(h), func() error {
		e := edge{h.Name(), g}
		if broken := a.brokenGuard(e, processOf(ctx).started); broken != "" {
			a.w.fail("restoring %s on %s broke a guard: %s", g.Short(), h, broken)
		}
		a.restores = append(a.restores, restored{e, a.w.now})
		a.grant(actor{role: a.w.settings.RestoreRole(), session: "restore", agent: sdk}, e.role, g, nil)
		return nil
	})
}
