package detect_test

import (
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// The calls that stories are told in.

const (
	app    fact.Holder = "role/app"
	own    fact.Holder = "role/own"
	nodes  fact.Holder = "role/nodes"
	flux   fact.Holder = "serviceaccount/team/flux"
	cni    fact.Grant  = "arn:aws:iam::aws:policy/CNI"
	ecr    fact.Grant  = "arn:aws:iam::aws:policy/ECR"
	shared fact.Grant  = "arn:aws:iam::" + account + ":policy/Shared"
	limits fact.Grant  = "arn:aws:iam::" + account + ":policy/Limits"
	queue              = "arn:aws:sqs:eu-west-1:" + account + ":orders"
	send               = "sqs:SendMessage"
	read               = "sqs:ReceiveMessage"
)

var prod = fact.Cluster{Region: "eu-west-1", Name: "prod"}

// create makes a holder, with tags given as KEY=VALUE.
func (s *story) create(h fact.Holder, tags ...string) *story {
	id := fmt.Sprint("AROA", len(s.facts))
	return s.add("CreateRole", fact.Fact{Op: fact.OpCreate, Holder: h, HolderID: id, HolderARN: arnOf(h),
		Tags: tagsOf(tags)})
}

func tagsOf(pairs []string) map[string]string {
	tags := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		tags[key] = value
	}
	return tags
}

func (s *story) tag(h fact.Holder, tags ...string) *story {
	return s.add("TagRole", fact.Fact{Op: fact.OpTag, Holder: h, Tags: tagsOf(tags)})
}

func (s *story) lookup(h fact.Holder, stack string) *story {
	return s.add("DescribeStackResources", fact.Fact{Op: fact.OpLookup, Holder: h, Stack: stack})
}

func (s *story) delete(h fact.Holder) *story {
	return s.add("DeleteRole", fact.Fact{Op: fact.OpDelete, Holder: h})
}

func (s *story) attach(h fact.Holder, g fact.Grant) *story {
	return s.add("AttachRolePolicy", fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g})
}

func (s *story) detach(h fact.Holder, g fact.Grant) *story {
	return s.add("DetachRolePolicy", fact.Fact{Op: fact.OpRemove, Holder: h, Grant: g})
}

// put writes inline/work. Drop and reject act on the app's.
func (s *story) put(h fact.Holder, document string) *story {
	return s.write(h, "inline/work", document)
}

func (s *story) drop() *story {
	return s.add("DeleteRolePolicy", fact.Fact{Op: fact.OpRemove, Holder: app, Grant: "inline/work"})
}

func (s *story) reject() *story {
	return s.add("PutRolePolicy", fact.Fact{Op: fact.OpReject, Holder: app, Grant: "inline/work",
		Error: "MalformedPolicyDocument"})
}

func (s *story) write(h fact.Holder, g fact.Grant, document string) *story {
	return s.add("PutRolePolicy", fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g, Document: document})
}

func (s *story) bound(h fact.Holder, boundary fact.Grant) *story {
	return s.add("PutRolePermissionsBoundary",
		fact.Fact{Op: fact.OpGrant, Holder: h, Grant: fact.Boundary, Policy: string(boundary)})
}

func (s *story) list(g fact.Grant) *story {
	return s.add("ListEntitiesForPolicy", fact.Fact{Op: fact.OpList, Grant: g})
}

// version writes a managed policy's default version. The first creates the policy.
func (s *story) version(g fact.Grant, id, document string) *story {
	event := "CreatePolicyVersion"
	if id == "v1" {
		event = "CreatePolicy"
	}
	return s.add(event, fact.Fact{Op: fact.OpVersion, Grant: g, Version: id, Default: true, Document: document})
}

func (s *story) deletePolicy(g fact.Grant) *story {
	return s.add("DeletePolicy", fact.Fact{Op: fact.OpDeletePolicy, Grant: g})
}

// deny refuses a holder an action on the queue, for want of an identity policy.
func (s *story) deny(h fact.Holder, action string) *story {
	return s.denyFor(h, action, fact.ReasonIdentity)
}

func (s *story) denyFor(h fact.Holder, action string, reason fact.Reason) *story {
	return s.add(action, fact.Fact{Op: fact.OpDeny, Holder: h, Actor: as(fact.SDK, string(h)),
		Denial: &fact.Denial{Action: action, Resource: queue, Reason: reason}})
}

// snapshot sees the app with just these managed policies, and the id of its latest creation.
func (s *story) snapshot(grants ...fact.Grant) *story {
	seen := &fact.Observation{ID: "AROAOLD", ARN: arnOf(app)}
	for _, f := range s.facts {
		if f.Op == fact.OpCreate && f.Holder == app {
			seen.ID = f.HolderID
		}
	}
	for _, g := range grants {
		seen.Edges = append(seen.Edges, fact.ObservedEdge{Grant: g})
	}
	return s.add("GetAccountAuthorizationDetails", fact.Fact{Op: fact.OpObserve, Holder: app, Observed: seen})
}

// fight has one actor detach CNI from the app and another put it back 30 seconds later, some times over.
func (s *story) fight(remover, granter fact.Actor, times int, pause time.Duration) *story {
	for range times {
		s.after(pause).by(remover).detach(app, cni).after(30*second).by(granter).attach(app, cni)
	}
	return s
}

func (s *story) denyDelete(h fact.Holder, tool fact.Tool, c fact.Cluster) *story {
	denial := &fact.Denial{Action: "eks:DeleteCluster", Resource: c.ARN(account)}
	return s.add("DeleteCluster", fact.Fact{Op: fact.OpDeny, Holder: h, Actor: as(tool, string(h)), Cluster: c,
		Denial: denial})
}

func (s *story) deleteCluster() *story {
	return s.add("DeleteCluster", fact.Fact{Op: fact.OpDeleteCluster, Cluster: prod})
}

func (s *story) mode(m fact.AuthMode) *story {
	return s.add("UpdateClusterConfig", fact.Fact{Op: fact.OpAuthMode, Cluster: prod, Mode: m})
}

// mapping puts role/nodes in system:nodes, and any other holder in a group of its own.
func mapping(h fact.Holder) fact.Mapping {
	if h == nodes {
		return fact.Mapping{ARN: arnOf(h), Username: "system:node:{{EC2PrivateDNSName}}",
			Groups: []string{"system:bootstrappers", "system:nodes"}}
	}
	return fact.Mapping{ARN: arnOf(h), Username: "someone", Groups: []string{"viewers"}}
}

// maps writes aws-auth with just these holders.
func (s *story) maps(holders ...fact.Holder) *story {
	var auth fact.AuthMap
	for _, h := range holders {
		auth.Mappings = append(auth.Mappings, mapping(h))
	}
	return s.auth(auth)
}

func (s *story) auth(auth fact.AuthMap) *story {
	return s.add("update configmaps", fact.Fact{Op: fact.OpAuthWrite, Cluster: prod, Auth: &auth})
}

func (s *story) entry(op fact.Op, h fact.Holder) *story {
	f := fact.Fact{Op: op, Cluster: prod, Holder: h, HolderARN: arnOf(h), Grant: prod.Grant()}
	switch op {
	case fact.OpCreateEntry:
		f.Entry = &fact.Entry{Type: "STANDARD"}
		if h == nodes {
			f.Entry.Type = "EC2_LINUX"
		}
		return s.add("CreateAccessEntry", f)
	case fact.OpDeleteEntry:
		return s.add("DeleteAccessEntry", f)
	default:
		f.Policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
		return s.add(string(op), f)
	}
}

func (s *story) unmapped(h fact.Holder) *story {
	return s.add("authenticate", fact.Fact{Op: fact.OpUnmapped, Cluster: prod, Holder: h, HolderARN: arnOf(h),
		Actor: as(fact.UnknownTool, string(h))})
}

func (s *story) rbac(verb string, r fact.RBAC) *story {
	r.Created, r.Deleted = verb == "create", verb == "delete"
	return s.add(verb+" "+r.Resource, fact.Fact{Op: fact.OpRBAC, Cluster: prod, Grant: r.Grant(), RBAC: &r})
}

// clusterRole writes a role that may list some resources.
func (s *story) clusterRole(verb, name string, resources ...string) *story {
	rule := fact.Rule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: resources}
	return s.rbac(verb, fact.RBAC{Resource: "clusterroles", Name: name, Rules: []fact.Rule{rule}})
}

// bind creates the cluster-wide binding "sync", of a role to Flux.
func (s *story) bind(role string) *story {
	return s.rbac("create", fact.RBAC{Resource: "clusterrolebindings", Name: "sync", Role: "clusterrole/" + role,
		Subjects: []string{"system:serviceaccount:team:flux"}})
}

func (s *story) unbind() *story {
	return s.rbac("delete", fact.RBAC{Resource: "clusterrolebindings", Name: "sync"})
}

// refuse has RBAC refuse Flux a cluster-wide list some times, a pause apart.
func (s *story) refuse(resource string, times int, pause time.Duration) *story {
	actor := fact.Actor{Principal: "system:serviceaccount:team:flux", Tool: fact.Flux, Release: "1.16.0"}
	for range times {
		s.add("list "+resource, fact.Fact{Op: fact.OpDeny, Cluster: prod, Holder: flux, Actor: actor,
			Call: &fact.Call{Verb: "list", Resource: resource}}).after(pause)
	}
	return s.after(second)
}

func (s *story) writes(resource string) *story {
	return s.add("write "+resource,
		fact.Fact{Op: fact.OpUse, Cluster: prod, Holder: flux, Call: &fact.Call{Resource: resource}})
}
