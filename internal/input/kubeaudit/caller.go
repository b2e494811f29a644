package kubeaudit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// This file reads who made a call, and what a call that was allowed shows.

// maxGroups is how many of a user's groups are kept. A directory can put one person in thousands.
const maxGroups = 100

// judged is the user whose rights RBAC checked for the call: the impersonated one, if there is one.
func (e *event) judged() user {
	if e.Impersonated.Username != "" {
		return e.Impersonated
	}
	return e.User
}

func (e *event) client() *fact.Client {
	product, _, _ := strings.Cut(e.UserAgent, "/")
	return &fact.Client{Agent: product, Address: first(e.SourceIPs)}
}

// callBy files a call under its caller: a service account, the IAM principal behind a user, or the user. It is nil for
// Kubernetes' and EKS's own users, such as the anonymous one that every scanner on the internet is.
func (e *event) callBy(u user, op fact.Op, call fact.Call) *fact.Fact {
	f := &fact.Fact{Op: op, Call: &call, Client: e.client()}
	if account, isAccount := fact.ServiceAccountOf(u.Username); isAccount {
		f.Holder, f.Client.Pod = account, first(u.Extra.Pod)
		return f
	}
	if u.Username == "" || isBuiltIn(u.Username) {
		return nil
	}
	f.Holder = fact.NewHolder(fact.KubeUser, u.Username)
	f.Client.Address = "" // which may be a person's
	f.Client.User, f.Client.Groups = u.Username, u.Groups[:min(len(u.Groups), maxGroups)]
	arn := cmp.Or(first(u.Extra.CanonicalARN), u.Username)
	if principal, isPrincipal := fact.HolderOfARN(arn); isPrincipal {
		f.Holder, f.HolderARN = principal, fact.PlainARN(arn)
	}
	return f
}

// isBuiltIn reports whether a user or a binding is one that Kubernetes or EKS makes and keeps.
func isBuiltIn(name string) bool {
	return strings.HasPrefix(name, "system:") || strings.HasPrefix(name, "eks:")
}

// chatter lists what nearly every controller writes all day, which says nothing about its job.
func chatter() []string {
	return []string{"leases", "events", "tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews"}
}

const day = 24 * time.Hour

// use notes that a service account writes a kind of resource. All of a day's writes give one and the same fact.
func (e *event) use(l Log, when time.Time) *fact.Fact {
	holder, isAccount := fact.ServiceAccountOf(e.judged().Username)
	o := e.Object
	showsItsJob := o.Resource != "" && o.Subresource == "" && !slices.Contains(chatter(), o.Resource)
	if !isAccount || !showsItsJob || !e.wrote() {
		return nil
	}
	call := fact.Call{Group: o.APIGroup, Resource: o.Resource}
	when = when.Truncate(day)
	id := "use-" + digest(l.Cluster.Region, l.Cluster.Name, string(holder), call.Kind(), when.String())
	return &fact.Fact{ID: id, Time: when, Op: fact.OpUse, Event: "write " + call.Kind(), Holder: holder, Call: &call}
}

const (
	reasonAnnotation = "authorization.k8s.io/reason"
	allowedBy        = "RBAC: allowed by "
)

// allowedReason matches RBAC's reason. It spells a RoleBinding and a ServiceAccount as NAME/NAMESPACE:
//
//	RBAC: allowed by RoleBinding "web/shop" of Role "web" to ServiceAccount "web/shop"
var allowedReason = regexp.MustCompile(
	`^` + allowedBy + `((?:Cluster)?RoleBinding) "([^"]+)" of ((?:Cluster)?Role) "([^"]+)" to (\w+) "([^"]+)"`)

// allowance notes which binding let a caller in. That is known nowhere else if the binding is older than the log.
// All of a day's calls with one verb, resource and binding have one id, and the first of them is the one that counts.
func (e *event) allowance(l Log, when time.Time) *fact.Fact {
	match := allowedReason.FindStringSubmatch(e.Annotations[reasonAnnotation])
	if match == nil || e.Object.Resource == "" {
		return nil
	}
	bindingKind, roleKind, role, subjectKind, subject := match[1], match[3], match[4], match[5], match[6]
	binding, namespace, _ := strings.Cut(match[2], "/")
	f := e.callBy(e.judged(), fact.OpAllow, e.call())
	if f == nil || isBuiltIn(binding) {
		return nil
	}
	if subjectKind == "ServiceAccount" {
		subject = e.judged().Username
	}
	f.Client.AllowedBy = fact.Allowance{
		Binding: fact.RBACGrant(bindingKind, namespace, binding), Role: fact.RBACGrant(roleKind, namespace, role),
		Subject: subject,
	}
	f.Time, f.Event, f.Actor = when, f.Call.Verb+" "+f.Call.Kind(), e.actor()
	f.ID = "allow-" + digest(l.Cluster.Region, l.Cluster.Name, string(f.Holder), f.Event, match[0],
		when.Truncate(day).String())
	f.ShortenNames()
	return f
}
