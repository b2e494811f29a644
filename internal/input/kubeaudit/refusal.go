package kubeaudit

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"holdfast/internal/core/fact"
)

// isRefused reports whether RBAC refused the request. Admission and quota also answer 403, but RBAC allowed those.
func (e *event) isRefused() bool {
	decision, annotated := e.Annotations["authorization.k8s.io/decision"]
	saysCannot := e.Status.Code == 403 && strings.Contains(e.Status.Message, `" cannot `)
	return decision == "forbid" || !annotated && saysCannot
}

// refusal reads a call that RBAC refused, or whose token was not accepted.
func (e *event) refusal() *fact.Fact {
	if e.Status.Code == http.StatusUnauthorized {
		return e.badToken()
	}
	if !e.isRefused() {
		return nil
	}
	if call, found := refusedImpersonation(e.Status.Message); found {
		// Nothing was judged but the impersonation, so the call that was wanted does not matter, even as a dry run.
		return e.callBy(e.User, fact.OpDeny, call)
	}
	if e.Object.Resource == "" || e.isDryRun() {
		return nil
	}
	return e.callBy(e.judged(), fact.OpDeny, e.call())
}

// badToken reads a 401. One that kubectl gets is a person's stale session, or is in the authenticator's log by name.
func (e *event) badToken() *fact.Fact {
	if e.Object.Resource == "" || e.actor().Tool.IsManual() {
		return nil
	}
	return &fact.Fact{Op: fact.OpDeny, Holder: fact.Nobody, Call: new(e.call()), Client: e.client()}
}

// impersonationMessage matches the API server's refusal, in its wording since Kubernetes 1.12 and in the one before:
//
//	serviceaccounts "tenant" is forbidden: User "x" cannot impersonate resource "serviceaccounts" in API group "" ...
//	users "ana" is forbidden: User "x" cannot impersonate users at the cluster scope
var impersonationMessage = regexp.MustCompile(`^(?:\S+ "(?P<name>[^"]*)" is forbidden: )?[^"]*User "[^"]*" ` +
	`cannot impersonate (?:resource "(?P<resource>[^"]+)" in API group "(?P<group>[^"]*)"|(?P<bare>\w+))` +
	`(?: in the namespace "(?P<namespace>[^"]*)")?`)

// refusedImpersonation reads the right that a refused impersonation needed. Only the message has it: the event's
// objectRef is the call that the user wanted to make as someone else.
func refusedImpersonation(message string) (fact.Call, bool) {
	if !strings.Contains(message, "cannot impersonate") {
		return fact.Call{}, false
	}
	match := impersonationMessage.FindStringSubmatch(message)
	if match == nil {
		return fact.Call{}, false
	}
	part := func(name string) string { return strings.Clone(match[impersonationMessage.SubexpIndex(name)]) }
	return fact.Call{
		Verb: "impersonate", Group: part("group"), Resource: cmp.Or(part("resource"), part("bare")),
		Namespace: part("namespace"), Name: part("name"),
	}, true
}
