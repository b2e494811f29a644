package noise

import (
	"fmt"
	"time"
)

// createLink makes the workload, and whatever gives it its role.
func (s *stack) createLink(w *workload) {
	switch w.platform {
	case onEC2:
		s.call("iam:CreateInstanceProfile", object{"instanceProfileName": w.name})
		s.relink(w)
	case onLambda:
		s.createFunction(w)
	case onECS:
		s.createService(w)
	case withPodIdentity:
		s.associate(w)
		s.applyChart(w, "create")
	case withIRSA:
		s.applyChart(w, "create")
	}
}

func (s *stack) deleteLink(w *workload) {
	switch w.platform {
	case onEC2:
		s.leaveProfile(w)
		s.call("iam:DeleteInstanceProfile", object{"instanceProfileName": w.name})
	case onLambda:
		s.deleteFunction(w)
	case onECS:
		s.deleteService(w)
	case withPodIdentity:
		s.deleteObjects(w.name)
		s.callWithAnswer("eks:DeletePodIdentityAssociation",
			object{"name": cluster, "associationId": w.association}, w.describeAssociation())
	case withIRSA:
		s.deleteObjects(w.name)
	}
}

// relink points a workload that exists at its present role.
func (s *stack) relink(w *workload) {
	switch w.platform {
	case onEC2:
		s.call("iam:AddRoleToInstanceProfile", object{"instanceProfileName": w.name, "roleName": w.role})
	case onLambda:
		s.call("lambda:UpdateFunctionConfiguration20150331v2", object{"functionName": w.name, "role": w.roleARN()})
	case onECS:
		s.newRevision(w)
	case withPodIdentity:
		s.callWithAnswer("eks:UpdatePodIdentityAssociation",
			w.withRoles(object{"name": cluster, "associationId": w.association}), w.describeAssociation())
	case withIRSA:
		s.applyChart(w, "patch")
	}
}

func (s *stack) leaveProfile(w *workload) {
	s.call("iam:RemoveRoleFromInstanceProfile", object{"instanceProfileName": w.name, "roleName": w.role})
}

func (s *stack) createFunction(w *workload) {
	s.call("lambda:CreateFunction20150331", object{"functionName": w.name, "role": w.roleARN()})
	s.wait(2*time.Second, 20*time.Second)
	if w.hasWholePolicy {
		s.putWholePolicy(w)
		return
	}
	// Only Terraform's users tend to choose the statement's id. The other tools make one up each time.
	id := "api"
	if s.tool != terraform {
		id = s.fresh(id)
	}
	w.permission = id
	s.call("lambda:AddPermission20150331v2", object{
		"functionName": w.name, "statementId": id, "action": "lambda:InvokeFunction",
		"principal": "apigateway.amazonaws.com", "sourceArn": arn("execute-api", w.name+"/*"),
	})
}

func (s *stack) deleteFunction(w *workload) {
	if hasPermission(w) && s.chance(0.7) { // otherwise it goes with the function
		s.call("lambda:RemovePermission20150331v2", object{"functionName": w.name, "statementId": w.permission})
	}
	s.call("lambda:DeleteFunction20150331", object{"functionName": w.name})
}

// toWholePolicy puts one policy, with the same meaning and one caller more, in place of a function's permission.
func (s *stack) toWholePolicy(w *workload) {
	s.call("lambda:RemovePermission20150331v2", object{"functionName": w.name, "statementId": w.permission})
	w.permission, w.hasWholePolicy = "", true
	s.putWholePolicy(w)
}

func (s *stack) putWholePolicy(w *workload) {
	function := arn("lambda", "function:"+w.name)
	invoked := func(service string) statement {
		return statement{
			Effect: "Allow", Principal: map[string]string{"Service": service}, Action: []string{"lambda:InvokeFunction"},
			Resource: function,
		}
	}
	text := policyOf(invoked("apigateway.amazonaws.com"), invoked("events.amazonaws.com"))
	s.call("lambda:PutResourcePolicy", object{"resourceArn": function, "policy": encode(text)})
}

func hasPermission(w *workload) bool { return w.platform == onLambda && w.permission != "" }

func (s *stack) replaceFunction(w *workload) {
	s.deleteFunction(w)
	s.createFunction(w)
}

// firstHop is the role by which the cluster's chained workloads reach their own.
var firstHop = iamARN("role/pods")

// withRoles adds an association's roles to its other members.
func (w *workload) withRoles(association object) object {
	association["roleArn"] = w.roleARN()
	if w.chained {
		association["roleArn"], association["targetRoleArn"] = firstHop, w.roleARN()
	}
	return association
}

func (w *workload) describeAssociation() object {
	return object{"association": w.withRoles(object{
		"clusterName": cluster, "namespace": "apps", "serviceAccount": w.name, "associationId": w.association,
	})}
}

func (s *stack) associate(w *workload) {
	w.association = fmt.Sprintf("a-%017x", s.Uint64())
	s.callWithAnswer("eks:CreatePodIdentityAssociation",
		w.withRoles(object{"name": cluster, "namespace": "apps", "serviceAccount": w.name}),
		w.describeAssociation())
}

// toPodIdentity adds the new way first. The old one goes in the same run, or in a later one.
func (s *stack) toPodIdentity(w *workload) {
	s.putTrust(w, withIRSA, withPodIdentity)
	s.associate(w)
	if s.chance(0.7) {
		s.nextRun(20*time.Minute, 2*day)
	}
	w.platform = withPodIdentity
	s.applyChart(w, "patch")
	s.wait(time.Second, time.Minute) // no log can show the order of two writes of one text in one second
	s.putTrust(w, withPodIdentity)
}

// kube writes an object as the stack's Helm does.
func (s *stack) kube(verb string, ref kubeObject, body object) {
	s.audit(s.by.arn(), "Helm/3.15.4", verb, ref, 200, body)
}

// writeObjects writes a service account, a role and the binding between them, all of one name.
func (s *stack) writeObjects(verb, name string, annotations object, readable []string) {
	metadata := object{"name": name, "namespace": "apps"}
	s.kube(verb, kubeObject{"", "serviceaccounts", "apps", name}, object{
		"kind": "ServiceAccount", "metadata": object{"name": name, "namespace": "apps", "annotations": annotations},
	})
	s.kube(verb, kubeObject{rbacGroup, "roles", "apps", name}, object{
		"kind": "Role", "metadata": metadata,
		"rules": []object{{"apiGroups": []string{""}, "resources": readable, "verbs": []string{"get", "list", "watch"}}},
	})
	s.kube(verb, kubeObject{rbacGroup, "rolebindings", "apps", name}, object{
		"kind": "RoleBinding", "metadata": metadata, "roleRef": object{"kind": "Role", "name": name},
		"subjects": []object{{"kind": "ServiceAccount", "name": name, "namespace": "apps"}},
	})
}

func (s *stack) deleteObjects(name string) {
	s.kube("delete", kubeObject{rbacGroup, "rolebindings", "apps", name}, nil)
	s.kube("delete", kubeObject{rbacGroup, "roles", "apps", name}, nil)
	s.kube("delete", kubeObject{"", "serviceaccounts", "apps", name}, nil)
}

// applyChart installs or upgrades a workload's chart. A hook's objects are made for its job, and deleted after it.
func (s *stack) applyChart(w *workload, verb string) {
	if w.hasHook {
		hook := w.name + "-hook"
		s.writeObjects("create", hook, object{"helm.sh/hook": "pre-install,pre-upgrade"}, []string{"secrets"})
		s.audit("system:serviceaccount:apps:"+hook, "job/v1", "create", kubeObject{"", "secrets", "apps", hook}, 201, nil)
		s.wait(5*time.Second, 40*time.Second)
		s.deleteObjects(hook)
	}
	annotations := object{"meta.helm.sh/release-name": w.name}
	if w.platform == withIRSA {
		annotations["eks.amazonaws.com/role-arn"] = w.roleARN()
	}
	s.writeObjects(verb, w.name, annotations, w.readable)
}

// release upgrades a chart, whose new version may need more rights or fewer.
func (s *stack) release(w *workload) {
	switch s.IntN(5) {
	case 0, 1:
		w.readable = append(w.readable, s.another([]string{"pods", "services", "endpoints", "events"}, w.readable, ""))
	case 2:
		w.readable = w.readable[:max(1, len(w.readable)-1)]
	}
	s.applyChart(w, "patch")
}
