package noise

import (
	"fmt"
	"path"
	"slices"
	"time"
)

func (s *stack) attach(w *workload, policy string) {
	s.call("iam:AttachRolePolicy", object{"roleName": w.role, "policyArn": policy})
}

func (s *stack) detach(w *workload, policy string) {
	s.call("iam:DetachRolePolicy", object{"roleName": w.role, "policyArn": policy})
}

func (s *stack) createPolicy(w *workload) {
	w.version = 1
	name := path.Base(w.policy)
	s.callWithAnswer("iam:CreatePolicy", object{"policyName": name, "path": "/", "policyDocument": allowing(w.actions)},
		object{"policy": object{"policyName": name, "arn": w.policy, "defaultVersionId": "v1"}})
}

// putActions writes a workload's own policy. IAM keeps five versions of a managed one, so the oldest goes first.
func (s *stack) putActions(w *workload) {
	if w.policy == "" {
		s.putInline(w, w.inlineName(), w.actions)
		return
	}
	w.version++
	if w.version > 5 {
		s.call("iam:DeletePolicyVersion", object{"policyArn": w.policy, "versionId": fmt.Sprint("v", w.version-5)})
	}
	s.callWithAnswer("iam:CreatePolicyVersion",
		object{"policyArn": w.policy, "policyDocument": allowing(w.actions), "setAsDefault": true},
		object{"policyVersion": object{"versionId": fmt.Sprint("v", w.version), "isDefaultVersion": true}})
}

func (s *stack) attachOne(w *workload) {
	added := s.anotherPolicy(w.attached)
	w.attached = append(w.attached, added)
	s.attach(w, added)
}

func (s *stack) detachOne(w *workload) {
	gone := pick(s.organization, w.attached)
	w.attached = without(w.attached, gone)
	s.detach(w, gone)
}

func (s *stack) swap(w *workload) {
	gone, added := pick(s.organization, w.attached), s.anotherPolicy(w.attached)
	w.attached = append(without(w.attached, gone), added)
	s.inEitherOrder(func() { s.attach(w, added) }, func() { s.detach(w, gone) })
}

func (s *stack) widen(w *workload) {
	w.actions = append(w.actions, s.another(someActions, w.actions, ""))
	s.putActions(w)
}

// narrow drops any action but the first, which is the one that the workload is seen to use.
func (s *stack) narrow(w *workload) {
	action := pick(s.organization, w.actions[1:])
	if !slices.Contains(w.used, action) {
		w.actions = without(w.actions, action)
	}
	s.putActions(w)
}

func (s *stack) rewrite(w *workload) {
	slices.Reverse(w.actions[1:])
	s.putActions(w)
}

func (s *stack) widenAndRevert(w *workload) {
	s.widen(w)
	s.nextRun(10*time.Minute, 3*time.Hour)
	w.actions = w.actions[:len(w.actions)-1]
	s.putActions(w)
}

// widenLate ships code before its permission. Nothing was taken away: the role never had that action.
func (s *stack) widenLate(w *workload) {
	needed := s.another([]string{"textract:AnalyzeDocument", "translate:TranslateText", "bedrock:InvokeModel"}, w.actions,
		"")
	s.now = s.denyWorkload(w, needed, 2+s.IntN(10), 5*time.Minute)
	s.wait(5*time.Minute, time.Hour)
	w.actions = slices.Insert(w.actions, 0, needed)
	s.putActions(w)
}

// shareNodeRole attaches a policy of the stack's own to a role that is nobody's, or takes one back.
func (s *stack) shareNodeRole() {
	nodes := &workload{role: "nodes"}
	if len(s.onNodes) > 0 && s.chance(0.6) {
		gone := pick(s.organization, s.onNodes)
		s.onNodes = without(s.onNodes, gone)
		s.detach(nodes, gone)
		s.call("iam:DeletePolicy", object{"policyArn": gone})
		return
	}
	name := s.fresh("node-extra")
	extra := &workload{name: name, policy: iamARN("policy/" + name), actions: someActions[:2]}
	s.createPolicy(extra)
	s.attach(nodes, extra.policy)
	s.onNodes = append(s.onNodes, extra.policy)
}

const oidcIssuer = "oidc.eks." + region + ".amazonaws.com/id/0A1B2C3D4E5F60718293A4B5C6D7E8F9"

// trust lets a workload assume its role on some platforms, and its other callers too.
func (w *workload) trust(platforms ...platform) document {
	var statements []statement
	allow := func(kind, principal string, actions ...string) {
		statements = append(statements,
			statement{Effect: "Allow", Principal: map[string]string{kind: principal}, Action: actions})
	}
	for _, p := range platforms {
		switch p {
		case onEC2:
			allow("Service", "ec2.amazonaws.com", "sts:AssumeRole")
		case onLambda:
			allow("Service", "lambda.amazonaws.com", "sts:AssumeRole")
		case onECS:
			allow("Service", "ecs-tasks.amazonaws.com", "sts:AssumeRole")
		case withPodIdentity:
			if w.chained {
				allow("AWS", firstHop, "sts:AssumeRole", "sts:TagSession")
			} else {
				allow("Service", "pods.eks.amazonaws.com", "sts:AssumeRole", "sts:TagSession")
			}
		case withIRSA:
			allow("Federated", iamARN("oidc-provider/"+oidcIssuer), "sts:AssumeRoleWithWebIdentity")
			statements[len(statements)-1].Condition = map[string]map[string]string{
				"StringEquals": {oidcIssuer + ":sub": "system:serviceaccount:apps:" + w.name},
			}
		}
	}
	for _, principal := range w.callers {
		allow("AWS", principal, "sts:AssumeRole")
	}
	return policyOf(statements...)
}

func (s *stack) putTrust(w *workload, platforms ...platform) {
	s.call("iam:UpdateAssumeRolePolicy", object{"roleName": w.role, "policyDocument": encode(w.trust(platforms...))})
}

// partner is a role in another account.
func (s *stack) partner() string { return "arn:aws:iam::222200000002:role/" + s.fresh("partner") }

func (s *stack) trustCaller(w *workload) {
	w.callers = append(w.callers, s.partner())
	s.putTrust(w, w.platform)
}

func (s *stack) distrustCaller(w *workload) {
	w.callers = without(w.callers, pick(s.organization, w.callers))
	s.putTrust(w, w.platform)
}
