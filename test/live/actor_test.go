package live

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator"
	"holdfast/test/emulator/records"
)

const (
	basic     = "arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole"
	vpc       = "arn:aws:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"
	terraform = "APN/1.0 HashiCorp/1.0 Terraform/1.11.5 terraform-provider-aws/6.0.0"
	trust     = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
		`"Principal":{"Service":"lambda.amazonaws.com"}}]}`
)

func allowing(action string) string {
	return `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"` + action + `","Resource":"*"}]}`
}

// actor makes calls on moto's IAM, and raises the CloudTrail event for each, as AWS would.
type actor struct {
	*world
	iam                           *iam.Client
	account, role, session, agent string
}

func (w *world) actor(account, role, session, agent string) *actor {
	return &actor{w, iam.NewFromConfig(w.Config(account, w.Region)), account, role, session, agent}
}

func (a *actor) asSession() records.Session {
	return records.Session{Account: a.account, Role: a.role, Name: a.session, UserAgent: a.agent}
}

// event is the CloudTrail event for an IAM call. The parameters and the response are JSON.
func (a *actor) event(name, parameters, response string) cloudtrail.Envelope {
	call := records.Call{ID: rand.Text(), Time: a.Now, Name: name, Parameters: parameters, Response: response}
	return emulator.Envelope(a.asSession().Record(call))
}

// replacing returns an event with the first occurrence of some text in its record replaced.
func replacing(e cloudtrail.Envelope, old, replacement string) cloudtrail.Envelope {
	e.Detail = []byte(strings.Replace(string(e.Detail), old, replacement, 1))
	return e
}

// record raises an event without touching IAM. A second passes.
func (a *actor) record(name, parameters string) { a.raise(a.event(name, parameters, "null")) }

func (a *actor) raise(e cloudtrail.Envelope) {
	a.t.Helper()
	if !must(a.Put(e)) {
		a.t.Fatalf("the rules did not deliver %s", e.Detail)
	}
	a.wait(time.Second)
}

func edge(role, policy string) string {
	return fmt.Sprintf(`{"roleName":%q,"policyArn":%q}`, role, policy)
}

func (a *actor) createRole(name string, optIn bool) {
	in := &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new(trust)}
	tags := ""
	if optIn {
		in.Tags = []types.Tag{{Key: new("holdfast:restore"), Value: new("true")}}
		tags = `,"tags":[{"key":"holdfast:restore","value":"true"}]`
	}
	role := must(a.iam.CreateRole(a.t.Context(), in)).Role
	parameters := fmt.Sprintf(`{"path":"/","roleName":%q,"assumeRolePolicyDocument":%q%s}`, name, trust, tags)
	response := fmt.Sprintf(`{"role":{"path":"/","roleName":%q,"roleId":%q,"arn":%q,"assumeRolePolicyDocument":%q%s}}`,
		name, *role.RoleId, *role.Arn, url.PathEscape(trust), tags)
	a.raise(a.event("CreateRole", parameters, response))
}

func (a *actor) deleteRole(name string) {
	must(a.iam.DeleteRole(a.t.Context(), &iam.DeleteRoleInput{RoleName: &name}))
	a.record("DeleteRole", fmt.Sprintf(`{"roleName":%q}`, name))
}

func (a *actor) attach(role string, policies ...string) {
	for _, policy := range policies {
		must(a.iam.AttachRolePolicy(a.t.Context(), &iam.AttachRolePolicyInput{RoleName: &role, PolicyArn: &policy}))
		a.record("AttachRolePolicy", edge(role, policy))
	}
}

func (a *actor) detach(role string, policies ...string) {
	for _, policy := range policies {
		must(a.iam.DetachRolePolicy(a.t.Context(), &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &policy}))
		a.record("DetachRolePolicy", edge(role, policy))
	}
}

func (a *actor) list(policies ...string) {
	for _, policy := range policies {
		a.record("ListEntitiesForPolicy", fmt.Sprintf(`{"policyArn":%q}`, policy))
	}
}

// attached lists the policies on the role orders-api.
func (a *actor) attached() []string {
	var arns []string
	in := &iam.ListAttachedRolePoliciesInput{RoleName: new("orders-api")}
	for _, p := range must(a.iam.ListAttachedRolePolicies(a.t.Context(), in)).AttachedPolicies {
		arns = append(arns, aws.ToString(p.PolicyArn))
	}
	slices.Sort(arns)
	return arns
}

// attaches returns the functions' calls of AttachRolePolicy, as role and policy.
func (w *world) attaches() [][2]string {
	var all [][2]string
	for _, call := range w.Calls() {
		if call.Action == "AttachRolePolicy" {
			form := must(url.ParseQuery(string(call.Body)))
			all = append(all, [2]string{form.Get("RoleName"), form.Get("PolicyArn")})
		}
	}
	return all
}

// recordRestores raises the events for Holdfast's own attaches from some index on.
func (w *world) recordRestores(from int) {
	holdfast := w.actor(member, w.Settings.RestoreRole(), w.Settings.RestoreRole(), "aws-sdk-go-v2/1.0")
	for _, a := range w.attaches()[from:] {
		holdfast.record("AttachRolePolicy", edge(a[0], a[1]))
	}
}
