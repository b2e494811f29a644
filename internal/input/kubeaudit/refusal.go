package kubeaudit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// serviceAccountOf returns the service account that a Kubernetes user name stands for, if it stands for one.
func serviceAccountOf(username string) (fact.Holder, bool) {
	rest, isAccount := strings.CutPrefix(username, "system:serviceaccount:")
	namespace, name, isNamed := strings.Cut(rest, ":")
	return fact.NewHolder(fact.ServiceAccount, namespace+"/"+name), isAccount && isNamed
}

// judged is the user whose rights RBAC checked for the call: the impersonated one, if there is one.
func (e *event) judged() string { return cmp.Or(e.Impersonated.Username, e.User.Username) }

// isRefused reports whether RBAC refused the request. Admission and quota also answer 403, but RBAC allowed those.
func (e *event) isRefused() bool {
	decision, annotated := e.Annotations["authorization.k8s.io/decision"]
	saysCannot := e.Status.Code == 403 && strings.Contains(e.Status.Message, `" cannot `)
	return decision == "forbid" || !annotated && saysCannot
}

// StrangersDenial describes a line's refusal of a user that is no service account, for a report to list. It leaves out
// Kubernetes' own users, such as the anonymous one that every scanner on the internet is.
func (l Log) StrangersDenial(line []byte, when time.Time) (finding.UnexplainedDenials, bool) {
	if !mayBeRefusal(line) {
		return finding.UnexplainedDenials{}, false
	}
	e, err := decode(line)
	if err != nil || !e.isRefused() || e.Object.Resource == "" || e.isDryRun() {
		return finding.UnexplainedDenials{}, false
	}
	denial := finding.UnexplainedDenials{
		Account: l.Account, Principal: e.judged(), Action: e.call().Key(), First: when.UTC(),
		EventID: e.id(line), Resource: string(l.Cluster.Grant()),
	}
	return denial, denial.Principal != "" && !strings.HasPrefix(denial.Principal, "system:")
}

// refusal reads an RBAC refusal of a service account.
func (e *event) refusal() *fact.Fact {
	if !e.isRefused() {
		return nil
	}
	if call, found := refusedImpersonation(e.Status.Message); found {
		// Nothing was judged but the impersonation, so the call that was wanted does not matter, even as a dry run.
		return refusalOf(e.User.Username, call)
	}
	if e.Object.Resource == "" || e.isDryRun() {
		return nil
	}
	return refusalOf(e.judged(), e.call())
}

func refusalOf(username string, call fact.Call) *fact.Fact {
	holder, isAccount := serviceAccountOf(username)
	if !isAccount {
		return nil
	}
	return &fact.Fact{Op: fact.OpDeny, Holder: holder, Call: &call}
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

// chatter lists what nearly every controller writes all day, which says nothing about its job.
func chatter() []string {
	return []string{"leases", "events", "tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews"}
}

// use notes that a service account writes a kind of resource. All of a day's writes give one and the same fact.
func (e *event) use(l Log, when time.Time) *fact.Fact {
	holder, isAccount := serviceAccountOf(e.judged())
	o := e.Object
	showsItsJob := o.Resource != "" && o.Subresource == "" && !slices.Contains(chatter(), o.Resource)
	if !isAccount || !showsItsJob || !e.wrote() {
		return nil
	}
	call := fact.Call{Group: o.APIGroup, Resource: o.Resource}
	day := when.Truncate(24 * time.Hour)
	id := "use-" + digest(l.Cluster.Region, l.Cluster.Name, string(holder), call.Kind(), day.String())
	return &fact.Fact{ID: id, Time: day, Op: fact.OpUse, Event: "write " + call.Kind(), Holder: holder, Call: &call}
}
