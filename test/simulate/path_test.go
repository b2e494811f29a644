package simulate

import (
	"cmp"
	"fmt"
	"slices"

	"holdfast/internal/core/fact"
)

// accessPath is the model of what lies on either side of an account's roles: how workloads get them, and whom the
// resources and the organization let in.
type accessPath struct {
	// readers holds the roles that each queue's policy names, and invokers the statements of each function.
	readers  map[string][]string
	invokers map[string][]string
	// inProfile holds the roles that are in the instance profile of their own name.
	inProfile map[string]bool
	// associations holds the id of each service account's Pod Identity association.
	associations map[string]string
	// fenced holds the roles that an SCP refuses everything.
	fenced map[string]bool
	// providers holds the issuers that have an OIDC provider.
	providers map[string]bool
	// grantees holds, for each key, the id of the role that its grant was made to.
	grantees map[string]string
}

func newAccessPath() accessPath {
	return accessPath{
		readers: map[string][]string{}, invokers: map[string][]string{}, inProfile: map[string]bool{},
		associations: map[string]string{}, fenced: map[string]bool{},
		providers: map[string]bool{}, grantees: map[string]string{},
	}
}

const (
	queueAction  = "sqs:GetQueueAttributes"
	assumeAction = "sts:AssumeRole"
)

// admitting is a trust or resource policy that allows some principals an action.
func admitting(action, resource string, principals []string) string {
	type statement struct {
		Effect, Action string
		Principal      struct{ AWS string }
		Resource       string `json:",omitempty"`
	}
	var statements []statement
	for _, principal := range principals {
		s := statement{Effect: "Allow", Action: action, Resource: resource}
		s.Principal.AWS = principal
		statements = append(statements, s)
	}
	return `{"Version":"2012-10-17","Statement":` + string(encode(statements)) + `}`
}

func (a *account) queueARN(name string) string {
	return "arn:aws:sqs:" + region + ":" + a.id + ":" + name
}

func (a *account) queueURL(name string) string {
	return "https://sqs." + region + ".amazonaws.com/" + a.id + "/" + name
}

// share writes a queue's policy. With no readers, it deletes the policy.
func (s *story) share(by actor, queue string, readers ...string) {
	s.then(func() {
		s.readers[queue] = readers
		text := ""
		if len(readers) > 0 {
			text = admitting(queueAction, s.queueARN(queue), readers)
		}
		written := parameters{QueueURL: s.queueURL(queue), Attributes: map[string]string{"Policy": text}}
		s.log(by, apiCall{service: "sqs", event: "SetQueueAttributes", parameters: written})
	})
}

func (s *story) deleteQueue(by actor, queue string) {
	s.then(func() {
		delete(s.readers, queue)
		s.log(by, apiCall{service: "sqs", event: "DeleteQueue", parameters: parameters{QueueURL: s.queueURL(queue)}})
	})
}

// refuse logs a workload's denied call, with the reason that ends the message.
func (a *account) refuse(name, service, event, resource, reason string) {
	by := actor{role: name, session: "workload", agent: sdk}
	message := fmt.Sprintf("User: %s is not authorized to perform: %s:%s on resource: %s%s",
		a.session(by), service, event, resource, reason)
	a.log(by, apiCall{service: service, event: event, errorCode: "AccessDenied", errorMessage: message})
}

// read has a role of some account ask for one of the story's queues.
func (s *story) read(from *account, name, queue string) {
	s.then(func() {
		if !slices.Contains(s.readers[queue], from.arn(name)) {
			from.refuse(name, "sqs", "GetQueueAttributes", s.queueARN(queue),
				" because no resource-based policy allows the "+queueAction+" action")
		}
	})
}

// trustOnly writes a role's trust policy.
func (s *story) trustOnly(by actor, name string, callers ...string) {
	s.writeTrust(by, name, admitting(assumeAction, "", callers), callers)
}

// writeTrust gives a role a trust policy's text, which lets some callers assume it.
func (s *story) writeTrust(by actor, name, text string, callers []string) {
	s.then(func() {
		c := apiCall{event: "UpdateAssumeRolePolicy", parameters: parameters{RoleName: name, Document: text}}
		s.onRole(by, c, "trust", func(r *role) { r.trust, r.callers = text, callers })
	})
}

func (a *account) trusts(name, caller string) bool {
	return a.roles[name] != nil && slices.Contains(a.roles[name].callers, caller)
}

// assume has a role of some account assume one of the story's. A denial is logged only in the caller's account.
func (s *story) assume(from *account, caller, name string) {
	s.then(func() {
		if !s.trusts(name, from.arn(caller)) {
			from.refuse(caller, "sts", "AssumeRole", s.arn(name), "")
		}
	})
}

// neighbour is the world's other account, if it has one.
func (s *story) neighbour() *account {
	other := s.account
	for _, a := range s.w.accounts {
		if a != s.account {
			other = a
		}
	}
	return other
}

func (a *account) setProfile(by actor, name string, member bool) {
	c := apiCall{event: "AddRoleToInstanceProfile", parameters: parameters{RoleName: name, ProfileName: name}}
	if !member {
		c.event = "RemoveRoleFromInstanceProfile"
	}
	if a.inProfile[name] == member {
		c.errorCode = "NoSuchEntityException"
	}
	a.onRole(by, c, "", func(*role) { a.inProfile[name] = member })
}

func (s *story) joinProfile(by actor, name string)  { s.then(func() { s.setProfile(by, name, true) }) }
func (s *story) leaveProfile(by actor, name string) { s.then(func() { s.setProfile(by, name, false) }) }

// onFunction logs a call on a function and applies it, if the function exists just when it must.
func (s *story) onFunction(by actor, event string, p parameters, mustExist bool, apply func()) {
	s.then(func() {
		if _, exists := s.invokers[p.FunctionName]; exists == mustExist {
			s.log(by, apiCall{service: "lambda", event: event, parameters: p})
			apply()
		}
	})
}

func (s *story) createFunction(by actor, name string) {
	p := parameters{FunctionName: name, Role: s.arn(name)}
	s.onFunction(by, "CreateFunction20150331", p, false, func() { s.invokers[name] = nil })
}

func (s *story) deleteFunction(by actor, name string) {
	s.onFunction(by, "DeleteFunction20150331", parameters{FunctionName: name}, true, func() { delete(s.invokers, name) })
}

// permit lets a service invoke a function, in a statement that is named after the service.
func (s *story) permit(by actor, name, service string) {
	p := parameters{
		FunctionName: name, StatementID: service, Action: "lambda:InvokeFunction", Principal: service + ".amazonaws.com",
	}
	s.onFunction(by, "AddPermission20150331v2", p, true, func() { s.invokers[name] = append(s.invokers[name], service) })
}

func (s *story) unpermit(by actor, name, service string) {
	s.onFunction(by, "RemovePermission20150331v2", parameters{FunctionName: name, StatementID: service}, true, func() {
		s.invokers[name] = slices.DeleteFunc(s.invokers[name], func(id string) bool { return id == service })
	})
}

// toggleAssociation gives a service account the role of its own name through Pod Identity, or takes that away.
func (c *cluster) toggleAssociation(by actor, name string) {
	held := c.associations[name]
	call := apiCall{service: "eks", event: "DeletePodIdentityAssociation"}
	call.parameters = parameters{Name: c.name, AssociationID: held}
	delete(c.associations, name)
	if held == "" {
		call.event = "CreatePodIdentityAssociation"
		call.parameters = parameters{Name: c.name, Namespace: "apps", ServiceAccount: name, RoleARN: c.arn(name)}
		c.associations[name] = c.w.id("a-")
	}
	call.response.Association = parameters{
		Namespace: "apps", ServiceAccount: name, RoleARN: c.arn(name), AssociationID: cmp.Or(held, c.associations[name]),
	}
	c.log(by, call)
}

// writeServiceAccount writes a service account, with or without the IRSA annotation for the role of its own name.
func (c *cluster) writeServiceAccount(user, verb, name string, annotated bool) {
	annotations := map[string]string{}
	if annotated {
		annotations["eks.amazonaws.com/role-arn"] = c.arn(name)
	}
	object := fmt.Sprintf(`{"kind":"ServiceAccount","metadata":{"name":%q,"annotations":%s}}`, name, encode(annotations))
	c.audit(auditLine{user, verb, "", "serviceaccounts", name, object, 200})
}

func (s *story) orgPolicy() fact.Grant { return fact.OrgPolicy.Grant("p-" + s.prefix) }

// byOrgPolicy ends the message of a call that the story's own SCP denies.
func (s *story) byOrgPolicy() string {
	return " with an explicit deny in a service control policy: " +
		"arn:aws:organizations::111100000000:policy/o-a1b2c3d4e5/service_control_policy/" + s.orgPolicy().Name()
}

// fence has the management account attach or detach an SCP that refuses one of the story's roles everything.
func (s *story) fence(name string, on bool) {
	by := s.run("organization", terraform)
	s.then(func() {
		c := apiCall{service: "organizations", event: "DetachPolicy"}
		if on {
			c.event = "AttachPolicy"
		}
		c.parameters = parameters{PolicyID: s.orgPolicy().Name(), TargetID: s.id}
		s.fenced[name] = on
		s.neighbour().log(by, c)
	})
}

func (s *story) useInsideFence(name string) {
	s.then(func() {
		if s.fenced[name] {
			s.refuse(name, "ssm", "GetParameter", "*", s.byOrgPolicy())
		}
	})
}
