package compat

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// table-format-N-in-use.jsonl, from format 2 on, is what that format's own code stored over the 20 days told here.

const (
	lastMinute = 20 * day

	s3Policy fact.Grant  = "arn:aws:iam::aws:policy/S3"
	limit    fact.Grant  = "arn:aws:iam::123456789012:policy/limit"
	operator fact.Holder = "serviceaccount/shop/operator"
)

var argo, flux = fact.Actor{Principal: "argocd"}, fact.Actor{Principal: "flux"}

func installInUse() *installation {
	in := install()
	in.settings.Restore.Mode, in.settings.Watch = settings.RestoreOff, []string{"role/watched"}
	return in
}

func version(minutes int, policy fact.Grant, number int, action string) *fact.Fact {
	id := fmt.Sprint("v", number)
	return at(minutes, policy.Name()+"-"+id, "CreatePolicyVersion", owner, fact.Fact{
		Op: fact.OpVersion, Grant: policy, Version: id, Default: true,
		Document: strings.Replace(allow, "sqs:SendMessage", action, 1),
	})
}

func rbacWrite(minutes int, by fact.Actor, object fact.RBAC) *fact.Fact {
	f := at(minutes, fmt.Sprint(object.Grant(), "-", minutes), "update "+object.Resource, by,
		fact.Fact{Op: fact.OpRBAC, Cluster: prod, Grant: object.Grant(), RBAC: &object})
	f.Origin = fact.OriginRelay
	return f
}

func viewRole(minutes int, by fact.Actor, resources ...string) *fact.Fact {
	rules := []fact.Rule{{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: resources}}
	return rbacWrite(minutes, by, fact.RBAC{Resource: "clusterroles", Name: "view", Rules: rules})
}

func refusal(minutes int) *fact.Fact {
	by := fact.Actor{Principal: "system:serviceaccount:shop:operator"}
	f := at(minutes, fmt.Sprint("refusal-", minutes), "list pods", by, fact.Fact{
		Op: fact.OpDeny, Holder: operator, Cluster: prod, Call: &fact.Call{Verb: "list", Resource: "pods", Namespace: "shop"},
	})
	f.Origin = fact.OriginRelay
	return f
}

func denial(minutes int) *fact.Fact {
	by := fact.Actor{Principal: "arn:aws:iam::123456789012:role/web", Session: "pod", Tool: fact.SDK}
	return at(minutes, fmt.Sprint("denial-", minutes), "GetObject", by,
		fact.Fact{Op: fact.OpDeny, Holder: web, Denial: &fact.Denial{Action: "s3:GetObject", Reason: fact.ReasonIdentity}})
}

// inUse lists the facts in order. The last minute's are stored and not yet judged.
func inUse() []*fact.Fact {
	grant := func(minutes int, h fact.Holder, g, policy fact.Grant) *fact.Fact {
		return at(minutes, "grant-"+h.Name(), "AttachRolePolicy", owner,
			fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g, Policy: string(policy)})
	}
	facts := []*fact.Fact{
		// Another stack takes a policy from role/web, which is denied at the end.
		at(0, "create", "CreateRole", owner,
			fact.Fact{Op: fact.OpCreate, Holder: web, Tags: map[string]string{"stack": "web"}}),
		grant(1, web, s3Policy, ""),
		at(2*day, "list", "ListEntitiesForPolicy", remover, fact.Fact{Op: fact.OpList, Grant: s3Policy}),
		at(2*day+1, "detach", "DetachRolePolicy", remover, fact.Fact{Op: fact.OpRemove, Holder: web, Grant: s3Policy}),
		denial(lastMinute - 30), denial(lastMinute),
		// role/watched loses an action for good through a policy, and role/bounded only reads its boundary.
		version(2, orders, 1, "sqs:SendMessage"), grant(3, "role/watched", orders, ""),
		version(4, limit, 1, "sqs:SendMessage"), grant(5, "role/bounded", fact.Boundary, limit),
		viewRole(6, argo, "pods", "services"),
	}
	for n := 1; n < 20; n++ { // enough for both to be folded
		tags := map[string]string{"deployed": fmt.Sprint(n)}
		old := fact.Fact{Op: fact.OpDeleteVersion, Grant: orders, Version: fmt.Sprint("v", n)}
		facts = append(facts, version(n*day+10, orders, n+1, "s3:*"),
			at(n*day+11, "delete-"+old.Version, "DeletePolicyVersion", owner, old),
			at(n*day+20, fmt.Sprint("tag-", n), "TagRole", owner, fact.Fact{Op: fact.OpTag, Holder: web, Tags: tags}))
	}
	for hour := 5 * 24; hour > 0; hour -= 6 { // two controllers fight over a role
		turn := lastMinute - 60*hour
		facts = append(facts, viewRole(turn, flux, "pods"), viewRole(turn+2, argo, "pods", "services"))
	}
	for minutes := lastMinute - 60; minutes <= lastMinute; minutes += 5 { // a service account never had what it asks for
		facts = append(facts, refusal(minutes))
	}
	return fact.Merge(facts)
}

// newDumpInUse stores each fact in its time, and does the work that comes due.
func newDumpInUse(t *testing.T) []byte {
	t.Helper()
	in := installInUse()
	for _, f := range inUse() {
		in.runUntil(t, f.Time)
		in.add(t, f)
	}
	return append(bytes.Join(in.table.Dump(), []byte("\n")), '\n')
}

// runUntil does each task as it comes due.
func (in *installation) runUntil(t *testing.T, end time.Time) {
	t.Helper()
	for {
		due, err := in.Due(t.Context(), end, 1)
		must(t, err)
		if len(due) == 0 {
			return
		}
		in.tick(t, due[0].Due.Add(time.Second))
	}
}
