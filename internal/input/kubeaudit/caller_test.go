package kubeaudit

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

const letIn = `"annotations":{"authorization.k8s.io/reason":` +
	`"RBAC: allowed by RoleBinding \"sync/web\" of ClusterRole \"edit\" to ServiceAccount \"kustomize/flux\""},`

func TestWhoWasRefused(t *testing.T) {
	const session = "arn:aws:sts::123456789012:assumed-role/node/i-1"
	for members, want := range map[string]fact.Fact{
		`"user":{"username":"ana","groups":["dev"]},`: {
			Holder: "kubeuser/ana", Client: &fact.Client{User: "ana", Groups: []string{"dev"}},
		},
		`"user":{"username":"` + session + `"},`: {Holder: "role/node", Client: &fact.Client{User: session}},
		`"user":{"username":"system:serviceaccount:a:b","extra":{"authentication.kubernetes.io/pod-name":["b-1"]}},`: {
			Holder: "serviceaccount/a/b", Client: &fact.Client{Pod: "b-1"},
		},
		`"user":{},"responseStatus":{"code":401},"userAgent":"sync/1.0","sourceIPs":["10.0.0.1"],`: {
			Holder: fact.Nobody, Client: &fact.Client{Agent: "sync", Address: "10.0.0.1"},
		},
	} {
		got := parse(t, line("list", deploys, 403, members+forbid))[0]
		diff := cmp.Diff(want.Client, got.Client)
		if diff != "" || got.Holder != want.Holder || !got.Subject().IsInCluster() {
			t.Errorf("%s: got %s\n%s", members, got.Subject(), diff)
		}
	}
}

func TestAnAllowedCallNamesItsBinding(t *testing.T) {
	read := line("list", deploys, 200, flux+letIn)
	got, later := parse(t, read)[0], parse(t, strings.Replace(read, "T09", "T23", 1))[0]
	want := fact.Allowance{
		Binding: "rolebinding/web/sync", Role: "clusterrole/edit", Subject: "system:serviceaccount:flux:kustomize",
	}
	if got.Client.AllowedBy != want || got.ID != later.ID {
		t.Errorf("got %+v as %s, and later that day %s", got.Client, got.ID, later.ID)
	}
	expect(t, strings.Replace(read, "sync/web", "system:controller/web", 1))
}

func TestTheSievePassesTheFirstOfADaysReads(t *testing.T) {
	read := strings.Replace(line("list", deploys, 200, letIn), "ana", "system:serviceaccount:flux:kustomize", 1)
	var sieve Sieve
	for i, step := range []struct {
		line  string
		after time.Duration
		want  bool
	}{
		{read, time.Hour, true},
		{read, 2 * time.Hour, false},
		{read, 0, true},
		{read, 24 * time.Hour, true},
		{strings.Replace(read, "deployments", "daemonsets", 1), 2 * time.Hour, true},
		{strings.Replace(read, "sync/web", "other/web", 1), 2 * time.Hour, true},
	} {
		if got := sieve.MayMatter(prod, "list", logged.Add(step.after), []byte(step.line)); got != step.want {
			t.Errorf("step %d: got %t", i, got)
		}
	}
}

func TestOnlyAWriteThatChangesAWorkloadIsARelease(t *testing.T) {
	const object = `"responseObject":{"metadata":{"generation":2,"annotations":{"meta.helm.sh/release-name":"shop"}},` +
		`"spec":{"template":{"spec":{"serviceAccountName":"api","containers":[{"env":[{"value":"hunter2"}]}]}}},` +
		`"status":{"observedGeneration":1}},`
	write := line("patch", deploys+`,"name":"api"`, 200, object)
	expect(t, write, &fact.Fact{
		Op: fact.OpRelease, Holder: "serviceaccount/web/api", App: &fact.App{Kind: fact.HelmRelease, Name: "shop"},
		Call: &fact.Call{Verb: "patch", Group: "apps", Resource: "deployments", Namespace: "web", Name: "api"},
	})
	if stored, _ := json.Marshal(parse(t, write)); strings.Contains(string(stored), "hunter2") {
		t.Errorf("a pod's environment is in %s", stored)
	}
	expect(t, strings.Replace(write, `"observedGeneration":1`, `"observedGeneration":2`, 1))
}

func TestWhatAnObjectIsPartOf(t *testing.T) {
	const helm = `"meta.helm.sh/release-name":"shop"`
	for metadata, want := range map[string]*fact.App{
		`"annotations":{` + helm + `},"labels":{"helm.toolkit.fluxcd.io/name":"a"}`: {
			Kind: fact.FluxHelmRelease, Name: "a",
		},
		`"labels":{"kustomize.toolkit.fluxcd.io/name":"a"}`: {
			Kind: fact.FluxKustomization, Name: "a",
		},
		`"annotations":{"argocd.argoproj.io/tracking-id":"a:/Role:web/x",` + helm + `}`: {
			Kind: fact.ArgoApplication, Name: "a",
		},
		`"labels":{"app.kubernetes.io/instance":"a"}`:                       nil,
		`"annotations":{"meta.helm.sh/release-name":"--kubeconfig=/tmp/x"}`: nil,
	} {
		write := line("patch", rbacRef("roles")+`,"name":"x"`, 200, `"responseObject":{"metadata":{`+metadata+`}},`)
		if diff := cmp.Diff(want, parse(t, write)[0].App); diff != "" {
			t.Errorf("%s:\n%s", metadata, diff)
		}
	}
}
