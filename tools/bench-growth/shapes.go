//go:build unix

package main

import "fmt"

// shape is a kind of log in which one thing grows. Each is a case where comparing every item with every other would be
// the easy way to write a rule.
type shape struct {
	name  string
	write func(w *logWriter, n int)
	// size is the smaller n at which it is timed. MemorySize, if it is set, is the n at which its memory is measured.
	size, memorySize int
	// reported is the share of its changes that end in a finding or a listed change. It is set only beside memorySize.
	reported float64
}

var shapes = []shape{
	{name: "attaches", write: attaches, size: 3000, memorySize: 200_000},
	{name: "sessions", write: sessions, size: 1500, memorySize: 60_000, reported: 1.0 / 3},
	{name: "sweep", write: sweep, size: 2000, memorySize: 100_000, reported: 0.5},
	{name: "wide-policy", write: widePolicy, size: 20},
	{name: "watched-rewrites", write: watchedRewrites, size: 200},
	{name: "preview-subjects", write: previewSubjects, size: 500},
	{name: "moving-deny", write: movingDeny, size: 500},
	{name: "queue-readers", write: queueReaders, size: 500},
	{name: "short-grants", write: shortGrants, size: 500},
	{name: "cleared-policies", write: clearedPolicies, size: 100},
	{name: "long-flap", write: longFlap, size: 1000},
	{name: "reused-name", write: reusedName, size: 500},
	{name: "key-grants", write: keyGrants, size: 1000},
	{name: "unseen-policies", write: unseenPolicies, size: 1000},
	{name: "lasting-losses", write: lastingLosses, size: 500},
	{name: "aws-auth", write: awsAuth, size: 30},
	{name: "passing-principals", write: passingPrincipals, size: 200},
	{name: "access-entries", write: accessEntries, size: 300},
	{name: "bindings", write: bindings, size: 1000},
	{name: "old-bindings", write: oldBindings, size: 50},
}

const (
	minute = 60
	hour   = 60 * minute
)

// attaches gives a policy to n roles, ten in each run. Nothing is ever lost, as in most of a real trail.
func attaches(w *logWriter, n int) {
	for i := range n {
		w.iam(i*10, session("ci", i/10), "AttachRolePolicy", attachment(roleName(i)))
	}
}

// sessions has one CI role set up n roles in a day, and later take their policy away, each time in a new session.
func sessions(w *logWriter, n int) {
	for i := range n {
		start, setUp, tearDown := i*22*hour/n, session("ci", 2*i), session("ci", 2*i+1)
		w.iam(start, setUp, "CreateRole", object{"roleName": roleName(i)})
		w.iam(start+1, setUp, "AttachRolePolicy", attachment(roleName(i)))
		w.iam(start+80*minute, tearDown, "DetachRolePolicy", attachment(roleName(i)))
	}
}

// sweep has one run list a policy's holders, and take it off n roles that another pipeline gave it to.
func sweep(w *logWriter, n int) {
	const perSecond = 10
	owner, remover := session("owner", 0), session("remover", 0)
	for i := range n {
		w.iam(i/perSecond, owner, "AttachRolePolicy", attachment(roleName(i)))
	}
	w.iam(6*hour, remover, "ListEntitiesForPolicy", object{"policyArn": sharedPolicy})
	for i := range n {
		w.iam(6*hour+1+i/perSecond, remover, "DetachRolePolicy", attachment(roleName(i)))
	}
}

// widePolicy flaps an inline policy with twelve actions on n resources, 50 times.
func widePolicy(w *logWriter, n int) {
	policy := inline("web", "lake", numbered("s3:Get%d*", 12), numbered("arn:aws:s3:::data-lake-%d/raw/*", n))
	for i := range 50 {
		w.iam(i*10*minute, session("ci", 0), "PutRolePolicy", policy)
		w.iam((i*10+8)*minute, session("ci", 0), "DeleteRolePolicy", object{"roleName": "web", "policyName": "lake"})
	}
}

// watchedRewrites writes a watched role's policy n times, each time for another queue.
func watchedRewrites(w *logWriter, n int) {
	for i, queue := range numbered("arn:aws:sqs:us-east-1:"+account+":queue-%d", n) {
		policy := inline(watchedRole, "queue", []string{"sqs:*"}, []string{queue})
		w.iam(i*5*minute, session("ci", i), "PutRolePolicy", policy)
	}
}

// previewSubjects writes a watched role's trust policy n times, each time for another preview's service account.
func previewSubjects(w *logWriter, n int) {
	for i, subject := range numbered("system:serviceaccount:preview-%d:app", n) {
		text := document(object{
			"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity",
			"Principal": object{"Federated": "arn:aws:iam::" + account + ":oidc-provider/issuer"},
			"Condition": object{"StringEquals": object{"issuer:sub": subject}},
		})
		w.iam(i*5*minute, session("ci", i), "UpdateAssumeRolePolicy", object{"roleName": watchedRole, "policyDocument": text})
	}
}

// movingDeny writes a watched role's policy n times, each time with a Deny of another bucket.
func movingDeny(w *logWriter, n int) {
	for i, bucket := range numbered("arn:aws:s3:::held-%d", n) {
		text := document(
			object{"Effect": "Allow", "Action": "s3:*", "Resource": "*"},
			object{"Effect": "Deny", "Action": "s3:*", "Resource": bucket})
		policy := object{"roleName": watchedRole, "policyName": "buckets", "policyDocument": text}
		w.iam(i*5*minute, session("ci", i), "PutRolePolicy", policy)
	}
}

// queueReaders has two pipelines take turns to write a queue's policy, n times, each time for another role.
func queueReaders(w *logWriter, n int) {
	const url = "https://sqs.us-east-1.amazonaws.com/" + account + "/jobs"
	for i := range n {
		reader := object{"AWS": roleARN(i)}
		text := document(object{"Effect": "Allow", "Action": "sqs:*", "Resource": "*", "Principal": reader})
		written := object{"queueUrl": url, "attributes": object{"Policy": text}}
		w.call(i*5*minute, session(fmt.Sprint("ci-", i%2), i), "sqs", "SetQueueAttributes", written)
	}
}

// shortGrants gives one role n inline policies, each under its own name and for ten minutes, as an access broker does.
func shortGrants(w *logWriter, n int) {
	for i, name := range numbered("ticket-%d", n) {
		policy := inline("oncall", name, []string{"s3:GetObject"}, []string{"arn:aws:s3:::" + name + "/*"})
		w.iam(i*minute, session("broker", 2*i), "PutRolePolicy", policy)
		w.iam((i+10)*minute, session("broker", 2*i+1), "DeleteRolePolicy", object{"roleName": "oncall", "policyName": name})
	}
}

// clearedPolicies gives one role n inline policies, and has one run delete them all. IAM's limit on inline text keeps a
// real role under a hundred or so.
func clearedPolicies(w *logWriter, n int) {
	names := numbered("job-%d", n)
	for i, name := range names {
		policy := inline("worker", name, []string{"s3:GetObject"}, []string{"arn:aws:s3:::" + name + "/*"})
		w.iam(i, session("ci", 0), "PutRolePolicy", policy)
	}
	for i, name := range names {
		w.iam(30*hour+i, session("ci", 1), "DeleteRolePolicy", object{"roleName": "worker", "policyName": name})
	}
}

// longFlap has a controller detach and attach one policy n times.
func longFlap(w *logWriter, n int) {
	for i := range n {
		w.iam(i*5*minute, session("controller", 0), "DetachRolePolicy", attachment("nodes"))
		w.iam(i*5*minute+30, session("controller", 0), "AttachRolePolicy", attachment("nodes"))
	}
}

// reusedName has n test runs each create and delete a role of the same name.
func reusedName(w *logWriter, n int) {
	for i := range n {
		start, run := i*10*minute, session("ci", i)
		w.iam(start, run, "CreateRole", object{"roleName": "itest"})
		w.iam(start+1, run, "AttachRolePolicy", attachment("itest"))
		w.iam(start+5*minute, run, "DetachRolePolicy", attachment("itest"))
		w.iam(start+5*minute+1, run, "DeleteRole", object{"roleName": "itest"})
	}
}

// keyGrants gives a role grants on n keys, and then replaces it.
func keyGrants(w *logWriter, n int) {
	role := object{"roleName": roleName(0)}
	w.iam(0, session("ci", 0), "CreateRole", role)
	for i, key := range numbered("key-%d", n) {
		w.call(1+i*minute, session("ci", 1+i), "kms", "CreateGrant", object{"keyId": key, "granteePrincipal": roleARN(0)})
	}
	w.iam(n*minute+hour, session("ci", 1+n), "DeleteRole", role)
	w.iam(n*minute+hour+1, session("ci", 1+n), "CreateRole", role)
}

// awsAuth writes an aws-auth of n mappings 100 times, adding and dropping one more in turn.
func awsAuth(w *logWriter, n int) {
	for i := range 100 {
		w.writeAuth(i*10*minute, 0, n+i%2)
	}
}

// passingPrincipals moves n roles through an aws-auth that maps five at a time.
func passingPrincipals(w *logWriter, n int) {
	for i := range n {
		w.writeAuth(i*10*minute, i, i+5)
	}
}

// accessEntries gives one cluster n access entries.
func accessEntries(w *logWriter, n int) {
	for i := range n {
		entry := object{"name": cluster, "principalArn": roleARN(i), "kubernetesGroups": []string{"viewers"}}
		w.call(i*minute, session("ci", i), "eks", "CreateAccessEntry", entry)
	}
}

// bindings gives each of n service accounts a binding. One in ten then loses it, and is refused.
func bindings(w *logWriter, n int) {
	view := object{"apiGroup": rbacGroup, "resource": "clusterroles", "name": "view"}
	rule := object{"apiGroups": []string{""}, "resources": []string{"pods"}, "verbs": []string{"list"}}
	w.request(0, "create", view, object{"responseObject": object{"kind": "ClusterRole", "rules": []object{rule}}})
	namespaces := numbered("tenant-%d", n)
	for i, namespace := range namespaces {
		w.bind(1+i, namespace)
	}
	for i := 0; i < n; i += 10 {
		lost := n + 2*hour + i
		w.unbind(lost, namespaces[i])
		w.refuse(lost+10, namespaces[i], 10)
	}
}

// oldBindings deletes n bindings that are older than the log. Then ten service accounts elsewhere are refused.
func oldBindings(w *logWriter, n int) {
	for i := range n {
		w.unbind(i*10, fmt.Sprint("preview-", i))
	}
	for _, namespace := range numbered("tenant-%d", 10) {
		w.refuse(n*10+2*hour, namespace, 40)
	}
}

// unseenPolicies gives n managed policies a new version. Later n actions are denied to roles that may hold any of them.
func unseenPolicies(w *logWriter, n int) {
	text := document(object{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"})
	for i, arn := range numbered("arn:aws:iam::"+account+":policy/team-%d", n) {
		version := object{"policyArn": arn, "setAsDefault": true, "policyDocument": text}
		w.iam(i*10*hour/n, session("ci", i), "CreatePolicyVersion", version)
	}
	for i := range n {
		w.deny(12*hour+i, roleName(i/10), fmt.Sprint("DescribeThing", i))
	}
}

// lastingLosses has one role lose n inline policies for good, and be denied the call that each had allowed.
func lastingLosses(w *logWriter, n int) {
	for i, call := range numbered("DescribeThing%d", n) {
		policy := inline("web", call, []string{"ec2:" + call}, []string{"*"})
		w.iam(i*hour, session("ci", 2*i), "PutRolePolicy", policy)
		w.iam(i*hour+30*minute, session("ci", 2*i+1), "DeleteRolePolicy", object{"roleName": "web", "policyName": call})
		w.deny(i*hour+40*minute, "web", call)
	}
}
