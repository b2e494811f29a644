package noise

import (
	"fmt"
	"time"
)

func (w *workload) revisionARN(revision int) string {
	return arn("ecs", fmt.Sprintf("task-definition/%s:%d", w.name, revision))
}

// register adds a revision. Some tools name the role by its ARN, and some by its bare name.
func (s *stack) register(w *workload) {
	w.revision++
	request := object{
		"family": w.name, "taskRoleArn": pick(s.organization, []string{w.role, w.roleARN()}),
		"executionRoleArn":     iamARN("role/ecsTaskExecutionRole"),
		"containerDefinitions": []object{{"name": w.name, "image": s.fresh("image")}},
	}
	s.callWithAnswer("ecs:RegisterTaskDefinition", request,
		object{"taskDefinition": object{"taskDefinitionArn": w.revisionARN(w.revision)}})
}

// runRevision makes a call that sets a service's task definition.
func (s *stack) runRevision(call, nameParameter string, w *workload, revision int) {
	s.callWithAnswer(call, object{"cluster": cluster, nameParameter: w.name, "taskDefinition": w.revisionARN(revision)},
		object{"service": object{"taskDefinition": w.revisionARN(revision)}})
}

func (s *stack) createService(w *workload) {
	s.register(w)
	s.runRevision("ecs:CreateService", "serviceName", w, w.revision)
}

func (s *stack) deleteService(w *workload) {
	s.call("ecs:UpdateService", object{"cluster": cluster, "service": w.name, "desiredCount": 0})
	s.call("ecs:DeleteService", object{"cluster": cluster, "service": w.name})
}

func (s *stack) newRevision(w *workload) {
	s.register(w)
	s.runRevision("ecs:UpdateService", "service", w, w.revision)
}

// releaseImage has a pipeline of its own deploy a new image, which is sometimes rolled back.
func (s *stack) releaseImage(w *workload) {
	own := s.by
	s.by = caller{account, "release", s.fresh("run"), sdkAgent}
	s.newRevision(w)
	if s.chance(0.2) {
		s.wait(time.Minute, 20*time.Minute)
		s.runRevision("ecs:UpdateService", "service", w, w.revision-1)
	}
	s.by = own
}
