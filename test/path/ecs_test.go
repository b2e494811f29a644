package path

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

const password = "hunter2-in-the-environment"

func revisionARN(revision int) string {
	return fmt.Sprintf("arn:aws:ecs:%s:%s:task-definition/web:%d", region, home, revision)
}

// register adds a revision of the family web. Its roles are spelled as they are given, and may be empty.
func (s *story) register(revision int, taskRole, executionRole string) *story {
	request := object{
		"family": "web", "taskRoleArn": taskRole, "executionRoleArn": executionRole,
		"containerDefinitions": []object{{"name": "web", "environment": []object{{"name": "PASSWORD", "value": password}}}},
	}
	answer := object{"taskDefinitionArn": revisionARN(revision), "containerDefinitions": request["containerDefinitions"]}
	return s.record("ecs:RegisterTaskDefinition", object{
		"requestParameters": request, "responseElements": object{"taskDefinition": answer},
	})
}

func (s *story) createService(revision int) *story {
	return s.call("ecs:CreateService", "cluster", "prod", "serviceName", "shop", "taskDefinition", revisionARN(revision))
}

func (s *story) updateService(definition string) *story {
	return s.call("ecs:UpdateService", "cluster", "prod", "service", "shop", "taskDefinition", definition)
}

// release registers a revision with the usual execution role, and moves the service to it.
func (s *story) release(revision int, taskRole string) *story {
	return s.register(revision, taskRole, roleARN("pull")).updateService(revisionARN(revision))
}

// runShop starts a service whose roles may both read a parameter, beside a role that may not.
func (s *story) runShop() *story {
	s.createRole("web").put("web", "work", allow("ssm:*")).createRole("pull").put("pull", "work", allow("ssm:*"))
	s.createRole("bare").put("bare", "work", allow("sqs:*"))
	return s.register(1, roleARN("web"), roleARN("pull")).createService(1).after(day)
}

func TestAnECSServiceThatMoves(t *testing.T) {
	const moved = "new-denials medium open: role/bare ecs-service/prod/shop"
	bare := workload("bare")
	tell(t, map[string]func(*story){
		"to a role that is then denied": func(s *story) {
			s.runShop().release(2, roleARN("bare")).expect()
			s.denyRead(bare, 3, noIdentity).expect(moved).lists().says("the task role of", "it had role/web")
			if strings.Contains(string(s.encode(s.facts))+string(s.encode(s.survey(s.facts))), password) {
				s.t.Error("the environment is kept")
			}
		},
		"by naming only the family": func(s *story) {
			s.runShop().register(2, "bare", "pull").updateService("web").denyRead(bare, 3, noIdentity).expect(moved)
		},
		"to a revision that is days old": func(s *story) {
			s.runShop().register(2, "bare", "pull").register(3, "web", "pull").after(9 * day).updateService("web:2")
			s.denyRead(bare, 3, noIdentity).expect(moved)
		},
		"and is then released many times": func(s *story) {
			s.runShop()
			for revision := 2; revision < 30; revision++ {
				s.release(revision, "bare").after(10 * minute)
			}
			s.denyRead(bare, 3, noIdentity).expect(moved)
		},
		"to another execution role": func(s *story) {
			s.runShop().register(2, "web", "bare").updateService("web:2").denyRead(bare, 3, noIdentity)
			s.expect(moved).says("the execution role of", "it had role/pull")
		},
		"is not why a role is denied what the old one could not do either": func(s *story) {
			s.runShop().release(2, "bare").deny(bare, 3, "sns:Publish", "*", noIdentity).expect()
		},
		"between two pipelines' roles": func(s *story) {
			s.runShop()
			for turn := range 2 {
				s.by(otherTeam).release(2+2*turn, "bare").after(hour).by(terraform).release(3+2*turn, "web").after(hour)
			}
			s.expect("flap high open: ecs-service/prod/shop task-role").says("task definition")
		},
		"to a revision with no task role, by another stack": func(s *story) {
			s.runShop().release(2, "web").after(day).by(otherTeam).release(3, "")
			s.expect("cross-stack-detach high open: ecs-service/prod/shop task-role").says("--task-definition " + revisionARN(2))
		},
		"to a revision with no execution role, while it is watched": func(s *story) {
			s.settings.Watch = []string{"ecs-service/prod/*"}
			s.runShop().register(2, "web", "").updateService("web:2")
			s.expect("watched-loss high open: ecs-service/prod/shop execution-role").says("update-service", revisionARN(1))
		},
	})
}

func TestAnECSServiceLosesNothing(t *testing.T) {
	stories := map[string]func(*story){
		"by a revision with the same role, however it is spelled": func(s *story) {
			s.by(otherTeam).release(2, "web").after(hour).by(terraform).release(3, roleARN("team/web"))
			s.after(hour).by(otherTeam).release(4, "web").after(hour).by(terraform).release(5, roleARN("web"))
		},
		"by a revision that it does not run":       func(s *story) { s.by(otherTeam).register(2, "", "") },
		"by a revision that the log does not have": func(s *story) { s.by(otherTeam).updateService("web:0") },
		"by being scaled": func(s *story) {
			s.by(otherTeam).register(2, "", "").call("ecs:UpdateService", "cluster", "prod", "service", "shop", "desiredCount",
				3)
		},
		"by being made again": func(s *story) {
			s.call("ecs:DeleteService", "cluster", "prod", "service", "shop").createService(1)
		},
		"by being made again from a revision that the log does not have": func(s *story) {
			s.call("ecs:DeleteService", "cluster", "prod", "service", "shop").createService(9)
		},
	}
	for name, told := range stories {
		stories[name] = func(s *story) {
			s.settings.Watch = []string{"ecs-service/*/*"}
			told(s.runShop())
			if found := s.denyRead(workload("web"), 3, noSCP).expect(); len(found.Findings)+len(found.Removals) > 0 {
				s.t.Errorf("got %+v and %+v", found.Findings, found.Removals)
			}
		}
	}
	tell(t, stories)
}

func TestARevisionThatArrivesLateStillExplainsItsService(t *testing.T) {
	tell(t, map[string]func(*story){
		"and the denials that have been judged": func(s *story) {
			s.runShop().register(2, "bare", "pull")
			late := *s.facts[len(s.facts)-1]
			s.facts = s.facts[:len(s.facts)-1]
			d := s.updateService("web:2").denyRead(workload("bare"), 3, noIdentity).deploy(10 * minute)
			if late.Op != fact.OpRegister || len(d.standing()) > 0 {
				s.t.Fatalf("without the %s, got %q", late.Op, outline(d.standing()))
			}
			late.Arrived = s.now.Add(10 * minute)
			_, err := d.store.AddChange(s.t.Context(), &late)
			d.must(err)
			d.workUntil(late.Arrived.Add(2 * minute))
			if got := fmt.Sprint(outline(d.standing())); got != "[new-denials medium open: role/bare ecs-service/prod/shop]" {
				s.t.Errorf("got %s", got)
			}
		},
	})
}

func TestAFunctionThatMoves(t *testing.T) {
	tell(t, map[string]func(*story){
		"to a role that is then denied": func(s *story) {
			s.runShop().call("lambda:CreateFunction20150331", "functionName", "f", "role", roleARN("web")).after(day)
			s.call("lambda:UpdateFunctionConfiguration20150331v2", "functionName", "f", "role", roleARN("bare"))
			s.denyRead(workload("bare"), 3, noIdentity).expect("new-denials medium open: role/bare function/f").
				says("it had role/web")
		},
	})
}
