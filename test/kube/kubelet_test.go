//go:build kube

package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// kubelet stands in for a node. It gives each pod its own token, and makes the calls of the pod's image with it.
type kubelet struct {
	*cluster
	mu sync.Mutex
	// running has each pod by its uid.
	running map[string]*pod
}

type pod struct {
	Metadata struct{ Namespace, Name, UID string }
	Spec     struct {
		ServiceAccountName string
		Containers         []struct{ Image string }
	}

	// These are the kubelet's, under its lock. A pod that is deleted has a few rounds left, as a grace period gives it.
	works, deleted bool
}

const (
	round       = time.Second
	graceRounds = 3
)

// reads has the path of each kind that an image can read.
var reads = map[string]string{
	"endpoints":      "/api/v1/endpoints",
	"endpointslices": "/apis/discovery.k8s.io/v1/endpointslices",
	"ingresses":      "/apis/networking.k8s.io/v1/ingresses",
}

func (c *cluster) startKubelet() *kubelet {
	k := &kubelet{cluster: c, running: map[string]*pod{}}
	ctx := c.t.Context()
	var all sync.WaitGroup
	c.t.Cleanup(all.Wait)
	all.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(round / 2) {
			for _, p := range k.newPods() {
				all.Go(func() { k.run(ctx, p) })
			}
		}
	})
	return k
}

// newPods lists the pods, marks those that have gone, and returns those that have come.
func (k *kubelet) newPods() []*pod {
	var list struct{ Items []*pod }
	status, answer, err := k.send(k.kubelet, "GET /api/v1/pods", "")
	if err != nil || status != http.StatusOK || json.Unmarshal(answer, &list) != nil {
		return nil // the next round asks again
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.running {
		p.deleted = true
	}
	var fresh []*pod
	for _, p := range list.Items {
		if k.running[p.Metadata.UID] == nil {
			k.running[p.Metadata.UID], fresh = p, append(fresh, p)
		}
		k.running[p.Metadata.UID].deleted = false
	}
	return fresh
}

func (k *kubelet) run(ctx context.Context, p *pod) {
	namespace := "/api/v1/namespaces/" + p.Metadata.Namespace
	var issued struct{ Status struct{ Token string } }
	bound := fmt.Sprintf("spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: %s}}", p.Metadata.Name)
	_, answer, _ := k.send(k.kubelet, "POST "+namespace+"/serviceaccounts/"+p.Spec.ServiceAccountName+"/token", bound)
	if json.Unmarshal(answer, &issued) != nil || issued.Status.Token == "" {
		return // it was deleted before it started
	}
	isReady := false
	for left := graceRounds; left > 0 && ctx.Err() == nil; time.Sleep(round) {
		works := k.work(p, issued.Status.Token)
		if works && !isReady {
			const ready = `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
			status, _, _ := k.send(k.kubelet, "PATCH "+namespace+"/pods/"+p.Metadata.Name+"/status", ready)
			isReady = status == http.StatusOK
		}
		k.mu.Lock()
		p.works = works
		if p.deleted {
			left--
		}
		k.mu.Unlock()
	}
}

// work is one round of a controller. Like a real one it first takes its lease, and stops at the first refusal.
func (k *kubelet) work(p *pod, token string) bool {
	leases := "/apis/coordination.k8s.io/v1/namespaces/" + p.Metadata.Namespace + "/leases"
	const lease = "metadata: {name: leader}"
	isAllowed := func(request, body string) bool {
		status, _, err := k.send(token, request, body)
		return err == nil && status != http.StatusForbidden && status != http.StatusUnauthorized
	}
	status, held, _ := k.send(token, "GET "+leases+"/leader", "")
	isLeader := status == http.StatusNotFound && isAllowed("POST "+leases, lease) ||
		status == http.StatusOK && isAllowed("PUT "+leases+"/leader", string(held))
	if !isLeader || !isAllowed("GET /api/v1/namespaces/"+p.Metadata.Namespace+"/secrets?labelSelector=none", "") {
		return false
	}
	_, kinds, _ := strings.Cut(p.Spec.Containers[0].Image, ":")
	for kind := range strings.SplitSeq(kinds, "-") {
		if !isAllowed("GET "+reads[kind]+"?limit=1", "") {
			return false
		}
	}
	return true
}

// works reports whether a namespace has pods, and all their calls are allowed.
func (k *kubelet) works(namespace string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	hasPods := false
	for _, p := range k.running {
		if p.Metadata.Namespace != namespace || p.deleted {
			continue
		}
		if !p.works {
			return false
		}
		hasPods = true
	}
	return hasPods
}
