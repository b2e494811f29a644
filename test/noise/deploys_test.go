package noise

import "time"

// operate logs the call that sets CloudFormation to work on the stack. It is no run by itself.
func (s *stack) operate(operation string) {
	starter := s.writer
	starter.by, starter.pending = caller{account, s.deployRole, s.by.session + "-starter", cdkAgent}, false
	starter.call("cloudformation:"+operation, object{"stackName": s.name, "roleARN": iamARN("role/" + s.by.role)})
	s.now = starter.now
}

// widenAndRollBack adds an action in deploys that fail for some other reason, until one succeeds. Only CloudFormation
// rolls back.
func (s *stack) widenAndRollBack(w *workload) {
	for failures := 1 + s.IntN(3); s.tool == cloudFormation && failures > 0; failures-- {
		s.widen(w)
		s.wait(20*time.Second, 15*time.Minute)
		w.actions = w.actions[:len(w.actions)-1]
		s.putActions(w)
		s.nextRun(5*time.Minute, 2*time.Hour)
	}
	s.widen(w)
}

// swapAtSecondTry is throttled when it attaches the new policy, and tries again at once.
func (s *stack) swapAtSecondTry(w *workload) {
	gone, added := pick(s.organization, w.attached), s.anotherPolicy(w.attached)
	w.attached = append(without(w.attached, gone), added)
	attach := func() {
		s.trail("iam:AttachRolePolicy", object{
			"requestParameters": object{"roleName": w.role, "policyArn": added}, "errorCode": "ThrottlingException",
		})
		s.wait(time.Second, 30*time.Second)
		s.attach(w, added)
	}
	s.inEitherOrder(attach, func() { s.detach(w, gone) })
}
