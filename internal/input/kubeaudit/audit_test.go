package kubeaudit

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/fact"
)

const node = "arn:aws:iam::123456789012:role/node"

var (
	prod   = Log{Account: "123456789012", Cluster: fact.Cluster{Region: "eu-west-1", Name: "prod"}}
	logged = time.Date(2026, 3, 2, 9, 0, 1, 0, time.UTC)
)

// line is an audit event with its members in the API server's order. Those that are given overrule the usual ones.
func line(verb, object string, code int, members string) string {
	const layout = `{"auditID":"a","verb":%q,"user":{"username":"ana"},"objectRef":{%s},"responseStatus":{"code":%d},` +
		`%s"requestReceivedTimestamp":"2026-03-02T09:00:00.120000Z"}`
	return fmt.Sprintf(layout, verb, object, code, members)
}

const (
	configMaps = `"resource":"configmaps","namespace":"kube-system"`
	awsAuth    = configMaps + `,"name":"aws-auth"`
	mapped     = `{"kind":"ConfigMap","metadata":{"name":"aws-auth"},"data":{"mapRoles":"- rolearn: ` + node + `"}},`
	flux       = `"user":{"username":"system:serviceaccount:flux:kustomize"},`
	forbid     = `"annotations":{"authorization.k8s.io/decision":"forbid"},`
	allow      = `"annotations":{"authorization.k8s.io/decision":"allow"},`
	deploys    = `"apiGroup":"apps","resource":"deployments","namespace":"web"`
)

func parse(t *testing.T, text string) []*fact.Fact {
	t.Helper()
	facts, err := prod.Parse([]byte(text), logged)
	if err != nil {
		t.Errorf("%s: %v", text, err)
	}
	var verb struct{ Verb string }
	_ = json.Unmarshal([]byte(text), &verb) // a line that is not JSON has no verb
	if len(facts) > 0 && !new(Sieve).MayMatter(Log{}, verb.Verb, time.Time{}, []byte(text)) {
		t.Errorf("MayMatter would pass over %s", text)
	}
	return facts
}

// expect compares all but the fields that every fact of a line has.
func expect(t *testing.T, text string, want ...*fact.Fact) {
	t.Helper()
	shared := cmpopts.IgnoreFields(fact.Fact{}, "ID", "Time", "Account", "Cluster", "Event", "Actor", "Client")
	if diff := cmp.Diff(want, parse(t, text), shared); diff != "" {
		t.Errorf("%s:\n%s", text, diff)
	}
}

func TestWritesOfAWSAuth(t *testing.T) {
	one := []fact.Mapping{{ARN: node}}
	whole := line("update", awsAuth, 200, `"requestObject":`+mapped+`"responseObject":`+mapped)
	for text, want := range map[string]fact.AuthMap{
		whole: {Mappings: one},
		line("patch", awsAuth, 200, `"requestObject":{"data":{}},"responseObject":`+mapped): {Mappings: one},
		line("patch", awsAuth, 200, `"requestObject":{"data":{}},`):                         {Unknown: true},
		line("create", awsAuth, 201, ""):                                                    {Unknown: true, Created: true},
		line("create", configMaps, 201, `"requestObject":`+mapped):                          {Mappings: one, Created: true},
		line("delete", awsAuth, 200, `"responseObject":{"kind":"Status"},`):                 {},
		whole[:strings.LastIndex(whole, "rolearn")]:                                         {Unknown: true},
	} {
		expect(t, text, &fact.Fact{Op: fact.OpAuthWrite, Auth: &want})
	}
	expect(t, line("create", awsAuth, 409, ""), &fact.Fact{Op: fact.OpAuthRejected})
}

func TestLinesOfNoInterest(t *testing.T) {
	for _, text := range []string{
		line("get", awsAuth, 200, ""),
		line("update", awsAuth, 409, ""),
		line("update", awsAuth, 0, `"stage":"RequestReceived",`),
		line("update", awsAuth, 200, `"requestURI":"/api/v1/x?dryRun=All",`),
		line("delete", awsAuth, 200, `"requestObject":{"dryRun":["All"]},`),
		line("update", awsAuth+`,"namespace":"default"`, 200, ""),
		line("list", deploys, 403, `"user":{"username":"system:anonymous"},`+forbid),
		line("list", deploys, 401, `"user":{},"userAgent":"kubectl/v1.30",`),
		line("get", "", 403, flux+forbid),
		line("create", deploys, 403, flux+allow+`"responseStatus":{"message":"exceeded quota"},`),
		line("update", `"resource":"leases"`, 200, flux),
		line("update", deploys+`,"subresource":"status"`, 200, flux),
		`time="2026-03-02T09:00:00Z" level=info msg="access granted" arn="` + node + `"`,
		"I0302 09:00:00.000000 controller.go:1] started",
	} {
		expect(t, text)
	}
	if new(Sieve).MayMatter(Log{}, "list", time.Time{}, []byte(line("list", deploys, 200, flux))) {
		t.Error("an allowed read would be decoded")
	}
}

func TestRefusals(t *testing.T) {
	call := fact.Call{Verb: "list", Group: "apps", Resource: "deployments", Namespace: "web"}
	want := &fact.Fact{Op: fact.OpDeny, Holder: "serviceaccount/flux/kustomize", Call: &call}
	for _, members := range []string{
		flux + forbid,
		flux + strings.Replace(forbid, "forbid", `\u0066orbid`, 1),
		`"impersonatedUser":{"username":"system:serviceaccount:flux:kustomize"},` + forbid,
		flux + `"responseStatus":{"message":"User \"x\" cannot list deployments"},`,
	} {
		expect(t, line("list", deploys, 403, members), want)
	}
}

func TestARefusedImpersonationIsNotTheCallThatWasWanted(t *testing.T) {
	const refusal = ` is forbidden: User "system:serviceaccount:flux:kustomize" cannot impersonate `
	for message, want := range map[string]fact.Call{
		`serviceaccounts "tenant"` + refusal + `resource "serviceaccounts" in API group "" in the namespace "shop"`: {
			Resource: "serviceaccounts", Namespace: "shop", Name: "tenant",
		},
		`groups "devs"` + refusal + `resource "groups" in API group "" at the cluster scope`: {
			Resource: "groups", Name: "devs",
		},
		`userextras.authentication.k8s.io "x"` + refusal + `resource "userextras/a" in API group "authentication.k8s.io"`: {
			Group: "authentication.k8s.io", Resource: "userextras/a", Name: "x",
		},
		`users "ana"` + refusal + `users at the cluster scope`: {Resource: "users", Name: "ana"},
	} {
		want.Verb = "impersonate"
		members := flux + fmt.Sprintf(`"requestURI":"/?dryRun=All","responseStatus":{"message":%q},`, message)
		for _, wanted := range []string{deploys, ""} {
			text := line("get", wanted, 403, members)
			expect(t, text, &fact.Fact{Op: fact.OpDeny, Holder: "serviceaccount/flux/kustomize", Call: &want})
		}
	}
}

func rbacRef(resource string) string {
	return `"apiGroup":"` + rbacGroup + `","resource":"` + resource + `","namespace":"web"`
}

func TestWritesOfRolesAndBindings(t *testing.T) {
	object := func(resource string) string { return rbacRef(resource) + `,"name":"x"` }
	const (
		role    = `"responseObject":{"metadata":{"labels":{"b":"2","a":"1"}},"rules":[{"verbs":["get"]}]},`
		binding = `"responseObject":{"roleRef":{"kind":"ClusterRole","name":"view"},` +
			`"subjects":[{"kind":"ServiceAccount","name":"app"},{"kind":"Group","name":"dev"}]},`
	)
	for text, want := range map[string]fact.RBAC{
		line("create", object("roles"), 201, role): {
			Resource: "roles", Created: true, Rules: []fact.Rule{{Verbs: []string{"get"}}},
			Labels: []string{"a=1", "b=2"}, LabelsKnown: true,
		},
		line("patch", object("rolebindings"), 200, binding): {
			Resource: "rolebindings", Role: "clusterrole/view", Subjects: []string{"system:serviceaccount:web:app", "dev"},
			LabelsKnown: true,
		},
		line("update", object("roles"), 200, ""): {Resource: "roles", Unknown: true},
		line("delete", object("rolebindings"), 200, `"responseObject":{"kind":"Status"},`): {
			Resource: "rolebindings", Deleted: true,
		},
	} {
		want.Namespace, want.Name = "web", "x"
		expect(t, text, &fact.Fact{Op: fact.OpRBAC, Grant: want.Grant(), RBAC: &want})
	}
}

func listing(names ...string) string {
	var items []string
	for _, name := range names {
		items = append(items, fmt.Sprintf(`{"metadata":{"name":%q}}`, name))
	}
	return `"responseObject":{"kind":"SomeList","items":[` + strings.Join(items, ",") + `]},`
}

func TestADeleteCollectionOfBindings(t *testing.T) {
	deletion := func(code int, members string) string {
		return line(deleteCollection, rbacRef("rolebindings"), code, members)
	}
	const selectors = `"requestURI":"/x?labelSelector=app%3Dweb&fieldSelector=metadata.name%21%3Da",`
	for members, want := range map[string]fact.Selection{
		"":                                    {},
		`"responseObject":{"kind":"Status"},`: {},
		selectors:                             {Labels: "app=web", Fields: "metadata.name!=a"},
		selectors + listing("b", "c"):         {Names: []string{"b", "c"}},
	} {
		r := &fact.RBAC{Resource: "rolebindings", Namespace: "web", Deleted: true, Selection: want}
		expect(t, deletion(200, members), &fact.Fact{Op: fact.OpRBAC, Grant: "rolebinding/web/*", RBAC: r})
	}
	expect(t, deletion(200, listing()))
	expect(t, deletion(200, `"requestObject":{"dryRun":["All"]},`))
	expect(t, deletion(500, ""))
}

func TestADeleteCollectionOfConfigMapsMayTakeAWSAuth(t *testing.T) {
	deletion := func(members string) string { return line(deleteCollection, configMaps, 200, members) }
	deleted := &fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{}}
	unknown := &fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{Unknown: true}}
	expect(t, deletion(""), deleted)
	expect(t, deletion(listing("aws-auth")), deleted)
	expect(t, deletion(`"requestURI":"/x?fieldSelector=metadata.name%3D%3Daws-auth",`), deleted)
	expect(t, deletion(`"requestURI":"/x?labelSelector=app",`), unknown)
	expect(t, deletion(listing("coredns")))
	expect(t, deletion(`"requestURI":"/x?fieldSelector=metadata.name%3Dcoredns",`))
	expect(t, deletion(`"requestURI":"/x?fieldSelector=metadata.name!%3Daws-auth",`))
}

func TestADaysWritesAreOneFactWithNoContent(t *testing.T) {
	const secret = `"responseObject":{"data":{"password":"hunter2"}},`
	write := line("update", `"resource":"secrets","name":"db"`, 200, flux+secret)
	first := parse(t, write)
	later := parse(t, strings.Replace(write, "T09", "T23", 1))
	next := parse(t, strings.Replace(write, "03-02", "03-03", 1))
	if diff := cmp.Diff(first, later); diff != "" || first[0].Op != fact.OpUse || first[0].ID == next[0].ID {
		t.Errorf("got %+v, and the next day %+v\n%s", first[0], next[0], diff)
	}
	if stored, _ := json.Marshal(first); strings.Contains(string(stored), "hunter2") {
		t.Errorf("a Secret's content is in %s", stored)
	}
}

func TestWhoWroteAndWhen(t *testing.T) {
	const extra = `"extra":{"canonicalArn":["` + node + `"],"sessionName":["run-1"]}},"userAgent":"kubectl/v1.30",`
	want := &fact.Fact{
		ID: "a", Time: logged.Add(-880 * time.Millisecond), Account: prod.Account, Cluster: prod.Cluster,
		Event: "delete configmaps", Op: fact.OpAuthWrite, Auth: &fact.AuthMap{},
		Actor: fact.Actor{Principal: node, Session: "run-1", Tool: fact.Kubectl},
	}
	text := line("delete", awsAuth, 200, `"user":{"username":"admin",`+extra)
	if diff := cmp.Diff(want, parse(t, text)[0]); diff != "" {
		t.Error(diff)
	}
	if got := parse(t, strings.Replace(text, "admin", "eks:node-manager", 1))[0].Actor; !got.IsEKS() {
		t.Errorf("EKS's own user became %+v", got)
	}
	cut := text[:len(text)-10]
	if got := parse(t, cut)[0].Time; !got.Equal(logged) {
		t.Errorf("a cut line is at %s, and not when it was logged", got)
	}
	for _, unusable := range []string{cut, `{"kind":`, `{"auditID":"a","verb":5}`} {
		if _, err := prod.Parse([]byte(unusable), time.Time{}); err == nil {
			t.Errorf("%s: got no error", unusable)
		}
	}
}

func TestTheAuthenticatorsDenials(t *testing.T) {
	for _, text := range []string{
		`time="2026-03-02T09:00:00Z" level=warning msg="access denied" arn="` + node + `" error="ARN is not mapped"`,
		`msg="access denied" arn=arn:aws:sts::123456789012:assumed-role/node/i-1 error="identity is not mapped"`,
	} {
		expect(t, text, &fact.Fact{Op: fact.OpUnmapped, Holder: "role/node", HolderARN: node})
	}
}

func TestSubscriptions(t *testing.T) {
	if name, isEKS := ClusterOf(LogGroup("prod")); name != "prod" || !isEKS {
		t.Errorf("got %q", name)
	}
	if _, isEKS := ClusterOf("/aws/containerinsights/prod/cluster"); isEKS {
		t.Error("another service's group is taken for a cluster's")
	}
	const limit = 1024
	if n := len(AuditFilter()); n > limit {
		t.Errorf("the filter has %d characters", n)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(line("update", awsAuth, 200, flux+`"responseObject":`+mapped))
	f.Add(line("list", deploys, 403, flux+forbid))
	f.Add(line("create", rbacRef("rolebindings"), 201, `"requestObject":{"metadata":{"name":"x"},"subjects":[{}]},`))
	f.Add(line(deleteCollection, rbacRef("roles"), 200, `"requestURI":"/?labelSelector=a",`))
	f.Add(`time="2026-03-02T09:00:00Z" msg="access denied" arn="` + node + `" error="ARN is not mapped"`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := prod.Parse([]byte(text), logged); err != nil {
			return
		}
		for _, got := range parse(t, text) {
			if _, err := json.Marshal(got); err != nil || got.ID == "" || got.Cluster != prod.Cluster {
				t.Fatalf("%+v cannot be stored: %v", got, err)
			}
		}
	})
}
